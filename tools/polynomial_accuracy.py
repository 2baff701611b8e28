"""Print the accuracy tables of docs/accuracy.md, against solutions in exact fractions."""

import sys
import warnings
from pathlib import Path

import numpy as np
from numpy.polynomial import Polynomial

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from fastmemo.polynomial import fit
from tests.polynomial.hard_problems import badly_scaled, exact_fit, ill_conditioned


def digits(error: np.ndarray) -> str:
    """The correct digits in the worst of some relative errors, up to 16."""
    return f"{abs(np.log10(np.clip(abs(error).max(), 1e-16, 1))):.1f}"


warnings.simplefilter("ignore", np.exceptions.RankWarning)
print("| Digits in the worst coefficient | fastmemo | `numpy.polyfit` | `Polynomial.fit` |")
print("|---|---|---|---|")
for name, (x, y, degree) in badly_scaled().items():
    coef = exact_fit(x, y, degree)[0]
    found = (
        fit(x, y, degree).coef,
        np.polyfit(x, y, degree)[::-1],
        Polynomial.fit(x, y, degree).convert().coef,
    )
    print("|", " | ".join([name, *(digits(each / coef - 1) for each in found)]), "|")

print("\n| Digits in the worst fitted value | fastmemo | `Polynomial.fit` |\n|---|---|---|")
for name, (x, y, weights, degree) in ill_conditioned().items():
    values = exact_fit(x, y, degree, weights)[1]
    fits = fit(x, y, degree, sample_weight=weights), Polynomial.fit(x, y, degree, w=weights**0.5)
    errors = ((each(x) - values) / abs(values).max() for each in fits)
    print("|", " | ".join([name, *map(digits, errors)]), "|")
