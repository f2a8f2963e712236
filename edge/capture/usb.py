"""A frame from a USB camera."""

import errno

import av

from edge.capture.limits import Unreachable
from edge.capture.stream import first_whole_frame

# The driver takes the nearest size that the camera has, which for this one is its largest.
_OPTIONS = {"video_size": "8192x8192"}
_EXPOSURE_SECONDS = 1.5
"""A USB camera starts cold, and its first frames are too dark or too bright."""
_FIXES: dict[int | None, str] = {
    errno.EACCES: "this user must be in the video group: run `usermod -aG video USER` as root, and log in again",
    errno.EPERM: "this service or container may not use the device; give it access",
    errno.EBUSY: "another program is using it, perhaps the daemon; try again, or stop that program",
}
_USUAL_FIX = "check its address in /dev/v4l/by-id, and its cable"


def grab_usb(device: str) -> bytes:
    try:
        # As plain `options`, the size asked for would reach the decoder too, in place of the size given.
        with av.open(device, format="v4l2", container_options=_OPTIONS) as container:
            return first_whole_frame(container, _EXPOSURE_SECONDS)
    except av.FFmpegError as error:
        raise Unreachable(f"{error.strerror}; {_FIXES.get(error.errno, _USUAL_FIX)}") from None
