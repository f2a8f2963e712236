from dataclasses import replace

import pytest

from edge.assess.reports import Report, reassess
from edge.assess.state import State
from edge.config.units import HOUR
from edge.reading import format_time

NOW = 1_800_000_000


def said(at=NOW, *, age=0, every=900, first_release=False, **fields):
    """A box's `clear`, sent at `at` by its own clock, of a reading that was then `age` old."""
    state = State(
        site="a",
        camera="c",
        verdict="clear",
        status="ok",
        status_at=format_time(at - age),
        coverage_at=format_time(at - age),
        next_expected_at=format_time(at + every),
    )
    if not first_release:
        state = replace(state, assessed_at=format_time(at), valid_until=format_time(at + HOUR - age), coverage_age=age)
    return replace(state, **fields)


@pytest.mark.parametrize(
    ("report", "later", "verdict", "overdue"),
    [
        pytest.param(Report(said(), NOW), 3500, "clear", False, id="in time"),
        pytest.param(Report(said(), NOW), 3700, "unknown", True, id="run out"),
        pytest.param(Report(said(every=12 * HOUR), NOW), 3700, "unknown", False, id="resting for the night"),
        pytest.param(Report(said(NOW - 2 * HOUR), NOW, replayed=True), 0, "unknown", True, id="long retained"),
        pytest.param(Report(said(NOW + 9 * HOUR), NOW), 3700, "unknown", True, id="a clock that is ahead"),
        pytest.param(Report(said(9999, time_sure=False), NOW), 60, "clear", False, id="1970, just heard"),
        pytest.param(Report(said(9999, time_sure=False), NOW), 3700, "unknown", True, id="1970, then silence"),
        pytest.param(Report(said(9999, time_sure=False), NOW, True), 0, "unknown", False, id="1970, retained"),
        pytest.param(Report(said(), NOW, presence="sleeping"), 60, "clear", False, id="asleep"),
        pytest.param(Report(said(), NOW, presence="offline"), 60, "unknown", True, id="offline"),
        pytest.param(Report(said(verdict="flooded"), NOW), 0, "unknown", False, id="a newer verdict"),
        pytest.param(Report(said(first_release=True), NOW), 1700, "clear", False, id="first release"),
        pytest.param(Report(said(first_release=True), NOW), 1900, "unknown", True, id="first release, silent"),
        pytest.param(Report(said(first_release=True, age=9 * HOUR), NOW), 0, "unknown", False, id="its old upload"),
    ],
)
def test_what_a_state_is_worth_later(report, later, verdict, overdue):
    state = reassess(report, NOW + later)
    assert (state.verdict, state.overdue) == (verdict, overdue), state.reason
    assert (state.reason is None) == (verdict == "clear")
