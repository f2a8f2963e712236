import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import export  # noqa: F401 (it sets what Hugging Face and Ultralytics read when they are imported)
from tests.support.browser import chromium
from tests.support.clocks import Clocks
from tests.support.labels import write_riptseg
from tests.support.servers import HttpCamera, Mosquitto, Postgres
from tests.support.site import Site, river_jpeg
from tests.support.tiny_models import write_tiny_models

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path / "site")
    yield site
    site.close()


@pytest.fixture
def broker(tmp_path):
    """Not started, so that a test can begin with it down."""
    broker = Mosquitto(tmp_path)
    yield broker
    broker.stop()


@pytest.fixture
def clocks(monkeypatch):
    return Clocks(monkeypatch)


@pytest.fixture
def camera():
    camera = HttpCamera(river_jpeg())
    yield camera
    camera.close()


@pytest.fixture(scope="module")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def real_data():
    if not (path := os.environ.get("INTERCEPTOR_REAL_DATA")):
        pytest.skip("INTERCEPTOR_REAL_DATA is not set")
    return Path(path)


@pytest.fixture(scope="session")
def checkpoint(real_data):
    return real_data / "models/yolov8n-seg-standin.pt"


@pytest.fixture(scope="session")
def standin(real_data, tmp_path_factory):
    """Five composited frames at each of the six sites."""
    folder = tmp_path_factory.mktemp("standin")
    subprocess.run([sys.executable, real_data / "tools/make_standin.py", folder, "--frames", "5"], check=True)
    return folder


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    """Two locations of the drawn river, in RIPTSeg's layout."""
    names = {f"loc{n}": [f"{1_750_000_000 + 900 * i}_PTM{n}.jpg" for i in range(10)] for n in (1, 2)}
    return write_riptseg(tmp_path_factory.mktemp("drawn"), names)


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    return write_tiny_models(tmp_path_factory.mktemp("tiny"))
