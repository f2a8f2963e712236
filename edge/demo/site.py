"""The simulated site's servers, on loopback: an HTTP camera and an MQTT broker."""

import asyncio
import itertools
import json
import socket
import threading
import warnings
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from edge.capture.decode import encode_jpeg
from edge.demo import river

LOOPBACK = "127.0.0.1"
_FRAMES_TO_FULL = 40


def start_camera(frames: int | None) -> int:
    """Returns its port. The mat grows with each picture, until the crew empties the barrier."""
    numbers = itertools.count()

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            number = next(numbers)
            if frames is not None and number >= frames:
                threading.Event().wait()  # The demo is ending, and one more reading would be one too many.
            picture = encode_jpeg(river.draw_river(0.1 + 0.9 * (number / _FRAMES_TO_FULL % 1), number), 92)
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

    with socket.create_server((LOOPBACK, 0)) as probe:
        port: int = probe.getsockname()[1]
    settings = {
        "listeners": {"default": {"type": "tcp", "bind": f"{LOOPBACK}:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }

    async def serve() -> None:
        await Broker(settings).start()

    warnings.filterwarnings("ignore", module="amqtt")
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    asyncio.run_coroutine_threadsafe(serve(), loop).result()
    return port


def write_config(folder: Path, camera_port: int, broker_port: int) -> Path:
    path = folder / "interceptor.toml"
    path.write_text(f"""\
site = "simulated"

[model]
path = {json.dumps(str(Path(__file__).with_name("colour.onnx")), ensure_ascii=False)}

[mqtt]
url = "mqtt://{LOOPBACK}:{broker_port}"
protocol = "3.1.1"  # The embedded broker has no MQTT 5.

[[camera]]
name = "north"
source = "http://{LOOPBACK}:{camera_port}/snapshot.jpg"
every = "1s"
roi = {json.dumps(river.ROI)}
barrier = {json.dumps(river.BARRIER)}
upstream = {json.dumps(river.UPSTREAM)}
""")
    return path
