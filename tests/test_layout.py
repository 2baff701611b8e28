"""The rules of the layout that a reader could not check at a glance."""

import ast
import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "fastmemo"
ADAPTERS = {"cli", "estimators", "plot"}


def imports(path):
    """Yield (module, name) for everything that a source file imports."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from ((alias.name, "") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from ((node.module, alias.name) for alias in node.names)


def layer(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def may_import(importer, dotted):
    top, part, *_ = [*dotted.split("."), ""]
    if importer == "reference":
        return top not in ("numba", "llvmlite", "fastmemo") or part == "reference"
    if top != "fastmemo":
        return True
    if importer == "kernels":
        return part in ("kernels", "_jit")
    if importer in ADAPTERS or importer in ("__init__", "__main__"):
        return part not in ("kernels", "reference")
    return part not in {"reference", *ADAPTERS}


def test_imports_point_one_way():
    wrong = [
        (path.name, module, name)
        for path in PACKAGE.rglob("*.py")
        for module, name in imports(path)
        if not may_import(layer(path), f"{module}.{name}")
    ]
    assert wrong == []


def kernel_entry_points():
    """Return (topic, name) for each function that the rest of the package takes from kernels/."""
    return sorted(
        {
            (module.split(".")[2], name)
            for path in PACKAGE.rglob("*.py")
            if layer(path) != "kernels"
            for module, name in imports(path)
            if module.startswith("fastmemo.kernels.") and name.islower()
        }
    )


def test_kernels_are_imported_by_name():
    """Otherwise `kernel_entry_points` would miss some."""
    wrong = [
        (path.name, module, name)
        for path in PACKAGE.rglob("*.py")
        if layer(path) != "kernels"
        for module, name in imports(path)
        if f"{module}.{name}".startswith("fastmemo.kernels")
        and not (name and module.count(".") > 1)
    ]
    assert wrong == []


@pytest.mark.parametrize(("topic", "name"), kernel_entry_points())
def test_each_kernel_entry_point_has_a_tested_twin(topic, name):
    assert callable(getattr(importlib.import_module(f"fastmemo.reference.{topic}"), name, None))
    tests = (ROOT / "tests" / "kernels").glob(f"test_{topic}*.py")
    text = "".join(path.read_text(encoding="utf-8") for path in tests)
    assert re.search(rf"\breference\.{name}\b", text)
