import logging
from types import SimpleNamespace

from export.kinds import progress


def test_a_log_states_the_length_at_the_start_and_then_each_tenth(caplog, monkeypatch):
    caplog.set_level(logging.INFO)
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(progress, "time", clock)
    with progress.progress("training", 600) as report:
        for clock.now in range(1, 601):
            report(clock.now)
    assert caplog.messages[:2] == ["training will take about 10 minutes", "training: 10% done, about 9 minutes left"]
    assert caplog.messages[9:] == ["training: 90% done, a minute or less left"]
