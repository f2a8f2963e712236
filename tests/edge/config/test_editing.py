import os
import stat
import tomllib

import pytest

from edge.config.editing import save_camera
from edge.config.reloading import WatchedConfig
from edge.config.schema import load_config
from edge.errors import UserError
from tests.support.site import GROUND, ROOT

CONFIG = """\
# Pont-l'Évêque
site = "river"   # as on the map

[[camera]]  # the first
name = "north"
source = "rtsp://viewer:p%23ss@cam.example/main"
roi = [
  [0, 0.2],  # left bank
  [1, 0.2],  # right bank
  [1, 1],
]  # surveyed in May
barrier = [[0, 0.5], [1, 0.5]]  # the boom
upstream = [0.9, 0.3]  # by the ladder

[camera.model]
path = "own.model"  # retrained

[[camera.ground_points]]  # the jetty
image = [0.2, 0.2]
metres = [0, 20]
[[camera.ground_points]]
image = [0.8, 0.2]
metres = [24, 20]
[[camera.ground_points]]
image = [0.96, 1]
metres = [24, 0]  # by tape
[[camera.ground_points]]
image = [0.04, 1]
metres = [0, 0]

# the second
[[camera]]
name = "south"
source = "uploads"
"""
SQUARE = [[0.1, 0.3], [0.9, 0.3], [0.9, 0.9], [0.1, 0.9]]
NEW_GROUND = [{"image": list(p["image"]), "metres": [2 * side for side in p["metres"]]} for p in GROUND]
CHANGES = {"roi": SQUARE, "barrier": "none", "upstream": None, "ground_points": NEW_GROUND, "full_at": 0.5}


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
@pytest.mark.parametrize("camera", [0, 1])
@pytest.mark.parametrize("changes", [CHANGES, {"ground_points": None}, {"full_at": 0.25}])
def test_saving_changes_those_keys_alone_and_keeps_every_comment(tmp_path, start, newline, camera, changes):
    real, link = tmp_path / "real.toml", tmp_path / "link.toml"
    real.write_bytes((start + CONFIG.replace("\n", newline)).encode())
    real.chmod(0o640)
    link.symlink_to(real)
    save_camera(link, ("north", "south")[camera], lambda _: changes)
    text, expected = real.read_bytes().decode(), tomllib.loads(CONFIG)
    expected["camera"][camera] = {k: v for k, v in (expected["camera"][camera] | changes).items() if v is not None}
    assert tomllib.loads(text.removeprefix(start)) == expected
    assert all(line.partition("#")[2] in text for line in CONFIG.splitlines())
    assert (text.startswith(f"{start}# Pont"), text.count("\n"), link.is_symlink()) == (True, text.count(newline), True)
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


@pytest.mark.parametrize("changes", [{"roi": [[0, 0], [1, 1], [1, 0], [0, 1]]}, {"upstream": None}, {"roi": [None]}])
def test_a_drawing_that_would_not_load_is_not_saved(tmp_path, changes):
    (path := tmp_path / "config.toml").write_text(CONFIG)
    with pytest.raises(UserError):
        save_camera(path, "north", lambda _: changes)
    assert (path.read_text(), list(tmp_path.iterdir())) == (CONFIG, [path])


def test_the_template_keeps_its_comments(tmp_path):
    template = (ROOT / "edge/cli/template.toml").read_text()
    (path := tmp_path / "config.toml").write_text(template)
    save_camera(path, "north", lambda _: CHANGES)
    assert set(template.splitlines()) <= set(path.read_text().splitlines())
    assert load_config(path).cameras[0].full_at == 0.5


def test_a_watcher_takes_up_the_view_alone_and_outlives_a_broken_file(tmp_path):
    (path := tmp_path / "config.toml").write_text(CONFIG)
    watched = WatchedConfig(path)
    before = watched.current().camera("north").geometry
    path.write_text(CONFIG.replace("0.5]]", "0.6]]").replace('"uploads"', '"elsewhere"'))
    north, south = watched.current().cameras
    assert (north.geometry.digest != before.digest, south.source.name) == (True, "uploads")
    path.write_text("site = ")
    assert (watched.current().camera("north").geometry, "keeping the old config" in watched.warning) == (
        north.geometry,
        True,
    )


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to become another user")
def test_the_services_user_can_save_the_config(tmp_path_factory):
    """With the owners and modes that the install page gives."""
    folder, user = tmp_path_factory.mktemp("etc"), 65534
    (folder / "interceptor.toml").write_text(CONFIG.replace('source = "uploads"', 'source = "/dev/video0"'))
    save_camera(folder / "interceptor.toml", "south", lambda _: {"full_at": 0.1})
    os.chown(folder / "interceptor.toml", user, user)
    os.chown(folder, 0, user)
    folder.chmod(0o775)
    if (child := os.fork()) == 0:
        try:
            os.chroot(folder)
            os.chdir("/")
            os.setgid(user)
            os.setuid(user)
            save_camera(type(folder)("/interceptor.toml"), "north", lambda _: CHANGES)
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert load_config(folder / "interceptor.toml").cameras[0].full_at == 0.5
    assert "\nReadWritePaths=-/etc/interceptor\n" in (ROOT / "systemd/interceptor.service").read_text()
