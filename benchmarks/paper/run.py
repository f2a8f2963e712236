"""One run of the paper, section by section. The report is rewritten after each, so any stop leaves one."""

import logging
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

from benchmarks.paper.fewshot import FewShot
from benchmarks.paper.figures import Figures
from benchmarks.paper.finetuned import Finetuned
from benchmarks.paper.plan import SECTIONS, Plan
from benchmarks.paper.published import is_riptseg
from benchmarks.paper.report import write_report
from benchmarks.paper.study import Study
from benchmarks.paper.tables import Table, Tables
from benchmarks.tables import hardware
from export.labels.dataset import Dataset

log = logging.getLogger(__name__)


def describe_cost(dataset: Dataset, plan: Plan) -> str:
    groups = dataset.by_location(dataset.at(plan.locations, dataset.samples))
    frames = max(map(len, groups.values()))
    work = plan.cost(len(groups), frames - frames * 60 // 100, frames)
    lines = [f"  {what}: about {_duration(seconds)}" for what, seconds in work]
    total = _duration(sum(seconds for _, seconds in work))
    return "\n".join([f"This run takes about {total} on two CPU cores, less whatever is already cached:", *lines])


def run_paper(dataset: Dataset, plan: Plan, folder: Path) -> Path:
    study = Study(dataset, plan, folder)
    few_shot = FewShot(study)
    finetuned = Finetuned(study)
    tables = Tables(study, few_shot, finetuned)
    figures = Figures(study, few_shot, finetuned, tables)
    makers: dict[str, Callable[[], Table]] = {
        "1": tables.statistics,
        "2": tables.main,
        "3": tables.matching,
        "4": tables.patches,
        "5": partial(tables.detail, "forest"),
        "6": partial(tables.detail, "seggpt"),
        "7": partial(tables.detail, "persam-f"),
        "8": partial(tables.detail, "yolov8"),
        "fig1": figures.examples,
        "fig2": figures.models,
        "fig3": partial(figures.threshold, "seggpt"),
        "fig4": partial(figures.threshold, "persam-f"),
        "fig5": figures.sizes,
        "fig6": figures.scarcity,
        "fig7": figures.patches,
        "series": figures.series,
        "rules": tables.rules,
        "variants": tables.variants,
        "held-out": tables.held_out,
        "overview": tables.overview,
    }
    about = {
        "data": dataset.root.name,
        "riptseg": is_riptseg(dataset),
        "frames": len(dataset.samples),
        "masks": sum(len(sample.shapes) for sample in dataset.samples),
        "version": version("interceptor-monitor"),
        "hardware": hardware(),
        "departures": plan.departures(),
    }
    names = [name for name in SECTIONS if name in plan.sections]
    sections = {}
    for number, name in enumerate(names, 1):
        log.info("section %s (%d of %d)", name, number, len(names))
        sections[name] = makers[name]()
        path = write_report(folder, about | {"unfinished": names[number:]}, sections)
    return path


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:.1f} hours" if seconds > 5400 else f"{max(1, round(seconds / 60))} min"
