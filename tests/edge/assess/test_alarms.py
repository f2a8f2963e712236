import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.assess.alarms import Alarms, judge
from edge.assess.arrivals import is_silent, next_arrival, with_arrival
from edge.assess.series import Row, Series
from edge.config.units import DAY, HOUR

START, FULL_AT = 1_800_000_000, 0.6


def watch(values, step=900, *, downstream=None, boom=None, basis=None, timed=True):
    """Judge after each reading. A value is a coverage, or a status. Returns the changes, and the last trend."""
    rows, changes, alarms, trend = [], [], Alarms(), None
    for n, value in enumerate(values):
        figures = [None] * 4
        if not isinstance(value, str):
            figures = [value, 1e5 * value, 1e5 * (downstream[n] if downstream else 0), boom[n] if boom else None]
        status = value if isinstance(value, str) else "ok"
        rows.append(Row(START + n * step, str(n), n, None, timed, status, basis and basis[n], *figures))
        before = alarms.active
        alarms, trend = judge(Series.of(rows[-400:], timed=timed), alarms, FULL_AT)
        changes += [(n, "+-"[kind in before] + kind) for kind in sorted(before ^ alarms.active)]
    return changes, trend


def names(*arguments, **options):
    return [name for _, name in watch(*arguments, **options)[0]]


def noisy(values, share=0.02):
    return (np.array(values) * (1 + share * np.random.default_rng(1).standard_normal(len(values)))).tolist()


@pytest.mark.parametrize("step", [1, 60, 900, 3600])
def test_a_fill_and_an_extraction_raise_each_alarm_once_at_any_cadence(step):
    values = noisy([*np.linspace(0.05, 0.7, 60), *[0.7] * 5, 0.4, *[0.05] * 6])
    changes = [name for name in names(values, step) if name != "-emptied"]
    assert changes == ["+full_soon", "+full", "-full_soon", "+emptied", "-full"]


def test_coverage_that_wavers_about_full_at_raises_it_once():
    assert names([0.59, 0.61, 0.57, 0.62, 0.55, 0.63] * 8) == ["+full"]


@pytest.mark.parametrize("glare", [0.0, 0.95])
def test_one_wild_reading_raises_nothing_and_does_not_move_the_time(glare):
    values = noisy(np.linspace(0.1, 0.3, 81))
    for place in (0, 40, 79, 80):
        changes, trend = watch([*values[:place], glare, *values[place + 1 :]])
        assert changes == []
        assert (trend.reaches(FULL_AT).likely - START) / HOUR == pytest.approx(50, abs=5)


@pytest.mark.parametrize(("swing", "phase"), [(0.15, 0), (0.3, 1), (0.3, 3), (0.45, 2), (0.45, 5)])
@pytest.mark.parametrize("nights", [False, True])
def test_an_ebb_is_no_extraction_and_a_night_no_blind_camera(swing, phase, nights):
    hours = np.arange(4 * 96) / 4
    values = noisy(0.25 * (1 + swing * np.sin(2 * np.pi * hours / 12.42 + phase)))
    changes, trend = watch(["dark" if nights and hour % 24 < 12 else v for hour, v in zip(hours, values, strict=True)])
    assert not {"+emptied", "+possible_breach", "+blind_camera", "+full"} & {name for _, name in changes}
    assert trend is None or abs(trend.rate) < 0.003


def test_the_time_to_full_holds_through_a_tide_and_nights():
    hours = np.arange(60 * 4) / 4
    values = noisy(0.009 * (hours + 1) * (1 + 0.15 * np.sin(2 * np.pi * hours / 12.42)))
    trend = watch([v if hour % 24 < 13 else "dark" for hour, v in zip(hours, values, strict=True)])[1]
    eta, true = trend.reaches(FULL_AT), START + (FULL_AT / 0.009 - 1) * HOUR
    assert (eta.likely - trend.at, trend.rate) == pytest.approx((true - trend.at, 0.009), rel=0.2)
    assert eta.earliest < true < eta.latest


def test_there_is_no_trend_where_the_readings_cannot_tell():
    rising = np.linspace(0.1, 0.3, 30).tolist()
    assert watch(rising)[1].rate == pytest.approx(0.2 / 29 * 4, rel=0.02)
    assert watch(rising[:5])[1] is None
    assert watch(rising, timed=False)[1] is None
    assert watch(rising, basis=["old"] * 27 + ["new"] * 3)[1] is None
    assert watch([*rising, *["dark"] * 100])[1] is None
    assert watch(noisy([0.3] * 8, 0.2))[1] is None
    assert watch(noisy([0.3] * 200))[1].reaches(FULL_AT) is None


def test_a_new_region_is_neither_an_extraction_nor_a_surge():
    assert names([0.4] * 20 + [0.05] * 20 + [0.4] * 20, basis="a" * 20 + "b" * 20 + "c" * 20) == []


def test_a_storm_is_a_surge():
    changes = watch(noisy([*np.linspace(0.05, 0.08, 60), 0.14, 0.2, 0.26, *[0.3] * 20]))[0]
    [(raised, _), (_, cleared)] = [change for change in changes if "surge" in change[1]]
    assert (raised <= 62, cleared) == (True, "-surge")


def test_a_mat_that_goes_downstream_is_a_breach_and_not_an_extraction():
    values, downstream = noisy([0.4] * 20 + [0.1] * 20), [0.0] * 20 + [0.2, 0.15, 0.05] + [0.0] * 17
    assert names(values, downstream=downstream) == ["+possible_breach", "-possible_breach"]
    assert names(values) == ["+emptied", "-emptied"]


def test_a_boom_that_goes_is_a_breach_but_one_never_seen_is_not():
    assert watch([0.1] * 30, boom=[0.9] * 10 + [0.0] * 15 + [0.9] * 5)[0] == [
        (12, "+possible_breach"),
        (26, "-possible_breach"),
    ]
    assert names([0.1] * 30, boom=[0.05] * 15 + [0.0] * 15) == []


@pytest.mark.parametrize("usual", [0.0, 0.04, 0.2, 0.3])
def test_a_breach_clears_for_a_camera_that_never_saw_much_of_its_boom(usual):
    values, downstream = noisy([0.4] * 20 + [0.1] * 20), [0.0] * 20 + [0.2, 0.15, 0.05] + [0.0] * 17
    assert names(values, downstream=downstream, boom=[usual] * 40) == ["+possible_breach", "-possible_breach"]


def test_a_boom_is_back_when_it_nears_the_cameras_usual_figure_however_long_it_was_gone():
    boom = [0.45] * 10 + [0.05] * 500 + [0.29] * 3
    assert watch([0.1] * len(boom), boom=boom)[0] == [(12, "+possible_breach"), (511, "-possible_breach")]


def test_a_camera_is_blind_after_three_faults_or_a_night_without_end():
    values = [0.1, "unreachable", "corrupt", 0.1, "moved", "moved", "obscured", 0.1, "frozen", 0.1, 0.1]
    assert watch(values)[0] == watch(values, timed=False)[0] == [(6, "+blind_camera"), (10, "-blind_camera")]
    assert watch([0.1, *["dark"] * 30], HOUR)[0] == [(22, "+blind_camera")]
    assert names(["unconfigured"] * 30, HOUR) == []


@given(
    st.lists(st.floats(0, 1) | st.sampled_from([0.0, 1.0, "dark", "error"]), min_size=1, max_size=40),
    st.sampled_from([0, 0.001, 1, 900, DAY]),
)
def test_any_readings_give_finite_figures(values, step):
    with np.errstate(all="raise", under="ignore"):
        trend = watch(values, step)[1]
    assert trend is None or np.isfinite(list(vars(trend).values())).all()
    if trend and (eta := trend.reaches(FULL_AT)):
        assert trend.at <= eta.earliest <= eta.likely <= (eta.latest or np.inf)


def test_a_folder_is_silent_by_day_but_not_by_night():
    by_day = ()
    for at in (day * DAY + quarter * 900 for day in range(4) for quarter in range(24, 73)):
        by_day = with_arrival(by_day, at, at)
    noon = by_day[:-24]
    assert next_arrival(by_day) == 4 * DAY + 6 * HOUR
    assert [is_silent(by_day, hours * HOUR, 60) for hours in (2, 11.9, 13)] == [False, False, True]
    assert [is_silent(noon, hours * HOUR, 60) for hours in (0.5, 1.1)] == [False, True]
    first_day = by_day[:49]
    assert [is_silent(first_day, hours * HOUR, 60) for hours in (13, 21)] == [False, True]
    brief = [day * DAY + quarter * 900 for day in range(3) for quarter in range(8)]
    assert [is_silent(brief, hours * HOUR, 60) for hours in (22, 23)] == [False, True]
    daily = [day * DAY for day in range(5)]
    assert [is_silent(daily, days * DAY, 60) for days in (1.5, 3.5)] == [False, True]
