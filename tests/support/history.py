"""Years of simulated readings in a box's database, without the wait."""

import time
from contextlib import closing

from edge.config.reloading import WatchedConfig
from edge.reading import Reading, format_time
from edge.simulate.replay import replay
from edge.simulate.season import simulate
from edge.store import schema
from edge.store.store import Store
from edge.web.box import BoxSource
from edge.web.pages import make_app


def write_years(config, years):
    """Only the last two days are judged, so only they have events."""
    with closing(Store(config.data_dir, config.site, config.storage)) as store, store.transaction() as db:
        for seed, camera in enumerate(config.cameras):
            season = simulate(seed + 4, 366 * years, time.time())
            readings = [reading for _, reading in season.readings(config.site, camera.name)]
            if old := [vars(r) | {"seq": seq, "box": "earlier"} for seq, r in enumerate(readings[:-192], 1)]:
                db.execute(schema.readings.insert(), old)
            for reading in readings[-192:]:
                replay(db, reading, store.box, camera)
    return readings


def store(site, readings):
    """Each is its time, its coverage or status, and any other fields. Returns a client of the dashboard."""
    config = site.load()
    with closing(Store(config.data_dir, config.site, config.storage)) as own, own.transaction() as db:
        for n, (at, result, *more) in enumerate(readings):
            fields = (
                {"status": result, "detail": "why"} if isinstance(result, str) else {"status": "ok", "coverage": result}
            )
            fields |= {"model": "old", "geometry": config.cameras[0].geometry.digest, **(more[0] if more else {})}
            reading = Reading(
                id=f"r{n}", site="test", camera="north", captured_at=format_time(at), time_sure=True, **fields
            )
            replay(db, reading, own.box, config.cameras[0])
    return make_app(BoxSource(WatchedConfig(site.config)), lambda: None).test_client()
