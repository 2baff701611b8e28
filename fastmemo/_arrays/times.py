"""Positions along an axis that may be numbers or dates."""

import datetime
from typing import Any

import numpy as np

from fastmemo._arrays.numeric import Array, as_numeric, split_mask


def as_coordinates(value: Any, name: str, *, masked_as_nan: bool = False) -> Array:
    """Return dates as datetime64, time spans as timedelta64, and the rest as `as_numeric` does.

    Dates with a time zone are given in UTC, and pandas periods by their start. Missing dates
    become NaT.
    """
    if type(value) is np.ndarray and value.dtype.kind not in "OMm":
        return as_numeric(value, name)

    dates = getattr(value, "dt", value) if hasattr(value, "iloc") else value
    if getattr(dates, "tz", None) is not None:
        value = dates.tz_convert(None)
    elif str(getattr(value, "dtype", "")).startswith("period"):
        value = dates.to_timestamp()

    array, mask = split_mask(value, name)
    if array.dtype.kind == "O":
        array = _from_objects(array, name)
    if array.dtype.kind not in "Mm":
        return as_numeric(array if mask is None else value, name, masked_as_nan=masked_as_nan)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if mask is None:
        return array
    if not masked_as_nan:
        raise ValueError(f"{name} has masked entries; drop or fill them first")
    return np.where(mask, np.array("NaT", array.dtype), array)


def _from_objects(array: Array, name: str) -> Array:
    """Convert an array of Python dates or time spans, and leave any other as it is."""
    items = array.ravel().tolist()
    present = [item for item in items if not _is_missing(item)]
    for kinds, dtype in ((datetime.date, np.datetime64), (datetime.timedelta, np.timedelta64)):
        matches = [isinstance(item, (kinds, dtype)) for item in present]
        if any(matches):
            if not all(matches):
                raise TypeError(f"{name} mixes dates or time spans with other values")
            converted = [dtype("NaT") if _is_missing(x) else dtype(_plain(x)) for x in items]
            return np.array(converted).reshape(array.shape)
    return array


def _is_missing(item: Any) -> bool:
    return item is None or type(item).__name__ in ("NaTType", "NAType")


def _plain(item: Any) -> Any:
    """Return a date or span in a form that NumPy takes without loss or warning."""
    if hasattr(item, "to_numpy"):  # pandas, whose nanoseconds Python's types would drop
        return item.to_numpy()
    if getattr(item, "tzinfo", None) is not None:
        return item.astimezone(datetime.UTC).replace(tzinfo=None)
    return item
