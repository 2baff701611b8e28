"""Positions along an axis: numbers, dates or time spans, from whatever holds them."""

import datetime
import zoneinfo
from typing import Any, NamedTuple

import numpy as np

from fastmemo._arrays.containers import Array, exact_items, from_objects, is_missing, split_mask
from fastmemo._arrays.numeric import as_numeric


class Times(NamedTuple):
    """Numbers, ``timedelta64``, or ``datetime64``, which is in UTC if there is a ``zone``.

    ``missing`` marks the entries whose ``values`` mean nothing. Floats have NaN there instead.
    """

    values: Array
    missing: Array | None = None
    zone: datetime.tzinfo | None = None

    @property
    def kind(self) -> str:
        """What these are, in words for a message."""
        if self.values.dtype.kind == "M":
            return "dates" if self.zone is None else "dates with a time zone"
        return "time spans" if self.values.dtype.kind == "m" else "numbers"

    def present(self) -> Array:
        """Return the values that are not marked as missing."""
        return self.values if self.missing is None else self.values[~self.missing]


def as_times(value: Any, name: str) -> Times:
    """Read one time, or an array of them. A period stands for its start."""
    if type(value) is np.ndarray and value.dtype.kind not in "OMm":
        return Times(as_numeric(value, name))
    value, zone = _without_zone(value)
    array, missing = split_mask(value, name)
    # Lists and columns make floats of their integers when one is missing.
    if array.dtype == float and not isinstance(value, np.ndarray) and _may_be_rounded(array):
        array = exact_items(value).reshape(array.shape)
    if array.dtype.kind == "O":
        zone = _zone_of(array, name)
        array, missing = from_objects(array, missing, name)

    if array.dtype.kind in "Mm":
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
        if (unset := np.isnat(array)).any():
            missing = unset if missing is None else unset | missing
        return Times(array, missing, zone)
    array = as_numeric(array, name)
    if array.dtype.kind == "f" and missing is not None:
        return Times(np.where(missing, np.nan, array))
    return Times(array, missing)


def _may_be_rounded(floats: Array) -> bool:
    return bool(np.isnan(floats).any() and (np.abs(floats) >= 2**53).any())


def _without_zone(value: Any) -> tuple[Any, datetime.tzinfo | None]:
    """Return a column in a form from which NumPy takes UTC quickly, and the column's zone."""
    if hasattr(type(value), "columns") and value.shape[1] == 1:
        (column,) = value.columns
        value = value[column]
    dtype: Any = getattr(value, "dtype", None)
    if hasattr(dtype, "pyarrow_dtype") and dtype.kind in "Mm":
        value = getattr(value, "array", value).__arrow_array__()
    if hasattr(type(value), "to_pylist") and str(value.type).startswith(("date", "timestamp")):
        value = value.to_pandas(date_as_object=False)
        dtype = value.dtype

    if getattr(dtype, "time_zone", None):  # Polars
        return value, zoneinfo.ZoneInfo(dtype.time_zone)
    if hasattr(dtype, "tz"):
        return getattr(value, "dt", value).tz_convert(None), dtype.tz
    if hasattr(dtype, "freq"):
        return getattr(value, "dt", value).to_timestamp(), None
    return value, None


def _zone_of(objects: Array, name: str) -> datetime.tzinfo | None:
    """Return the zone of Python's dates, which is UTC if they have several."""
    zones = [getattr(item, "tzinfo", None) for item in objects.flat if not is_missing(item)]
    if all(zone is None for zone in zones):
        return None
    if None in zones:
        raise TypeError(f"{name} mixes dates that have a time zone with values that have none")
    return zones[0] if len(set(map(str, zones))) == 1 else datetime.UTC
