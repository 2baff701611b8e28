"""The compilation cache, tried on a copy of the package with two small kernels added."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest
from numba.core.codegen import JitEngine

import fastmemo
from fastmemo._jit import kernel

CALLEE = "from fastmemo._jit import kernel\n@kernel\ndef offset():\n    return {}\n"
CALLER = (
    "from fastmemo._jit import kernel\nfrom fastmemo.kernels.topic.callee import offset\n"
    "@kernel\ndef shift(x):\n    return x + offset()\n"
)


@pytest.fixture
def kernels(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(fastmemo.__file__).parent, tmp_path / "fastmemo", ignore=ignore)
    folder = tmp_path / "fastmemo" / "kernels" / "topic"
    folder.mkdir()
    (folder / "__init__.py").touch()
    (folder / "callee.py").write_text(CALLEE.format(1))
    (folder / "caller.py").write_text(CALLER)
    return folder


def shift(kernels, x, first="", **variables):
    """Return the result in a new process, and whether the machine code came from the cache."""
    script = (
        f"{first}\nfrom fastmemo.kernels.topic.caller import shift\n"
        f"print(shift({x}), bool(sum(shift.stats.cache_hits.values())))"
    )
    environment = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")} | variables
    command = [sys.executable, "-B", "-W", "error", "-c", script]
    return subprocess.check_output(
        command, cwd=kernels.parents[2], env=environment, text=True
    ).strip()


def test_an_edited_callee_in_another_file_runs(kernels):
    assert [shift(kernels, 1), shift(kernels, 1)] == ["2 False", "2 True"]
    (kernels / "callee.py").write_text(CALLEE.format(5))
    assert shift(kernels, 1) == "6 False"


@pytest.mark.parametrize("shared", ["search.py", "simd/memory.py"])
def test_an_edit_of_shared_kernels_compiles_again(kernels, shared):
    shift(kernels, 1)
    with (kernels.parent / shared).open("a") as file:
        file.write("# edited")
    assert shift(kernels, 1) == "2 False"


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


def test_another_numbas_machine_code_is_not_run(kernels):
    shift(kernels, 1, "import numba; numba.__version__ = '0.1'")
    old = {path: path.read_bytes() for path in kernels.glob("__pycache__/*.nbc")}
    shift(kernels, 1)
    for path, machine_code in old.items():  # as if it had died after writing the index
        path.write_bytes(machine_code)
    assert shift(kernels, 1) == "2 False"


@pytest.mark.parametrize(
    "name", ["IndexDataCacheFile", "Cache._load_overload", "CacheImpl.filename_base"]
)
def test_a_private_name_that_is_gone_costs_only_the_cache(kernels, name):
    first = (
        f"import numba.core.caching as caching, warnings; del caching.{name}\n"
        "warnings.simplefilter('always'); warnings.showwarning = lambda text, *_: print(text)"
    )
    warning, result = shift(kernels, 1, first).splitlines()
    assert "cannot use the cache" in warning
    assert result == "2 False"


def test_a_zipped_package(kernels):
    root = kernels.parents[2]
    archive = shutil.make_archive(root / "site", "zip", root, "fastmemo")
    shutil.rmtree(root / "fastmemo")
    assert shift(kernels, 1, PYTHONPATH=archive, XDG_CACHE_HOME=str(root)) == "2 False"


def test_a_fork_while_another_thread_compiles(kernels):
    first = """
import os, signal, threading, time, warnings
from numba.core.compiler_lock import global_compiler_lock
from fastmemo.kernels.topic.caller import shift
warnings.simplefilter("ignore", DeprecationWarning)
compiling = threading.Event()
def first_call():
    with global_compiler_lock:
        compiling.set(), time.sleep(0.2), shift(1)
threading.Thread(target=first_call).start()
compiling.wait()
if os.fork():
    os._exit(os.waitstatus_to_exitcode(os.wait()[1]))
signal.alarm(120)
"""
    assert shift(kernels, 0.5, first) == "1.5 False"


def test_a_disabled_compiler_is_named(kernels, capfd):
    with pytest.raises(subprocess.CalledProcessError):
        shift(kernels, 1, NUMBA_DISABLE_JIT="1")
    assert capfd.readouterr().err.endswith("so unset NUMBA_DISABLE_JIT\n")


@pytest.mark.parametrize("option", ["inline", "inner"])
def test_a_piece_gets_no_machine_code_of_its_own(option, monkeypatch):
    piece = kernel(**{option: True})(lambda x: x + 1)
    assembled, add_module = [], JitEngine.add_module
    monkeypatch.setattr(
        JitEngine, "add_module", lambda *both: assembled.append(both[1].name) or add_module(*both)
    )

    def caller(x):
        return 2 * piece(x)

    assert numba.njit(caller)(3) == 8
    assert [name for name in assembled if "<locals>" in name] == [caller.__qualname__]


@pytest.mark.parametrize("switch", ["enable", "disable"])
def test_compiling_leaves_the_garbage_collector_as_it_was(kernels, switch):
    first = f"import atexit, gc; gc.{switch}(); atexit.register(lambda: print(gc.isenabled()))"
    assert shift(kernels, 1, first).split() == ["2", "False", str(switch == "enable")]
