import ast

import pytest

from tests.support.site import ROOT

HEAVY = {"torch", "ultralytics", "transformers", "timm", "sklearn", "onnx"}


@pytest.mark.parametrize(
    ("package", "forbidden"), [("edge", {"export", "benchmarks", *HEAVY}), ("export", {"benchmarks"})]
)
def test_imports_run_only_from_benchmarks_to_export_to_edge(package, forbidden):
    imported = set()
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    assert "numpy" in imported
    assert not imported & forbidden
