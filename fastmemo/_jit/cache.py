"""A disk cache that is safe to rely on. It is built on private names of Numba's."""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

from fastmemo._jit.pieces import replace


def add_cache(dispatcher: Any) -> None:
    """Cache a kernel, if any folder is writable. Raise AttributeError if Numba has changed."""
    try:
        cache = _KernelCache(dispatcher.py_func)
    except RuntimeError:
        return
    replace(dispatcher, "_cache", cache)


@functools.cache
def _digest(*folder: str) -> bytes:
    """Fingerprint the source files directly in a folder of the package, which may be zipped."""
    place: Traversable = functools.reduce(lambda path, name: path / name, folder, files("fastmemo"))
    paths = sorted(place.iterdir(), key=lambda path: path.name)
    source = b"".join(path.read_bytes() for path in paths if path.name.endswith(".py"))
    return hashlib.sha256(source).digest()


def _source_digests(function: Callable[..., Any]) -> list[bytes]:
    """Fingerprint all that a kernel can be built from. Numba watches only the kernel's own file."""
    top, *path = function.__module__.split(".")
    own = [path[:-1]] if top == "fastmemo" else []
    return [_digest(*folder) for folder in (["_jit"], ["kernels"], ["kernels", "simd"], *own)]


class _LabelledFiles(IndexDataCacheFile):
    """Cache files whose entries say what they hold.

    Numba numbers its data files, and writes the index first. After a crash, or a race between two
    processes, the index can therefore point at another signature's or version's machine code.
    """

    def __init__(self, folder: str, name: str, stamp: Any) -> None:
        super().__init__(folder, name, stamp)
        self.stamp = stamp

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (self.stamp, key, data))

    def load(self, key: Any) -> Any:
        entry = super().load(key)
        return entry[2] if entry and entry[:2] == (self.stamp, key) else None


class _KernelCache(FunctionCache):
    """A cache for which any stale, damaged or unwritable file is just a miss."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        source = self._impl.locator.get_source_stamp(), _source_digests(function)
        stamp = source, numba.__version__, numba.config.BOUNDSCHECK
        labelled = _LabelledFiles(self.cache_path, self._impl.filename_base, stamp)
        replace(self, "_cache_file", labelled)
        # Machine code needs only the runtime. Numba would load its whole compiler, and SciPy.
        self._start_runtime, self._load = rtsys.initialize, self._load_overload

    def load_overload(self, signature: Any, context: Any) -> Any:
        self._start_runtime(context)
        try:
            return self._load(signature, context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(signature, result)
