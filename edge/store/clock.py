"""What the clock remembers from one run to the next."""

from sqlalchemy import Connection

from edge.store.database import recall, remember
from edge.system.clock import Clock, Moment


def load_clock(db: Connection) -> Clock:
    last_sure, on_trial = recall(db, "clock"), recall(db, "clock on trial")
    return Clock(last_sure and Moment(**last_sure), on_trial and (Moment(**on_trial[0]), Moment(**on_trial[1])))


def save_clock(db: Connection, clock: Clock) -> None:
    last_sure, on_trial = clock.last_sure, clock.on_trial
    remember(db, "clock", last_sure and vars(last_sure))
    remember(db, "clock on trial", on_trial and [vars(moment) for moment in on_trial])
