"""`bench load`: whether the range of an estimated load holds the truth as often as it says, on SIMULATED seasons."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from edge.assess.load import CONFIDENCE
from edge.config.units import HOUR
from edge.crew.weighing import fall_near, fit_load
from edge.reading import Extraction, format_time
from edge.simulate.season import simulate
from edge.store import schema
from edge.store.database import empty_database
from edge.store.summaries import Records

_END = 1_800_000_000


@dataclass
class LoadScores:
    extractions: int = 0
    held: list[bool] = field(default_factory=list)
    """For each extraction that had an estimate before it was weighed."""
    widths: list[float] = field(default_factory=list)

    def summary(self) -> str:
        return (
            f"{len(self.held)} of {self.extractions} extractions had an estimate beforehand. "
            f"Its {CONFIDENCE:.0%} range held the weight for {np.mean(self.held):.1%}. "
            f"The top of the range was {np.median(self.widths):.1f} times its bottom."
        )


def score_loads(seeds: Iterable[int], days: int) -> LoadScores:
    """A mat's density differs from its site's by 10 to 35%, and crews note the time to within hours."""
    scores = LoadScores()
    for seed in seeds:
        season, rng = simulate(seed, days, _END), np.random.default_rng([seed, 1])
        density, spread = rng.uniform(2000, 20_000), rng.uniform(0.1, 0.35)
        with empty_database() as db:
            rows = [vars(reading) | {"seq": step, "box": "a"} for step, reading in season.readings("site", "camera")]
            db.execute(schema.readings.insert(), rows)
            records = Records.of(db, schema.metadata, "site", "camera")
            for step in (step for step in season.extractions if 5 <= step < len(season.at) - 5):
                removed = season.mat[step - 5 : step + 1].max() - season.mat[step : step + 5].min()
                at, kg = season.at[step] + rng.uniform(-1, 3) * HOUR, density * removed * rng.lognormal(0, spread)
                fit, geometry = fit_load(records, at)
                if fit and (fall := fall_near(records, at, geometry)) and (load := fit.estimate(fall.size)):
                    scores.held.append(load.least <= kg <= load.most)
                    scores.widths.append(load.most / load.least)
                scores.extractions += 1
                entry = Extraction(
                    id=str(step), site="site", camera="camera", at=format_time(at), kg=kg, changed_at=format_time(at)
                )
                db.execute(schema.extractions.insert(), vars(entry))
    return scores
