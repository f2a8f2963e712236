from types import SimpleNamespace

import pytest

from benchmarks.alarms import score
from edge.assess.alarms import KINDS


@pytest.mark.long
def test_the_stored_readings_of_a_simulated_season_raise_its_alarms():
    scores = score([2000, 2001], 16)
    assert scores.events.total() > 15
    assert scores.caught.total() >= 0.9 * scores.events.total()
    assert scores.false.total() <= 2


def test_the_scoring_fails_a_monitor_that_is_silent_or_cries_wolf():
    def monitor(alarms):
        return lambda season: {
            step: SimpleNamespace(alarms=alarms(step), trend=None) for step, _ in season.readings("site", "camera")
        }

    silent = score([2000], 30, monitor(lambda step: frozenset()))
    wolf = score([2000], 30, monitor(lambda step: frozenset(KINDS if step % 2 else ())))
    assert (silent.events.total() > 0, silent.caught.total(), min(silent.eta_errors)) == (True, 0, float("inf"))
    assert min(wolf.false[kind] for kind in KINDS) > 100
