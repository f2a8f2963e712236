"""The units and the install page, through systemd's own tools. No unit is started."""

import os
import re
import stat
import subprocess
import sys

import pytest

from tests.support.docs import snippet
from tests.support.site import ROOT

UNITS = ROOT / "systemd"


@pytest.fixture(scope="module")
def verified(tmp_path_factory):
    """What systemd makes of each unit, with the power-off drop-in."""
    folder = tmp_path_factory.mktemp("units")
    units = [folder / path.name for path in UNITS.iterdir() if path.suffix in (".service", ".timer", ".path")]
    for unit in units:
        unit.write_text((UNITS / unit.name).read_text().replace("/opt/interceptor/bin/interceptor", sys.executable))
    drop_in = folder / "interceptor-once.service.d/power-off.conf"
    drop_in.parent.mkdir()
    drop_in.write_text((UNITS / "power-off.conf").read_text())
    command = ["systemd-analyze", "verify", *units]
    plain = subprocess.run(command, capture_output=True, text=True)
    assert plain.returncode == 0, plain.stderr
    assert "interceptor" not in plain.stderr
    dump = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"SYSTEMD_LOG_LEVEL": "debug"})
    pieces = re.split(r"-> Unit (\S+):\n", dump.stdout)
    return dict(zip(pieces[1::2], pieces[2::2], strict=True))


def test_no_unit_waits_for_the_network_or_time_sync(verified):
    assert len(verified) == 5
    for settings in verified.values():
        waits_for = set(re.findall(r"After: (\S+)", settings))
        assert "sysinit.target" in waits_for
        assert not waits_for & {"time-sync.target", "network-online.target"}


def test_a_sleeping_box_powers_off_after_a_failure_too(verified):
    assert "Success Action: poweroff" in verified["interceptor-once.service"]
    assert "Failure Action: poweroff" in verified["interceptor-once.service"]
    assert "systemd/power-off.conf" in snippet("install.md", "interceptor-once.service.d")


def test_the_service_may_write_its_config_but_not_its_secrets(verified):
    assert re.search(r"ReadWritePaths: -/etc/interceptor\n", verified["interceptor.service"])
    assert re.search(r"ReadOnlyPaths: -/etc/interceptor/secrets\n", verified["interceptor.service"])


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to write a password file")
def test_the_user_can_open_cameras_outside_the_units(tmp_path):
    (tmp_path / "etc").mkdir()
    subprocess.run(["systemd-sysusers", "--root", tmp_path, UNITS / "interceptor.sysusers"], check=True)
    groups = [line.split(":") for line in (tmp_path / "etc/group").read_text().splitlines()]
    assert {name for name, _, _, members in groups if members == "interceptor"} == {"video", "render"}


def test_the_configs_folder_is_not_sticky_even_after_an_upgrade(tmp_path):
    """In a sticky folder, Debian's `fs.protected_regular` keeps root from saving another user's file."""
    tmp_path.chmod(0o1775)
    [line] = re.findall(r"install -d .* /etc/interceptor$", snippet("install.md", "sysusers"), re.MULTILINE)
    line = line.replace("/etc/interceptor", str(tmp_path)).replace("-g interceptor", f"-g {os.getgid()}")
    subprocess.run(line.split(), check=True)
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o775
