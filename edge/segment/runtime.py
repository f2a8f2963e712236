"""ONNX Runtime sessions that run on the provider asked for, or fail."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from edge.arrays import Array
from edge.segment import gpu, tensorrt
from edge.segment.archive import Archive
from edge.segment.graph_cache import LARGEST_GRAPH, CachedGraph
from edge.segment.manifest import Manifest, Precision
from edge.segment.shapes import SessionsByShape

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read at import; it is on by default.
import onnxruntime

Provider = Literal["tensorrt", "cuda", "cpu"]

PROVIDERS: dict[Provider, str] = {
    "tensorrt": "TensorrtExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "cpu": "CPUExecutionProvider",
}
_FATAL_ONLY = 4


class InferenceError(Exception):
    """A graph could not be loaded or run, or gave numbers that cannot be used."""


class WrongAnswer(InferenceError):
    """The graph runs, but its numbers cannot be used. Building its engine again would change nothing."""


@dataclass(frozen=True)
class Runtime:
    """One variant of one model file, on one provider."""

    archive: Archive
    precision: Precision
    provider: Provider
    threads: int | None = None
    graph_cache: Path | None = None
    """A folder for optimised graphs."""

    @property
    def manifest(self) -> Manifest:
        """Every model has one but a plain Ultralytics ONNX."""
        assert self.archive.manifest
        return self.archive.manifest

    def open(self, role: str, *, largest: tuple[int, ...] | None = None) -> Session:
        """`largest` is the biggest shape that a graph's `images` input of varying size will get."""
        return Session(self, role, largest)


def unavailable(provider: Provider) -> str | None:
    """Why a provider cannot work here, as far as shows without trying it."""
    if provider == "cpu":
        return None
    if not (found := gpu.find_gpu()):
        return "no NVIDIA GPU answers; check the driver with nvidia-smi"
    if PROVIDERS[provider] not in onnxruntime.get_available_providers():
        return "this ONNX Runtime was built without it; install onnxruntime-gpu, and remove onnxruntime"
    needed = int(str(getattr(onnxruntime, "cuda_version", None) or "0").partition(".")[0])
    if found.cuda_major < needed:
        return f"ONNX Runtime needs CUDA {needed}, but the driver stops at {found.cuda_major}; upgrade it"
    _preload_cuda()
    if provider == "tensorrt" and not gpu.tensorrt_version():
        return "TensorRT 10 is not installed"
    return None


class Placed(NamedTuple):
    """An input that is already on the device."""

    value: Any


class Session:
    """One graph of a model, ready to run."""

    def __init__(self, runtime: Runtime, role: str, largest: tuple[int, ...] | None) -> None:
        self._provider = runtime.provider
        load = partial(_load, runtime, role, largest)
        self._session = load()
        self._by_shape = SessionsByShape(self._session, load) if largest and runtime.provider == "cuda" else None
        self.inputs: list[Any] = self._session.get_inputs()
        self.outputs: list[Any] = self._session.get_outputs()

    @property
    def metadata(self) -> Mapping[str, str]:
        return dict(self._session.get_modelmeta().custom_metadata_map)

    def place(self, array: Array) -> Placed:
        """Copy an input to the device once, for all the runs that will share it."""
        try:
            device = "cpu" if self._provider == "cpu" else "cuda"
            return Placed(onnxruntime.OrtValue.ortvalue_from_numpy(np.ascontiguousarray(array), device, 0))
        except Exception as error:
            raise InferenceError(f"inference failed: {_gist(error)}") from None

    def run(self, **inputs: Array | Placed) -> list[Array]:
        arrays = [value for value in inputs.values() if not isinstance(value, Placed)]
        session = self._by_shape.get(tuple(array.shape for array in arrays)) if self._by_shape else self._session
        plain = self._provider == "cpu" and len(arrays) == len(inputs)
        try:
            outputs: list[Array] = session.run(None, inputs) if plain else self._run_bound(session, inputs)
        except Exception as error:
            raise InferenceError(f"inference failed: {_gist(error)}") from None
        _check_provider(session, self._provider)
        # NaN fails every threshold, so it would pass for an empty river.
        if not all(np.isfinite(output).all() for output in outputs if output.dtype.kind == "f"):
            raise WrongAnswer("the model gave NaN or infinity")
        return outputs

    def _run_bound(self, session: Any, inputs: Mapping[str, Array | Placed]) -> Any:
        """Binding copies an input at once and never again, so each run binds afresh: none can repeat an old frame."""
        binding = session.io_binding()
        for name, value in inputs.items():
            if isinstance(value, Placed):
                binding.bind_ortvalue_input(name, value.value)
            else:
                binding.bind_cpu_input(name, np.ascontiguousarray(value))
        for output in self.outputs:
            binding.bind_output(output.name)
        session.run_with_iobinding(binding)
        return binding.copy_outputs_to_cpu()


def default_threads() -> int:
    return min(os.process_cpu_count() or 1, 8)


def _load(runtime: Runtime, role: str, largest: tuple[int, ...] | None) -> Any:
    members = runtime.archive.members
    name = f"{runtime.precision}/{role}.onnx"
    if name not in members:  # A variant holds only the graphs that it changes.
        name = f"fp32/{role}.onnx"
    graph = members[name]
    weights = members.get(f"{name}.data")
    if runtime.provider != "cpu":
        # ONNX Runtime has no setting for TensorRT's TF32. NVIDIA's libraries read this as they start.
        os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
    try:
        cacheable = runtime.provider == "cpu" and weights is None and len(graph) <= LARGEST_GRAPH
        session = _from_cache(runtime, name, graph) if cacheable else None
        if session is None:
            options = _options(runtime)
            if weights is not None:
                options.add_external_initializers_from_files_in_memory([f"{role}.onnx.data"], [weights], [len(weights)])
            session = _session(graph, options, _providers(runtime, name, largest))
    except Exception as error:  # ONNX Runtime's errors share no base class.
        raise InferenceError(f"ONNX Runtime cannot load it: {_gist(error)}") from None
    session.disable_fallback()
    _check_provider(session, runtime.provider)
    return session


def _check_provider(session: Any, provider: Provider) -> None:
    if session.get_providers()[0] != PROVIDERS[provider]:
        raise InferenceError(f"ONNX Runtime could not start {provider}; install the [gpu] extra for its libraries")


def _session(graph: bytes, options: Any, providers: list[tuple[str, dict[str, Any]]]) -> Any:
    return onnxruntime.InferenceSession(graph, options, providers=providers, enable_fallback=False)


def _from_cache(runtime: Runtime, name: str, graph: bytes) -> Any:
    """None if there is no cache, or it does not work: a full disk must not stop a model from loading."""
    if runtime.graph_cache is None:
        return None
    with suppress(Exception):
        cached = CachedGraph(runtime.graph_cache, runtime.archive.digest, name, onnxruntime.__version__)
        options = _options(runtime)
        providers = _providers(runtime, name, None)
        if optimised := cached.read():
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
            return _session(optimised, options, providers)
        with cached.writing() as path:
            options.optimized_model_filepath = str(path)
            return _session(graph, options, providers)
    return None


def _options(runtime: Runtime) -> Any:
    onnxruntime.set_default_logger_severity(_FATAL_ONLY)  # Errors come as exceptions as well.
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    options.intra_op_num_threads = runtime.threads or default_threads()
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Idle between frames.
    return options


def _providers(runtime: Runtime, name: str, largest: tuple[int, ...] | None) -> list[tuple[str, dict[str, Any]]]:
    cuda = {
        # An exhaustive search would be repeated for each camera's crop, at each start.
        "cudnn_conv_algo_search": "HEURISTIC",
        "arena_extend_strategy": "kSameAsRequested",
        # Full precision means the CPU's answer. But 0 also turns off Tensor Cores, which FP16 is there for.
        "use_tf32": int(name.startswith("fp16/")),
    }
    chain = [(PROVIDERS["cuda"], cuda), (PROVIDERS["cpu"], {})]
    if runtime.provider == "tensorrt":
        settings = tensorrt.options(runtime.archive.digest, name, largest, onnxruntime.__version__)
        return [(PROVIDERS["tensorrt"], settings), *chain]
    return chain if runtime.provider == "cuda" else chain[1:]


@cache
def _preload_cuda() -> None:
    onnxruntime.preload_dlls()


def _gist(error: Exception) -> str:
    return str(error).strip().splitlines()[0][-300:] if str(error).strip() else type(error).__name__
