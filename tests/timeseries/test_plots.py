import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_array_equal

from fastmemo import plot
from fastmemo.timeseries import OrnsteinUhlenbeck, rcv, rcv_learning_curve

Y = OrnsteinUhlenbeck(length_scale=9).sample(np.arange(60), columns=2, rng=0)
Y[4] = np.nan


def lines(ax):
    ax.figure.canvas.draw()
    return {line.get_label(): line.get_ydata() for line in ax.lines}


@pytest.mark.parametrize(
    "t",
    [
        None,
        pd.date_range("2020", periods=60, tz="Asia/Tokyo"),
        pd.timedelta_range("1h", periods=60),
    ],
)
def test_reconstruction(t):
    result = rcv(Y, t=t, origins=2, folds=3, keep=True)
    drawn = lines(plot.reconstruction(result, origin=1, fold=2, column=1))
    rows, series = np.isin(result.t, result.removed_times[1][2]), result.reconstructions[1][2, :, 1]
    assert_array_equal(drawn["removed"], Y[rows, 1])
    assert_array_equal(drawn["filled in"], series[rows[:36]])
    assert_array_equal(drawn["missing, filled in"], series[4])
    assert_array_equal(drawn["forecast"], result.predictions[1][2, :, 1])


def test_learning_curve_is_in_order_and_keeps_the_metric_as_text():
    def metric(y_true, y_pred):
        return np.abs(y_true - y_pred).max()

    metric.__name__ = r"loss in $\US$"
    curve = rcv_learning_curve(Y, missing_ratios=[0.6, 0.3], repeats=2, metric=metric)
    ax = pyplot.subplots()[1]
    assert plot.rcv_learning_curve(curve, ax=ax) is ax
    assert_array_equal(lines(ax)["prediction"], curve.prediction_error[::-1])
    assert ax.get_ylabel() == metric.__name__


def test_bad_input():
    with pytest.raises(ValueError, match="keep=True"):
        plot.reconstruction(rcv(Y, folds=2))
    with pytest.raises(ValueError, match="fold must be at most 1"):
        plot.reconstruction(rcv(Y, folds=2, keep=True), fold=2)
    with pytest.raises(ValueError, match="select"):
        plot.reconstruction(rcv(Y, by=np.arange(60) % 2, folds=2, keep=True))
    for draw in (plot.reconstruction, plot.rcv_learning_curve):
        with pytest.raises(TypeError, match="must come from"):
            draw(Y)


def test_a_title_does_not_cover_the_legend():
    ax = plot.reconstruction(rcv(Y, imputer="linear", model="naive", keep=True))
    title = ax.set_title("A title")
    ax.figure.canvas.draw()
    assert not title.get_window_extent().overlaps(ax.get_legend().get_window_extent())
