"""The compilation cache, tried on a copy of the package with two small kernels added."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fastmemo

CALLEE = "from fastmemo._jit import kernel\n@kernel\ndef offset():\n    return {}\n"
CALLER = (
    "from fastmemo._jit import kernel\nfrom fastmemo.kernels.callee import offset\n"
    "@kernel\ndef shift(x):\n    return x + offset()\n"
)


@pytest.fixture
def kernels(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(fastmemo.__file__).parent, tmp_path / "fastmemo", ignore=ignore)
    folder = tmp_path / "fastmemo" / "kernels"
    (folder / "callee.py").write_text(CALLEE.format(1))
    (folder / "caller.py").write_text(CALLER)
    return folder


def shift(kernels, x, **variables):
    """Return the result in a new process, and whether the machine code came from the cache."""
    script = (
        "from fastmemo.kernels.caller import shift\n"
        f"print(shift({x}), bool(sum(shift.stats.cache_hits.values())))"
    )
    environment = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")} | variables
    command = [sys.executable, "-B", "-W", "error", "-c", script]
    return subprocess.check_output(
        command, cwd=kernels.parent.parent, env=environment, text=True
    ).strip()


def test_an_edited_callee_in_another_file_runs(kernels):
    assert [shift(kernels, 1), shift(kernels, 1)] == ["2 False", "2 True"]
    (kernels / "callee.py").write_text(CALLEE.format(5))
    assert shift(kernels, 1) == "6 False"


def test_bounds_checking_does_not_reuse_unchecked_code(kernels):
    shift(kernels, 1)
    assert shift(kernels, 1, NUMBA_BOUNDSCHECK="1") == "2 False"


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_truncated_cache_file_is_replaced(kernels, pattern):
    shift(kernels, 1)
    for path in (kernels / "__pycache__").glob(pattern):
        path.write_bytes(path.read_bytes()[:40])
    assert [shift(kernels, 1), shift(kernels, 1)] == ["2 False", "2 True"]


def test_another_signatures_machine_code_is_not_run(kernels):
    shift(kernels, 1)
    shift(kernels, 0.5)
    for_integers, for_floats = sorted((kernels / "__pycache__").glob("caller*.nbc"))
    shutil.copy(for_integers, for_floats)
    assert shift(kernels, 0.5) == "1.5 False"


def test_no_writable_cache_folder(kernels):
    # No folder can be made where a file stands, even by root.
    obstacle = kernels / "__pycache__"
    obstacle.touch()
    nowhere = {"HOME": str(obstacle), "XDG_CACHE_HOME": str(obstacle)}
    assert [shift(kernels, 1, **nowhere) for _ in range(2)] == ["2 False"] * 2
