"""Log-sum-exp, softmax and ranking, beside SciPy, PyTorch, jitted JAX and ONNX Runtime."""

import math
from functools import partial

import numba
import numpy as np

import fastmemo
from benchmarks.harness import FASTEST, SEED, Case, Contender, Table, close, ours
from fastmemo import special

FUNCTIONS = ["logsumexp", "softmax", "log_softmax"]
TINY_SIDE = 5


def normal(shape, dtype=np.float64, arrange=lambda x: x):
    def inputs(tiny):
        size = [min(side, TINY_SIDE) for side in shape] if tiny else shape
        return (arrange(3 * np.random.default_rng(0).standard_normal(size, dtype)),)

    return inputs


def with_scipy(function):
    def prepare(*arrays):
        import scipy.special

        return partial(function(scipy.special), *arrays)

    return Contender("SciPy", prepare)


def with_torch(function, read=np.asarray):
    def prepare(*arrays):
        import torch

        tensors = [torch.from_numpy(as_floats(array)) for array in arrays]
        return partial(function(torch), *tensors)

    return Contender("PyTorch", prepare, read, module="torch")


def with_jax(function, read=np.asarray):
    def prepare(*arrays):
        import jax

        jax.config.update("jax_enable_x64", True)
        compiled = jax.jit(function(jax))
        on_device = [jax.numpy.asarray(as_floats(array)) for array in arrays]
        if isinstance(compiled(*on_device), tuple):
            return lambda: jax.block_until_ready(compiled(*on_device))
        return lambda: compiled(*on_device).block_until_ready()

    return Contender("JAX", prepare, read, module="jax")


def with_numpy(name, axis, beta=1):
    def compute(x, weights=None):
        x = x if beta == 1 else beta * x
        peak = x.max(axis, keepdims=True)
        gaps = x - peak
        terms = np.exp(gaps) if weights is None else weights * np.exp(gaps)
        total = terms.sum(axis, keepdims=True)
        if name == "softmax":
            return terms / total
        return (
            gaps - np.log(total) if name == "log_softmax" else (peak + np.log(total)).squeeze(axis)
        )

    return Contender("NumPy", lambda *arrays: partial(compute, *map(np.asarray, arrays)))


def with_onnx(name):
    def prepare(x):
        import onnxruntime
        from onnx import TensorProto, helper

        ends = ([helper.make_tensor_value_info(end, TensorProto.FLOAT, x.shape)] for end in "xy")
        node = helper.make_node(name.title().replace("_", ""), ["x"], ["y"], axis=-1)
        graph, opsets = helper.make_graph([node], name, *ends), [helper.make_opsetid("", 13)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        options, out = onnxruntime.SessionOptions(), np.empty_like(x)
        options.intra_op_num_threads = 2
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        binding = session.io_binding()
        binding.bind_cpu_input("x", x)
        binding.bind_output("y", "cpu", 0, x.dtype, x.shape, out.ctypes.data)
        return lambda: session.run_with_iobinding(binding) or out

    return Contender("ONNX Runtime", prepare, module="onnxruntime")


def as_floats(array):
    """Convert for a peer, untimed. Strides are kept."""
    array = np.asarray(array)
    return array if array.dtype.kind == "f" and array.flags.writeable else array.astype(np.float64)


def agree(mine, theirs):
    # PyTorch adds a long float32 axis term by term, and is out by 0.2% at 1e7 entries.
    tolerance = 5e-3 if np.asarray(mine).dtype == np.float32 else 1e-10
    close(rtol=tolerance, atol=tolerance * (np.min(mine) < 0 or np.max(mine) > 1))(mine, theirs)


def drop_in(name, label, inputs, axis=-1, *, peers=4, quick=False):
    contenders = [
        with_scipy(lambda scipy: partial(getattr(scipy, name), axis=axis)),
        with_numpy(name, axis),
        with_torch(lambda torch: partial(getattr(torch, name), dim=axis)),
        with_jax(lambda jax: partial(getattr(jax.nn, name), axis=axis)),
    ]
    mine = ours(partial(getattr(special, name), axis=axis))
    return Case(name, label, inputs, mine, contenders[:peers], agree, quick=quick)


def times(shape):
    return " x ".join(f"{side:,}" for side in shape)


def drawn(least):
    """Return the label, inputs and axis of a case with a random size, shape, type and layout."""
    shares = RNG.dirichlet(np.ones(RNG.choice([1, 2, 2, 2, 3, 3, 4])))
    size = least * (5e6 / least) ** RNG.random()
    shape = tuple(max(round(size**share), 2) for share in shares)
    axis, dtype = int(RNG.integers(len(shape))), RNG.choice(["float32", "float64"])
    layout = RNG.choice(["C", "C", "C", "C", "Fortran", "strided", "integers"])
    whole = dtype.replace("float", "int")
    arrange = {
        "C": np.asarray,
        "Fortran": np.asfortranarray,
        "strided": lambda x: np.repeat(x, 2, -1)[..., ::2],
        "integers": lambda x: x.astype(whole),
    }[layout]
    kind = whole if layout == "integers" else f"{dtype}, {layout}"
    return f"{times(shape)}, axis {axis}, {kind}", normal(shape, dtype, arrange), axis


def beside_onnx(name, shape):
    function = getattr(special, name)
    mine = Contender("fastmemo", lambda x: partial(function, x, -1, out=np.empty_like(x)))
    inputs = normal(shape, np.float32)
    return Case(name, times(shape), inputs, mine, [with_onnx(name)], agree, threads=2)


def beside_one_thread(name, label, inputs, axis):
    mine = ours(partial(getattr(special, name), axis=axis))

    def prepare(x):
        fastmemo.set_num_threads(1)
        return mine.prepare(x)

    alone = Contender("one thread", prepare)
    return Case(name, label, inputs, mine, [alone], np.testing.assert_array_equal, threads=2)


def drawn_rows(shortest):
    length = round(shortest * (50_000 / shortest) ** RNG.random())
    return max(round(1e5 * 30 ** RNG.random() / length), 2), length


def tempered(name, label, inputs, axis=-1, beta=0.7):
    contenders = [
        with_scipy(lambda scipy: lambda x: getattr(scipy, name)(beta * x, axis)),
        with_numpy(name, axis, beta),
        with_torch(lambda torch: lambda x: getattr(torch, name)(beta * x, axis)),
        with_jax(lambda jax: lambda x: getattr(jax.nn, name)(beta * x, axis)),
    ]
    mine = ours(partial(getattr(special, name), axis=axis, beta=beta))
    return Case(name, f"{label}, beta {beta}", inputs, mine, contenders, agree)


def weighted(label, scores, axis=-1, *, is_shared):
    """Each entry has a weight of its own, or all slices share one set."""

    def inputs(tiny):
        (a,) = scores(tiny)
        shape = [side if i == axis % a.ndim else 1 for i, side in enumerate(a.shape)]
        dtype = np.result_type(a, np.float32)
        return a, np.random.default_rng(1).random(shape if is_shared else a.shape, dtype)

    contenders = [
        with_scipy(lambda scipy: lambda a, b: scipy.logsumexp(a, axis, b)),
        with_numpy("logsumexp", axis),
        with_torch(lambda torch: lambda a, b: torch.logsumexp(a + b.log(), axis)),
        with_jax(lambda jax: lambda a, b: jax.nn.logsumexp(a, axis, b)),
    ]
    mine = ours(lambda a, b: special.logsumexp(a, axis, b))
    label += ", shared weights" if is_shared else ", weights"
    return Case("logsumexp", label, inputs, mine, contenders, agree)


@numba.njit(inline="always")
def logsumexp_by_hand(x):
    peak, total = x[0], x.dtype.type(0)
    for score in x:
        peak = max(peak, score)
    for score in x:
        total += math.exp(score - peak)
    return peak + math.log(total)


@numba.njit(inline="always")
def softmax_by_hand(x, out):
    peak, total = x[0], x.dtype.type(0)
    for score in x:
        peak = max(peak, score)
    for i in range(len(x)):
        out[i] = math.exp(x[i] - peak)
        total += out[i]
    for i in range(len(x)):
        out[i] /= total


@numba.njit(inline="always")
def log_softmax_by_hand(x, out):
    log = logsumexp_by_hand(x)
    for i in range(len(x)):
        out[i] = x[i] - log


def in_a_users_loop(name, shape, dtype):
    def over_rows(function):
        def reduce(x):
            logs = np.empty(len(x), x.dtype)
            for i in range(len(x)):
                logs[i] = function(x[i])
            return logs

        def normalise(x):
            out = np.empty_like(x)
            for i in range(len(x)):
                function(x[i], out=out[i])
            return out

        loop = reduce if name == "logsumexp" else normalise
        return lambda x: partial(numba.njit(loop, fastmath=True), x)

    by_hand = [logsumexp_by_hand, softmax_by_hand, log_softmax_by_hand][FUNCTIONS.index(name)]
    mine = Contender("fastmemo", over_rows(getattr(special, name)))
    peers = [Contender("Numba", over_rows(by_hand))]
    return Case(name, f"{times(shape)}, {dtype}", normal(shape, dtype), mine, peers, agree)


def rank_with_scipy(scipy, axis, top, x):
    x = x.swapaxes(axis, -1)
    if top is None or top >= x.shape[-1]:
        order = np.argsort(-x, stable=True)
    else:
        best = np.argpartition(-x, top)[..., :top]
        order = np.take_along_axis(best, np.argsort(-np.take_along_axis(x, best, -1)), -1)
    log_prob = np.take_along_axis(scipy.log_softmax(x, -1), order, -1)
    return order.swapaxes(axis, -1), log_prob.swapaxes(axis, -1)


def rank_with_torch(torch, axis, top, x):
    if top is None:
        order = torch.sort(x, dim=axis, descending=True, stable=True).indices
    else:
        order = torch.topk(x, min(top, x.shape[axis]), axis).indices
    return order, torch.log_softmax(x, axis).gather(axis, order)


def rank_with_jax(jax, axis, top, x):
    best, order = jax.lax.top_k(x.swapaxes(axis, -1), min(top or x.shape[axis], x.shape[axis]))
    return order.swapaxes(axis, -1), best.swapaxes(axis, -1) - jax.nn.logsumexp(x, axis, None, True)


def ranking(label, inputs, axis=-1, *, top=None, quick=False):
    def same_ranking(mine, theirs):
        """The peers that select a top break ties in any way, so tied places are not compared."""
        agree(mine[1], theirs[1])
        is_alone = np.diff(mine[1], axis=axis, prepend=np.inf) < 0
        is_alone &= np.diff(mine[1], axis=axis, append=-np.inf) < 0
        is_alone.swapaxes(axis, 0)[-1] = False
        is_same = mine[0] == np.asarray(theirs[0])
        assert is_same.all() if top is None else is_same[is_alone].all()

    contenders = [
        with_scipy(lambda scipy: partial(rank_with_scipy, scipy, axis, top)),
        with_torch(lambda torch: partial(rank_with_torch, torch, axis, top), tuple),
        with_jax(lambda jax: partial(rank_with_jax, jax, axis, top), tuple),
    ]
    mine = ours(partial(special.rank_scores, axis=axis, top=top), tuple)
    label += f", top {top:,}" if top else ""
    return Case("rank_scores", label, inputs, mine, contenders, same_ranking, quick=quick)


def series(x):
    import pandas as pd

    return pd.Series(x)


def rounded(x):
    return np.round(x) + 0.0  # JAX ranks -0 below 0, so there is none.


def causally_masked(x):
    return np.where(np.tri(*x.shape[-2:], dtype=bool), x, -np.inf)


SHAPES = [
    ("1,000", (1000,), -1, "C"),
    ("1e7", (10**7,), -1, "C"),
    ("1e5 x 3", (10**5, 3), -1, "C"),
    ("1,000 x 10", (1000, 10), -1, "C"),
    ("1e4 x 100", (10**4, 100), -1, "C"),
    ("100 x 1,000", (100, 1000), -1, "C"),
    ("20 x 50,000", (20, 50_000), -1, "C"),
    ("1,000 x 1,000, axis 0", (1000, 1000), 0, "C"),
    ("100 x 100 x 100, axis 1", (100, 100, 100), 1, "C"),
    ("1e4 x 100, Fortran", (10**4, 100), -1, "F"),
]
FOUR = normal((4,))
ROWS = [(100, 1000), (700, 333), (10_000, 100), (32, 50_257)]
RNG = np.random.default_rng(SEED)

TABLES = [
    Table(
        "Log-sum-exp and softmax",
        [
            drop_in(
                name,
                f"{label}, {dtype.__name__}",
                normal(shape, dtype, partial(np.asarray, order=order)),
                axis,
                quick=label == "1e4 x 100" and dtype is np.float32,
            )
            for name in FUNCTIONS
            for label, shape, axis, order in SHAPES
            for dtype in (np.float32, np.float64)
        ],
        {FASTEST: 2, "SciPy": 10},
        "Along the last axis, unless another is named. PyTorch and jitted JAX are given their own "
        "array types and every core, and JAX a copy in C order. NumPy is the plain formula, less "
        "the maximum. Every call allocates its result.",
    ),
    Table(
        "Log-sum-exp and softmax: random cases",
        [drop_in(name, *drawn(1000)) for name in FUNCTIONS * 12],
        {FASTEST: 2.5},
        "Sizes, shapes, axes, types and layouts are drawn from the seed. The peers are as above. "
        "PyTorch and JAX get integers as floats, and JAX strided input packed, untimed, so JAX "
        "can win where reading the gaps doubles the memory traffic. PyTorch can win on a few "
        "thousand entries in very short slices, where it already uses both cores.",
    ),
    Table(
        "Log-sum-exp and softmax: random cases with beta and weights",
        [tempered(name, *drawn(10), round(RNG.uniform(-2, 2), 3)) for name in FUNCTIONS * 3]
        + [weighted(*drawn(10), is_shared=is_shared) for is_shared in (False, True) * 5],
        {FASTEST: 1},
        "Drawn as above, but from ten entries up.",
    ),
    Table(
        "Ranking: random cases",
        [ranking(*drawn(10), top=top and round(top ** RNG.random())) for top in (None, 1000) * 8],
        {FASTEST: 1},
        "Drawn as above, from ten entries up. SciPy's side uses NumPy's stable `argsort` or "
        "`argpartition`, PyTorch its stable `sort` or `topk`, and JAX `top_k`. Up to about 2,000 "
        "entries, a call is bound by 4 to 8 microseconds of Python around the kernels, and PyTorch "
        "can win. It can also where a short top is taken along an axis that is not the last.",
    ),
    Table(
        "Log-sum-exp and softmax in a user's Numba loop: random cases",
        [
            in_a_users_loop(name, drawn_rows(2), dtype)
            for name in FUNCTIONS * 2
            for dtype in ("float32", "float64")
        ],
        {"Numba": 1},
        "One call a row, on one thread. The peer is the plain loops, inlined, with `fastmath`. "
        "It wins on two to four float32 entries, which leave most of a vector empty.",
    ),
    Table(
        "Softmax beside ONNX Runtime",
        [
            beside_onnx(name, shape)
            for name in FUNCTIONS[1:]
            for shape in (*ROWS, *(drawn_rows(100) for _ in range(5)))
        ],
        {"ONNX Runtime": 1.1},
        "float32 rows, on two threads, with outputs allocated beforehand on both sides. Five "
        "shapes for each function are drawn from the seed. Both are bound by their `exp`, "
        "so single cases fall on either side of a tie. fastmemo also pays to keep subnormal terms "
        "and to sum the peak apart.",
    ),
    Table(
        "Log-sum-exp and softmax on two threads",
        [beside_one_thread(name, *drawn(100_000)) for name in FUNCTIONS * 6],
        {"one thread": 1.6},
        "Random cases of 100,000 entries or more, called in a loop. A lone call of under about "
        "0.1 ms stays on one thread, because waking another would cost more than it saves.",
    ),
    Table(
        "Log-sum-exp of four entries",
        [drop_in("logsumexp", "4", FOUR, None, peers=2)],
        {"SciPy": 20},
        "The cost of a call, with its checks.",
    ),
    Table(
        "Softmax of four entries",
        [drop_in(name, "4", FOUR, None, peers=2) for name in FUNCTIONS[1:]],
        {"SciPy": 3},
        "The cost of a call, with its checks.",
    ),
    Table(
        "Special: untuned input",
        [
            drop_in("logsumexp", "100,001 x 2, axis 0", normal((100_001, 2), np.float32), 0),
            drop_in("logsumexp", "61 x 67 x 71, axes 0 and 2", normal((61, 67, 71)), (0, 2)),
            drop_in("logsumexp", "Series of 300,007", normal((300_007,), arrange=series)),
            weighted("701 x 777", normal((701, 777)), is_shared=False),
            weighted("50,001 x 7", normal((50_001, 7)), is_shared=True),
            drop_in("softmax", "37 x 29", normal((37, 29), np.float32)),
            drop_in("softmax", "701 x 777, int32", normal((701, 777), arrange=np.int32)),
            drop_in(
                "softmax", "8 x 256 x 256, half -inf", normal((8, 256, 256), "f", causally_masked)
            ),
            drop_in("softmax", "8 x 21 x 64 x 64, axis 1", normal((8, 21, 64, 64), np.float32), 1),
            tempered("softmax", "701 x 777", normal((701, 777))),
            drop_in(
                "log_softmax", "701 x 777, strided", normal((701, 1554), "d", lambda x: x[:, ::2])
            ),
            drop_in("log_softmax", "20,011 x 37", normal((20_011, 37), np.float32)),
            ranking("300,007", normal((300_007,)), quick=True),
            ranking("300,007, heavy ties", normal((300_007,), arrange=rounded)),
            ranking("300,007, sorted", normal((300_007,), arrange=np.sort)),
            ranking("20,011 x 7", normal((20_011, 7))),
            ranking("101", normal((101,))),
            ranking("1,000,003", normal((1_000_003,)), top=10),
            ranking("1,000,003", normal((1_000_003,)), top=100_000),
            ranking("32 x 50,257, float32", normal((32, 50_257), np.float32), top=50),
        ],
        method="The peers are as above, and get pandas input as arrays, converted untimed.",
    ),
]
