"""The paper's figures, and the time series."""

import io
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from matplotlib.figure import Figure

from benchmarks.paper.fewshot import BMCS, MFSS, FewShot, Setting
from benchmarks.paper.finetuned import NAMES, Finetuned
from benchmarks.paper.study import Predictor, Row, Study
from benchmarks.paper.tables import Cells, Table, Tables, mean_miou, not_run
from edge.arrays import Rgb, fit
from edge.capture.decode import read_picture
from edge.capture.files import list_files
from edge.capture.timestamps import time_in_name
from edge.measure.overlay import BOOM, IN_SYSTEM, OUT_SYSTEM, Colour, tint
from edge.reading import format_time
from export.kinds.extras import WeightsUnavailable
from export.labels.dataset import Part
from export.labels.frames import spread
from export.labels.sample import Sample, measure_picture

_COLOURS: dict[Part, Colour] = {"water": (120, 200, 255), "barrier": BOOM, "out": OUT_SYSTEM, "in": IN_SYSTEM}
_PANEL_WH = (560, 560)


class Figures:
    """Makes each figure of the report."""

    def __init__(self, study: Study, few_shot: FewShot, finetuned: Finetuned, tables: Tables) -> None:
        self._study = study
        self._few_shot = few_shot
        self._finetuned = finetuned
        self._tables = tables

    def examples(self) -> Table:
        samples = {location: self._example(location) for location in self._study.locations}
        panels = {location: sample.pixels(fit(sample.size_wh, _PANEL_WH)) for location, sample in samples.items()}
        panels |= {f"{location}, labelled": self._labelled(sample) for location, sample in samples.items()}
        notes = ["Yellow is in-system trash, pink is trash outside it, light blue is water and dark blue the barrier."]
        return Table("A frame from each location, and its labels", {}, notes, _panels(panels, len(samples)))

    def models(self) -> Table:
        rows = [self._tables.best(kind) for kind in ("forest", "seggpt", "persam-f", *NAMES)]
        return self._predictions("Each model on one frame", "loc2", rows)

    def patches(self) -> Table:
        rows = [self._few_shot.row(f"{side} x {side}", "seggpt", patches=side) for side in (1, 2, 3)]
        return self._predictions("SegGPT with the frame cut into patches", "loc1", rows)

    def threshold(self, kind: str) -> Table:
        model, name, values = ("SegGPT", "BMC", BMCS) if kind == "seggpt" else ("PerSAM-F", "MFS", MFSS)
        rows = {value: self._few_shot.row(model, kind, threshold=value) for value in values}
        return self._per_location(f"{model}'s mIoU-In against {name}, with the prompt held", name, rows)

    def sizes(self) -> Table:
        """Figure 5."""
        percents = self._study.plan.percents
        lines = {}
        rows = {
            kind: {n: self._finetuned.row(kind, self._study.split(n).train, 80) for n in percents} for kind in NAMES
        }
        for kind, own in rows.items():
            lines[NAMES[kind]] = _lines(own)
        title = "mIoU-In on the 20% test split, against the share of frames trained on"
        return _plot(
            title, "percent of frames", "mIoU-In, %", lines, [row for own in rows.values() for row in own.values()]
        )

    def scarcity(self) -> Table:
        """Figure 6."""
        study = self._study
        least = study.dataset.by_location(study.split(10).train).values()
        trainings = [
            [sample for own in least for sample in own[:3]],
            *(study.split(n).train for n in study.plan.percents if n <= 60),
        ]
        sizes = {round(len(train) / len(least)): train for train in trainings}
        rows = {
            name: {n: self._finetuned.row(kind, train) for n, train in sizes.items()} for kind, name in NAMES.items()
        }
        for kind in ("seggpt", "persam-f"):
            row = self._tables.best(kind)
            rows[row.name] = dict.fromkeys(sizes, row)
        lines = {name: {n: mean_miou(row) for n, row in own.items() if row.results} for name, own in rows.items()}
        title = "Mean mIoU-In on the 40% test split, against the frames trained on"
        table = _plot(
            title,
            "frames a location",
            "mIoU-In, %",
            {"": lines},
            [row for own in rows.values() for row in own.values()],
        )
        table.notes.append(
            "The paper has no split of three frames a location. Ours is the first three of the 10% split."
        )
        return table

    def series(self) -> Table:
        study = self._study
        charts = {}
        missing: list[Row] = []
        for folder in sorted((study.dataset.root / "timeseries").glob("ts_*")):
            location = re.sub(r"^ts_|_\d+$", "", folder.name)
            if location not in study.locations:
                continue
            paths = list_files(folder)
            frames = [Sample(path, measure_picture(path, read_picture(path), folder), []) for path in paths]
            study.dataset.place(frames, location)
            rows = [self._tables.best(kind) for kind in NAMES]
            models = {row.name: row.results[location].predict for row in rows if location in row.results}
            lines = {name: self._coverage(predict, frames, study.plan.frames) for name, predict in models.items()}
            if "seggpt" in study.plan.kinds and (candidates := self._few_shot.candidates(location)):
                number, bmc = (4, 0.8) if location == "loc1" else (3, 0.95)  # The authors' own choices.
                predict = self._few_shot.predictor(
                    Setting("seggpt", (candidates[min(number, len(candidates) - 1)],), bmc)
                )
                try:
                    lines["SegGPT"] = self._coverage(predict, frames, study.plan.few_shot_frames or study.plan.frames)
                except WeightsUnavailable as error:
                    rows.append(Row("SegGPT", not_run=str(error)))
            charts[folder.name] = lines
            missing += rows
        table = _plot("In-system trash over time, on unlabelled frames", "", "% of the region", charts, missing)
        if not charts:
            table.notes.append("The data set has no time series for these locations.")
        return table

    def _coverage(self, predict: Predictor, frames: Sequence[Sample], most: int | None) -> dict[Any, float | None]:
        values: dict[Any, float | None] = {}
        for sample in spread(frames, most or len(frames)):
            score = self._study.scorer.score(sample, predict(sample)[0])
            taken = time_in_name(sample.name, UTC)
            when = datetime.fromtimestamp(taken, UTC) if taken else frames.index(sample)
            values[when] = 100 * score.predicted_px / score.region_px
        return values

    def _per_location(self, title: str, x_label: str, rows: Mapping[float, Row]) -> Table:
        return _plot(title, x_label, "mIoU-In, %", {"": _lines(rows)}, list(rows.values()))

    def _example(self, location: str) -> Sample:
        study = self._study
        samples = study.frames(study.split(60).test, location, few_shot=True) or study.dataset.by_location()[location]
        return max(samples, key=lambda sample: study.dataset.mask(sample, sample.size_wh, "in").area)

    def _labelled(self, sample: Sample) -> Rgb:
        size_wh = fit(sample.size_wh, _PANEL_WH)
        layers = [
            (self._study.dataset.mask(sample, size_wh, part).to_mask(), colour) for part, colour in _COLOURS.items()
        ]
        return tint(sample.pixels(size_wh), layers)

    def _predictions(self, title: str, preferred: str, rows: Sequence[Row]) -> Table:
        location = preferred if preferred in self._study.locations else self._study.locations[0]
        sample = self._example(location)
        size_wh = fit(sample.size_wh, _PANEL_WH)
        region = self._study.dataset.region(location, size_wh)
        panels = {"Labels": self._labelled(sample)}
        for row in rows:
            if location in row.results and (runs := row.results[location].predict(sample)[0]):
                found = runs.resized(size_wh) & region if region else runs.resized(size_wh)
                panels[row.name] = tint(sample.pixels(size_wh), [(found.to_mask(), IN_SYSTEM)])
        return Table(f"{title}, at {location}", {}, not_run(rows), _panels(panels, 2 if len(panels) == 4 else 3))


def _lines(rows: Mapping[Any, Row]) -> dict[str, dict[Any, float | None]]:
    locations = dict.fromkeys(location for row in rows.values() for location in row.results)
    return {
        place: {x: row.results[place].miou_in for x, row in rows.items() if place in row.results} for place in locations
    }


def _plot(
    title: str,
    x_label: str,
    y_label: str,
    charts: Mapping[str, Mapping[str, Mapping[Any, float | None]]],
    rows: Sequence[Row],
) -> Table:
    """`charts` maps each chart's name to its lines, and each line's name to its points."""
    charts = {name: {line: points for line, points in lines.items() if points} for name, lines in charts.items()}
    charts = {name: lines for name, lines in charts.items() if lines}
    if not charts:
        return Table(title, {}, not_run(rows))
    figure = Figure((7.4 * len(charts), 3.8), layout="constrained")
    cells: dict[str, Cells] = {}
    for axes, (name, lines) in zip(figure.subplots(1, len(charts), squeeze=False)[0], charts.items(), strict=True):
        for line, points in lines.items():
            axes.plot(list(points), list(points.values()), marker="o", markersize=4, label=_literal(line))
            columns = (format_time(x.timestamp()) if isinstance(x, datetime) else str(x) for x in points)
            cells[f"{name} {line}".strip()] = dict(zip(columns, points.values(), strict=True))
        axes.set(title=_literal(name), xlabel=x_label, ylabel=y_label, ylim=(0, 1.08 * axes.get_ylim()[1]))
        axes.tick_params("x", labelrotation=0 if x_label else 30)
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return Table(title, cells, not_run(rows), _encode(figure, "png"))


def _panels(panels: Mapping[str, Rgb], columns: int) -> bytes:
    rows = -(-len(panels) // columns)
    width = min(4.2, 15 / columns)
    figure = Figure((width * columns, 0.86 * width * rows), layout="constrained")
    for number, (name, image) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, number, title=_literal(name))
        axes.imshow(image)
        axes.set_axis_off()
    return _encode(figure, "jpeg")


def _literal(text: str) -> str:
    return text.replace("$", r"\$")  # Matplotlib would read it as mathematics.


def _encode(figure: Figure, form: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=form, dpi=110)
    return buffer.getvalue()
