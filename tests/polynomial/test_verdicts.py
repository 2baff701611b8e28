"""Verdicts on simulated data, in both directions, and on real series."""

import numpy as np
import pytest
from sklearn.model_selection import TimeSeriesSplit
from statsmodels.datasets import co2, engel, macrodata, sunspots

from fastmemo.polynomial import select_degree
from tools import polynomial_verdicts as simulated

TRIALS = 200


def allowance(rate):
    return 2 * np.sqrt(rate * (1 - rate) / TRIALS)


@pytest.mark.parametrize(
    ("study", "arguments", "least"),
    [
        (simulated.selects, (simulated.even(100, 0), 1.5), 0.88),
        (simulated.selects, (simulated.even(100, 0), 0), 0.93),
        (simulated.selects, (simulated.even(500, 0.8), 0), 0.92),
        (simulated.selects, (simulated.even(500, 0.9), 0), 0.92),
        (simulated.selects, (simulated.uneven, 0), 0.92),
        (simulated.covers, (simulated.even(500, 0.8),), 0.89),
        (simulated.covers, (simulated.even(500, 0.9),), 0.89),
        (simulated.covers, (simulated.uneven,), 0.89),
        (simulated.selects, (simulated.growing(200), 2), 0.92),
        (simulated.selects, (simulated.swelling, 4), 0.92),
        (simulated.covers, (simulated.swelling,), 0.89),
        (simulated.covers_numbers, (simulated.growing(200),), 0.91),
        (simulated.covers_numbers, (simulated.growing(20_000),), 0.91),
        (simulated.predicts, (simulated.growing(200), 0.95), 0.91),
        (simulated.predicts, (simulated.even(200, 0.95), 1), 0.91),
        (simulated.learns, (2, 17, simulated.normal), 0.9),
    ],
)
def test_verdicts_are_mostly_right(study, arguments, least):
    assert simulated.rate(lambda rng: study(*arguments, rng), TRIALS) > least - allowance(least)


@pytest.mark.parametrize("noise", [simulated.normal, simulated.heavy])
def test_a_flat_curve_does_not_learn(noise):
    assert simulated.rate(lambda rng: simulated.learns(1, 80, noise, rng), 100) <= 0.06


def test_noise_that_is_taken_as_independent_invents_trends():
    def invents(rng):
        return select_degree(*simulated.even(500, 0.9)(rng), noise="independent").degree > 0

    assert simulated.rate(invents, 30) > 0.5


@pytest.mark.parametrize("cv", [None, TimeSeriesSplit()], ids=["default", "forward"])
def test_carbon_dioxide_has_a_trend(cv):
    weekly = co2.load_pandas().data["co2"]
    chosen = select_degree(weekly.index, weekly, cv=cv, unit="year", nan_policy="omit")
    assert 1 <= chosen.degree <= 3
    assert 10 in (chosen.overfit_gelman if cv else chosen.overfit_hawkins)
    assert chosen.fit.noise.share > 0.9
    assert chosen.fit.deriv()(np.datetime64("1980")) == pytest.approx(1.34, abs=0.15)


def test_sunspots_have_none():
    yearly = sunspots.load_pandas().data
    chosen = select_degree(yearly["YEAR"], yearly["SUNACTIVITY"])
    assert chosen.degree == chosen.bic.argmin() == 0
    assert chosen.fit.noise.length_scale > 1


def test_spending_varies_more_among_the_rich():
    households = engel.load_pandas().data.sort_values("income")
    x, y = households.to_numpy().T
    found = select_degree(x, y).fit
    assert (found.degree, found.noise.share) == (2, 0)
    low, high = found.interval(x, kind="prediction")
    for third in np.array_split((low < y) & (y < high), 3):
        assert third.mean() > 0.9
    assert 5 * (high - low)[0] < (high - low)[-10]


def test_the_bands_of_a_slow_wander_are_of_its_own_size():
    rate = macrodata.load_pandas().data["unemp"]
    level = select_degree(rate.index, rate).fit
    assert np.ptp(level.interval(100, kind="prediction")) == pytest.approx(4 * rate.std(), rel=0.1)
    assert np.ptp(level.interval(100)) < 1.5 * np.ptp(rate)
    assert np.ptp(level.interval(999, kind="prediction")) > np.ptp(level.interval(999))
