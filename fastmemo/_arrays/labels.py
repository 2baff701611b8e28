"""Class labels, from whatever holds them."""

import contextlib
import numbers
import sys
from collections.abc import Collection, Hashable
from typing import Any, NamedTuple

import numpy as np

from fastmemo._arrays.containers import Array, is_missing, split_mask
from fastmemo._arrays.numeric import as_vector, read_only

_NARROW_RANGE = 256
"""Up to this many classes, it is cheaper to keep unused ones than to look for them."""

# Up to this many classes, comparing all text with each of them is faster than hashing it.
_FEW_CLASSES = 6


class Labels(NamedTuple):
    """A vector of labels as integer or boolean ``codes``.

    A code stands for ``names[code]``, or for itself if ``names`` is None. Some names may be unused.
    """

    codes: Array
    names: list[Any] | None = None

    def name_of(self, code: int) -> Any:
        """Return the label that one of the codes stands for."""
        return code if self.names is None else self.names[code]

    def classes(self) -> list[Any]:
        """Return the labels that occur, sorted."""
        return sort_classes([self.name_of(code) for code in np.unique(self.codes).tolist()])

    def equal_to(self, label: Any) -> Array:
        """Return the mask of one label, which need not occur."""
        if self.names is None and isinstance(label, (numbers.Real, np.bool_)):
            return self.codes == label
        if self.names is not None and label in self.names:
            return self.codes == self.names.index(label)
        return np.zeros(len(self.codes), bool)


def as_labels(value: Any, name: str) -> Labels:
    """Return one or more labels: whole numbers, booleans, text or categories, none missing."""
    labels = _from_column(value, name) or _from_array(value, name)
    if not len(labels.codes):
        raise ValueError(f"{name} is empty")
    return labels


def _from_column(column: Any, name: str) -> Labels | None:
    """Let pandas or Polars encode its own text and categories. Return None for anything else."""
    dtype = getattr(column, "dtype", None)
    if getattr(dtype, "kind", None) in ("O", "U") and hasattr(column, "factorize"):
        if column.dtype.name == "category":
            codes, names = getattr(column, "cat", column).codes, column.dtype.categories
        else:
            codes, names = column.factorize()
        codes = np.asarray(codes)
        if codes.min(initial=0) < 0:
            raise missing_label(name, codes.argmin())
        return _named(codes, names.tolist(), name)

    if type(dtype).__name__ not in ("String", "Categorical", "Enum"):
        return None
    polars = sys.modules["polars"]
    if column.has_nulls():
        raise missing_label(name, column.is_null().arg_max())
    if dtype != polars.Enum:
        column = column.cast(polars.Enum(column.unique().cast(polars.String)))
    return _named(column.to_physical().to_numpy(), column.dtype.categories.to_list(), name)


def _from_array(value: Any, name: str) -> Labels:
    if isinstance(value, list):
        # Python packs small integers several times faster than NumPy converts them.
        with contextlib.suppress(TypeError, ValueError):
            return Labels(np.frombuffer(bytes(value), np.uint8))
    array, mask = split_mask(value, name)
    if array.dtype.kind in "SU" and isinstance(value, (list, tuple)):
        array = np.array(value, object)  # NumPy has made text of any number or NaN in the list.
    array = as_vector(array, name)
    if mask is not None:
        raise missing_label(name, mask.argmax())
    if array.dtype.kind in "biu":
        if not (array.dtype.isnative and array.flags.aligned):
            array = read_only(array.astype(array.dtype.newbyteorder("=")))
        return Labels(array)
    if array.dtype.kind == "f":
        return _from_floats(array, name)
    if array.dtype.kind in "cV":
        raise TypeError(f"{name} must hold class labels, not {array.dtype}")
    return (array.dtype.kind in "SU" and _from_few_texts(array)) or _by_hashing(array, name)


def _from_floats(array: Array, name: str) -> Labels:
    for dtype in (np.int8, np.int64):
        with np.errstate(invalid="ignore"):
            codes = array.astype(dtype)
        whole = codes == array
        if whole.all():
            return Labels(read_only(codes))
    first = whole.argmin()
    if np.isnan(array[first]):
        raise missing_label(name, first)
    raise _continuous(name, first, array[first])


def _from_few_texts(array: Array) -> Labels | None:
    """Encode fixed-width text, unless it has many classes."""
    codes = np.zeros(len(array), np.uint8)
    unnamed = np.ones(len(array), bool)
    names: list[Any] = []
    if len(set(array[:: len(array) // 64 + 1].tolist())) > _FEW_CLASSES:
        return None
    while unnamed.any():
        if len(names) == _FEW_CLASSES:
            return None
        names.append(array[unnamed.argmax()].item())
        unnamed &= array != names[-1]
        codes += unnamed
    return Labels(read_only(codes), names)


def _by_hashing(array: Array, name: str) -> Labels:
    items = array.tolist()
    try:
        code_of = {item: code for code, item in enumerate(dict.fromkeys(items))}
    except TypeError as error:
        raise ValueError(f"{name} must hold one label per sample: {error}") from None
    codes = np.fromiter(map(code_of.__getitem__, items), np.int32, len(items))
    return _named(codes, list(code_of), name)


def _named(codes: Array, names: list[Any], name: str) -> Labels:
    """Check that each name in use can be a class."""
    for code, label in enumerate(names):
        if isinstance(label, (str, int)):
            continue
        missing = is_missing(label)
        continuous = isinstance(label, (float, np.floating)) and not float(label).is_integer()
        if (missing or continuous) and (used := codes == code).any():
            if missing:
                raise missing_label(name, used.argmax())
            raise _continuous(name, used.argmax(), label)
    return Labels(read_only(codes), names)


def missing_label(name: str, index: Any) -> ValueError:
    """Return the error for a label that is not there."""
    return ValueError(f"{name}[{index}] is missing (NaN, null or masked); drop or label it first")


def _continuous(name: str, index: Any, value: Any) -> ValueError:
    return ValueError(
        f"{name} must hold class labels, not continuous values, but {name}[{index}] is {value}"
    )


def sort_classes(classes: Collection[Any]) -> list[Any]:
    """Return the classes in order. Those that have none, such as 1 and "1", are refused."""
    try:
        return sorted(classes)
    except TypeError:
        kinds = " and ".join(sorted({type(label).__name__ for label in classes}))
        raise ValueError(f"the labels must be of one sortable kind, but are {kinds}") from None


def describe_classes(classes: Collection[Any]) -> str:
    """List the first few classes, for a message."""
    ordered = sort_classes(classes)
    return ", ".join(map(repr, ordered[:5])) + (", ..." if len(ordered) > 5 else "")


def as_pos_label(pos_label: Any, classes: Collection[Any]) -> Any:
    """Return the positive label. It goes without saying for {0, 1}, {-1, 1} and booleans."""
    if not isinstance(pos_label, Hashable) or type(pos_label).__name__ == "NAType":
        raise TypeError(f"pos_label must be a single label, not {pos_label!r}")
    if pos_label is not None:
        return pos_label
    if {0, 1}.issuperset(classes) or {-1, 1}.issuperset(classes):
        return 1
    raise ValueError(
        f"y_true holds {describe_classes(classes)}; say which is positive with pos_label="
    )


def number_jointly(first: Labels, second: Labels) -> tuple[Array, Array, list[Any]]:
    """Return both vectors as indices into one sorted list of classes, some perhaps unused."""
    if first.names is None and second.names is None:
        low = min(int(first.codes.min()), int(second.codes.min()))
        high = max(int(first.codes.max()), int(second.codes.max()))
        if high - low < _NARROW_RANGE:
            classes = list(range(low, high + 1))
            return _offset(first.codes, low), _offset(second.codes, low), classes

    (first_codes, first_names), (second_codes, second_names) = _listed(first), _listed(second)
    classes = sort_classes({*first_names, *second_names})
    index_of = {label: index for index, label in enumerate(classes)}
    dtype = np.uint8 if len(classes) <= _NARROW_RANGE else np.int32

    def renumber(codes: Array, names: list[Any]) -> Array:
        indices = [index_of[label] for label in names]
        if indices == list(range(len(names))):
            return read_only(codes.astype(dtype, copy=False))
        return read_only(np.array(indices, dtype).take(codes))

    return renumber(first_codes, first_names), renumber(second_codes, second_names), classes


def _offset(codes: Array, low: int) -> Array:
    """Return ``codes - low``, which fits in a byte, so that the lowest bytes decide it."""
    shifted = codes.astype(np.uint8)
    if low:
        shifted -= low % 256
    return read_only(shifted)


def _listed(labels: Labels) -> tuple[Array, list[Any]]:
    """Return indices into a list of names, which has no unused ones if it is long."""
    codes, names = labels
    if names is not None and len(names) <= _NARROW_RANGE:
        return codes, names
    indices, values = number_integers(codes)
    occurs = np.bincount(indices) > 0
    indices = indices if occurs.all() else (occurs.cumsum() - 1).take(indices)
    used = values[occurs].tolist()
    return indices, used if names is None else [names[code] for code in used]


def number_integers(values: Array) -> tuple[Array, Array]:
    """Return indices into sorted keys, some perhaps unused. Only sparse values are sorted."""
    low, high = int(values.min()), int(values.max())
    low = 0 if 0 <= low <= high - low else low  # A few unused keys cost less than a subtraction.
    if high - low > len(values) or high >= 2**63:
        keys, codes = np.unique(values, return_inverse=True)
        return read_only(codes), keys
    codes = values.astype(np.intp, copy=False)
    return read_only(codes - low if low else codes), np.arange(low, high + 1).astype(values.dtype)
