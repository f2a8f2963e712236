"""A box's messengers. A box with no `[[notify]]` does not import this."""

from edge.config.reloading import WatchedConfig
from edge.messages.messenger import Messenger, Station
from edge.publish.picture import render
from edge.store import events, schema
from edge.store.calls import Call
from edge.store.store import Store
from edge.web.box import BoxSource

_PICTURE_PX = 960


def box_messengers(watched: WatchedConfig, store: Store) -> list[Messenger]:
    def picture(call: Call) -> bytes | None:
        with store.transaction() as db:
            found = events.picture_of(db, call.site, call.camera, call.event_id)
        return render(store.data_dir, found, _PICTURE_PX, region_only=True) if found else None

    config = watched.current()
    station = Station(
        BoxSource(watched),
        schema.call_queue,
        store.transaction,
        picture,
        lambda: store.clock.now().wall,
        config.cameras[0].timezone,
    )
    return [Messenger(number, target, station) for number, target in enumerate(config.notify, 1)]
