"""The table of targets, and what lies behind each of its rows."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from benchmarks.tables import hardware, markdown
from benchmarks.trust import weather
from benchmarks.trust.trials import FALSE_POINTS, FALSE_SHARE, Trial

_BAD = ("hard", "boat", "mat")
_OTHER_KINDS = {kind.__name__ for kind in (*weather.OTHER_HARD, *weather.OTHER_MILD)}


def report(trials: Sequence[Trial], milliseconds: Sequence[float]) -> str:
    # Frames before a remount are only there to anchor the view. They are scored as good frames on their own.
    trials = [trial for trial in trials if trial.group == "remount" or "remounted" not in trial.data]
    sections = [
        f"{hardware()}. All weather is DRAWN, and mats and all but two boats are PASTED. A reading is false if it is "
        f"ok and off by over {100 * FALSE_POINTS:.0f} points and {FALSE_SHARE:.0%}.",
        _targets(trials, milliseconds),
        _by_data(trials),
        _by_kind(trials),
    ]
    return "\n\n".join(sections)


def _targets(trials: Sequence[Trial], milliseconds: Sequence[float]) -> str:
    rows = []
    for model in dict.fromkeys(trial.model for trial in trials):
        own = [trial for trial in trials if trial.model == model]
        others = [trial for trial in own if trial.kind in _OTHER_KINDS]
        rows += [
            (f"{model}: false in hard weather, behind boats and on unknown mats", _false(own, *_BAD), "2% or fewer"),
            (f"{model}: the same, in the kinds of weather marked *", _false(others, *_BAD), ""),
            (f"{model}: mild weather measured rightly", _rightly(own), "80% or more"),
            (f"{model}: good frames refused", _refused(own), "under 1%"),
            (f"{model}: good frames refused, of those that it reads rightly", _refused(_right(own)), ""),
        ]
    remounted = [trial for trial in trials if trial.group == "remount" and trial.knowledge != "file alone"]
    rows.append(("Frames measured after a real remount", _false(remounted, "remount"), "none"))
    rows.append(("CPU time to recognise a frame, median", f"{np.median(milliseconds):.2f} ms", "under 2 ms"))
    return markdown(("", "Result", "Target"), rows)


def _by_data(trials: Sequence[Trial]) -> str:
    groups = defaultdict(list)
    for trial in trials:
        if trial.group != "remount":
            groups[f"{trial.data}, {trial.model}, {trial.knowledge}"].append(trial)
    header = ("Data, model, and what the checks go by", "Wrong unchecked", "False", "Mild right", "Good refused")
    rows = [
        (name, _wrong(own, *_BAD), _false(own, *_BAD), _rightly(own), _refused(own), _refused(_right(own)))
        for name, own in groups.items()
    ]
    return markdown((*header, "though right"), rows)


def _by_kind(trials: Sequence[Trial]) -> str:
    groups = defaultdict(list)
    for trial in trials:
        if trial.group not in ("good", "remount"):
            groups[trial.group, trial.kind].append(trial)
    rows = [
        (
            f"{group}: {kind.replace('_', ' ')}{' *' if kind in _OTHER_KINDS else ''}",
            _wrong(own, group),
            _false(own, group),
            _share(own, (group,), lambda trial: trial.status != "ok"),
        )
        for (group, kind), own in sorted(groups.items())
    ]
    return markdown(("Kind (*: no threshold was set on it)", "Wrong unchecked", "False", "Refused"), rows)


def _right(trials: Sequence[Trial]) -> list[Trial]:
    return [trial for trial in trials if not trial.wrong]


def _wrong(trials: Sequence[Trial], *groups: str) -> str:
    return _share(trials, groups, lambda trial: trial.wrong)


def _false(trials: Sequence[Trial], *groups: str) -> str:
    return _share(trials, groups, lambda trial: trial.false)


def _rightly(trials: Sequence[Trial]) -> str:
    return _share(trials, ("mild",), lambda trial: trial.status == "ok" and not trial.wrong)


def _refused(trials: Sequence[Trial]) -> str:
    return _share(trials, ("good",), lambda trial: trial.status != "ok")


def _share(trials: Sequence[Trial], groups: Sequence[str], counts: Callable[[Trial], bool]) -> str:
    counted = [counts(trial) for trial in trials if trial.group in groups]
    return f"{sum(counted)} of {len(counted)} ({np.mean(counted):.1%})" if counted else "-"
