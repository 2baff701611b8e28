import dataclasses
import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

from fastmemo.timeseries import OrnsteinUhlenbeck

fit = OrnsteinUhlenbeck.fit
TRUE = OrnsteinUhlenbeck(mean=5.0, variance=3.0, length_scale=8.0, noise_variance=0.6)
NAMES = [field.name for field in dataclasses.fields(TRUE)]
T = np.random.default_rng(0).exponential(size=400).cumsum()
Y = TRUE.sample(T, rng=1)


def polished(start, t, y, fixed=(), errors=None):
    """Return the likelihood that a general optimiser reaches from a process."""
    free = [name for name in NAMES if name not in fixed]

    def loss(x):
        values = {n: v if n == "mean" else np.exp(v) for n, v in zip(free, x, strict=True)}
        return -dataclasses.replace(start, **values).log_likelihood(t, y, errors=errors)

    x = [start.mean if n == "mean" else np.log(getattr(start, n) + 1e-12) for n in free]
    bounds = [(-50, 50)] * len(x)
    return -minimize(loss, x, method="L-BFGS-B", bounds=bounds).fun if free else -loss([])


ANY_FIXED = pytest.mark.parametrize(
    "fixed", [names for size in range(5) for names in itertools.combinations(NAMES, size)], ids=str
)


@ANY_FIXED
def test_reaches_the_maximum_with_errors(fixed):
    rng = np.random.default_rng(len(fixed))
    errors, given = rng.lognormal(-1, 2, len(T)), {name: getattr(TRUE, name) for name in fixed}
    y = Y + errors * rng.normal(size=len(T))
    found = fit(T, y, errors=errors, **given)
    assert {name: getattr(found, name) for name in fixed} == given
    assert found.log_likelihood(T, y, errors=errors) >= polished(TRUE, T, y, fixed, errors) - 1e-5


@pytest.mark.parametrize("seed", range(8))
def test_finds_a_faint_signal_beside_errors(seed):
    rng, faint, t = np.random.default_rng(seed), OrnsteinUhlenbeck(0, 0.05, 400, 1), np.arange(3000)
    errors = rng.lognormal(-1, size=len(t))
    y = rng.normal(faint.sample(t, rng=rng), errors)
    found = fit(t, y, errors=errors).log_likelihood(t, y, errors=errors)
    assert found >= polished(faint, t, y, errors=errors) - 1e-5


def test_equal_errors_are_a_known_noise():
    found, expected = fit(T, Y, errors=0.5, noise_variance=0), fit(T, Y, noise_variance=0.25)
    assert dataclasses.astuple(found)[:3] == pytest.approx(dataclasses.astuple(expected)[:3], 1e-3)
    assert fit(T, Y, errors=2).noise_variance == 0


@ANY_FIXED
def test_reaches_the_maximum_with_any_parameters_fixed(fixed):
    given = {name: getattr(TRUE, name) for name in fixed}
    found = fit(T, Y, **given)
    assert {name: getattr(found, name) for name in fixed} == given
    assert found.log_likelihood(T, Y) >= polished(TRUE, T, Y, fixed) - 1e-7


@pytest.mark.parametrize("seed", range(16))
def test_no_start_does_better_on_awkward_series(seed):
    rng = np.random.default_rng(seed)
    size = rng.choice([10, 60, 500])
    t = [np.arange(size), rng.lognormal(0, 2.5, size).cumsum(), rng.integers(0, size, size)][
        seed % 3
    ]
    slow = OrnsteinUhlenbeck(0, 1, np.exp(rng.uniform(0, 7)), rng.choice([1e-6, 0.1, 10]))
    y = slow.sample(t, rng=rng) + seed % 2 * OrnsteinUhlenbeck().sample(t, rng=rng)
    starts = [OrnsteinUhlenbeck(0, 1, length, 0.3) for length in (0.05, 1, 20, 400)]
    assert fit(t, y).log_likelihood(t, y) >= max(polished(start, t, y) for start in starts) - 1e-5


def awkward(seed):
    """Return times, values that need not follow the model, and parameters to hold fixed."""
    rng = np.random.default_rng(seed)
    sizes = [5, 8, 20, 50, 120, 300, 400, 1000, 3000]
    n = rng.choice(sizes, p=np.array([2, 3, 3, 3, 2, 2, 2, 2, 1]) / 20)
    spacing, gaps = rng.integers(6), rng.exponential(size=n)
    heavy, tied = rng.lognormal(0, 2.5, n), np.sort(rng.integers(0, n, n))
    bursts = np.where(rng.random(n) < 0.7, 10.0 ** -rng.integers(2, 11), 1)
    breaks = rng.random(n) < rng.choice([0.002, 0.02, 0.1, 0.5])
    breaks = np.where(breaks, 10.0 ** rng.integers(2, 8), 1)
    uneven = np.cumsum([gaps, heavy, gaps * bursts, gaps * breaks], axis=1)
    t = [np.arange(n), *uneven[:2], tied, *uneven[2:]][spacing]

    length = np.exp(rng.uniform(-2, 8))
    noise = rng.choice([1e-6 if t is tied else 0, 1e-4, 0.01, 0.3, 3, 30])
    y, extra = OrnsteinUhlenbeck(0, 1, length, noise).sample(t, rng=rng), rng.integers(4)
    if extra == 1:
        y += OrnsteinUhlenbeck(0, rng.uniform(0, 2), np.exp(rng.uniform(-1, 3))).sample(t, rng=rng)
    if extra == 2:
        y += np.sin(t / rng.uniform(1, 30)) + t / t[-1] * 3
    given = [{"mean": 0}, {"variance": 1}, {"noise_variance": noise}, {"length_scale": length}]
    return t, y, ([{}] * 5 + given)[rng.integers(9)]


# Each rival comes from a brute-force search, and lies on a higher peak than the obvious one.
@pytest.mark.parametrize(
    ("seed", "rival"),
    [
        (64, (-0.2004, 2.254, 0.7853, 29.45)),  # A faint signal.
        (317, (-0.1219, 2.593, 2.504, 0.002953)),  # Two noise levels fit.
        (556, (0.9698, 0.2827, 925.3, 2.732)),  # A peak before the plateau of pure noise.
        (1112, (0, 1.085, 3.856e11, 30.13)),  # An offset from the given mean.
        (2148, (2.049, 27.51, 0.09645, 0)),  # Two peaks close together.
        (2310, (1.764, 0.009793, 93.13, 3)),  # A signal that the given noise drowns.
        (2882, (2.714, 975.4, 2253, 0.001389)),  # Repeated times that nearly agree.
        (3172, (-0.3374, 1, 2651, 0.0003779)),  # A given variance far above that of y.
        (3557, (0.2657, 0.4266, 365.7, 7.907e-05)),  # Noise that only the shortest gaps show.
        (4548, (0.6277, 26, 4.806e-13, 0)),  # Gaps near the rounding of t.
    ],
)
def test_ends_on_the_highest_peak(seed, rival):
    t, y, fixed = awkward(seed)
    rival = dataclasses.replace(OrnsteinUhlenbeck(*rival), **fixed)
    assert fit(t, y, **fixed).log_likelihood(t, y) >= rival.log_likelihood(t, y) - 1e-6


@pytest.mark.parametrize(
    ("time_unit", "unit", "offset"), [(1e-100, 1e100, 0), (1e9, 1e-100, 0), (86400, 1e-3, 1e5)]
)
def test_units_do_not_matter(time_unit, unit, offset):
    plain, found = fit(T, Y), fit((T + offset) * time_unit, Y * unit + offset)
    in_plain_units = (
        (found.mean - offset) / unit,
        found.variance / unit**2,
        found.length_scale / time_unit,
        found.noise_variance / unit**2,
    )
    assert in_plain_units == pytest.approx(dataclasses.astuple(plain), rel=1e-4)


@pytest.mark.parametrize("tick", ["ns", "s", "D"])
def test_dates_give_a_time_span(tick):
    steps, tick = np.rint(T * 10).astype(int), np.timedelta64(1, tick)
    dates = pd.Series(np.datetime64("2020-01-01") + steps * tick)
    assert fit(dates, Y).length_scale / tick == pytest.approx(fit(steps, Y).length_scale, rel=1e-4)
    assert fit(dates, Y, length_scale=80 * tick).length_scale == 80 * tick


def test_columns_are_independent_paths():
    y = TRUE.sample(T, columns=3, rng=2)
    y[::3, 0] = y[:, 1] = np.nan
    assert fit(T, y).log_likelihood(T, y) >= polished(TRUE, T, y) - 1e-7


@pytest.mark.parametrize("seed", range(4))
def test_finds_a_faint_slow_signal(seed):
    faint, t = OrnsteinUhlenbeck(0, 0.002, 5000, 1), np.arange(50_000)
    y = faint.sample(t, rng=seed)
    assert fit(t, y).log_likelihood(t, y) >= polished(faint, t, y) - 1e-5


@pytest.mark.parametrize("seed", range(6))
def test_times_that_come_in_bursts(seed):
    rng = np.random.default_rng(seed)
    t = np.where(rng.random(200) < 0.7, 1e-10, 1).cumsum()
    y = TRUE.sample(t, rng=rng)
    assert fit(t, y).log_likelihood(t, y) >= polished(TRUE, t, y) - 1e-6


def test_a_smooth_series_has_exactly_no_noise():
    assert fit(T, np.sin(T / 9)).noise_variance == 0


@pytest.mark.parametrize("noise", [0.0, 1e-12, 1e3])
def test_a_fixed_noise_may_be_of_any_size(noise):
    start = dataclasses.replace(TRUE, noise_variance=noise)
    best = polished(start, T, Y, ["noise_variance"])
    assert fit(T, Y, noise_variance=noise).log_likelihood(T, Y) >= best - 1e-6


def test_two_values_at_one_time_keep_their_noise():
    t, y, fixed = awkward(20819)
    found = fit(t, y, **fixed)
    assert found.log_likelihood(t, y) >= polished(found, t, y, fixed) - 1e-6
    assert y.min() < found.mean < y.max()


def test_a_tiny_noise_at_repeated_times_leaves_the_mean_accurate():
    t, y = np.repeat(T, 2), np.repeat(Y, 2) + np.tile([-0.1, 0.1], len(T))
    given = {"variance": 3, "length_scale": 8}
    expected = fit(T, Y, noise_variance=0, **given).mean
    assert fit(t, y, noise_variance=1e-30, **given).mean == pytest.approx(expected, rel=1e-9)


def test_copied_rows_change_nothing():
    assert fit(np.r_[T, T[:9]], np.r_[Y, Y[:9]]) == fit(T, Y)


@pytest.mark.parametrize(
    ("t", "y", "message"),
    [
        ([0, 1, 2], [0.1] * 3, "y is always 0.1"),
        ([1, 1, 1], [1, 2, 3], "two different times"),
        ([0, 1], [np.nan] * 2, "no known value"),
        (T, Y * 1e-200, "rescale y"),
    ],
)
def test_series_with_no_best_process(t, y, message):
    with pytest.raises(ValueError, match=message):
        fit(t, y)


def test_an_unknown_parameter_is_named():
    with pytest.raises(TypeError, match="lengthscale"):
        fit(T, Y, lengthscale=1)
