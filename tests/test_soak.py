import pytest

from tests.soak import soak


def test_a_short_soak_loses_nothing(tmp_path):
    figures, faults = soak(tmp_path, frames=600, kills=6, outages=3)
    assert faults == dict.fromkeys(faults, 0)
    assert (figures["kills"] >= 6, figures["outages"], figures["clock jumps"]) == (True, 3, 4)


@pytest.mark.long
def test_the_soak_fails_when_the_outbox_is_broken(tmp_path):
    _, faults = soak(tmp_path, frames=400, kills=0, outages=3, broken=True)
    assert faults["never delivered as stored"] > 0
