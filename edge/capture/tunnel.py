"""A way for FFmpeg into a TLS connection that is already verified. Its own TLS cannot pin a certificate."""

import select
import socket
import ssl
import threading
from contextlib import suppress

LOOPBACK = "127.0.0.1"
_CHUNK_BYTES = 1 << 16


def open_tunnel(camera: ssl.SSLSocket) -> int:
    """Returns a port on loopback, which takes one connection and then closes."""
    listener = socket.create_server((LOOPBACK, 0))
    port: int = listener.getsockname()[1]
    threading.Thread(target=_relay, args=(listener, camera), daemon=True).start()
    return port


def _relay(listener: socket.socket, camera: ssl.SSLSocket) -> None:
    with listener:
        client, _ = listener.accept()
    with client, camera, suppress(OSError):
        while True:
            ready = [camera] if camera.pending() else select.select([client, camera], [], [])[0]
            for source in ready:
                data = _receive(source)
                if data == b"":
                    return
                if data:
                    (client if source is camera else camera).sendall(data)


def _receive(source: socket.socket) -> bytes | None:
    """None if what arrived was TLS's own, or only a part of a record."""
    source.setblocking(False)
    try:
        return source.recv(_CHUNK_BYTES)
    except ssl.SSLWantReadError:
        return None
    finally:
        source.setblocking(True)
