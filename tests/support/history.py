"""Years of simulated readings in a box's database, without the wait."""

import time
from contextlib import closing

from edge.simulate.replay import replay
from edge.simulate.season import simulate
from edge.store import schema
from edge.store.store import Store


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
