"""`Fit`: a fitted polynomial, and the questions that it answers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import UTC
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from fastmemo._arrays import Array, Clock, as_choice, as_count, as_floats, as_real
from fastmemo.kernels.polynomial.points import Points
from fastmemo.kernels.polynomial.series import Fits
from fastmemo.polynomial._curves import (
    covariance,
    differentiated,
    in_powers,
    values_at,
    with_newton,
)
from fastmemo.polynomial._data import MAX_DEGREE, as_x
from fastmemo.polynomial._noise import sizes_at
from fastmemo.polynomial._passes import Domain
from fastmemo.polynomial._spread import Noise, Spread, fitted_spread, independent_spread

if TYPE_CHECKING:
    import pandas
    from numpy.polynomial._polybase import ABCPolyBase


@dataclass(eq=False)
class Regression:
    """What a fit and its derivatives share. ``step`` is the unit of x in the clock's floats.

    Fitting the noise takes many passes, so ``points`` are kept until `spread` is wanted.
    """

    fits: Fits
    domain: Domain
    clock: Clock
    step: float
    shape: tuple[int, ...]
    noise: str
    points: Points | None

    @cached_property
    def spread(self) -> Spread:
        if self.points is None:
            return independent_spread(self.fits)
        return fitted_spread(self.points, self.fits, self.noise)


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted polynomial. Call it to evaluate it.

    If ``y`` had other axes than that of x, every array here ends with them.

    Attributes
    ----------
    degree : int
    coef : ndarray, shape (degree + 1,)
        The coefficients of the powers of x, lowest first. Dates count in `unit` since 1970. Where x
        lies far from 0 they cancel heavily, so evaluate by calling the fit instead.
    rmse : float
        The root of the weighted mean of the squared residuals of y.
    unit : str or None
        The unit of x, if that holds dates or time spans.
    """

    degree: int
    coef: Array
    rmse: float | Array
    unit: str | None
    _regression: Regression
    _derivative: int = 0

    def __repr__(self) -> str:
        def brief(values: Array) -> str:
            return np.array2string(values, separator=", ", formatter={"float": "{:.6g}".format})

        parts = [f"degree={self.degree}"]
        if shape := self._regression.shape:
            parts.append(f"shape={shape}")
        else:
            parts.append(f"coef={brief(self.coef)}")
            parts += [] if self._derivative else [f"rmse={self.rmse:.3g}"]
        parts += [f"derivative={self._derivative}"] if self._derivative else []
        parts += [f"unit={self.unit!r}"] if self.unit else []
        return f"Fit({', '.join(parts)})"

    def __call__(self, x: ArrayLike) -> Any:
        """Evaluate the polynomial, in its own basis.

        Parameters
        ----------
        x
            Numbers, dates or time spans, like those that were fitted. A missing one gives NaN.

        Returns
        -------
        float or ndarray
            In the shape of x, followed by the other axes of y.
        """
        return self._shaped(values_at(self._curves, as_x(x, self._regression.clock)[1]))

    def interval(
        self,
        x: ArrayLike,
        *,
        kind: Literal["confidence", "prediction"] = "confidence",
        confidence_level: float = 0.95,
        sample_weight: ArrayLike | None = None,
    ) -> tuple[Any, Any]:
        """Bound the polynomial's true value at each x, or a new observation there.

        Parameters
        ----------
        x
            As for calling the fit.
        kind
            "prediction" is for a new point of the same series, with the noise of its x.
        confidence_level
            The coverage at each x, by Student's distribution.
        sample_weight
            The weights of the new points, on the scale of those that were fitted. By default they
            are the mean of those.

        Returns
        -------
        low, high : ndarray

        Examples
        --------
        >>> from fastmemo.polynomial import fit
        >>> np.round(fit([0, 1, 2, 3], [1, 3, 4, 7], 1).interval(2), 2)
        array([3.31, 6.09])
        """
        from scipy.special import stdtrit

        predicts = as_choice(kind, "kind", ("confidence", "prediction")) == "prediction"
        level = as_real(confidence_level, "confidence_level", low=0, high=1, strict=True)
        if predicts and self._derivative:
            raise ValueError("a derivative is never observed, so it has no prediction interval")
        fits, spread = self._regression.fits, self._regression.spread
        x = as_x(x, self._regression.clock)[1]
        weights = 1 / (fits.counts * fits.inverse[0, 0] ** 2)
        if sample_weight is not None:
            weights = as_floats(sample_weight, "sample_weight")[..., None]
            if weights.shape[:-1] not in ((), x.shape) or not np.all(weights > 0):
                raise ValueError("sample_weight must be a positive number, or one for each x")

        def student(freedom: Array) -> Array:
            if len(freedom) == 1:
                return stdtrit(freedom, (1 + level) / 2)
            distinct, places = np.unique(freedom, return_inverse=True)
            return stdtrit(distinct, (1 + level) / 2)[places]

        middle = values_at(self._curves, x)
        variance = sum(values_at(with_newton(self._curves, row), x) ** 2 for row in self._root)
        scale = student(spread.freedom) * spread.std
        squares = variance * scale**2
        if predicts:
            noise = np.ones_like(middle) / weights
            for column, profile in spread.profiles.items():
                noise[..., column] *= sizes_at(profile, x) ** 2
            squares += noise * scale**2
        if predicts and spread.share.any():
            # The fit has followed the noise that a new point shares, as far as that reaches.
            outside = abs(x - x.clip(*self._regression.domain))[..., None]
            with np.errstate(divide="ignore", invalid="ignore"):
                tied = np.where(spread.share > 0, np.exp(-2 * outside / spread.length), 0)
            order = len(fits.powers)
            near = (student(fits.counts - order) * spread.scatter) ** 2 * (1 + order / fits.counts)
            squares += tied * (near * noise - squares)
        return self._shaped(middle - np.sqrt(squares)), self._shaped(middle + np.sqrt(squares))

    def deriv(self, order: int = 1) -> Fit:
        """Differentiate the fit. Along dates, the result is per `unit`.

        Parameters
        ----------
        order
            How many times.

        Returns
        -------
        Fit
            It is called in the same way, and has its own standard errors and intervals.

        Examples
        --------
        >>> from fastmemo.polynomial import fit
        >>> fit([0, 1, 2, 3], [0, 1, 4, 9], 2).deriv()([1, 10])
        array([ 2., 20.])
        """
        order = as_count(order, "order", maximum=MAX_DEGREE + 1)
        coef = np.polynomial.polynomial.polyder(self.coef, order)
        return replace(self, degree=len(coef) - 1, coef=coef, _derivative=self._derivative + order)

    @cached_property
    def noise(self) -> Noise:
        """The noise that `cov`, `stderr` and `interval` allow for."""
        spread = self._regression.spread
        ratios = np.ones(len(spread.std))
        for column, (_, sizes) in spread.profiles.items():
            ratios[column] = sizes.max() / sizes.min()
        fields = spread.std, spread.share, spread.length / self._regression.step, ratios
        return Noise(*(self._shaped(each) for each in fields))

    @cached_property
    def cov(self) -> Array:
        """The covariance of `coef`, with the noise estimated from the residuals.

        Weights count as inverse variances, up to a common factor. It is NaN if the polynomial
        has as many coefficients as there are points.
        """
        with np.errstate(over="ignore", invalid="ignore"):
            return self._shaped(covariance(self._root_in_powers(), self._regression.spread.std))

    @cached_property
    def stderr(self) -> Array:
        """The standard errors of `coef`: the root of the diagonal of `cov`."""
        with np.errstate(over="ignore", invalid="ignore"):
            sizes = np.hypot.reduce(self._root_in_powers(), initial=0)
            return self._shaped(sizes * self._regression.spread.std)

    @property
    def domain(self) -> tuple[Any, Any]:
        """The lowest and the highest x that were fitted."""
        clock = self._regression.clock
        ends = [clock.restore(end) for end in self._regression.domain]
        if clock.zone is not None:
            ends = [end.item().replace(tzinfo=UTC).astimezone(clock.zone) for end in ends]
        return ends[0], ends[1]

    def to_frame(self) -> pandas.DataFrame:
        """Return `coef` and `stderr`, with a row for each power of x and each column of y.

        Returns
        -------
        pandas.DataFrame
        """
        import pandas

        levels = [range(self.degree + 1), range(len(self._regression.fits.rmse))]
        index = pandas.MultiIndex.from_product(levels, names=["power", "column"])
        frame = pandas.DataFrame({"coef": self.coef.ravel(), "stderr": self.stderr.ravel()}, index)
        return frame if self._regression.shape else frame.droplevel("column")

    def to_numpy(self, kind: type[ABCPolyBase] | None = None, *, column: int | None = None) -> Any:
        """Convert the fit to the `numpy.polynomial` series that ``kind.fit`` would give.

        Parameters
        ----------
        kind
            A class such as `numpy.polynomial.Chebyshev`; by default, ``Polynomial``.
        column
            Which of a table's columns to convert, counted as if they were flattened.

        Returns
        -------
        kind
            Its x is that of `coef`.

        Examples
        --------
        >>> from fastmemo.polynomial import fit
        >>> fit([0, 1, 2], [1, 3, 5], 1).to_numpy().coef
        array([3., 2.])
        """
        fits, (lowest, highest) = self._curves, self._regression.domain
        if column is None and len(fits.rmse) > 1:
            raise ValueError(f"this fit has {len(fits.rmse):,} columns; pick one with column=")
        column = as_count(column or 0, "column", maximum=len(fits.rmse) - 1)
        own = min(column, fits.nodes.shape[1] - 1)

        series_of: Any = kind or np.polynomial.Polynomial
        span = np.array([0, highest - lowest or 1.0])
        distance = series_of.identity(span)  # From the lowest x.
        series = 0 * distance
        for k in range(self.degree, -1, -1):
            factor = (distance - (fits.nodes[k, own] - lowest)) * fits.scales[k, own]
            series = series * factor + fits.newton[k, 0, column]
        domain = float(self._regression.clock.origin) + lowest + span
        return series_of(series.coef, domain / self._regression.step)

    @cached_property
    def _curves(self) -> Fits:
        fits = self._regression.fits
        if not self._derivative:
            return fits
        return with_newton(fits, self._derived(fits.newton[None, :, 0])[0])

    @cached_property
    def _root(self) -> Array:
        return self._derived(self._regression.spread.root)

    def _derived(self, rows: Array) -> Array:
        for _ in range(self._derivative):
            rows = differentiated(self._regression.fits, rows) * self._regression.step
        return rows

    def _root_in_powers(self) -> Array:
        powers = in_powers(self._curves, float(self._regression.clock.origin), self._root)
        units = self._regression.step ** np.arange(self.degree + 1)
        return powers[:, : self.degree + 1] * units[:, None]

    def _shaped(self, values: Array) -> Any:
        return values.reshape(values.shape[:-1] + self._regression.shape)[()]
