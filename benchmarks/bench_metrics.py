"""`fastmemo.metrics` and `PCCThresholdClassifier` beside scikit-learn and rapidstats."""

from functools import partial
from statistics import NormalDist

import numpy as np

from benchmarks.harness import FASTEST, Case, Contender, Table, close, ours
from fastmemo import metrics

SKLEARN, RAPIDSTATS, ARGMAX = "scikit-learn", "rapidstats", "roc_curve + argmax"
RESAMPLES = 1000


def scored(size, *, dtype=np.float64, share=0.5, decimals=None, weighted=False, shift=1.0):
    """Return a maker of (labels, scores, weights), with normal scores in each class."""

    def inputs(tiny):
        rng = np.random.default_rng(0)
        labels = (rng.random(600 if tiny else int(size)) < share).astype(np.int64)
        labels[:3] = 1
        scores = rng.normal(shift * labels)
        scores = scores if decimals is None else scores.round(decimals)
        return labels, scores.astype(dtype), rng.random(len(labels)) if weighted else None

    return inputs


def predicted(size, *, label_dtype=np.int64, **options):
    """Return a maker of (labels, predictions, weights)."""

    def inputs(tiny):
        labels, scores, weights = scored(size, **options)(tiny)
        return labels.astype(label_dtype), (scores > 0.5).astype(label_dtype), weights

    return inputs


def changed(inputs, first=lambda y: y, second=lambda y: y):
    """Return a maker of the same inputs, with the first two converted."""

    def converted(tiny):
        labels, other, weights = inputs(tiny)
        return first(labels), second(other), weights

    return converted


def mine(name, read=lambda result: result, **options):
    function = getattr(metrics, name)
    return ours(lambda a, b, weights: function(a, b, sample_weight=weights, **options), read)


def sklearn(name, read=lambda result: result, **options):
    def prepare(a, b, weights):
        import sklearn.metrics

        return partial(getattr(sklearn.metrics, name), a, b, sample_weight=weights, **options)

    return Contender(SKLEARN, prepare, read, "sklearn")


def rapidstats(name, read=lambda result: result, **options):
    def prepare(a, b, weights):
        import polars
        import rapidstats.metrics

        # Converting a list is most of the work, so that is left to be timed.
        a, b = (x if isinstance(x, list) else polars.Series(x) for x in (a, b))
        weights = None if weights is None else polars.Series(weights)
        return partial(getattr(rapidstats.metrics, name), a, b, sample_weight=weights, **options)

    return Contender(RAPIDSTATS, prepare, read, "rapidstats")


def columns_of(*names):
    """Return a reader of rapidstats' long table, as one array a metric, highest threshold first."""

    def read(frame):
        frame = frame.sort("threshold", descending=True)
        return tuple(frame.filter(metric=name)["value"].to_numpy() for name in names)

    return read


def rapid_sweep(*names, read=None, **options):
    read = read or columns_of(*names)
    options |= {"metrics": list(names), "strategy": "cum_sum"}
    return rapidstats("confusion_matrix_at_thresholds", read, **options)


def sweep_case(label, inputs, *, rapid=True, quick=False, **options):
    peers = [sklearn("confusion_matrix_at_thresholds", lambda r: r[:4], **options)]
    peers += [rapid_sweep("tn", "fp", "fn", "tp")] * rapid
    own = mine("confusion_sweep", lambda r: (r.tn[1:], r.fp[1:], r.fn[1:], r.tp[1:]), **options)
    return Case("confusion_sweep", label, inputs, own, peers, close(atol=1e-5), quick=quick)


def thresholds_case(label, inputs, *, quick=False):
    name = "confusion_matrix_at_thresholds"
    peers = [sklearn(name, lambda r: r[:4]), rapid_sweep("tn", "fp", "fn", "tp")]
    own = mine(name, lambda r: r[:4])
    return Case(name, label, inputs, own, peers, close(atol=1e-5), quick=quick)


def given_thresholds_case(label, inputs, thresholds):
    names = ("tn", "fp", "fn", "tp")
    own = mine(
        "confusion_sweep", lambda r: tuple(getattr(r, n) for n in names), thresholds=thresholds
    )
    return Case("confusion_sweep", label, inputs, own, [rapid_sweep(*names, thresholds=thresholds)])


def curve_case(label, inputs, *, rapid=True, quick=False):
    def area(fpr, tpr, *_):  # rapidstats drops no points, so the curves are compared by area.
        return np.trapezoid(np.r_[0, tpr], np.r_[0, fpr])

    peers = [sklearn("roc_curve", lambda r: area(*r))]
    peers += [rapid_sweep("fpr", "tpr", read=lambda r: area(*columns_of("fpr", "tpr")(r)))] * rapid
    return Case(
        "roc_curve", label, inputs, mine("roc_curve", lambda r: area(*r)), peers, quick=quick
    )


def area_case(label, inputs, *, rapid=True, quick=False, **options):
    peers = [sklearn("roc_auc_score", **options)] + [rapidstats("roc_auc")] * rapid
    return Case(
        "roc_auc_score", label, inputs, mine("roc_auc_score", **options), peers, quick=quick
    )


def optimum_case(label, inputs, *, quick=False):
    def prepare(labels, scores, weights):
        from sklearn.metrics import roc_curve

        def best_pcc():
            fpr, tpr, _ = roc_curve(labels, scores, sample_weight=weights)
            best = np.argmax(tpr - fpr)
            return (1 + tpr[best] - fpr[best]) / 2

        return best_pcc

    own, peer = mine("best_threshold", lambda r: r.pcc), Contender(ARGMAX, prepare)
    return Case("best_threshold", label, inputs, own, [peer], quick=quick)


def count_case(name, label, inputs, *, rapid=True, quick=False, **options):
    if name == "confusion_matrix":
        peers = [sklearn(name), rapidstats(name, lambda r: [[r.tn, r.fp], [r.fn, r.tp]])]
    else:
        peers = [
            sklearn("balanced_accuracy_score"),
            rapidstats("confusion_matrix", lambda r: r.balanced_accuracy),
        ]
    return Case(name, label, inputs, mine(name, **options), peers[: 1 + rapid], quick=quick)


def interval_case(label, inputs, *, share, samplers=("poisson", "multinomial"), quick=False):
    """The peer bootstraps another statistic, so each side must bracket its own true value."""

    def bootstrap(method):
        def prepare(labels, scores, _):
            from rapidstats import Bootstrap

            resampler = Bootstrap(round(share * RESAMPLES), sampling_method=method, seed=0)
            return partial(resampler.roc_auc, labels, scores)

        def implied_pcc(limits):  # For normal scores, the AUC determines the best PCC.
            normal = NormalDist()
            return [normal.cdf(normal.inv_cdf(auc) / 2**0.5) for auc in limits[::2]]

        return Contender(f"{RAPIDSTATS}, {method}", prepare, implied_pcc, "rapidstats", share)

    own = ours(
        lambda labels, scores, _: metrics.pcc_interval(labels, scores, n_resamples=RESAMPLES),
        lambda found: (found.low, found.high),
    )
    peers = list(map(bootstrap, samplers))
    return Case("pcc_interval", label, inputs, own, peers, overlap, quick=quick)


def overlap(first, second):
    assert max(first[0], second[0]) < min(first[1], second[1])


def given_interval_case(label, inputs):
    def prepare(labels, scores, _):
        from rapidstats import Bootstrap

        resampler = Bootstrap(RESAMPLES // 10, sampling_method="poisson", seed=0)
        return lambda: resampler.confusion_matrix(labels, scores >= 0.5).balanced_accuracy[::2]

    own = ours(
        lambda labels, scores, _: metrics.pcc_interval(labels, scores, threshold=0.5),
        lambda found: (found.low, found.high),
    )
    peer = Contender(RAPIDSTATS, prepare, module="rapidstats", share=0.1)
    return Case("pcc_interval", label, inputs, own, [peer], overlap)


def classifier_case(label, size, *, prefit, quick=False):
    def inputs(tiny):
        labels, scores, _ = scored(size, share=0.2)(tiny)
        return np.column_stack([scores, np.random.default_rng(1).random(len(scores))]), labels

    def contender(name, wrap):
        def prepare(X, y):
            from sklearn.naive_bayes import GaussianNB

            model = wrap(GaussianNB().fit(X, y), "prefit" if prefit else 5)
            return lambda: model.fit(X, y).best_score_

        return Contender(name, prepare)

    def exact(model, cv):
        from fastmemo.estimators import PCCThresholdClassifier

        return PCCThresholdClassifier(model, cv=cv)

    def on_a_grid(model, cv):
        from sklearn.model_selection import TunedThresholdClassifierCV

        return TunedThresholdClassifierCV(model, cv=cv, refit=not prefit)

    own, peer = contender("fastmemo", exact), contender(SKLEARN, on_a_grid)
    return Case("PCCThresholdClassifier", label, inputs, own, [peer], close(0.02), quick=quick)


def as_text(labels):
    return np.array(["fraud", "ok"])[1 - labels]


def in_pandas(dtype=None, convert=lambda values: values):
    def series(values):
        import pandas

        return pandas.Series(convert(values), dtype=dtype)

    return series


def strided(values):
    return np.column_stack([values, values])[:, 0]


def in_order(tiny):
    labels, scores, _ = scored(300_007)(tiny)
    return labels[scores.argsort()], np.sort(scores), None


def many_classes(size, classes):
    def inputs(tiny):
        rng = np.random.default_rng(0)
        labels, guesses = rng.integers(5 if tiny else classes, size=(2, 600 if tiny else size))
        return labels, np.where(rng.random(len(labels)) < 0.7, labels, guesses), None

    return inputs


def saturated(scores):
    return 1 / (1 + np.exp(-25 * scores))


F32 = np.float32
ODD = 300_007
TEXT = changed(predicted(50_021), as_text, as_text)
CATEGORY, STRING = in_pandas("category", as_text), in_pandas("str", as_text)

TABLES = [
    Table(
        "Threshold sweeps and ROC",
        [
            *(
                case(label, inputs, quick=label == "1e5")
                for case in (sweep_case, curve_case, area_case)
                for label, inputs in {
                    "1e3": scored(1e3),
                    "1e4": scored(1e4),
                    "1e4, float32": scored(1e4, dtype=F32),
                    "1e5": scored(1e5),
                    "1e5, 1% positive": scored(1e5, share=0.01),
                    "1e6": scored(1e6),
                    "1e6, float32, ties": scored(1e6, dtype=F32, decimals=2),
                }.items()
            ),
            thresholds_case("1e5, float32", scored(1e5, dtype=F32), quick=True),
            sweep_case("1e7, float32", scored(1e7, dtype=F32)),
            area_case("1e7", scored(1e7)),
        ],
        {FASTEST: 5, SKLEARN: 12},
        "Input checks are timed too. rapidstats gets Polars columns, and computes only the "
        "metrics that are compared. Most of fastmemo's time is NumPy's sort of each class. "
        "`confusion_sweep` is timed for its counts; its rates and area are computed when read.",
    ),
    Table(
        "Threshold sweeps and ROC, with weights",
        [
            sweep_case("1e3", scored(1e3, weighted=True)),
            sweep_case("1e6, float32", scored(1e6, dtype=F32, weighted=True)),
            curve_case("1e5, ties", scored(1e5, decimals=2, weighted=True)),
            curve_case("1e6", scored(1e6, weighted=True)),
            area_case("1e4, 1% positive", scored(1e4, share=0.01, weighted=True)),
            area_case("1e6, ties", scored(1e6, decimals=2, weighted=True)),
            area_case("1e7", scored(1e7, weighted=True)),
        ],
        {FASTEST: 2},
    ),
    Table(
        "The best threshold",
        [
            optimum_case("1e6", scored(1e6), quick=True),
            optimum_case("1e6, float32, 1% positive", scored(1e6, dtype=F32, share=0.01)),
            optimum_case("1e6, ties", scored(1e6, decimals=2)),
            optimum_case("1e6, weights", scored(1e6, weighted=True)),
            optimum_case("1e7, float32", scored(1e7, dtype=F32)),
        ],
        {ARGMAX: 25},
        "The peer is scikit-learn's `roc_curve`, followed by NumPy's `argmax`.",
    ),
    Table(
        "Metrics of predicted labels",
        [
            *(
                count_case(name, label, inputs, quick=label == "1e5")
                for name in ("pcc_score", "confusion_matrix", "balanced_accuracy_score")
                for label, inputs in {
                    "1e3": predicted(1e3),
                    "1e5": predicted(1e5),
                    "1e6, boolean, 1% positive": predicted(1e6, label_dtype=bool, share=0.01),
                    "1e6, weights": predicted(1e6, weighted=True),
                }.items()
            ),
            count_case("confusion_matrix", "1e7", predicted(1e7)),
        ],
        {RAPIDSTATS: 5, SKLEARN: 50},
        "Labels are int64 unless stated. The peers of `pcc_score` compute balanced accuracy.",
    ),
    Table(
        "The interval of a tuned PCC",
        [interval_case("1e5, 1,000 resamples", scored(1e5), share=0.05, quick=True)],
        {FASTEST: 20},
        "rapidstats bootstraps the ROC AUC, with each of its two samplers, and is timed on 50 "
        "resamples. fastmemo tunes and scores a threshold in each resample.",
    ),
    Table(
        "Metrics: untuned input",
        [
            sweep_case("11 samples", lambda tiny: (np.arange(11) % 2, np.arange(11) / 3, None)),
            sweep_case("sorted", in_order),
            sweep_case(
                "text labels", changed(scored(50_021), as_text), rapid=False, pos_label="fraud"
            ),
            given_thresholds_case("9 given thresholds", scored(ODD), list(np.linspace(1, -1, 9))),
            thresholds_case("int16 scores", scored(ODD, dtype=np.int16, shift=2)),
            curve_case("strided", changed(scored(ODD), strided, strided)),
            curve_case("pandas, nullable", changed(scored(ODD), in_pandas("Int64"), in_pandas())),
            area_case("lists", changed(scored(20_011), np.ndarray.tolist, np.ndarray.tolist)),
            area_case("float labels", changed(scored(ODD), np.float64)),
            area_case("saturated, weights", changed(scored(ODD, weighted=True), second=saturated)),
            area_case("max_fpr", scored(ODD), rapid=False, max_fpr=0.1),
            optimum_case("1e3", scored(1e3)),
            optimum_case("useless scores", scored(ODD, shift=0)),
            optimum_case("saturated", changed(scored(ODD), second=saturated)),
            optimum_case("sorted", in_order),
            count_case("pcc_score", "text", TEXT, rapid=False, pos_label="fraud"),
            count_case("pcc_score", "float labels", predicted(ODD, label_dtype=np.float64)),
            count_case(
                "confusion_matrix",
                "pandas categories",
                changed(predicted(50_021), CATEGORY, CATEGORY),
                rapid=False,
            ),
            count_case(
                "balanced_accuracy_score",
                "pandas text",
                changed(predicted(50_021), STRING, STRING),
                rapid=False,
            ),
            count_case("confusion_matrix", "10 classes", many_classes(ODD, 10), rapid=False),
            count_case(
                "balanced_accuracy_score", "1,000 classes", many_classes(ODD, 1000), rapid=False
            ),
            # The Poisson sampler of rapidstats 0.4.2 crashes on this many resamples of so few.
            interval_case("301 samples", scored(301), share=1, samplers=["multinomial"]),
            given_interval_case("given threshold", scored(20_011)),
            classifier_case("5 folds, 1e4", 1e4, prefit=False, quick=True),
            classifier_case("prefit, 1e5", 1e5, prefit=True),
        ],
        {FASTEST: 1},
        "Most cases have 300,007 samples, and those with text 50,021. rapidstats takes neither "
        "text nor more than two classes. The classifier wraps `GaussianNB`, and its peer is "
        "`TunedThresholdClassifierCV`, which tries 100 thresholds.",
    ),
]
