import numpy as np
import pandas as pd
import pytest

from fastmemo import icg
from fastmemo.reference import icg as reference

LATTICES = np.random.default_rng(0).random((6, 40, 45)) < 0.4


@pytest.mark.parametrize("axis", [1, 2, -1, -2])
@pytest.mark.parametrize("dtype", [bool, np.int8, ">i4", np.float16, float])
@pytest.mark.parametrize("order", "CF")
def test_any_axis_type_and_order(axis, dtype, order):
    expected = np.apply_along_axis(reference.width, axis, LATTICES)
    np.testing.assert_array_equal(icg.width(LATTICES.astype(dtype, order), axis), expected)


def test_enough_lattices_for_several_threads():
    lattices = np.tile(LATTICES[0], (3000, 1))
    np.testing.assert_array_equal(icg.width(lattices), np.tile(icg.width(LATTICES[0]), 3000))
    lattices[100_000] = 0
    with pytest.raises(ValueError, match=r"lattice\[100000, :\] has no particle"):
        icg.width(lattices)


def test_lists_frames_and_views():
    assert icg.width([0, 1, 0, 0, 1]) == 3
    assert icg.width(pd.DataFrame([[0, 1, 1]], dtype="Int8")).tolist() == [1]
    assert icg.width(np.array([1, 0, 0, 0, 1, 0])[::2]) == 2
    assert icg.width(np.zeros((0, 5))).shape == (0,)


@pytest.mark.parametrize(
    ("lattice", "axis", "message"),
    [
        ([[1, 0], [0, 0]], -1, r"lattice\[1, :\] has no particle"),
        ([[1, 0], [1, 0]], 0, r"lattice\[:, 1\] has no particle"),
        ([], -1, "has no particle"),
        (np.array([1, -1, 1], np.int8), -1, "only 0 and 1"),
        ([1, np.nan], -1, "only 0 and 1"),
        (np.ma.array([1, 1], mask=[0, 1]), -1, "masked"),
        ([1, 1], 1, "axis must be at most 0"),
        (1, -1, "array of sites"),
    ],
)
def test_lattices_without_a_width(lattice, axis, message):
    with pytest.raises(ValueError, match=message):
        icg.width(lattice, axis)
