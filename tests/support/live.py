"""Live cameras, read as the daemon reads them."""

import datetime
import socketserver
import ssl
import subprocess
import threading
import warnings
from contextlib import contextmanager, suppress
from itertools import takewhile
from types import SimpleNamespace

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from edge.capture.live import LiveCamera
from edge.pipeline import Pipeline
from edge.system.clock import Clock
from tests.support.servers import LOOPBACK, PASSWORD, USER
from tests.support.site import ROOT


def read(site, source, **keys):
    config = site.configure({"source": source, **keys}).load()
    camera = config.cameras[0]
    reading = Pipeline(config).read(camera, LiveCamera(camera, Clock().now).capture()).reading
    assert "s3cr" not in reading.to_json()
    return reading


def login(site):
    (site.folder / "password").write_text(PASSWORD + "\n")
    return {"username": USER, "password_file": "password"}


@contextmanager
def scripted_server(answer):
    """Gives its address. `answer(request, write)` sends raw bytes, and returns True to keep the connection open."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with suppress(OSError):
                while request := b"".join(takewhile(bytes.strip, self.rfile)).decode():
                    if not answer(request, self.wfile.write):
                        break

    class Server(socketserver.ThreadingTCPServer):
        daemon_threads = True
        request_queue_size = 64

    with Server((LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{LOOPBACK}:{server.server_address[1]}"
        finally:
            server.shutdown()


@contextmanager
def rtsp_server(folder):
    """GStreamer's. It shows the PNG that is written to its `picture`."""
    picture = folder / "view.png"
    certificate = factory_certificate(folder / "camera.pem")
    command = ["/usr/bin/python3", "-I", ROOT / "tests/support/rtsp_server.py", picture, USER, PASSWORD, certificate]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            plain, secure = (f"{LOOPBACK}:{port}" for port in server.stdout.readline().split())
            yield SimpleNamespace(picture=picture, certificate=certificate, address=plain, secure_address=secure)
        finally:
            server.kill()


def factory_certificate(path, bits=2048):
    """Self-signed, expired, and naming no address. Writes it to `path`, and its key beside it."""
    key = rsa.generate_private_key(65537, bits)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "IP Camera")])
    made = datetime.datetime(2015, 1, 1, tzinfo=datetime.UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, made, made.replace(year=2018))
    pem = serialization.Encoding.PEM
    path.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem))
    plain = (serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.with_suffix(".key").write_bytes(key.private_bytes(pem, *plain))
    return path


def server_context(ciphers="DEFAULT", newest=ssl.TLSVersion.TLSv1_2):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_ciphers(f"{ciphers}:@SECLEVEL=0")
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        context.minimum_version = context.maximum_version = newest
    return context
