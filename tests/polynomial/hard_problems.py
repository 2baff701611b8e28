"""Problems that cost other solvers digits, and their exact solutions.

`tools/polynomial_accuracy.py` reports on them too.
"""

import numpy as np

from fastmemo.reference import polynomial as reference


def badly_scaled():
    """Return ``{name: (x, y, degree)}``."""
    rng = np.random.default_rng(0)
    k, u = np.arange(21.0), rng.random(60)
    quintic = sum(k**power for power in range(6))
    # The sixth difference of any quintic is 0, so these residuals leave the fit as it is.
    ripple = np.tile([1, -6, 15, -20, 15, -6, 1], 3)
    noise = rng.normal(size=60)
    return {
        "an exact quintic on 0 to 20": (k, quintic, 5),
        "the same, under residuals of 2e9": (k, quintic + 1e8 * ripple, 5),
        "degree 10 on -9 to -3": (6 * u - 9, np.tanh(6 * u - 3) + noise / 300, 10),
        "degree 2 on 1.5e5 to 3e6": (1.5e5 * (k + 1), k / 10 + noise[:21] * 2e-4, 2),
        "degree 6 on years": (1960 + np.arange(60.0), np.sqrt(np.arange(60)) + noise, 6),
        "degree 10 on epoch seconds": (1.7e9 + 86400 * u, np.sin(9 * u) + noise, 10),
        "degree 8 on 0 to 1e-9": (1e-9 * u, u + 1e6 * noise, 8),
    }


def ill_conditioned():
    """Return ``{name: (x, y, weights, degree)}``."""
    rng = np.random.default_rng(1)
    u, noise, ones = rng.random(40), rng.normal(0, 0.1, 40), np.ones(40)
    y = np.sin(6 * u) + noise
    return {
        "three tight clusters": (np.arange(40) % 3 + 1e-7 * u, y, ones, 8),
        "an outlier in x": (np.r_[u[1:], 1e8], np.roll(y, -1), ones, 7),
        "x over 20 orders of magnitude": (10 ** (20 * u), y, ones, 6),
        "degree 25": (np.arange(40.0), y, ones, 25),
        "weights over 60 orders of magnitude": (u, y, 10 ** rng.uniform(-30, 30, 40), 6),
    }


def exact_fit(x, y, degree, weights=None):
    """Return the coefficients and the fitted values, each rounded once."""
    coef = reference.fit(x, y, np.ones(len(x)) if weights is None else weights, degree)
    return coef.astype(float), (reference.powers(x, degree) @ coef).astype(float)
