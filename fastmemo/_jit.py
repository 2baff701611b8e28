"""The one way that fastmemo compiles code, and a disk cache that is safe to rely on."""

import contextlib
import functools
import hashlib
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar, overload

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(
    *, inline: bool = False, allocates: bool = False, fastmath: Collection[str] = ()
) -> Callable[[Function], Function]: ...
def kernel(
    function: Any = None,
    /,
    *,
    inline: bool = False,
    allocates: bool = False,
    fastmath: Collection[str] = (),
) -> Any:
    """Compile a function on its first call, release the GIL in it, and cache it on disk.

    Division by zero follows NumPy and raises nothing.

    Parameters
    ----------
    inline
        The function is a piece of other kernels, and is compiled into each of them.
    allocates
        The kernel creates arrays. Other kernels are built without Numba's reference counting,
        whose atomic operations would otherwise stay in their loops.
    fastmath
        Single LLVM flags, such as ``{"contract"}``. They never spread to callees.
    """
    options = {"error_model": "numpy", "fastmath": set(fastmath) or False, "no_cfunc_wrapper": True}

    def decorate(function: Any) -> Any:
        if inline:
            return register_jitable(forceinline=True, **options)(function)
        dispatcher = numba.njit(nogil=True, _nrt=allocates, **options)(function)
        # Numba raises RuntimeError when no folder is writable. The kernel then goes uncached.
        with contextlib.suppress(RuntimeError):
            dispatcher._cache = _KernelCache(function)
        return dispatcher

    return decorate if function is None else decorate(function)


@functools.cache
def _source_digest() -> str:
    """Fingerprint all that a kernel can be built from. Numba watches only the kernel's own file."""
    here = Path(__file__)
    sources = [here, *sorted(here.with_name("kernels").rglob("*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


class _LabelledFiles(IndexDataCacheFile):
    """Cache files whose entries say what they hold.

    Numba numbers its data files, and writes the index first. After a crash, or a race between two
    processes, the index can therefore point at another signature's machine code.
    """

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (self._source_stamp, key, data))

    def load(self, key: Any) -> Any:
        entry = super().load(key)
        return entry[2] if entry and entry[:2] == (self._source_stamp, key) else None


class _KernelCache(FunctionCache):
    """A cache for which any stale, damaged or unwritable file is just a miss."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = (self._impl.locator.get_source_stamp(), _source_digest(), numba.config.BOUNDSCHECK)
        self._cache_file = _LabelledFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Machine code needs only the runtime. Numba would load its whole compiler, and SciPy.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(signature, result)
