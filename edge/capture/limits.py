"""What a capture may be, and how it fails. The capture child reads this without loading a decoder."""

MAX_IMAGE_BYTES = 100_000_000
MAX_IMAGE_PIXELS = 64_000_000
MAX_SCANS = 100
MIN_IMAGE_SIDE = 32
PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}
"""The schemes of a live camera, and where each listens unless the URL says otherwise."""
CANNOT_CONNECT = "cannot connect; check its address, power and link"


class Unreachable(Exception):
    """The camera gave no picture. The message is our own: libraries quote the URL, password and all."""
