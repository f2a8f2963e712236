"""Storing and judging a simulated reading as the daemon would have at its time."""

from sqlalchemy import Connection

from edge.assess.assessor import Assessment
from edge.config.schema import CameraConfig
from edge.daemon.reviewer import review
from edge.reading import Reading, parse_time
from edge.store import journal
from edge.system.clock import Moment, Timing


def replay(db: Connection, reading: Reading, box: str, camera: CameraConfig) -> Assessment:
    at = parse_time(reading.captured_at)
    then = Moment(at, sure=True, boot="simulated", uptime=at)
    journal.append(db, reading, box, journal.Extras(Timing.live(then)), then)
    return review(db, reading.site, camera, then)
