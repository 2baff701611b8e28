"""Fast Numba kernels for the methods in Mehmet Süzen's posts.

Every name here is imported on first use, so ``import fastmemo`` costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastmemo import estimators, icg, metrics, plot, polynomial, selection, special, timeseries
    from fastmemo._threads import get_num_threads, set_num_threads
    from fastmemo.polynomial import polyfit

__version__ = "0.3.0"

__all__ = [
    "estimators",
    "get_num_threads",
    "icg",
    "metrics",
    "plot",
    "polyfit",
    "polynomial",
    "selection",
    "set_num_threads",
    "special",
    "timeseries",
]

_FUNCTION_HOMES = {
    "get_num_threads": "_threads",
    "polyfit": "polynomial",
    "set_num_threads": "_threads",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'fastmemo' has no attribute {name!r}")
    module = import_module(f"fastmemo.{_FUNCTION_HOMES.get(name, name)}")
    value = globals()[name] = getattr(module, name) if name in _FUNCTION_HOMES else module
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
