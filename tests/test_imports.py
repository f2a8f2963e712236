"""The order of the folders. Each may import only from those before it, so that no ring can form."""

import ast

import pytest

from tests.support.site import ROOT

HEAVY = {"torch", "ultralytics", "transformers", "timm", "sklearn", "onnx"}
ORDER = {
    "edge": "errors arrays reading words system segment measure config capture checks model_cache pipeline api "
    "__init__ assess store past crew publish setup web messages fleet daemon simulate cli __main__",
    "export": "__init__ labels graphs package appearance verify kinds train paint cli",
}


def imports(folder):
    """Each file under `folder`, with each dotted name that it imports, lazily or not."""
    paths = list((ROOT / folder).rglob("*.py"))
    assert paths
    for path in paths:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path.relative_to(ROOT), start + alias.name) for alias in node.names)


def offences(folder, *forbidden):
    starts = tuple(f"{name}." for name in forbidden)
    return [f"{path} imports {name}" for path, name in imports(folder) if f"{name}.".startswith(starts)]


def test_imports_run_only_from_benchmarks_to_export_to_edge():
    assert offences("edge", "numpy"), "the search itself must find something"
    assert offences("edge", "export", "benchmarks", *HEAVY) == []
    assert offences("export", "benchmarks") == []


@pytest.mark.parametrize("package", ORDER)
def test_each_folder_imports_only_from_those_before_it(package):
    order = ORDER[package].split()
    parts = {path.relative_to(ROOT / package).parts[0].removesuffix(".py") for path in (ROOT / package).rglob("*.py")}
    assert parts == set(order), "give each folder its place in ORDER"
    backwards = [
        f"{path} imports {name}"
        for path, name in imports(package)
        if name.startswith(f"{package}.")
        and order.index(name.split(".")[1]) > order.index(path.parts[1].removesuffix(".py"))
    ]
    assert backwards == []


def test_the_assessor_touches_no_clock_file_or_database():
    assert offences("edge/assess", "time", "datetime", "os", "pathlib", "sqlalchemy", "edge.system.clock.Clock") == []


@pytest.mark.parametrize("folder", ["edge/publish", "edge/web", "edge/daemon"])
def test_only_the_store_and_the_collector_write_sql(folder):
    assert [line for line in offences(folder, "sqlalchemy", "sqlite3") if not line.endswith(".Connection")] == []
