"""A classifier that ships with its best threshold."""

import warnings
from collections.abc import Callable, Hashable, Iterable
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.model_selection import (
    BaseCrossValidator,
    StratifiedGroupKFold,
    check_cv,
    cross_validate,
)
from sklearn.utils import _safe_indexing, assert_all_finite, get_tags, indexable
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d, has_fit_parameter

from fastmemo._arrays import Array, as_choice, as_flag, as_real, as_weights, require_aligned
from fastmemo._arrays.labels import as_labels, as_pos_label, describe_classes
from fastmemo.metrics import best_threshold, threshold_at

_RESPONSE_METHODS = ("predict_proba", "decision_function")
_LOG_ODDS_LIMIT = 750.0  # beyond those of any float64 between 0 and 1
_NOT_FITTED = (
    "cv='prefit' needs a fitted %(name)s; wrap it in sklearn.frozen.FrozenEstimator "
    "to keep it fitted through clone and GridSearchCV"
)


def _passes_on(method: str) -> Callable[[Any], bool]:
    """Return the test of whether a classifier has one of its estimator's probability methods."""

    def check(model: Any) -> bool:
        if not model.probability:
            raise AttributeError(f"{method} needs PCCThresholdClassifier(..., probability=True)")
        return hasattr(getattr(model, "estimator_", model.estimator), method)

    return check


class PCCThresholdClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """A binary classifier that predicts at the threshold that best serves a goal.

    The goal is the highest PCC, the lowest cost, or a floor on TPR or TNR. The threshold is the
    exact optimum of the pooled out-of-fold scores. The estimator is then fitted on all the data.

    Parameters
    ----------
    estimator : classifier
        It must have ``predict_proba`` or ``decision_function``.
    alpha : float
        The weight of the positive class in ``PCC = alpha * TPR + (1 - alpha) * TNR``.
    costs : (float, float), optional
        Minimise the cost instead, given that of one false positive and of one false negative.
    tpr, tnr : float, optional
        Keep that rate above a floor instead, as `fastmemo.metrics.threshold_at` does. Its
        confidence is exact with "prefit". Otherwise it is for the folds' estimators, from which
        the final one differs a little.
    confidence_level : float or None
        For the floor.
    pos_label : label, optional
        The positive class. By default it is ``classes_[1]``, as throughout scikit-learn.
    cv : int, splitter, iterable of (train, test) indices, or "prefit"
        A number means stratified folds, which keep each of `fit`'s ``groups`` whole. With "prefit",
        ``estimator`` is already trained and stays as it is, so `fit` should get samples that it
        has not seen.
    response_method : {"auto", "predict_proba", "decision_function"}
        Where scores come from. "auto" takes the first of the two that the estimator has.
    probability : bool
        Offer the estimator's own `predict_proba` and `predict_log_proba`. It is off by default,
        because scikit-learn's checks require `predict` to give the likelier class.
    n_jobs : int, optional
        How many folds to fit at once.

    Attributes
    ----------
    estimator_ : classifier
        The fitted estimator.
    best_threshold_ : float
        Samples whose score for ``pos_label_`` reaches it are predicted positive.
    best_score_ : float
        Its PCC on the scores that chose it, which flatters it.
    outcome_ : BestThreshold or FloorThreshold
        Its counts, rates and cost on those scores.
    classes_ : ndarray of shape (2,)
    pos_label_ : label

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = [[x] for x in range(40)], [0] * 34 + [1] * 6
    >>> model = PCCThresholdClassifier(LogisticRegression(), cv=3).fit(X, y)
    >>> model.predict([[5], [38]])
    array([0, 1])
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        *,
        alpha: float = 0.5,
        costs: tuple[float, float] | None = None,
        tpr: float | None = None,
        tnr: float | None = None,
        confidence_level: float | None = 0.95,
        pos_label: Hashable = None,
        cv: int | BaseCrossValidator | Iterable[tuple[Array, Array]] | Literal["prefit"] = 5,
        response_method: Literal["auto", "predict_proba", "decision_function"] = "auto",
        probability: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.alpha = alpha
        self.costs = costs
        self.tpr = tpr
        self.tnr = tnr
        self.confidence_level = confidence_level
        self.pos_label = pos_label
        self.cv = cv
        self.response_method = response_method
        self.probability = probability
        self.n_jobs = n_jobs

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: object
    ) -> Self:
        """Fit the estimator, unless it is prefit, and choose the threshold.

        Parameters
        ----------
        X : array_like or sparse matrix
        y : array_like of shape (n,)
            Labels of two classes.
        sample_weight : array_like of shape (n,), optional
            For the estimator, and for the threshold.
        **params
            ``groups`` goes to the splitter and the rest to the estimator's ``fit``, unless
            scikit-learn's metadata routing is on and decides. A floor counts each group as one
            sample, or else each row, however often it is held out.

        Returns
        -------
        PCCThresholdClassifier
        """
        goal = self._goal()
        as_flag(self.probability, "probability")
        self._response(self.estimator)
        groups: Any = params.get("groups")
        require_aligned(X=X, y=y, sample_weight=sample_weight, groups=groups)
        X, labels = indexable(X, _as_binary_target(y))
        weights = None
        if sample_weight is not None:
            weights = as_weights(sample_weight, "sample_weight", len(labels))

        has_floor = "tpr" in goal or "tnr" in goal
        if isinstance(self.cv, str) and as_choice(self.cv, "cv", ["prefit"]):
            check_is_fitted(self.estimator, msg=_NOT_FITTED)
            self._set_classes(_require_classes(self.estimator, labels, "the prefit estimator"))
            if unused := params.keys() - ({"groups"} if has_floor else set()):
                raise TypeError(f"cv='prefit' fits nothing, so it cannot use {', '.join(unused)}")
            estimator, rows, scores = self.estimator, slice(None), self._scores(self.estimator, X)
        else:
            self._set_classes(np.unique(labels))
            estimator, rows, scores = self._fit_folds(X, labels, weights, params)
            if groups is None and np.bincount(rows).max() > 1:
                groups = np.arange(len(labels))

        positive = labels[rows] == self.classes_[self.classes_.tolist().index(self.pos_label_)]
        goal["sample_weight"] = None if weights is None else weights[rows]
        if has_floor:
            goal["groups"] = None if groups is None else np.asarray(groups)[rows]
            found: Any = threshold_at(
                positive, scores, confidence_level=self.confidence_level, **goal
            )
        else:
            found = best_threshold(positive, scores, **goal)
        self.estimator_, self.outcome_, self.best_threshold_ = estimator, found, found.threshold
        self.best_score_ = (found.tpr + found.tnr) / 2 if has_floor else found.pcc
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Predict ``pos_label_`` where its score reaches the threshold.

        Parameters
        ----------
        X : array_like or sparse matrix

        Returns
        -------
        ndarray of shape (n,)
        """
        is_second = self._is_second(self._fitted_scores(X))
        return self.classes_[is_second.astype(np.intp)]

    def decision_function(self, X: ArrayLike) -> Array:
        """Return each score's distance from the threshold, above 0 where ``classes_[1]`` wins.

        Probabilities are measured in log-odds, which keeps the smallest ones apart.

        Parameters
        ----------
        X : array_like or sparse matrix

        Returns
        -------
        ndarray of shape (n,)
        """
        scores = self._fitted_scores(X)
        points, threshold = scores.astype(np.float64), self.best_threshold_
        if self._response(self.estimator_) == "predict_proba":
            points, threshold = _log_odds(points), _log_odds(threshold)
        distance = _distance(points, threshold)
        return np.where(self._is_second(scores), distance, -distance)

    @available_if(_passes_on("predict_proba"))
    def predict_proba(self, X: ArrayLike) -> Array:
        """Return the estimator's probabilities, which the threshold does not change.

        Parameters
        ----------
        X : array_like or sparse matrix

        Returns
        -------
        ndarray of shape (n, 2)
        """
        check_is_fitted(self, "estimator_")
        return self.estimator_.predict_proba(X)

    @available_if(_passes_on("predict_log_proba"))
    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Return the estimator's log-probabilities.

        Parameters
        ----------
        X : array_like or sparse matrix

        Returns
        -------
        ndarray of shape (n, 2)
        """
        check_is_fitted(self, "estimator_")
        return self.estimator_.predict_log_proba(X)

    @property
    def n_features_in_(self) -> int:
        """The number of features that the estimator was fitted on."""
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        """The names of those features, if they had any."""
        return self.estimator_.feature_names_in_

    def get_metadata_routing(self) -> MetadataRouter:
        """Say where the metadata of `fit` goes."""
        return (
            MetadataRouter(owner=self)
            .add_self_request(self)
            .add(
                estimator=self.estimator,
                method_mapping=MethodMapping().add(caller="fit", callee="fit"),
            )
            .add(
                splitter=self._grouped_cv(),
                method_mapping=MethodMapping().add(caller="fit", callee="split"),
            )
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags

    def _grouped_cv(self) -> Any:
        cv = 5 if self.cv is None else self.cv
        return StratifiedGroupKFold(cv) if isinstance(cv, Integral) else cv

    def _goal(self) -> dict[str, Any]:
        """Return the goal as a keyword. A wrong one is refused before any fold is fitted."""
        alpha = None if as_real(self.alpha, "alpha", low=0, high=1) == 0.5 else self.alpha
        goals = {"alpha": alpha, "costs": self.costs, "tpr": self.tpr, "tnr": self.tnr}
        goal = {name: value for name, value in goals.items() if value is not None}
        if len(goal) > 1:
            raise ValueError(f"the threshold can serve one goal, not {' and '.join(goal)}")
        for name in goal.keys() & {"tpr", "tnr"}:
            as_real(goal[name], name, low=0, high=1)
        if self.costs is not None:
            best_threshold([0, 1], [0.0, 1.0], costs=self.costs)
        return goal

    def _set_classes(self, classes: Array) -> None:
        names = classes.tolist()
        pos_label = names[1] if self.pos_label is None else as_pos_label(self.pos_label, names)
        if pos_label not in names:
            raise ValueError(
                f"pos_label={pos_label!r} is not in y, which holds {describe_classes(names)}"
            )
        self.classes_, self.pos_label_ = classes, pos_label

    def _fit_folds(
        self, X: Any, y: Array, weights: Array | None, params: dict[str, Any]
    ) -> tuple[Any, Any, Array]:
        """Return the estimator fitted on all rows, the rows held out, and their scores."""
        fit_params, fold_params, split_params = self._route(weights, params)
        cv = self.cv if split_params.get("groups") is None else self._grouped_cv()
        splits = list(check_cv(cv, y, classifier=True).split(X, y, **split_params))
        if any((y[train] == y[train][:1]).all() for train, _ in splits):
            raise ValueError(
                "cv leaves one fold only one class to train on; each class needs two samples, "
                "and a splitter that shares them out"
            )
        estimator = clone(self.estimator).fit(X, y, **fit_params)
        folds = cross_validate(
            self.estimator,
            X,
            y,
            cv=splits,
            scoring=_no_score,
            params=fold_params,
            n_jobs=self.n_jobs,
            return_estimator=True,
            error_score="raise",
        )
        scores = []
        for fitted, (train, test) in zip(folds["estimator"], splits, strict=True):
            _require_classes(fitted, self.classes_, "the estimator of one fold")
            held_out = _safe_indexing(X, test)
            if get_tags(fitted).input_tags.pairwise:
                held_out = _safe_indexing(held_out, train, axis=1)
            scores.append(self._scores(fitted, held_out))
        rows = np.arange(len(y))
        return estimator, np.concatenate([rows[test] for _, test in splits]), np.concatenate(scores)

    def _route(self, weights: Array | None, params: dict[str, Any]) -> tuple[Any, Any, Any]:
        """Return the keywords for the estimator's ``fit``, `cross_validate` and ``split``."""
        weighted = {} if weights is None else {"sample_weight": weights}
        if get_config()["enable_metadata_routing"]:
            given = params | weighted
            routed = process_routing(self, "fit", **given)
            # cross_validate routes them again, so it needs them under the caller's names.
            wanted = get_routing_for_object(self.estimator).consumes("fit", given)
            fold_params = {name: given[name] for name in wanted}
            return routed["estimator"]["fit"], fold_params, routed["splitter"]["split"]
        split_params = {"groups": params.pop("groups")} if "groups" in params else {}
        if has_fit_parameter(self.estimator, "sample_weight"):
            params |= weighted
        elif weighted and not any(name.endswith("__sample_weight") for name in params):
            warnings.warn(
                f"{type(self.estimator).__name__}.fit takes no sample_weight, so the weights only "
                "choose the threshold; for a Pipeline, pass <step>__sample_weight as well",
                stacklevel=4,
            )
        return params, params, split_params

    def _response(self, estimator: Any) -> str:
        wanted = as_choice(self.response_method, "response_method", ("auto", *_RESPONSE_METHODS))
        names = _RESPONSE_METHODS if wanted == "auto" else [wanted]
        for name in names:
            if hasattr(estimator, name):
                return name
        raise TypeError(f"estimator must have {' or '.join(names)}, but is {estimator!r}")

    def _fitted_scores(self, X: Any) -> Array:
        check_is_fitted(self, "estimator_")
        scores = self._scores(self.estimator_, X)
        if np.isnan(scores).any():
            raise ValueError(f"the estimator scores sample {np.isnan(scores).argmax()} as NaN")
        return scores

    def _is_second(self, scores: Array) -> Array:
        """Return the mask of the samples that are predicted as ``classes_[1]``."""
        return (scores >= self.best_threshold_) == (self.pos_label_ == self.classes_.tolist()[1])

    def _scores(self, estimator: Any, X: Any) -> Array:
        """Return scores that rise with the evidence for the positive class."""
        response = self._response(estimator)
        scores = np.asarray(getattr(estimator, response)(X))
        column = np.asarray(estimator.classes_).tolist().index(self.pos_label_)
        if response == "predict_proba":
            return scores[:, column]
        return scores.ravel() if column else -scores.ravel()


def _log_odds(probability: Any) -> Any:
    return logit(np.clip(probability, 0, 1)).clip(-_LOG_ODDS_LIMIT, _LOG_ODDS_LIMIT)


def _distance(points: Array, threshold: float) -> Array:
    """Return distances above 0, so that even a point on the threshold can take a sign."""
    if np.isfinite(threshold):
        distance = np.abs(points - threshold)
    else:  # All the points are on one side, where any positive measure that keeps their order does.
        distance = np.exp(np.arcsinh(points if threshold < 0 else -points))
    return np.maximum(distance, np.finfo(np.float64).tiny)


def _as_binary_target(y: Any) -> Array:
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    given, y = y, column_or_1d(y, warn=True)
    if y.dtype.kind == "O" or np.ma.is_masked(given):
        as_labels(given, "y")  # This names a missing label, and scikit-learn would not.
    assert_all_finite(y, input_name="y")
    kind = type_of_target(y, input_name="y", raise_unknown=True)
    if kind != "binary":
        raise ValueError(f"Only binary classification is supported, but y is {kind}")
    if (y == y[:1]).all():
        raise ValueError("y has only one class, and PCC needs two")
    return y


def _require_classes(estimator: Any, labels: Array, who: str) -> Array:
    """Return the classes that an estimator was trained on, which must be those of ``labels``."""
    known, classes = np.asarray(estimator.classes_), np.unique(labels)
    if set(known.tolist()) != set(classes.tolist()):
        raise ValueError(
            f"{who} was trained on {describe_classes(known.tolist())}, "
            f"but y holds {describe_classes(classes.tolist())}"
        )
    return known


def _no_score(estimator: Any, X: Any, y: Any) -> float:
    """Stand in for the scorer that `cross_validate` insists on: only its fits are wanted."""
    return 0.0
