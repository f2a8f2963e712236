import getpass
import hashlib
import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from base64 import b64encode
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import parse_http_list, parse_keqv_list

import psutil
import psycopg
from paho.mqtt import client as paho

LOOPBACK = "127.0.0.1"
USER, PASSWORD = "viewer", "s3cr#t/p@ss"
ENCODED_PASSWORD = "s3cr%23t%2Fp%40ss"
_GIVEN_PORTS = set()


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def free_port():
    """Never the same twice: the system may offer a port again before its server has started."""
    while True:
        with socket.create_server((LOOPBACK, 0)) as probe:
            port = probe.getsockname()[1]
        if port not in _GIVEN_PORTS:
            _GIVEN_PORTS.add(port)
            return port


def listening(port):
    with suppress(OSError), socket.create_connection((LOOPBACK, port), 1):
        return True
    return False


class Mosquitto:
    """The box uses `port`, under the settings given to `start`. Subscribers use an open port beside it."""

    def __init__(self, folder):
        self.folder, self.port, self.open_port = folder, free_port(), free_port()
        self.url = f"mqtt://{LOOPBACK}:{self.port}"
        self.process, self.subscribers, self.log = None, [], folder / "mosquitto.log"

    def start(self, *settings, acl=None, login=False):
        """`login` is True for USER, or a list of names. All have PASSWORD."""
        self.stop()
        lines = [f"user {getpass.getuser()}", "per_listener_settings true", "max_queued_messages 999999"]
        lines += [f"log_dest file {self.log}", "log_type subscribe"]
        lines += ["set_tcp_nodelay true", f"listener {self.open_port} {LOOPBACK}", "allow_anonymous true"]
        lines += [f"listener {self.port} {LOOPBACK}", f"allow_anonymous {str(not login).lower()}", *settings]
        if acl is not None:
            (self.folder / "acl").write_text(acl + "\n")
            lines.append(f"acl_file {self.folder / 'acl'}")
        if login:
            users = self.folder / "users"
            users.write_text("".join(f"{name}:{PASSWORD}\n" for name in ([USER] if login is True else login)))
            subprocess.run(["mosquitto_passwd", "-U", users], check=True, stderr=subprocess.DEVNULL)
            lines.append(f"password_file {self.folder / 'users'}")
        (self.folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        self.process = subprocess.Popen([program, "-c", self.folder / "mosquitto.conf"], stderr=subprocess.DEVNULL)
        wait_for(lambda: listening(self.open_port) and listening(self.port))
        return self

    def stop(self):
        while self.subscribers:
            self.subscribers.pop().close()
        if self.process:
            self.process.kill()
            self.process.wait()

    def subscribe(self):
        self.subscribers.append(Subscriber(self.open_port))
        return self.subscribers[-1]


class Subscriber:
    def __init__(self, port, listen=True):
        self.messages, ready = [], threading.Event()
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2, protocol=paho.MQTTv5)
        self.client.on_message = lambda _c, _u, m: self.messages.append((m.topic, m.payload.decode("latin-1")))
        self.client.on_subscribe = lambda *_: ready.set()
        self.client.connect(LOOPBACK, port)
        self.client.subscribe("#" if listen else "nothing", qos=1)
        self.client.loop_start()
        assert ready.wait(10)

    def texts(self, leaf):
        return [payload for topic, payload in self.messages[:] if topic.endswith(f"/{leaf}")]

    def records(self, leaf):
        return [json.loads(text) for text in self.texts(leaf)]

    def wait(self, leaf, count=1):
        wait_for(lambda: len(self.texts(leaf)) >= count)
        return self.records(leaf)

    def publish(self, topic, payload, **options):
        text = payload if isinstance(payload, str | bytes) else json.dumps(payload)
        return self.client.publish(topic, text, qos=1, **options)

    def end_session(self, client_id):
        """As a broker does whose sessions are short."""
        client = paho.Client(paho.CallbackAPIVersion.VERSION2, client_id, protocol=paho.MQTTv5)
        client.connect(self.client.host, self.client.port, clean_start=True)
        wait_for(lambda: client.loop(0.1) or client.is_connected())
        client.disconnect()

    def warned(self, words):
        return any(words in warning for health in self.records("health") for warning in health["warnings"])

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()


class Postgres:
    """A cluster of its own, on loopback. The server refuses to run as root."""

    def __init__(self):
        self.folder, self.port, self.process = Path(tempfile.mkdtemp(prefix="postgres-")), free_port(), None
        self._bin = max(Path("/usr/lib/postgresql").glob("*/bin"))
        self._options = {"cwd": self.folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:
            shutil.chown(self.folder, "postgres")
            self._options["user"] = "postgres"
        initdb = [self._bin / "initdb", "-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(initdb, check=True, **self._options)
        self._names = itertools.count()
        self.start()

    def start(self):
        command = [self._bin / "postgres", "-D", "data", "-p", str(self.port), "-h", LOOPBACK, "-k", ""]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **self._options)
        ready = [self._bin / "pg_isready", "-q", "-h", LOOPBACK, "-p", str(self.port)]
        wait_for(lambda: subprocess.run(ready).returncode == 0)

    def kill(self):
        """As a power cut would: no process gets to tidy up."""
        server = psutil.Process(self.process.pid)
        server.suspend()
        children = server.children()
        for process in (*children, server):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        psutil.wait_procs(children, 2)

    def new_database(self):
        name, url = f"fleet{next(self._names)}", f"postgresql://test@{LOOPBACK}:{self.port}"
        with psycopg.connect(f"{url}/postgres", autocommit=True) as db:
            db.execute(f"CREATE DATABASE {name}")
        return f"{url}/{name}"

    def close(self):
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()
        shutil.rmtree(self.folder)


class HttpCamera(ThreadingHTTPServer):
    """Each path is one way that a camera behaves."""

    daemon_threads = True

    def __init__(self, picture, tls=None):
        super().__init__((LOOPBACK, 0), _Snapshot)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.picture, self.requests, self.elsewhere = picture, [], None
        self.url = f"{'https' if tls else 'http'}://{LOOPBACK}:{self.server_port}"
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass


class _Snapshot(BaseHTTPRequestHandler):
    def do_GET(self):
        camera, given = self.server, self.headers.get("Authorization", "")
        camera.requests.append((self.path, given))
        mode = self.path.strip("/").partition("?")[0]
        if mode in ("basic", "away") and given != "Basic " + b64encode(f"{USER}:{PASSWORD}".encode()).decode():
            self._answer(401, b"", {"WWW-Authenticate": 'Basic realm="camera"'})
        elif mode == "digest" and not self._digest_holds(given):
            self._answer(401, b"", {"WWW-Authenticate": 'Digest realm="camera", nonce="abc", qop="auth"'})
        elif mode in ("moved", "away"):
            self._answer(302, b"", {"Location": camera.elsewhere if mode == "away" else "/open"})
        elif mode in ("hang", "endless"):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(camera.picture[:500])
            for _ in range(2000):
                if camera.closing.wait(0.1 if mode == "hang" else 0):
                    break
                self.wfile.write(bytes(1 if mode == "hang" else 100_000))
        elif mode == "page":
            self._answer(200, b"<html>Session expired</html>")
        else:
            self._answer(
                404 if mode == "missing" else 200, camera.picture() if callable(camera.picture) else camera.picture
            )

    def _digest_holds(self, header):
        if not header.startswith("Digest "):
            return False
        fields = parse_keqv_list(parse_http_list(header[7:]))

        def md5(*parts):
            return hashlib.md5(":".join(parts).encode()).hexdigest()

        middle = [fields[key] for key in ("nonce", "nc", "cnonce", "qop")]
        return fields["response"] == md5(md5(USER, "camera", PASSWORD), *middle, md5("GET", self.path))

    def _answer(self, code, body, headers=None):
        self.send_response(code)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
