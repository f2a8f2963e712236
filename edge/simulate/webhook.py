"""A webhook on loopback, which stands in for a crew's phone."""

import json
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

LOOPBACK = "127.0.0.1"


def start_webhook(take: Callable[[dict[str, Any]], bool]) -> str:
    """Returns its Apprise URL. `take` is given each message, and says whether to accept it."""

    class Webhook(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            accepted = take(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200 if accepted else 503)
            self.end_headers()

        def log_message(self, format: str, *args: object) -> None:
            pass

    server = ThreadingHTTPServer((LOOPBACK, 0), Webhook)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"json://{LOOPBACK}:{server.server_port}"
