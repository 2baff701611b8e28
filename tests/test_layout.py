"""The rules of the layout that a reader could not check at a glance."""

import ast
import graphlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PUBLIC = {"icg", "special", "metrics", "polynomial", "selection", "timeseries"}
ADAPTERS = {"cli", "estimators", "plot"}
MAY_IMPORT = {
    "reference": set(),
    "_arrays": set(),
    "_jit": set(),
    "kernels": {"_jit"},
    "_threads": {"_arrays", "_jit", "kernels"},
    **{layer: {"_arrays", "_jit", "_threads", "kernels", "", *PUBLIC} for layer in PUBLIC},
    **{layer: {"_arrays", "_jit", "_threads", "", *PUBLIC, *ADAPTERS} for layer in ADAPTERS},
    "__main__": {"cli"},
    "": {"_threads", *PUBLIC, *ADAPTERS},
}
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "fastmemo").rglob("*.py")
}


def imports(module):
    """Yield the dotted name of everything that a module imports, at any depth of its code."""
    for node in ast.walk(ast.parse(FILES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{module} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def home(name):
    return name if name in FILES else name.rpartition(".")[0]


def may_import(importer, name):
    _, layer, topic, *_ = [*importer.split("."), "", ""]
    if not name.startswith("fastmemo"):
        return layer != "reference" or not name.startswith(("numba", "llvmlite"))
    _, other, other_topic, *_ = [*home(name).split("."), "", ""]
    if layer == other == "kernels":  # The cache watches only these.
        is_shared_file = FILES[home(name)].parent.name == "kernels"
        return other_topic in (topic, "simd") or is_shared_file
    is_private = any(part[0] == "_" and part[1] != "_" for part in name.split(".")[2:])
    return layer == other or (other in MAY_IMPORT[layer] and not is_private)


def test_nothing_else_is_at_the_top():
    assert {[*module.split("."), ""][1] for module in FILES} == set(MAY_IMPORT)


def test_imports_point_one_way_and_at_public_names():
    pairs = [(module, name) for module in FILES for name in imports(module)]
    assert [pair for pair in pairs if not may_import(*pair)] == []


@pytest.mark.parametrize(
    ("importer", "name"),
    [
        ("_arrays.times", "fastmemo.icg"),
        ("plot._icg", "fastmemo.icg._run.Run"),
        ("polynomial._fit", "fastmemo.selection._private"),
        ("metrics._sweep", "fastmemo.plot"),
        ("cli", "fastmemo.kernels.icg"),
        ("icg._run", "fastmemo.reference.icg"),
        ("kernels.metrics.merge", "fastmemo.kernels.icg"),
        ("reference.icg", "numba"),
    ],
)
def test_a_wrong_import_would_be_found(importer, name):
    assert not may_import(f"fastmemo.{importer}", name)


def test_no_files_import_each_other_in_a_circle():
    graph = {module: {home(name) for name in imports(module)} & set(FILES) for module in FILES}
    del graph["fastmemo"]  # It imports its names on first use.
    assert set(graph) <= set(graphlib.TopologicalSorter(graph).static_order())
