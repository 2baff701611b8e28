"""What the drop-ins share with scikit-learn, which is imported only on rare paths."""

import functools
import warnings
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from fastmemo.metrics._samples import RareInputError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def peer(name: str) -> Callable[..., Any]:
    """Return the function of that name in `sklearn.metrics`."""
    from sklearn import metrics

    return getattr(metrics, name)


def peer_takes_rare_input(
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Pass the calls that raise `RareInputError` to the function's namesake."""

    @functools.wraps(function)
    def drop_in(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            return function(*args, **kwargs)
        except RareInputError:
            pass
        return peer(function.__name__)(*args, **kwargs)

    return drop_in


def warn_undefined(message: str) -> None:
    """Warn the caller of a drop-in, in the category that their filters know."""
    from sklearn.exceptions import UndefinedMetricWarning

    warnings.warn(message, UndefinedMetricWarning, stacklevel=4)
