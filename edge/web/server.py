"""Serving the dashboard from a few threads of the process that calls."""

import logging
import socket
import sys
import threading
from dataclasses import replace

from flask import Flask
from waitress.server import create_server

from edge.config.schema import DashboardConfig
from edge.config.units import Endpoint
from edge.errors import UserError
from edge.web.pages import make_app
from edge.web.source import Source

log = logging.getLogger(__name__)

_SWITCH_SECONDS = 0.0005
"""A frame gives up the interpreter's lock hundreds of times, and waits this long for it behind a busy page."""


def start(source: Source, settings: DashboardConfig) -> str:
    """Returns the address to open. Raises UserError."""
    if settings.listen is None:
        raise UserError('the dashboard is switched off by listen = "off"')
    settings.password()  # A file that cannot be read is reported now.
    return serve(make_app(source, settings.password), settings.listen)


def serve(app: Flask, endpoint: Endpoint, most_bytes: int = 200_000) -> str:
    """The same for any page. `most_bytes` limits a request."""
    try:
        family = socket.AF_INET6 if ":" in endpoint.host else socket.AF_INET
        listener = socket.create_server((endpoint.host, endpoint.port), family=family)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise UserError(f"the dashboard cannot listen on {endpoint}: {reason}; choose another address") from None
    logging.getLogger("waitress").setLevel(logging.ERROR)
    sys.setswitchinterval(_SWITCH_SECONDS)
    server = create_server(
        app,
        sockets=[listener],
        threads=3,
        asyncore_use_poll=True,
        asyncore_loop_timeout=10,
        max_request_body_size=most_bytes,
        clear_untrusted_proxy_headers=False,  # The guard looks for them.
    )
    threading.Thread(target=server.run, name="dashboard", daemon=True).start()
    return f"http://{replace(endpoint, port=listener.getsockname()[1])}/"


def start_beside(source: Source, settings: DashboardConfig) -> None:
    """For a process whose real work must go on without it."""
    try:
        log.info("the dashboard is at %s", start(source, settings))
    except UserError as error:
        log.warning("%s. Going on without it", error)
