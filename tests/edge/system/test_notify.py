import socket
import time

import pytest

from edge.system import notify


@pytest.fixture
def systemd(monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind("")
        listener.setblocking(False)
        monkeypatch.setenv("NOTIFY_SOCKET", "@" + listener.getsockname()[1:].decode())
        monkeypatch.setenv("WATCHDOG_USEC", "400000")
        yield listener


def heard(listener):
    try:
        return listener.recv(4096).decode()
    except BlockingIOError:
        return None


def test_quick_work_asks_for_no_more_time(systemd):
    with notify.slow_work():
        pass
    time.sleep(0.25)
    assert heard(systemd) is None


@pytest.mark.timeout(30)
def test_work_that_goes_on_asks_for_a_few_minutes_at_a_time(systemd):
    with notify.slow_work():
        while not (message := heard(systemd)):
            pass
    assert message.split() == ["EXTEND_TIMEOUT_USEC=300000000", "WATCHDOG=1"]


def test_work_that_is_stuck_gets_no_more_time(systemd, monkeypatch):
    monkeypatch.setattr(time, "process_time", lambda: 1.0)  # Other tests' threads may still be using this process.
    with notify.slow_work():
        time.sleep(0.25)
    assert heard(systemd) is None
