"""Writing the model file."""

import io
import os
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

import numpy as np
import onnx

from edge.arrays import Array
from edge.errors import UserError
from edge.segment.archive import MANIFEST, Archive
from edge.segment.manifest import Manifest, Precision, Variant
from edge.segment.model import Model, start
from edge.segment.runtime import Provider, Runtime
from edge.system.files import replacing
from export.labels.sample import Sample

RuntimeType = Callable[[Archive, Precision, Provider], Runtime]


@dataclass
class Draft:
    """A model under construction, which can be run exactly as the box will run it."""

    manifest: Manifest
    members: dict[str, bytes] = field(default_factory=dict)
    runtime_type: RuntimeType = Runtime
    holdout_model: tuple[Model, Sequence[Sample]] | None = None
    """The model as it stood before it had seen these frames, which it went on to learn from."""

    def update(self, **fields: Any) -> None:
        self.manifest = self.manifest.model_copy(update=fields)

    def set_variant(self, precision: Precision, variant: Variant) -> None:
        """A variant that is not enabled keeps its record, and its graphs are freed."""
        self.update(variants={**self.manifest.variants, precision: variant})
        if not variant.enabled:
            self.members = {name: data for name, data in self.members.items() if not name.startswith(precision)}

    def add_array(self, name: str, array: Array) -> None:
        buffer = io.BytesIO()
        np.save(buffer, array, allow_pickle=False)
        self.members[name] = buffer.getvalue()

    def graph(self, role: str) -> onnx.ModelProto:
        """A full-precision graph, with its weights in it."""
        with tempfile.TemporaryDirectory() as folder:
            for name in (f"{role}.onnx", f"{role}.onnx.data"):
                Path(folder, name).write_bytes(self.members.get(f"fp32/{name}", b""))
            return onnx.load(Path(folder, f"{role}.onnx"))

    def runtime(self, precision: Precision = "fp32") -> Runtime:
        return self.runtime_type(Archive(self.manifest, self.members), precision, "cpu")

    def start(self, precision: Precision = "fp32") -> Model:
        return start(self.runtime(precision))

    def write(self, path: Path) -> None:
        """Only the graphs of enabled variants are written."""
        enabled = {precision for precision, variant in self.manifest.variants.items() if variant.enabled}
        unproven = tuple(f"{precision}/" for precision in get_args(Precision) if precision not in enabled)
        members = {name: data for name, data in self.members.items() if not name.startswith(unproven)}
        with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
            for name, data in {MANIFEST: self.manifest.model_dump_json(indent=1).encode(), **members}.items():
                archive.writestr(zipfile.ZipInfo(name), data)  # Undated, so equal models are equal files.


def check_output(path: Path, *inputs: Path) -> None:
    """Fail now, and not after the work is done."""
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise UserError(f"{path} is also the input; name another file with -o")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise UserError(f"cannot write to {path.parent}")
