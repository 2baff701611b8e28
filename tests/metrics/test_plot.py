"""The picture of a sweep."""

import numpy as np
import pytest
from matplotlib import pyplot
from scipy.special import expit

from fastmemo import plot
from fastmemo.metrics import best_threshold, confusion_sweep
from tests.metrics.strategies import normal_samples

pytestmark = pytest.mark.filterwarnings("ignore:the scores run the other way")


def lines(ax):
    ax.figure.canvas.draw()
    return {line.get_label().split()[0]: line for line in ax.lines}


def test_rates_and_the_optimum_are_drawn():
    labels, scores, _ = normal_samples(50)
    sweep, best = confusion_sweep(labels, scores), best_threshold(labels, scores, alpha=0.7)
    ax = pyplot.subplots()[1]
    assert plot.threshold_sweep(sweep, alpha=0.7, ax=ax) is ax
    drawn = lines(ax)
    curves = {"PCC": sweep.pcc(0.7), "TPR": sweep.tpr, "TNR": sweep.tnr, "Precision": sweep.ppv}
    for name, rate in curves.items():
        np.testing.assert_array_equal(drawn[name].get_data(), [np.sort(scores), rate[:0:-1]])
    assert drawn["Best"].get_xydata().tolist() == [[best.threshold, best.pcc]]


def test_costs_are_drawn_on_their_own_scale():
    labels, scores, _ = normal_samples(500, share=0.1, shift=2)
    sweep = confusion_sweep(labels, scores)
    ax = plot.threshold_sweep(sweep, costs=(1, 4))
    drawn = lines(ax)
    top = ax.child_axes[0].get_ylim()[1] / ax.get_ylim()[1]
    np.testing.assert_allclose(drawn["Cost"].get_ydata() * top, sweep.cost((1, 4))[:0:-1])
    assert drawn["Flag"].get_ydata()[0] * top == pytest.approx(4 * labels.mean())


@pytest.mark.parametrize(
    "squash",
    [lambda x: expit(2 * x - 7), lambda x: expit(2 * x + 5), lambda x: np.sinh(3 * x), np.positive],
)
def test_the_scores_around_the_optimum_get_room(squash):
    labels, scores, _ = normal_samples(2000)
    ax = plot.threshold_sweep(confusion_sweep(labels, squash(scores)))
    ax.figure.canvas.draw()
    points = [(squash(score), 0) for score in (0, 1)]
    (left, _), (right, _) = (ax.transData - ax.transAxes).transform(points)
    assert 0.1 < left < right - 0.07 < 0.85


@pytest.mark.parametrize("lowest", [0.08, 0.03, 0.011])
def test_the_labels_of_a_short_log_axis_stay_apart(lowest):
    ax = plot.threshold_sweep(confusion_sweep([0, 1, 1], [lowest, 1.1 * lowest, 0.95]))
    ax.figure.canvas.draw()
    labels = [each for each in ax.get_xticklabels(which="both") if each.get_text()]
    boxes = [each.get_window_extent() for each in labels]
    assert ax.get_xscale() == "log"
    assert {"0.1", "0.3"} <= {each.get_text() for each in labels}
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


@pytest.mark.parametrize(("count", "is_linear"), [(21, True), (1001, False)])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_spread_axis_shows_nothing_beyond_the_given_thresholds(count, is_linear, mirrored):
    """A line to 0 would be level on a log axis, and claim that the rates stay as they are."""
    labels, scores, _ = normal_samples(5000, share=0.03, shift=2)
    chances, thresholds = expit(2 * scores - 5.5), np.linspace(0, 1, count)
    data = (1 - labels, 1 - chances) if mirrored else (labels, chances)
    ax = plot.threshold_sweep(confusion_sweep(*data, thresholds=thresholds))
    assert (ax.get_xscale() == "linear") == is_linear
    left, right = ax.get_xlim()
    assert is_linear or (right <= thresholds[-2] if mirrored else left >= thresholds[1])


def test_given_thresholds_are_put_in_order():
    sweep = confusion_sweep([0, 1], [0.2, 0.8], thresholds=[0.9, 0.1, 0.5])
    drawn = lines(plot.threshold_sweep(sweep))
    assert drawn["PCC"].get_xydata().tolist() == [[0.1, 0.5], [0.5, 1], [0.9, 0.5]]


@pytest.mark.parametrize(
    ("scores", "pcc"), [([-np.inf, -1], 1), ([2, 1], 0.5), ([np.inf] * 2, 0.5)]
)
def test_an_optimum_off_the_axis_is_a_level_line(scores, pcc):
    drawn = lines(plot.threshold_sweep(confusion_sweep([0, 1], scores)))
    assert list(drawn["Best"].get_ydata()) == [pcc, pcc]


@pytest.mark.parametrize(
    ("scores", "text"), [([0.1, 0.56666], "0.3333"), ([0.99997, 0.99999], "0.99998")]
)
def test_the_legend_gives_a_threshold_that_works(scores, text):
    drawn = lines(plot.threshold_sweep(confusion_sweep([0, 1], scores)))
    assert drawn["Best"].get_label().endswith(f"at {text}")


def test_only_a_sweep_is_drawn():
    with pytest.raises(TypeError, match="confusion_sweep"):
        plot.threshold_sweep([0, 1])
