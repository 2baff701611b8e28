"""Log-sum-exp, softmax and ranking, beside SciPy, PyTorch, jitted JAX and ONNX Runtime."""

from functools import partial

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


def with_numpy(name, axis):
    def compute(x):
        peak = x.max(axis, keepdims=True)
        gaps = x - peak
        terms = np.exp(gaps)
        total = terms.sum(axis, keepdims=True)
        if name == "softmax":
            return terms / total
        return (
            gaps - np.log(total) if name == "log_softmax" else (peak + np.log(total)).squeeze(axis)
        )

    return Contender("NumPy", lambda x: partial(compute, np.asarray(x)))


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


def drawn(rng, name, least):
    """Return the label, inputs and axis of a case with a random size, shape, type and layout."""
    shares = rng.dirichlet(np.ones(rng.choice([1, 2, 2, 2, 3, 3, 4])))
    size = least * (5e6 / least) ** rng.random()
    shape = tuple(max(round(size**share), 2) for share in shares)
    axis, dtype = int(rng.integers(len(shape))), rng.choice(["float32", "float64"])
    layout = rng.choice(["C", "C", "C", "C", "Fortran", "strided", "int32"])
    arrange = {
        "C": np.asarray,
        "Fortran": np.asfortranarray,
        "strided": lambda x: np.repeat(x, 2, -1)[..., ::2],
        "int32": np.int32,
    }[layout]
    kind = layout if layout == "int32" else f"{dtype}, {layout}"
    return name, f"{times(shape)}, axis {axis}, {kind}", normal(shape, dtype, arrange), axis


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


def drawn_rows(rng):
    length = round(100 * 500 ** rng.random())
    return max(round(1e5 * 30 ** rng.random() / length), 2), length


def tempered(name, beta):
    contenders = [
        with_scipy(lambda scipy: lambda x: getattr(scipy, name)(beta * x, -1)),
        with_torch(lambda torch: lambda x: getattr(torch, name)(beta * x, -1)),
        with_jax(lambda jax: lambda x: getattr(jax.nn, name)(beta * x, -1)),
    ]
    mine = ours(partial(getattr(special, name), axis=-1, beta=beta))
    return Case(name, f"701 x 777, beta {beta}", normal((701, 777)), mine, contenders, agree)


def weighted(label, shape, weights_of):
    def inputs(tiny):
        (a,) = normal(shape)(tiny)
        return a, weights_of(np.random.default_rng(1).random(a.shape))

    contenders = [
        with_scipy(lambda scipy: lambda a, b: scipy.logsumexp(a, -1, b)),
        with_torch(lambda torch: lambda a, b: torch.logsumexp(a + b.log(), -1)),
        with_jax(lambda jax: lambda a, b: jax.nn.logsumexp(a, -1, b)),
    ]
    mine = ours(lambda a, b: special.logsumexp(a, -1, b))
    return Case("logsumexp", label, inputs, mine, contenders, agree)


def rank_with_scipy(scipy, top, x):
    if top is None or top >= x.shape[-1]:
        order = np.argsort(-x, stable=True)
    else:
        best = np.argpartition(-x, top)[..., :top]
        order = np.take_along_axis(best, np.argsort(-np.take_along_axis(x, best, -1)), -1)
    return order, np.take_along_axis(scipy.log_softmax(x, -1), order, -1)


def rank_with_torch(torch, top, x):
    if top is None:
        best, order = torch.sort(x, descending=True, stable=True)
    else:
        best, order = torch.topk(x, min(top, x.shape[-1]))
    return order, best - torch.logsumexp(x, -1, keepdim=True)


def rank_with_jax(jax, top, x):
    best, order = jax.lax.top_k(x, min(top or x.shape[-1], x.shape[-1]))
    return order, best - jax.nn.logsumexp(x, -1, keepdims=True)


def same_ranking(mine, theirs):
    np.testing.assert_array_equal(mine[0], theirs[0])
    agree(mine[1], theirs[1])


def ranking(label, inputs, top=None, *, quick=False):
    contenders = [
        with_scipy(lambda scipy: partial(rank_with_scipy, scipy, top)),
        with_torch(lambda torch: partial(rank_with_torch, torch, top), tuple),
        with_jax(lambda jax: partial(rank_with_jax, jax, top), tuple),
    ]
    mine = ours(partial(special.rank_scores, top=top), tuple)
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
        [drop_in(*drawn(RNG, name, 1000)) for name in FUNCTIONS * 12],
        {FASTEST: 2.5},
        "Sizes, shapes, axes, types and layouts are drawn from the seed. The peers are as above. "
        "PyTorch and JAX get integers as floats, converted untimed, so they can win on a few "
        "thousand integers. On long slices, all three are bound by a vectorised `exp`.",
    ),
    Table(
        "Softmax beside ONNX Runtime",
        [
            beside_onnx(name, shape)
            for name in FUNCTIONS[1:]
            for shape in (*ROWS, *(drawn_rows(RNG) for _ in range(5)))
        ],
        {"ONNX Runtime": 1.1},
        "float32 rows, on two threads, with outputs allocated beforehand on both sides. Five "
        "shapes for each function are drawn from the seed. Both are bound by their `exp`. "
        "fastmemo also pays to sum the peak apart, which keeps dominated results accurate.",
    ),
    Table(
        "Log-sum-exp and softmax on two threads",
        [beside_one_thread(*drawn(RNG, name, 100_000)) for name in FUNCTIONS * 6],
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
            weighted("701 x 777, weights", (701, 777), lambda b: b),
            weighted("50,001 x 7, a row of weights", (50_001, 7), lambda b: b[0]),
            drop_in("softmax", "37 x 29", normal((37, 29), np.float32)),
            drop_in("softmax", "701 x 777, int32", normal((701, 777), arrange=np.int32)),
            drop_in(
                "softmax", "8 x 256 x 256, half -inf", normal((8, 256, 256), "f", causally_masked)
            ),
            drop_in("softmax", "8 x 21 x 64 x 64, axis 1", normal((8, 21, 64, 64), np.float32), 1),
            tempered("softmax", 0.7),
            drop_in(
                "log_softmax", "701 x 777, strided", normal((701, 1554), "d", lambda x: x[:, ::2])
            ),
            drop_in("log_softmax", "20,011 x 37", normal((20_011, 37), np.float32)),
            ranking("300,007", normal((300_007,)), quick=True),
            ranking("300,007, heavy ties", normal((300_007,), arrange=rounded)),
            ranking("300,007, sorted", normal((300_007,), arrange=np.sort)),
            ranking("20,011 x 7", normal((20_011, 7))),
            ranking("101", normal((101,))),
            ranking("1,000,003, top 10", normal((1_000_003,)), 10),
            ranking("1,000,003, top 100,000", normal((1_000_003,)), 100_000),
            ranking("32 x 50,257, float32, top 50", normal((32, 50_257), np.float32), 50),
        ],
        method="PyTorch and JAX get integers and pandas input as floats, converted untimed. To "
        "rank, SciPy's side uses NumPy's stable `argsort` or `argpartition`, PyTorch its stable "
        "`sort` or `topk`, and JAX `top_k`.",
    ),
]
