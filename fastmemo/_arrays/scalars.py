"""Single-valued arguments: counts, reals, flags, choices and generators."""

from __future__ import annotations

import math
import numbers
from collections.abc import Collection
from typing import Any

import numpy as np

INT64_MAX = 2**63 - 1


def _require_real(value: Any, name: str, kind: str) -> None:
    if isinstance(value, bool) or not isinstance(value, (int, float, numbers.Real)):
        raise TypeError(f"{name} must be {kind}, not {value!r}")


def as_count(value: Any, name: str, *, minimum: int = 0, maximum: int = INT64_MAX) -> int:
    """Return a whole number within the bounds. It may be written as a float, like ``1e12``."""
    if type(value) is int and minimum <= value <= maximum:
        return value
    _require_real(value, name, "a whole number")
    if value != value or value in (math.inf, -math.inf) or value != int(value):
        raise ValueError(f"{name} must be a whole number, not {value}")
    count = int(value)
    if count < minimum:
        raise ValueError(f"{name} must be at least {minimum:,}, not {value}")
    if count > maximum:
        raise ValueError(f"{name} must be at most {maximum:,}, not {value}")
    return count


def as_real(
    value: Any, name: str, *, low: float = -math.inf, high: float = math.inf, strict: bool = False
) -> float:
    """Return a finite float in ``[low, high]``, or in ``(low, high)`` if ``strict``."""
    _require_real(value, name, "a number")
    try:
        real = float(value)
    except OverflowError:
        real = math.inf
    if not math.isfinite(real):
        raise ValueError(f"{name} must be finite, not {real}")
    if not (low < real < high if strict else low <= real <= high):
        words = ("above", "below") if strict else ("at least", "at most")
        bounds = zip(words, (low, high), strict=True)
        wanted = " and ".join(f"{word} {bound:g}" for word, bound in bounds if math.isfinite(bound))
        raise ValueError(f"{name} must be {wanted}, not {value}")
    return real


def as_flag(value: Any, name: str) -> bool:
    """Return a boolean argument."""
    if not isinstance(value, (bool, np.bool_)):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def as_choice(value: Any, name: str, choices: Collection[str]) -> str:
    """Return ``value`` if it is one of ``choices``."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return str(value)


def as_rng(rng: Any) -> np.random.Generator:
    """Return the generator for an ``rng=`` argument."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(f"rng must be a seed or a NumPy generator, not {rng!r}") from None
