"""`fastmemo.metrics` and its classifier beside other libraries, and a few lines of NumPy."""

from dataclasses import replace
from functools import partial
from importlib import import_module
from itertools import pairwise
from operator import attrgetter
from statistics import NormalDist

import numpy as np

from benchmarks import metrics_by_hand
from benchmarks.harness import FASTEST, SEED, Case, Contender, Table, close, ours
from fastmemo import metrics

SKLEARN, RAPIDSTATS, ARGMAX = "scikit-learn", "rapidstats", "roc_curve + argmax"
NUMPY, LOOP, ARGSORT = "NumPy", "NumPy, a loop", "argsort + Numba"
COUNTERS = {
    LOOP: metrics_by_hand.count_in_a_loop,
    "NumPy, sorting": metrics_by_hand.count_by_sorting,
}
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


def by_hand(name, function, **options):
    return Contender(name, lambda *inputs: partial(function, *inputs, **options))


def given_thresholds_case(label, inputs, count, *, quick=False):
    thresholds = np.linspace(2, -1, count)
    own = mine("confusion_sweep", lambda r: (r.tp, r.fp), thresholds=thresholds)
    peers = [by_hand(name, how, thresholds=thresholds) for name, how in COUNTERS.items()]
    return Case("confusion_sweep", label, inputs, own, peers, close(atol=1e-9), quick=quick)


def scors(name):
    def prepare(labels, scores, weights):
        import scors

        weights = None if weights is None else weights.astype(scores.dtype)
        return partial(getattr(scors, name), labels, np.ascontiguousarray(scores), weights)

    return Contender("scors", prepare, module="scors")


def polars_ds(name):
    def prepare(labels, scores, _):
        import polars
        import polars_ds

        frame = polars.DataFrame({"label": labels, "score": scores})
        return lambda: frame.select(getattr(polars_ds, name)("label", "score")).item()

    return Contender("polars-ds", prepare, module="polars_ds")


def precision_area_case(label, inputs, *, quick=False):
    name = "average_precision_score"
    peers = [sklearn(name), scors("average_precision"), rapidstats("average_precision")]
    return Case(name, label, inputs, mine(name), peers, close(1e-4), quick=quick)


def precision_curve_case(label, inputs):
    def highest_first(curve):
        return curve[0][-2::-1], curve[1][-2::-1]

    name = "precision_recall_curve"
    peers = [sklearn(name, highest_first), rapid_sweep("precision", "tpr")]
    return Case(name, label, inputs, mine(name, highest_first), peers, close(1e-6, 1e-9))


def multiclass_case(label, samples, count, *, quick=False):
    """Only the number and the type of the ``samples``' scores are used."""

    def inputs(tiny):
        rng, scores = np.random.default_rng(0), samples(tiny)[1]
        labels = rng.integers(count, size=2000 if tiny else len(scores))
        chances = np.exp(rng.normal(labels[:, None] == np.arange(count)))
        return labels, (chances / chances.sum(axis=1, keepdims=True)).astype(scores.dtype), None

    def with_torch(labels, chances, _):
        import torch
        from torcheval.metrics.functional import multiclass_auroc

        tensors = torch.from_numpy(chances), torch.from_numpy(labels)
        return lambda: multiclass_auroc(*tensors, num_classes=count).item()

    def with_xgboost(labels, chances, _):
        import xgboost

        # A model without trees predicts its margins, so only the metric is left to be timed.
        data = xgboost.DMatrix(np.zeros((len(labels), 1)), labels, base_margin=np.log(chances))
        settings = {"objective": "multi:softprob", "num_class": count, "eval_metric": "auc"}
        return partial(xgboost.Booster(settings, [data]).eval, data)

    peers = [
        sklearn("roc_auc_score", multi_class="ovr"),
        Contender("torcheval", with_torch, module="torcheval"),
        Contender("xgboost", with_xgboost, lambda text: float(text.split(":")[-1]), "xgboost"),
    ]
    own = mine("roc_auc_score", multi_class="ovr")
    return Case("roc_auc_score", label, inputs, own, peers, close(5e-3), quick=quick)


def delong_case(label, inputs, *, quick=False):
    def paired(tiny):
        labels, scores, _ = inputs(tiny)
        noise = np.random.default_rng(1).normal(size=len(scores)).round(2)
        return labels, scores, scores + noise.astype(scores.dtype)

    own = ours(metrics.compare_scores, lambda r: (r.difference, r.se))
    peer = by_hand("SciPy's rankdata", metrics_by_hand.delong)
    return Case("compare_scores", label, paired, own, [peer], quick=quick)


def grouped(inputs, rows):
    """Return a maker of (labels, scores, groups), with uneven groups of so many rows on average."""

    def with_groups(tiny):
        labels, scores, _ = inputs(tiny)
        keys = np.random.default_rng(1).random(len(labels)) ** 2 * max(len(labels) // rows, 10)
        return labels, scores, np.unique(keys.astype(int), return_inverse=True)[1]

    return with_groups


def area_interval_case(label, inputs):
    def peer(labels, scores, groups):
        return metrics_by_hand.delong(labels, scores, groups=groups)

    own = ours(lambda a, b, c: metrics.auc_interval(a, b, groups=c), lambda r: (r.estimate, r.se))
    return Case("auc_interval", label, inputs, own, [by_hand("SciPy's rankdata", peer)])


def uneven_segments_case(label, inputs):
    own = ours(metrics.by_segment, lambda table: (table.roc_auc, table.pcc))
    return Case("by_segment", label, inputs, own, [by_hand(ARGSORT, metrics_by_hand.by_segment)])


def segments_case(label, count, size, *, quick=False):
    def inputs(tiny):
        labels, scores, _ = scored(count * size)(tiny)
        return labels, scores, np.arange(len(labels)) // size

    def with_torch(labels, scores, segments):
        import torch
        from torcheval.metrics.functional import binary_auroc

        order, tasks = segments.argsort(), int(segments.max()) + 1
        tensors = [torch.from_numpy(each[order]).reshape(tasks, -1) for each in (scores, labels)]
        return partial(binary_auroc, *tensors, num_tasks=tasks)

    own = ours(metrics.by_segment, lambda table: table.roc_auc)
    peer = Contender("torcheval", with_torch, module="torcheval")
    return Case("by_segment", label, inputs, own, [peer], close(1e-5), quick=quick)


def small_area_case(label, inputs):
    peers = [by_hand(ARGSORT, metrics_by_hand.area_by_argsort), scors("roc_auc")]
    return Case("roc_auc_score", label, inputs, mine("roc_auc_score"), peers)


def floor_case(label, inputs):
    own = ours(lambda a, b, _: metrics.threshold_at(a, b, tpr=0.8), lambda r: (r.threshold, r.tnr))
    peer = by_hand(NUMPY, metrics_by_hand.threshold_at, tpr=0.8)
    return Case("threshold_at", label, inputs, own, [peer])


def accumulator_case(label, inputs, thresholds=None, count=30):
    def in_batches(prepare):
        def split(labels, scores, _):
            ends = np.linspace(0, len(labels), count + 1, dtype=int).tolist()
            return partial(prepare, [(labels[a:b], scores[a:b]) for a, b in pairwise(ends)])

        return split

    def accumulate(batches):
        total = metrics.SweepAccumulator(thresholds=thresholds)
        for batch in batches:
            total.update(*batch)
        return total.sweep()

    def join(batches):
        return metrics_by_hand.outcomes(*map(np.concatenate, zip(*batches, strict=True)), None)

    def add(counter, batches):
        return np.sum([counter(*batch, None, thresholds) for batch in batches], axis=0)

    if thresholds is None:
        own = Contender("fastmemo", in_batches(accumulate), lambda r: r.tp[1:])
        peers = [Contender(NUMPY, in_batches(join), lambda r: r[3])]
    else:
        own = Contender("fastmemo", in_batches(accumulate), lambda r: (r.tp, r.fp))
        peers = [Contender(name, in_batches(partial(add, how))) for name, how in COUNTERS.items()]
    return Case("SweepAccumulator", label, inputs, own, peers)


def rate_case(name, label, inputs, *, rapid=True, quick=False, **options):
    field = {"f1_score": "fbeta", "matthews_corrcoef": "mcc", "recall_score": "tpr"}
    read = attrgetter(field.get(name, "precision"))
    peers = [sklearn(name, **options)] + [rapidstats("confusion_matrix", read)] * rapid
    return Case(name, label, inputs, mine(name, **options), peers, quick=quick)


def area_of(curve):
    """Some peers drop no points, so ROC curves are compared by area."""
    return np.trapezoid(np.r_[0, curve[1]], np.r_[0, curve[0]])


def curve_case(label, inputs, *, quick=False):
    rapid = rapid_sweep("fpr", "tpr", read=lambda r: area_of(columns_of("fpr", "tpr")(r)))
    peers = [sklearn("roc_curve", area_of), rapid]
    return Case("roc_curve", label, inputs, mine("roc_curve", area_of), peers, quick=quick)


def area_case(label, inputs, *, rapid=True, others=(), quick=False, **options):
    peers = [sklearn("roc_auc_score", **options), *[rapidstats("roc_auc")] * rapid, *others]
    own = mine("roc_auc_score", **options)
    return Case(
        "roc_auc_score", label, inputs, own, peers, close(1e-4 if others else 1e-9), quick=quick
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
    own = ours(
        lambda labels, scores, _: metrics.pcc_interval(labels, scores, threshold=0.5),
        lambda found: (found.low, found.high),
    )
    peer = by_hand(NUMPY, metrics_by_hand.pcc_interval, threshold=0.5)
    return Case("pcc_interval", label, inputs, own, [peer])


def classifier_case(label, samples, *, prefit, quick=False):
    def inputs(tiny):
        labels, scores, _ = samples(tiny)
        return np.column_stack([scores, np.random.default_rng(1).random(len(scores))]), labels

    def contender(name, wrap):
        def prepare(X, y):
            from sklearn.naive_bayes import GaussianNB

            model = wrap(GaussianNB().fit(X, y), "prefit" if prefit else 5)
            rare = np.bincount(y).min()
            return lambda: (model.fit(X, y).best_score_, rare)

        return Contender(name, prepare)

    def exact(model, cv):
        from fastmemo.estimators import PCCThresholdClassifier

        return PCCThresholdClassifier(model, cv=cv)

    def on_a_grid(model, cv):
        from sklearn.model_selection import TunedThresholdClassifierCV

        return TunedThresholdClassifierCV(model, cv=cv, refit=not prefit)

    def agree(mine, theirs):
        """The peer averages folds on a grid, which may move two samples of the rarer class."""
        close(0.02, 1 / mine[1])(mine[0], theirs[0])

    own, peer = contender("fastmemo", exact), contender(SKLEARN, on_a_grid)
    return Case("PCCThresholdClassifier", label, inputs, own, [peer], agree, quick=quick)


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


def multilabel_case(label, inputs):
    def in_columns(tiny):
        labels, other, weights = inputs(tiny)
        rows = len(labels) // 5
        tables = (each[: 5 * rows].reshape(rows, 5) for each in (labels, other))
        return *tables, None if weights is None else weights[:rows]

    return rate_case("f1_score", f"{label}, 5 columns", in_columns, rapid=False, average="macro")


def beside(function, case, read=lambda result: result):
    """Return a maker of the same cases, with a few lines of NumPy as one more peer."""

    def make(label, inputs):
        made = case(label, inputs)
        return replace(made, peers=[*made.peers, replace(by_hand(NUMPY, function), read=read)])

    return make


def of_labels(name):
    def formula(*predictions):
        return metrics_by_hand.FORMULAS[name](*metrics_by_hand.table(*predictions))

    return beside(formula, partial(rate_case if name in RATES else count_case, name))


def held_by(library, contender):
    """Return the contender that gets its arrays as a library's columns and frames."""

    def prepare(*inputs):
        module = import_module(library)
        kinds = {1: module.Series, 2: module.DataFrame}
        return contender.prepare(*(x if x is None else kinds[x.ndim](x) for x in inputs))

    return replace(contender, prepare=prepare)


def random_cases():
    """Draw each feature's size, types, share of positives, ties, weights and container."""
    rng = np.random.default_rng(SEED)

    def pick(*options):
        return options[rng.integers(len(options))]

    def some(most):
        return int(most ** rng.random())

    def with_groups(case):
        rows = 1 + some(1000)
        return lambda label, inputs: case(f"{label}, groups of {rows}", grouped(inputs, rows))

    def counting(case, unit, count):
        return lambda label, inputs: case(f"{label}, {count} {unit}", inputs, count=count)

    features = {
        "weighted scores": [
            beside(metrics_by_hand.outcomes, sweep_case),
            beside(metrics_by_hand.outcomes, thresholds_case),
            beside(metrics_by_hand.roc_curve, curve_case, area_of),
            beside(metrics_by_hand.precision_recall, precision_curve_case),
            beside(metrics_by_hand.best_pcc, optimum_case),
            partial(area_case, others=[scors("roc_auc")]),
            precision_area_case,
            *(counting(given_thresholds_case, "thresholds", some(2000)) for _ in range(2)),
        ],
        "predictions": [*map(of_labels, metrics_by_hand.FORMULAS), multilabel_case],
        "scores": [
            small_area_case,
            counting(multiclass_case, "classes", 2 + some(10)),
            delong_case,
            area_interval_case,
            with_groups(area_interval_case),
            with_groups(uneven_segments_case),
            floor_case,
            given_interval_case,
            counting(accumulator_case, "batches", some(30)),
            counting(
                partial(accumulator_case, thresholds=np.linspace(-1, 2, some(500))),
                "batches at given thresholds",
                some(30),
            ),
        ],
        "scores for a slow peer": [
            partial(interval_case, share=0.05, samplers=["multinomial"]),
            partial(classifier_case, prefit=pick(False, True)),
        ],
    }
    for takes, cases in features.items():
        for case in cases:
            size = int(10 ** rng.uniform(2.7, 4.7 if "slow" in takes else 5.7))
            share = pick(0.05, 0.2, 0.5, 0.9)
            dtype, label_dtype = pick("float64", "float32"), pick("int64", "bool", "int8")
            decimals, holder = pick(None, None, 2), pick("NumPy", "strided", "pandas", "polars")
            weighted = not takes.startswith("scores") and pick(False, False, True)
            make = partial(predicted, label_dtype=label_dtype) if takes == "predictions" else scored
            inputs = make(size, dtype=dtype, share=share, decimals=decimals, weighted=weighted)
            layout = strided if holder == "strided" else np.asarray
            inputs = changed(inputs, partial(np.asarray, dtype=label_dtype), layout)
            traits = [f"{size:,}", label_dtype, *[dtype] * (takes != "predictions"), holder]
            traits += [f"{share:.0%} positive", *["ties"] * bool(decimals), *["weights"] * weighted]
            made = case(", ".join(traits), inputs)
            if holder in ("pandas", "polars"):
                made = replace(made, fastmemo=held_by(holder, made.fastmemo))
            yield made


F32 = np.float32
RATES = ("precision_score", "recall_score", "f1_score", "matthews_corrcoef")
RIVALS = [scors("roc_auc"), polars_ds("query_roc_auc")]
ODD = 300_007
TEXT = changed(predicted(50_021), as_text, as_text)
CATEGORY, STRING = in_pandas("category", as_text), in_pandas("str", as_text)

TABLES = [
    Table(
        "Threshold sweeps and ROC",
        [
            *(
                case(label, inputs, quick=label == "1e5")
                for case in (sweep_case, curve_case, partial(area_case, others=RIVALS))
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
            area_case("1e7", scored(1e7), others=RIVALS),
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
        "ROC AUC of few samples",
        [small_area_case(f"{size:,}", scored(size)) for size in (1000, 3000, 10_000)],
        {FASTEST: 1},
        "The argsort and its Numba loop check nothing.",
    ),
    Table(
        "Average precision",
        [
            precision_area_case("1e5", scored(1e5), quick=True),
            precision_area_case("1e5, float32, 1% positive", scored(1e5, dtype=F32, share=0.01)),
            precision_area_case("1e6", scored(1e6)),
            precision_area_case("1e6, ties", scored(1e6, decimals=2)),
            precision_area_case("1e7, float32", scored(1e7, dtype=F32)),
        ],
        {FASTEST: 5, SKLEARN: 20},
    ),
    Table(
        "The precision-recall curve",
        [
            precision_curve_case("1e5", scored(1e5)),
            precision_curve_case("1e6", scored(1e6)),
            precision_curve_case("1e7, float32", scored(1e7, dtype=F32)),
        ],
        {FASTEST: 5},
    ),
    Table(
        "ROC AUC of each class against the rest",
        [
            multiclass_case("1e5 x 10", scored(1e5), 10, quick=True),
            multiclass_case("1e5 x 10, float32", scored(1e5, dtype=F32), 10),
        ],
        {FASTEST: 6},
        "xgboost weighs the classes by their sizes, and works in float32.",
    ),
    Table(
        "ROC AUC by segment",
        [segments_case("10,000 of 100", 10_000, 100, quick=True)],
        {FASTEST: 5},
        "torcheval gets a matrix with a row for each segment. fastmemo gets a column of segments, "
        "and also finds each one's best threshold.",
    ),
    Table(
        "DeLong's paired test",
        [
            delong_case("1e5", scored(1e5), quick=True),
            delong_case("1e6", scored(1e6)),
            delong_case("1e6, float32, 3% positive", scored(1e6, dtype=F32, share=0.03)),
        ],
        {FASTEST: 8},
    ),
    Table(
        "Counts at given thresholds",
        [
            given_thresholds_case(
                f"1e6, {count:,} thresholds", scored(1e6), count, quick=count == 9
            )
            for count in (3, 9, 30, 100, 300, 1000)
        ],
        {LOOP: 2},
        "The loop calls `np.count_nonzero` twice for each threshold, and checks nothing.",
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
        "Precision, recall, F1 and Matthews' correlation",
        [
            rate_case(name, label, inputs, quick=(name, label) == ("f1_score", "1e5"))
            for name in RATES
            for label, inputs in {
                "1e3": predicted(1e3),
                "1e5": predicted(1e5),
                "1e6, weights": predicted(1e6, weighted=True),
            }.items()
        ],
        {RAPIDSTATS: 5},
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
            given_thresholds_case("9 given thresholds", scored(ODD), 9),
            floor_case("1e3", scored(1e3)),
            floor_case("5% positive", scored(ODD, share=0.05)),
            accumulator_case("30 batches", scored(1e6)),
            accumulator_case("30 batches, 20 thresholds", scored(1e6), np.linspace(-1, 2, 20)),
            rate_case(
                "f1_score", "10 classes", many_classes(ODD, 10), rapid=False, average="macro"
            ),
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
            classifier_case("5 folds, 1e4", scored(1e4, share=0.2), prefit=False, quick=True),
            classifier_case("prefit, 1e5", scored(1e5, share=0.2), prefit=True),
        ],
        {FASTEST: 1},
        "Most cases have 300,007 samples, and those with text 50,021. rapidstats takes neither "
        "text nor more than two classes. The classifier wraps `GaussianNB`, and its peer is "
        "`TunedThresholdClassifierCV`, which tries 100 thresholds.",
    ),
    Table(
        "Metrics: random cases",
        list(random_cases()),
        {FASTEST: 1},
        "Every function is drawn. The peers get NumPy arrays, whichever container fastmemo gets. "
        "Those written in NumPy or Numba check nothing, and win where their whole job is shorter "
        "than fastmemo's checks and results: 5 to 15 µs a call or a batch, and about 60 µs for "
        "`by_segment`. A sweep at given thresholds also copies the scores, for `roc_auc`, which "
        "costs more than counting at one or two. Polars packs booleans into bits, and takes up to "
        "ten times as long to unpack them as counting them does.",
    ),
]
