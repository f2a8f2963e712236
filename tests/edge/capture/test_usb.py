import os
import subprocess
import sys

# Root may open any device, so the child gives that up once it has loaded its libraries.
AS_A_USER = """
import os, sys
from edge.capture.limits import Unreachable
from edge.capture.usb import grab_usb
if os.geteuid() == 0:
    os.setuid(65534)
try:
    grab_usb(sys.argv[1])
except Unreachable as error:
    print(error)
"""


def test_a_device_that_the_user_may_not_open_names_the_video_group(tmp_path):
    device = tmp_path / "video0"
    device.touch(mode=0)
    result = subprocess.run([sys.executable, "-c", AS_A_USER, os.fspath(device)], capture_output=True, text=True)
    assert "video group" in result.stdout, result.stderr
