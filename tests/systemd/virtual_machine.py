"""Follows the install page, word for word, in a Debian virtual machine with a real systemd. It needs root, but no KVM.

The page's first line, the pip install, runs in a chroot: emulated, it would take an hour. `guest.sh` has the checks.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.docs import snippet
from tests.support.site import COLOUR_MODEL, RIVER, ROOT, river_jpeg, toml

PACKAGES = (
    "systemd-sysv udev dbus kmod procps linux-image-amd64 systemd-timesyncd mosquitto mosquitto-clients curl "
    "ca-certificates libsqlite3-0 libffi8 libexpat1 libbz2-1.0 liblzma5 libreadline8 libncursesw6"
)
GUEST = Path(__file__).with_name("guest.sh")
FILES = {
    "etc/hosts": "127.0.0.1 localhost\n",
    "etc/fstab": "/dev/vda / ext4 defaults 0 0\n",
    "etc/mosquitto/users": "",
    "etc/mosquitto/conf.d/test.conf": "per_listener_settings true\n"
    "listener 1883 127.0.0.1\npassword_file /etc/mosquitto/users\nlistener 1884 127.0.0.1\nallow_anonymous true\n",
    "etc/systemd/system/checks.service": "[Unit]\nAfter=mosquitto.service\n[Service]\n"
    "ExecStart=/bin/bash /root/guest.sh\n"
    "OOMPolicy=continue\nStandardOutput=tty\nTTYPath=/dev/ttyS0\n[Install]\nWantedBy=multi-user.target\n",
    "root/site.toml": 'site = "box"\ndata_dir = "/var/lib/interceptor"\n[model]\npath = "/srv/colour.onnx"\n\n'
    '[mqtt]\nurl = "mqtt://127.0.0.1"\nusername = "box"\npassword_file = "secrets/mqtt"\n\n[[camera]]\n'
    + toml({"name": "north", "source": "/srv/uploads", "every": "10s", "timeout": "10m", "full_at": 0.9, **RIVER}),
}


def run(*command, **options):
    subprocess.run(list(map(str, command)), check=True, **options)


def build_system(tree):
    """Debian, this Python, and the wheels that pip would download."""
    run("mmdebstrap", "--variant=minbase", f"--include={PACKAGES}", "bookworm", tree)
    shutil.copytree(sys.base_prefix, tree / "opt/python", symlinks=True, ignore=shutil.ignore_patterns("test"))
    run(sys.executable, "-m", "pip", "wheel", "-q", "-w", tree / "root/wheels", ROOT, "hatchling")


def prepare(tree):
    listed = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT, text=True)
    for name in listed.splitlines():
        (tree / "root/clone" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tree / "root/clone" / name)
    pip_line, _, rest = snippet("install.md", "sysusers").partition("\n")
    offline = {"PATH": "/opt/python/bin:/usr/sbin:/usr/bin", "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "/root/wheels"}
    run(shutil.which("chroot"), tree, "bash", "-ec", f"cd /root/clone; {pip_line}", env=offline | {"PIP_QUIET": "1"})
    scripts = {
        "root/install.sh": rest,
        "root/timer.sh": snippet("install.md", "enable --now interceptor-once.timer"),
        "root/power-off.sh": snippet("install.md", "power-off.conf"),
        "root/guest.sh": GUEST.read_text(),
    }
    for name, text in (FILES | scripts).items():
        (tree / name).write_text(text)
    shutil.copy(COLOUR_MODEL, tree / "srv")
    for n in (1, 2, 3):
        (tree / f"root/river{n}.jpg").write_bytes(river_jpeg(n))
    run("systemctl", "--root", tree, "enable", "checks.service")


def boot(tree, disk):
    """Yields each line of the serial console, until the machine powers off."""
    disk.unlink(missing_ok=True)
    run("mkfs.ext4", "-q", "-d", tree, disk, "4G")
    kernel, initrd = (max((tree / "boot").glob(f"{name}-*")) for name in ("vmlinuz", "initrd.img"))
    options = "-accel tcg -cpu max -m 2G -nic none -display none -serial stdio -monitor none"
    # The login prompt would take the console from the checks.
    append = "root=/dev/vda rw console=ttyS0 quiet systemd.mask=serial-getty@ttyS0.service"
    command = ["timeout", "3600", "qemu-system-x86_64", *options.split(), "-kernel", kernel, "-initrd", initrd]
    command += ["-append", append, "-drive", f"file={disk},format=raw,if=virtio,cache=unsafe"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, errors="replace") as machine:
        yield from machine.stdout
    yield f"CHECK {'FAIL' if machine.returncode else 'ok'} the machine powered off\n"


def main(folder):
    tree = folder / "tree"
    if not (tree / "root/wheels").exists():
        build_system(tree)
    prepare(tree)
    results = []
    for line in boot(tree, folder / "disk"):
        print(line, end="", flush=True)
        results += re.findall(r"CHECK (ok|FAIL)", line)
    expected = len(re.findall(r'\bcheck "', GUEST.read_text())) + 2
    print(f"{results.count('ok')} of {expected} checks passed")
    return results != ["ok"] * expected


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="A folder in which to keep the system, for the next run.")
    kept = parser.parse_args().keep
    if os.geteuid() != 0 or not (shutil.which("mmdebstrap") and shutil.which("qemu-system-x86_64")):
        sys.exit("Run this as root, after: apt-get install mmdebstrap qemu-system-x86")
    with tempfile.TemporaryDirectory() as scratch:
        (kept or Path(scratch)).mkdir(parents=True, exist_ok=True)
        sys.exit(main(kept or Path(scratch)))
