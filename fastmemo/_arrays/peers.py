"""How a drop-in passes a call to the function that it stands in for."""

import functools
import os
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, Literal, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])
Library = Literal["numpy", "scipy.special", "sklearn.metrics"]

_USUAL = {np.ndarray, list, tuple, int, float, bool, str, type(None)}


class RareInputError(ValueError):
    """No kernel covers this input. A `drop_in` passes the call on; others report the message."""


def drop_in(
    library: Library, peer: Callable[..., Any] | None = None
) -> Callable[[Function], Function]:
    """Pass some calls to ``peer``, which by default is the function's namesake in ``library``.

    They are the calls that raise `RareInputError`, and those with another library's arrays while
    ``library``'s array-API dispatch is on. Any other error is the function's own.
    """

    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def ours_or_theirs(*arguments: Any, **keywords: Any) -> Any:
            for value in (*arguments, *keywords.values()) if keywords else arguments:
                kind = value.__class__
                if kind not in _USUAL and _is_foreign(kind) and _dispatches(library):
                    break
            else:
                try:
                    return function(*arguments, **keywords)
                except RareInputError:
                    pass
            theirs = peer or getattr(import_module(library), function.__name__)
            return theirs(*arguments, **keywords)

        return cast(Function, ours_or_theirs)

    return decorate


@functools.cache
def _is_foreign(kind: type) -> bool:
    is_array = hasattr(kind, "__dlpack__") or hasattr(kind, "__array_function__")
    return is_array and not issubclass(kind, (np.ndarray, np.generic))


def _dispatches(library: Library) -> bool:
    if library == "sklearn.metrics":
        sklearn = sys.modules.get("sklearn")
        return sklearn is not None and sklearn.get_config()["array_api_dispatch"]
    return library == "scipy.special" and bool(os.environ.get("SCIPY_ARRAY_API"))
