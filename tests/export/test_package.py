import zipfile

import pytest

from edge.segment.manifest import Manifest, Variant
from export.package import Draft


@pytest.mark.parametrize("record", [{}, {"int8": Variant(enabled=False)}], ids=["never judged", "failed"])
def test_a_variant_that_did_not_pass_is_not_written(tmp_path, record):
    manifest = Manifest(kind="dense", classes=["trash"], size=64, variants={"fp32": Variant(), **record})
    Draft(manifest, {"fp32/model.onnx": b"a", "int8/model.onnx": b"b", "probe/image.npy": b"c"}).write(tmp_path / "m")
    assert zipfile.ZipFile(tmp_path / "m").namelist() == ["manifest.json", "fp32/model.onnx", "probe/image.npy"]
