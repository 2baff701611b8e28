"""A polynomial as a scikit-learn regressor."""

from collections.abc import Iterable
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils.validation import check_is_fitted, validate_data

from fastmemo import polynomial
from fastmemo._arrays import Array, as_choice, as_floats, as_times


class PolynomialRegressor(RegressorMixin, BaseEstimator):
    """A least-squares polynomial in a single feature, which may hold dates.

    Parameters
    ----------
    degree : int or "auto"
        With "auto", `fastmemo.polynomial.select_degree` picks it, for a single target.
    degrees, cv, rng
        Passed to ``select_degree``.

    Attributes
    ----------
    degree_ : int
    coef_ : ndarray, shape (degree,) or (targets, degree)
        The coefficients of x, x**2 and so on, as in ``LinearRegression``. Dates count in days.
    intercept_ : float or ndarray of shape (targets,)
    polynomial_ : fastmemo.polynomial.Fit
    selection_ : fastmemo.polynomial.DegreeSelection or None

    Examples
    --------
    >>> X = np.arange(20).reshape(-1, 1)
    >>> model = PolynomialRegressor().fit(X, 1 + X[:, 0] ** 2)
    >>> model.degree_, model.predict([[30]])
    (2, array([901.]))
    """

    def __init__(
        self,
        degree: int | Literal["auto"] = "auto",
        *,
        degrees: ArrayLike | None = None,
        cv: int | BaseCrossValidator | Iterable[tuple[ArrayLike, ArrayLike]] | None = None,
        rng: int | np.random.Generator | None = 0,
    ) -> None:
        self.degree = degree
        self.degrees = degrees
        self.cv = cv
        self.rng = rng

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the polynomial, after choosing its degree if that is "auto".

        Parameters
        ----------
        X : array_like, shape (n, 1) or (n,)
        y : array_like, shape (n,) or (n, targets)
        sample_weight : array_like, shape (n,)
            Multiplies the squared residuals.

        Returns
        -------
        PolynomialRegressor
        """
        x = self._feature(X, reset=True)
        if y is None:
            raise ValueError(
                "PolynomialRegressor requires y to be passed, but the target y is None"
            )
        y = as_floats(y, "y")
        self.selection_ = None
        if isinstance(self.degree, str):
            as_choice(self.degree, "degree, unless a number,", ["auto"])
            self.selection_ = polynomial.select_degree(
                x, y, self.degrees, cv=self.cv, rng=self.rng, sample_weight=sample_weight
            )
        if self.selection_ is not None and y.ndim == 1:
            self.polynomial_ = self.selection_.fit
        else:
            degree: Any = self.selection_.degree if self.selection_ else self.degree
            self.polynomial_ = polynomial.fit(x, y, degree, sample_weight=sample_weight)
        self.degree_ = self.polynomial_.degree
        self.intercept_, self.coef_ = self.polynomial_.coef[0], self.polynomial_.coef[1:].T
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Evaluate the polynomial.

        Parameters
        ----------
        X : array_like, shape (n, 1) or (n,)

        Returns
        -------
        ndarray, shape (n,) or (n, targets)
        """
        check_is_fitted(self, "polynomial_")
        return self.polynomial_(self._feature(X, reset=False))

    def _feature(self, X: Any, *, reset: bool) -> Any:
        """Return the only column, in a container that keeps its time zone."""
        values, missing, zone = as_times(X, "X")
        if values.ndim not in (1, 2) or values.shape[1:] not in ((), (1,)):
            found = f"{values.shape[1]} features" if values.ndim == 2 else f"shape {values.shape}"
            raise ValueError(
                f"X has {found}, but PolynomialRegressor takes one feature; for more, use "
                "PolynomialFeatures with LinearRegression"
            )
        table = X if hasattr(X, "columns") else values.reshape(-1, 1)
        validate_data(self, table, reset=reset, skip_check_array=True)
        if not reset and (missing is not None or not np.isfinite(values).all()):
            raise ValueError("X must be finite, but holds NaN, NaT or infinity")
        if zone is None and missing is None:
            return values.ravel()
        return X if values.ndim == 1 else np.ma.asarray(X).ravel()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False  # As in IsotonicRegression: it means many columns.
        tags.target_tags.multi_output = not isinstance(self.degree, str)
        return tags
