"""Reading the model file: an uncompressed zip, or a plain Ultralytics ONNX. Nothing is unpacked to disk."""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from edge.arrays import Array
from edge.errors import UserError, explain
from edge.segment.manifest import FORMAT, Manifest

MAX_MODEL_BYTES = 8 * 10**9
MAX_MANIFEST_BYTES = 32 * 10**6
MAX_PLAIN_ONNX_BYTES = 2**31

_PLAIN_GRAPH = "fp32/model.onnx"

MANIFEST = "manifest.json"
PROBE_IMAGE, PROBE_TRASH = "probe/image.npy", "probe/trash.npy"
APPEARANCE = "appearance/"
"""A folder of `.npy` arrays: how each of some training frames looks. The frame checks compare frames with them."""
_MOST_APPEARANCES, _APPEARANCE_SHAPE = 256, (64, 64, 8)


@dataclass(frozen=True)
class Archive:
    manifest: Manifest | None
    """None for a plain ONNX, which describes itself once loaded."""
    members: Mapping[str, bytes]
    """`PRECISION/ROLE.onnx` graphs, any `.data` weights beside them, and `.npy` arrays."""
    digest: str = "unsaved"

    def array(self, name: str) -> Array:
        return np.lib.format.read_array(io.BytesIO(self.members[name]), allow_pickle=False)

    def appearances(self) -> tuple[Array, ...]:
        """Each is (rows, columns, 8) uint8. Raises ValueError."""
        names = sorted(name for name in self.members if name.startswith(APPEARANCE))
        arrays = tuple(map(self.array, names[:_MOST_APPEARANCES]))
        rows, columns, channels = _APPEARANCE_SHAPE
        for cells in arrays:
            fits = cells.ndim == 3 and 0 < len(cells) <= rows and 0 < cells.shape[1] <= columns
            if not fits or cells.shape[2] != channels or cells.dtype != np.uint8:
                raise ValueError(f"an array in {APPEARANCE} has the wrong shape")
        return arrays

    @property
    def is_quantised_plain(self) -> bool:
        """A plain ONNX says so nowhere but in the names of its operators."""
        return self.manifest is None and b"uantizeLinear" in self.members[_PLAIN_GRAPH]


class _Members(Mapping[str, bytes]):
    """Reads a member only when asked, from a file held open so that replacing it cannot mix two models."""

    def __init__(self, file: zipfile.ZipFile) -> None:
        self._file = file

    def __getitem__(self, name: str) -> bytes:
        try:
            return self._file.read(name)
        except (zipfile.BadZipFile, EOFError, OSError) as error:
            raise UserError(f"the file is damaged ({error}); copy it again") from None

    def __contains__(self, name: object) -> bool:
        return name in self._file.NameToInfo

    def __iter__(self) -> Iterator[str]:
        return iter(self._file.namelist())

    def __len__(self) -> int:
        return len(self._file.filelist)


def open_archive(path: Path) -> Archive:
    try:
        with path.open("rb") as file:
            is_zip = file.read(2) == b"PK"
        size, limit = path.stat().st_size, MAX_MODEL_BYTES if is_zip else MAX_PLAIN_ONNX_BYTES
        if size > limit:
            raise UserError(f"the file is over the limit of {limit // 10**9} GB")
        if is_zip:
            return _open_zip(zipfile.ZipFile(path), size)
        graph = path.read_bytes()
    except OSError as error:
        raise UserError(f"cannot read the file: {error.strerror}") from None
    except zipfile.BadZipFile:
        raise UserError("the file is cut short or damaged; copy it again") from None
    return Archive(None, {_PLAIN_GRAPH: graph}, hashlib.sha256(graph).hexdigest())


def _open_zip(file: zipfile.ZipFile, size: int) -> Archive:
    members = _Members(file)
    if MANIFEST not in members:
        if any(name.endswith("data.pkl") for name in members):
            raise UserError("this is a PyTorch checkpoint; convert it with `interceptor export`")
        raise UserError(f"this zip has no {MANIFEST}, so it is not a model")
    packed = any(info.compress_type != zipfile.ZIP_STORED or info.flag_bits & 1 for info in file.filelist)
    if packed or sum(info.file_size for info in file.filelist) > size:
        raise UserError("a model is an uncompressed zip, and this one was packed again; use the original")
    if file.getinfo(MANIFEST).file_size > MAX_MANIFEST_BYTES:
        raise UserError(f"its manifest is over the limit of {MAX_MANIFEST_BYTES // 10**6} MB")
    text = members[MANIFEST]
    try:
        fields = json.loads(text)
        if fields["format"] > FORMAT:
            raise UserError(f"its format, {fields['format']}, is newer than this release; upgrade the box")
        manifest = Manifest.model_validate(fields)
    except ValidationError as error:
        raise UserError(f"its manifest is wrong: {explain(error)}") from None
    except ValueError, KeyError, TypeError, RecursionError:
        raise UserError("its manifest is not valid") from None
    checksums = repr(sorted((info.filename, info.file_size, info.CRC) for info in file.filelist))
    return Archive(manifest, members, hashlib.sha256(text + checksums.encode()).hexdigest())
