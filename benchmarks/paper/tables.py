"""The paper's tables, and ours."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from benchmarks.paper.fewshot import FewShot
from benchmarks.paper.finetuned import NAMES, Finetuned
from benchmarks.paper.study import Row, Study
from benchmarks.scoring import bootstrap
from export.labels.dataset import Part

Cells = dict[str, float | str | None]

_PARTS: tuple[Part, ...] = ("in", "out", "barrier", "water")
_DETAIL = {
    "In": "miou_in", "In ±": "miou_in_std", "Water": "miou_water", "Water ±": "miou_water_std",
    "Out": "miou_out", "Out ±": "miou_out_std", "Barrier": "miou_barrier", "Barrier ±": "miou_barrier_std",
    "Small": "miou_small", "Medium": "miou_medium", "Large": "miou_large",
    "Hamming +": "hamming_pos", "Hamming -": "hamming_neg", "Frames": "n_frames",
}  # fmt: skip


@dataclass(frozen=True)
class Table:
    """One section of the report."""

    title: str
    rows: dict[str, Cells]
    notes: list[str] = field(default_factory=list)
    picture: bytes | None = None
    """A figure's JPEG or PNG. Its rows are then the values that it plots."""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for cells in self.rows.values() for column in cells))


def not_run(rows: Sequence[Row]) -> list[str]:
    reasons = {row.not_run: dict.fromkeys(r.name for r in rows if r.not_run == row.not_run) for row in rows}
    return [f"Not run: {'; '.join(names)}. Reason: {reason}." for reason, names in reasons.items() if reason]


def mean_miou(row: Row) -> float | None:
    return float(np.mean([result.miou_in for result in row.results.values()])) if row.results else None


class Tables:
    """Makes each table of the report."""

    def __init__(self, study: Study, few_shot: FewShot, finetuned: Finetuned) -> None:
        self._study = study
        self._few_shot = few_shot
        self._finetuned = finetuned

    def best(self, kind: str) -> Row:
        """A model at its best, as the paper reports it."""
        if kind in NAMES:
            return self._finetuned.row(kind)
        names = {
            "forest": "RandomForest",
            "seggpt": "SegGPT + BMC tuning",
            "persam": "PerSAM",
            "persam-f": "PerSAM-F + MFS tuning",
        }
        return self._few_shot.row(names[kind], kind, tune=kind in ("seggpt", "persam-f"))

    def statistics(self) -> Table:
        dataset = self._study.dataset
        counts: dict[str, dict[str, Counter[str]]] = {}
        for location in self._study.locations:
            for sample in dataset.by_location()[location]:
                for part in _PARTS:
                    areas = [runs.area for runs in dataset.instances(sample, part)]
                    for name in ("overall", location):
                        own = counts.setdefault(name, {"instances": Counter(), "pixels": Counter()})
                        own["instances"][part] += len(areas)
                        own["pixels"][part] += sum(areas)
        rows: dict[str, Cells] = {
            name: {
                f"{what} {part}": 100 * tally[part] / max(tally.total(), 1)
                for what, tally in own.items()
                for part in _PARTS
            }
            for name, own in counts.items()
        }
        return Table("Each class's share of the masks and of their pixels, in percent", rows)

    def main(self) -> Table:
        few_shot = self._few_shot
        rows = [
            self.best("forest"),
            few_shot.row("SegGPT", "seggpt"),
            self.best("seggpt"),
            self.best("persam"),
            few_shot.row("PerSAM-F", "persam-f"),
            self.best("persam-f"),
            self.best("yolov8"),
            *self._finetuned.checkpoint_rows(),
            self.best("dense"),
        ]
        for name, kind in (
            ("RandomForest", "forest"),
            ("SegGPT", "seggpt"),
            ("PerSAM", "persam"),
            ("PerSAM-F", "persam-f"),
        ):
            rows.append(
                few_shot.row(f"{name}, tuned on training frames", kind, tune=kind != "forest", on_training=True)
            )
        cells: dict[str, Cells] = {}
        for row in rows:
            summaries = {location: self._study.summary(row, location) for location in self._study.locations}
            for title, key in (("mIoU-In", "miou_in"), ("mIoU-Water", "miou_water")):
                cells[f"{row.name}: {title}"] = {location: own.get(key) for location, own in summaries.items()}
            if any(result.choice for result in row.results.values()):
                cells[f"{row.name}: choice"] = {location: result.choice for location, result in row.results.items()}
        overlap = ", ".join(few_shot.overlap()) or "none"
        notes = [
            "As in the paper, prompts and thresholds are chosen on the test frames themselves, which flatters the "
            'few-shot models. The rows "tuned on training frames" are the fair ones.',
            f"Prompt candidates among the test frames, left out wherever they are the prompt: {overlap}.",
            "Dense is not in the paper. It has no instances, so it takes the side rule.",
        ]
        return Table("Every model on the 40% test split, in percent", cells, notes + not_run(rows))

    def matching(self) -> Table:
        rows = [
            self._few_shot.row(name, "seggpt", tune=True, match=match)
            for name, match in (("No matching", False), ("Matching", True))
        ]
        return self._by_location("SegGPT's mIoU-In with the prompt matched to each frame", rows)

    def patches(self) -> Table:
        names = ("1 patch", "4 patches", "9 patches")
        rows = [self._few_shot.row(name, "seggpt", patches=side) for side, name in enumerate(names, 1)]
        return self._by_location("SegGPT's mIoU-In with each frame cut into patches, at the default BMC", rows)

    def detail(self, kind: str) -> Table:
        row = self.best(kind)
        summaries = {location: self._study.summary(row, location) for location in row.results}
        cells: dict[str, Cells] = {
            name: {title: own[key] for title, key in _DETAIL.items()} for name, own in summaries.items()
        }
        return Table(f"{row.name} in detail", cells, not_run([row]))

    def rules(self) -> Table:
        rows = [self._finetuned.rule_row(kind, rule) for kind in NAMES for rule in ("none", "centroid", "side")]
        return self._by_location("mIoU-In under each barrier rule, at full precision on the whole frame", rows)

    def variants(self) -> Table:
        rows = [self._finetuned.variant_row(kind, variant) for kind in NAMES for variant in ("fp32", "fp16", "int8")]
        return self._overview("Each precision as the daemon runs it: cropped, with the side rule", rows)

    def held_out(self) -> Table:
        study = self._study
        place = self._study.locations[-1]
        others = [sample for sample in study.split(60).train if study.dataset.location(sample) != place]
        rows = [
            self._finetuned.row(kind, train, name=name + suffix)
            for kind, name in NAMES.items()
            for train, suffix in ((None, ""), (others, f", without {place}"))
        ]
        return self._by_location(f"mIoU-In with {place} left out of training", rows)

    def overview(self) -> Table:
        kinds = ("forest", "seggpt", "persam", "persam-f", *NAMES)
        return self._overview("Every model at its best, over all locations", [self.best(kind) for kind in kinds])

    def _by_location(self, title: str, rows: Sequence[Row]) -> Table:
        cells: dict[str, Cells] = {
            location: {row.name: row.results[location].miou_in if location in row.results else None for row in rows}
            for location in self._study.locations
        }
        return Table(title, cells | {"mean": {row.name: mean_miou(row) for row in rows}}, not_run(rows))

    def _overview(self, title: str, rows: Sequence[Row]) -> Table:
        cells: dict[str, Cells] = {}
        for row in (row for row in rows if row.results):
            results = row.results.values()
            scores = [score for result in results for score in result.scores]
            low, high = bootstrap(*([100 * score.iou["in"] for score in result.scores] for result in results))
            errors = [100 * abs(score.predicted_px - score.true_px) / score.region_px for score in scores]
            cells[row.name] = {
                "mIoU-In": mean_miou(row),
                "95% from": low,
                "95% to": high,
                "Coverage error": float(np.mean(errors)),
                "ms a frame": 1000 * float(np.mean([result.seconds for result in results])),
                "Frames": len(scores),
                "Rejected": sum(score.rejected for score in scores),
            }
        notes = [
            "The interval comes from resampling each location's frames. Coverage error is the mean absolute error "
            "in points of the labelled region. Times are as they fell in this run; `bench speed` is the careful one."
        ]
        return Table(title, cells, notes + not_run(rows))
