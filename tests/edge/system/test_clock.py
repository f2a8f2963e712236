from contextlib import closing

import pytest

from edge.config.schema import StorageConfig
from edge.config.units import DAY, HOUR
from edge.reading import Reading, format_time
from edge.store.journal import Extras
from edge.store.store import Store
from edge.system.clock import RELEASED, Clock, Moment
from tests.support.troubles import YEAR


@pytest.mark.parametrize(
    ("wall", "synchronised", "service", "last", "sure"),
    [
        pytest.param(100, False, False, None, False, id="1970"),
        pytest.param(RELEASED + 9, True, True, Moment(RELEASED + YEAR, True, "old", 1), True, id="synchronised"),
        pytest.param(RELEASED + 9, False, True, None, False, id="restored at boot"),
        pytest.param(RELEASED + 9, False, False, Moment(RELEASED, True, "old", 1), True, id="battery"),
        pytest.param(RELEASED + 9, False, False, Moment(RELEASED + YEAR, True, "old", 1), False, id="set back"),
        pytest.param(RELEASED + 9, False, True, Moment(RELEASED, True, "this", 491), True, id="link lost since"),
        pytest.param(RELEASED + YEAR, False, False, Moment(RELEASED, True, "this", 491), False, id="set forward"),
        pytest.param(RELEASED + YEAR, False, False, Moment(RELEASED, True, "old", 1), False, id="woke a year on"),
    ],
)
def test_when_the_clock_is_sure(clocks, wall, synchronised, service, last, sure):
    vars(clocks).update(true=wall, synchronised=synchronised, service=service, uptime=500, boot="this")
    assert Clock(last).now().sure == sure


@pytest.fixture
def wake(clocks, tmp_path):
    """One wake-up, that keeps a picture and prunes. Returns whether the clock was sure, and the pictures left."""

    def wake(off_for=HOUR):
        clocks.reboot(off_for)
        with closing(Store(tmp_path, "test", StorageConfig())) as store:
            now = store.clock.now()
            names = {"id": f"{clocks.true:.0f}"[::-1], "site": "test", "camera": "north"}
            reading = Reading(**names, captured_at=format_time(now.wall), time_sure=now.sure, status="dark")
            store.add(reading, Extras(jpeg=b"jpeg"))
            store.prune()
        return now.sure, len(list(tmp_path.rglob("*.jpg")))

    return wake


@pytest.mark.parametrize("synchronised", [False, True], ids=["no time service", "a time server that lies"])
def test_a_jump_of_two_years_prunes_nothing_and_the_clock_is_sure_again_once_it_returns(clocks, wake, synchronised):
    clocks.synchronised = synchronised
    assert wake() == (True, 1)
    clocks.error = 2 * YEAR
    assert wake() == (synchronised, 2)
    assert wake() == (synchronised, 3)
    clocks.error = 0
    assert wake() == (True, 4)
    assert [wake(6.5 * DAY)[1] for _ in range(7)] == [5, 6, 7, 8, 5, 5, 5], "pictures still expire after 30 days"


@pytest.mark.parametrize("step", [-2 * YEAR, 90 * DAY], ids=["corrected", "off for the winter"])
def test_with_no_time_service_a_clock_that_was_set_is_believed_after_a_day(clocks, wake, step):
    clocks.error = 2 * YEAR
    wake()
    clocks.error += step
    assert [wake(10 * HOUR)[0] for _ in range(5)] == [False, False, False, True, True]


def test_an_unsure_clock_still_knows_a_time_that_has_certainly_passed(clocks):
    clock = Clock()
    clock.now()
    clocks.wait(HOUR)
    for clocks.error in (-50 * YEAR, 2 * YEAR):
        assert clock.now().at_least == clocks.true
