"""Layouts, containers, result types, ``out=``, threads and memory."""

import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal

from fastmemo import special
from fastmemo.special import log_softmax, logsumexp, softmax

EACH_FUNCTION = pytest.mark.parametrize("name", ["logsumexp", "softmax", "log_softmax"])
NORMALISING = pytest.mark.parametrize("function", [softmax, log_softmax])
LARGE = pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((600_011,), 0),
        ((2, 530_003), 1),
        ((30_011, 7), 1),
        ((301, 701), 1),
        ((131, 1601), 0),
        ((2101, 301), 0),
        ((200_003, 3), 0),
        ((9001, 5, 3), 1),
        ((37, 101, 41), 1),
        ((37, 101, 41), (0, 2)),
        ((3, 2, 7, 2, 11_003), (0, 2, 4)),
    ],
    ids=str,
)


def normal(shape, dtype="d"):
    return np.random.default_rng(0).standard_normal(shape, dtype)


@LARGE
@EACH_FUNCTION
def test_large_arrays_match_scipy_on_any_threads(name, shape, axis, set_threads):
    x, function = normal(shape), getattr(special, name)
    expected = getattr(scipy.special, name)(x, axis)
    for same in (
        x,
        np.asfortranarray(x),
        np.repeat(x, 2, -1)[..., ::2],
        np.flip(np.flip(x).copy()),
    ):
        results = []
        for threads in (1, 2, 7):
            set_threads(threads)
            results.append(function(same, axis))
        assert np.abs(results[0] - expected).max() < 1e-13 * np.abs(expected).max()
        assert all(np.array_equal(result, results[0]) for result in results[1:])


@LARGE
def test_large_weighted_sums_match_scipy(shape, axis):
    x = normal(shape)
    for b in (np.cos(x), np.float32(x[0] > -1)):
        expected = scipy.special.logsumexp(x, axis, b, return_sign=True)
        assert_allclose(logsumexp(x, axis, b, return_sign=True), expected, atol=1e-8)


@LARGE
@NORMALISING
def test_out_may_be_the_input(function, shape, axis):
    x = normal(shape)
    for same in (x.copy(), np.repeat(x, 2, -1)[..., ::2]):
        expected = function(same, axis)
        assert function(same, axis, out=same) is same
        assert np.abs(same - expected).max() < 1e-13 * np.abs(expected).max()


@NORMALISING
def test_out_may_overlap_the_input(function):
    memory = normal(1001)
    expected = function(memory[:-1])
    assert_array_equal(function(memory[:-1], out=memory[1:]), expected)
    square = normal((70, 70))
    expected = function(square, 0)
    assert_allclose(function(square, 0, out=square.T), expected)


@EACH_FUNCTION
@pytest.mark.parametrize("dtype", ["e", "f", "d", "g", "F", "D", ">f4", ">f8", "i8", "i4"])
def test_result_types_are_those_of_scipy(name, dtype):
    x = np.array([[1, 2, 4], [0, -1, 3]]).astype(dtype)
    for axis in (None, -1, (), (1, 0)):
        found, expected = (getattr(module, name)(x, axis) for module in (special, scipy.special))
        assert type(found) is type(expected)
        assert_allclose(found, expected, rtol=1e-5, atol=4e-3 * (dtype == "e") + 1e-6, strict=True)


@EACH_FUNCTION
@pytest.mark.parametrize("x", [3, 2.5, np.float32(2), np.array(2.0)], ids=repr)
def test_single_numbers(name, x):
    found, expected = (getattr(module, name)(x) for module in (special, scipy.special))
    assert (type(found), found) == (type(expected), expected)


@pytest.mark.parametrize("b", [2, 2.0, np.float64(2), [1, 2], np.int8([1, 2]), [[1.0], [2.0]], 1j])
@pytest.mark.parametrize("a", [1.0, np.float32([1, 2]), [1, 2]], ids=repr)
def test_weights_promote_and_broadcast_as_in_scipy(a, b):
    found, expected = (
        module.logsumexp(a, -1, b, True, True) for module in (special, scipy.special)
    )
    if type(b) in (int, float, complex) and isinstance(a, np.ndarray):
        # Older releases of SciPy let a Python number widen float32, which NumPy does not.
        expected = np.array(expected, np.result_type(a, b))
    assert_allclose(found, expected, rtol=1e-6, strict=True)


@EACH_FUNCTION
def test_containers(name, tmp_path):
    x, function = np.array([1.0, 0, 1]), getattr(special, name)
    np.save(tmp_path / "x.npy", x)
    unaligned = np.frombuffer(b"\0" + x.tobytes(), offset=1)
    columns = [pd.Series(x), pd.Series([1, 0, 1], dtype="Int64"), pl.Series(x)]
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    for same in [(1, 0, 1), x.astype(bool), x.astype(object), unaligned, mapped, *columns]:
        assert_array_equal(function(same), function(x), strict=True)
    assert x.flags.writeable
    assert_array_equal(x, [1, 0, 1])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"x": ["a"]}, TypeError, "x must hold real numbers"),
        ({"x": [[1], [1, 2]]}, ValueError, "x must be a rectangular"),
        ({"x": np.broadcast_to(0.0, (10**6, 10**6))}, ValueError, "the limit is"),
        ({"axis": 1}, np.exceptions.AxisError, "out of bounds"),
        ({"axis": (0, -1)}, ValueError, "twice"),
        ({"axis": 0.0}, TypeError, "axis must be"),
        ({"axis": False}, TypeError, "axis must be"),
        ({"beta": np.inf}, ValueError, "beta must be finite"),
        ({"x": np.ones(3, "f"), "beta": 1e39}, ValueError, "beta must fit"),
        ({"out": [0.0] * 3}, TypeError, "out must be a NumPy array"),
        ({"out": np.empty(3, "f")}, TypeError, "dtype float64"),
        ({"x": (whole := np.ones(3, "i4")), "out": whole}, TypeError, "dtype float64"),
        ({"out": np.empty(2)}, ValueError, "shape"),
        ({"out": np.broadcast_to(0.0, 3)}, ValueError, "writable"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        softmax(**{"x": np.ones(3), **arguments})


@EACH_FUNCTION
def test_bfloat16_is_computed_in_float32(name):
    x, function = np.float32([1, 2, 3]), getattr(special, name)
    assert_array_equal(function(x.astype(ml_dtypes.bfloat16)), function(x), strict=True)


@EACH_FUNCTION
def test_a_field_of_packed_records(name):
    records, function = np.zeros(5, "i1, f8"), getattr(special, name)
    records["f1"] = range(5)
    assert_array_equal(function(records["f1"]), function(np.arange(5.0)))


def test_under_array_api_dispatch_other_arrays_come_back_as_from_scipy():
    script = """
import array_api_strict as xp, numpy as np, scipy.special
from fastmemo import special
x = xp.asarray([1.0, 2.0, 3.0])
for name in ("logsumexp", "softmax", "log_softmax"):
    found, expected = getattr(special, name)(x, beta=2), getattr(scipy.special, name)(2 * x)
    assert type(found) is type(expected)
    np.testing.assert_array_equal(np.asarray(found), np.asarray(expected))
"""
    subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"SCIPY_ARRAY_API": "1"}, check=True
    )


def test_an_array_of_more_tasks_than_one_call_takes():
    x = np.broadcast_to(np.arange(4.0), (3_000_000, 4))
    assert_allclose(logsumexp(x), logsumexp(x[0]) + np.log(len(x)), rtol=1e-15)
    found = softmax(x, 1)
    assert_array_equal(found.min(axis=0), found.max(axis=0))
    assert_allclose(found[0], softmax(x[0]), rtol=1e-15)
    found = softmax(x)
    assert_array_equal(found.min(axis=0), found.max(axis=0))
    assert_allclose(found[0], softmax(x[0]) / len(x), rtol=1e-15)


def test_weights_must_broadcast():
    with pytest.raises(ValueError, match="b must broadcast"):
        logsumexp([1, 2], b=[1, 2, 3])


def test_calls_from_several_threads():
    x = normal((300, 1001))
    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(p, softmax(x, 0)) for p in pool.map(softmax, [x] * 8, [0] * 8))


@EACH_FUNCTION
@pytest.mark.parametrize("dtype", ["f", "i4"])
@pytest.mark.parametrize("axis", [None, 0, 1, 2, (0, 2), (0, 1)])
def test_no_temporary_is_as_large_as_the_input(name, dtype, axis, set_threads):
    set_threads(2)
    x, function = np.ones((40, 50_000, 3), dtype), getattr(special, name)
    function(x, axis)
    tracemalloc.start()
    result = function(x, axis)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - result.nbytes < 7 * 2**20 < x.nbytes / 3


@pytest.mark.parametrize("dtype", "fd")
@pytest.mark.parametrize("order", "CF")
def test_an_infinite_peak_leaves_the_bits_of_its_neighbours(dtype, order):
    x = np.asarray(normal((45, 1100)), dtype, order)
    expected = softmax(x, 0)
    x[7, ::37], expected[:, ::37] = np.inf, np.eye(45)[:, [7]]
    assert_array_equal(softmax(x, 0), expected)
