"""What NVIDIA hardware and software this machine has."""

import ctypes
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module, metadata
from pathlib import Path

_TENSORRT_LIBRARY = "libnvinfer.so.10"


@dataclass(frozen=True)
class Gpu:
    """The first GPU, as its driver describes it."""

    name: str
    cuda_major: int
    """The newest CUDA that the driver can run."""
    driver_api: int


@cache
def find_gpu() -> Gpu | None:
    """Ask the driver. ONNX Runtime lists CUDA as available even with no GPU."""
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    device = ctypes.c_int()
    version = ctypes.c_int()
    name = ctypes.create_string_buffer(256)
    if cuda.cuInit(0) or cuda.cuDeviceGet(ctypes.byref(device), 0):
        return None
    cuda.cuDeviceGetName(name, len(name), device)
    cuda.cuDriverGetVersion(ctypes.byref(version))
    return Gpu(name.value.decode(), version.value // 1000, version.value)


def gpu_is_fitted() -> bool:
    """Whether there is NVIDIA graphics hardware, working or not."""
    cards = (
        (device / "vendor").read_text().strip() == "0x10de" and (device / "class").read_text()[:4] == "0x03"
        for device in Path("/sys/bus/pci/devices").glob("*")
    )
    return bool(find_gpu()) or Path("/etc/nv_tegra_release").exists() or any(cards)


@cache
def tensorrt_version() -> int | None:
    with suppress(ImportError):
        import_module("tensorrt_libs")  # NVIDIA's wheel keeps them off the library path, and loads them on import.
    try:
        return int(ctypes.CDLL(_TENSORRT_LIBRARY, ctypes.RTLD_GLOBAL).getInferLibVersion())
    except OSError, AttributeError:
        return None


def clashing_wheels() -> list[str]:
    """Pairs of installed wheels that own the same folder, so that one hides the other."""
    installed = {(wheel.name or "").lower().replace("_", "-") for wheel in metadata.distributions()}
    pairs = (("onnxruntime", "onnxruntime-gpu"), ("opencv-python", "opencv-python-headless"))
    return [" and ".join(pair) for pair in pairs if installed.issuperset(pair)]
