"""Tying an upload's time to the box's own clocks, so that its age can be proven later."""

from dataclasses import replace

from edge.capture.timestamps import EARLIEST, FileShot
from edge.system.clock import AHEAD_SECONDS, Moment, Timing

_AFTER_ARRIVAL = "the picture is dated later than it arrived; check timezone and the camera's clock"


def with_timing(shot: FileShot, mtime: float, now: Moment, not_before: Moment | None) -> FileShot:
    """`not_before` is the last poll of this run that did not find the file."""
    timed = (_by_sure_clock if now.sure else _by_unsure_clock)(shot, mtime, now, not_before)
    # A time that is only the likeliest of several proves no age.
    return replace(timed, timing=timed.timing._replace(uptime=None)) if shot.time_doubt else timed


def _by_sure_clock(shot: FileShot, mtime: float, now: Moment, not_before: Moment | None) -> FileShot:
    if EARLIEST <= mtime <= now.wall + AHEAD_SECONDS:
        arrived_at = min(mtime, now.wall)
        if shot.captured_at > mtime + AHEAD_SECONDS:
            shot = replace(shot, captured_at=mtime, time_sure=False, time_doubt=_AFTER_ARRIVAL)
    elif shot.time_sure:
        arrived_at = now.wall
    else:  # Neither the camera nor the file gives a time.
        return replace(shot, timing=Timing(None, now.boot, not_before.uptime if not_before else None))
    return replace(shot, timing=Timing(arrived_at, now.boot, now.uptime - max(now.wall - shot.captured_at, 0)))


def _by_unsure_clock(shot: FileShot, mtime: float, now: Moment, not_before: Moment | None) -> FileShot:
    """The camera's time then proves nothing alone. It takes the file's own time, agreeing with it."""
    waited = None
    if -AHEAD_SECONDS <= now.wall - mtime <= now.uptime:
        waited = max(now.wall - mtime, 0)
    elif not_before:
        waited = now.uptime - not_before.uptime
    delay = mtime - shot.captured_at if shot.time_sure else 0
    taken = None if waited is None or delay < -AHEAD_SECONDS else now.uptime - waited - max(delay, 0)
    can_be_dated = shot.time_sure or (waited is not None and not shot.time_doubt)
    arrival = Moment(mtime, False, now.boot, now.uptime - (waited or 0)) if can_be_dated else None
    return replace(shot, moment=arrival, timing=Timing(None, now.boot, taken))
