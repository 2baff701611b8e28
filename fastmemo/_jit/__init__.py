"""The one way that fastmemo compiles code."""

import contextlib
import functools
import gc
import os
import sys
import warnings
from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeVar, overload

import numba
import numba.extending
from numba.core.compiler_lock import global_compiler_lock

from fastmemo._jit.pieces import GlueCompiler, PieceCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

# Each is set outright, since Numba would otherwise take it from the caller.
_OPTIONS = {"error_model": "numpy", "fastmath": False, "no_cfunc_wrapper": True}
_PIECE = _OPTIONS | {"pipeline_class": PieceCompiler}

holding_off_forks = global_compiler_lock
"""A fork waits for this lock, or its child would inherit locks that nobody releases."""

if sys.platform != "win32":
    os.register_at_fork(
        before=holding_off_forks.acquire,
        after_in_parent=holding_off_forks.release,
        after_in_child=holding_off_forks.release,
    )


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(
    *,
    inline: bool = ...,
    inner: bool = ...,
    glue: bool = ...,
    allocates: bool = ...,
    fastmath: Collection[str] = ...,
) -> Callable[[Function], Function]: ...
def kernel(
    function: Any = None,
    /,
    *,
    inline: bool = False,
    inner: bool = False,
    glue: bool = False,
    allocates: bool = False,
    fastmath: Collection[str] = (),
) -> Any:
    """Compile a function on its first call, release the GIL in it, and cache it on disk.

    Division by zero follows NumPy and raises nothing.

    Parameters
    ----------
    inline
        The function is a piece of other kernels, and is compiled into each of them.
    inner
        The same, but LLVM may leave it a call. That compiles sooner than a kernel of its own.
    glue
        As ``inline``, for a piece that mostly calls others. It is optimised only within its
        caller, which compiles sooner, but may leave a tight loop of its own slower.
    allocates
        The kernel creates arrays. Other kernels are built without Numba's reference counting,
        whose atomic operations would otherwise stay in their loops.
    fastmath
        Single LLVM flags, such as ``{"contract"}``. They never spread to callees.
    """
    options = (_PIECE if inline or inner else _OPTIONS) | {"fastmath": set(fastmath) or False}
    if glue:
        inline, options = True, options | {"pipeline_class": GlueCompiler}

    def decorate(function: Any) -> Any:
        if inline or inner:
            return numba.extending.register_jitable(forceinline=inline, **options)(function)
        if numba.config.DISABLE_JIT:
            return _refuse_to_interpret
        dispatcher = numba.njit(nogil=True, _nrt=allocates, **options)(function)
        dispatcher.compile = _collector_paused()(dispatcher.compile)
        try:
            from fastmemo._jit.cache import add_cache

            add_cache(dispatcher)
        except (ImportError, AttributeError, TypeError) as error:
            _warn_uncached(str(error))
        return dispatcher

    return decorate if function is None else decorate(function)


def compiled_form(function: Callable[..., Any], **keywords: Any) -> Callable[[Function], Function]:
    """Do what `numba.extending.overload` does, out of the reach of a caller's ``fastmath``."""
    return numba.extending.overload(function, jit_options=_PIECE, **keywords)


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Searching Numba's many young objects for garbage would take a tenth of a compilation."""
    with holding_off_forks, contextlib.ExitStack() as afterwards:
        if gc.isenabled():
            afterwards.callback(gc.enable)
            gc.disable()
        yield


def _refuse_to_interpret(*arguments: Any) -> None:
    raise RuntimeError("fastmemo's vector code runs only when compiled, so unset NUMBA_DISABLE_JIT")


@functools.cache
def _warn_uncached(cause: str) -> None:
    warnings.warn(
        f"fastmemo cannot use the cache of Numba {numba.__version__} ({cause}), "
        "so each process compiles for itself",
        stacklevel=1,
    )
