import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.servers import HttpCamera, Mosquitto
from tests.support.site import Site, river_jpeg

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
def camera():
    camera = HttpCamera(river_jpeg())
    yield camera
    camera.close()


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
