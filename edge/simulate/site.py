"""The simulated site: an HTTP camera and an MQTT broker on loopback, its config, and its history."""

import asyncio
import itertools
import json
import logging
import socket
import threading
import time
import warnings
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from edge.capture.decode import encode_jpeg
from edge.config.schema import Config
from edge.simulate import river, season
from edge.simulate.replay import replay
from edge.simulate.webhook import LOOPBACK
from edge.store import outbox
from edge.store.cameras import load_history
from edge.store.store import Store

_FRAMES_A_CYCLE, _FIRST_FRAME = 90, 20
_HISTORY_DAYS, _HISTORY_SEED = 8, 4
_CATCHMENT_M2 = 330


def start_camera(frames: int | None) -> int:
    """Returns its port. The mat grows with each picture, until the crew empties the barrier."""
    numbers = itertools.count()

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            number = next(numbers) // 2  # Each capture asks twice.
            if frames is not None and number >= frames:
                threading.Event().wait()  # The demo is ending, and one more reading would be one too many.
            fill = 0.05 + 0.95 * min(1.1 * ((number + _FIRST_FRAME) / _FRAMES_A_CYCLE % 1), 1)
            picture = encode_jpeg(river.draw_river(fill, number), 92)
            self.send_response(200)
            self.send_header("Content-Length", str(len(picture)))
            self.end_headers()
            self.wfile.write(picture)

        def log_message(self, format: str, *args: object) -> None:
            pass

    server = HTTPServer((LOOPBACK, 0), Camera)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port


def start_broker() -> int:
    """Returns its port, once it is listening."""
    from amqtt.broker import Broker

    port = _free_port(0)
    settings = {
        "listeners": {"default": {"type": "tcp", "bind": f"{LOOPBACK}:{port}"}},
        "plugins": {"edge.simulate.admission.AdmitAll": {}},
    }

    async def serve() -> None:
        await Broker(settings).start()

    warnings.filterwarnings("ignore", module="amqtt")
    for name in ("amqtt", "asyncio"):  # They log a traceback for each client that tries MQTT 5 first.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    asyncio.run_coroutine_threadsafe(serve(), loop).result()
    return port


def write_config(folder: Path, camera_port: int, broker_port: int, webhook: str) -> Path:
    path = folder / "interceptor.toml"
    corners = zip(river.ROI, river.CORNERS_M, strict=True)
    ground = ", ".join(f"{{ image = {list(image)}, metres = {list(metres)} }}" for image, metres in corners)
    path.write_text(f"""\
site = "simulated"

[model]
path = {json.dumps(str(Path(__file__).with_name("colour.onnx")), ensure_ascii=False)}

[mqtt]
url = "mqtt://{LOOPBACK}:{broker_port}"
protocol = "3.1.1"  # The embedded broker has no MQTT 5.

[dashboard]
listen = "{LOOPBACK}:{_free_port(8080)}"

[[notify]]
url = "{webhook}"
alarms = ["full"]
picture = true

[[camera]]
name = "north"
source = "http://{LOOPBACK}:{camera_port}/snapshot.jpg"
every = "1s"
roi = {json.dumps(river.ROI)}
barrier = {json.dumps(river.BARRIER)}
upstream = {json.dumps(river.UPSTREAM)}
ground_points = [{ground}]
full_at = {season.FULL_AT}
""")
    return path


def write_history(config: Config) -> int:
    """A simulated week, with the alarms that it raised, as if it had been sent long ago. Returns its last `seq`."""
    store = Store(config.data_dir, config.site, config.storage)
    [camera] = config.cameras
    past = season.simulate(_HISTORY_SEED, _HISTORY_DAYS, time.time() - 60, noon=12 - time.localtime().tm_gmtoff / 3600)
    with closing(store), store.transaction() as db:
        for _, reading in past.readings(config.site, camera.name, _CATCHMENT_M2):
            replay(db, reading, store.box, camera)
        outbox.acknowledge_events(db)
        return load_history(db, config.site, camera.name).seq


def _free_port(wanted: int) -> int:
    try:
        with socket.create_server((LOOPBACK, wanted)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        if not wanted:
            raise
        return _free_port(0)
