"""What a benchmark is made of. Each topic's module lists its `Table`s in ``TABLES``."""

import importlib
import importlib.util
import os
import pkgutil
import time
import tracemalloc
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

FASTEST = "fastest peer"
SEED = int(os.environ.get("FASTMEMO_BENCHMARK_SEED", 5303))
"""Draws the random cases. Another seed gives cases that nothing was tuned to."""

Call = Callable[[], Any]


@dataclass(frozen=True)
class Contender:
    """One way to compute a case's result.

    ``prepare(*inputs)`` does the untimed set-up, such as importing the library and converting to
    its array type, and returns the call to time. ``read`` turns what that call returns into the
    form that the case compares. ``module`` must be installed, or the contender is skipped.
    A contender too slow for the whole job does ``share`` of it, and its time is scaled up.
    """

    name: str
    prepare: Callable[..., Call]
    read: Callable[[Any], Any] = lambda result: result
    module: str = "numpy"
    share: float = 1.0

    @property
    def installed(self) -> bool:
        return importlib.util.find_spec(self.module) is not None


def ours(function: Callable[..., Any], read: Callable[[Any], Any] = lambda r: r) -> Contender:
    """Return the contender that passes the inputs straight to a fastmemo function."""
    return Contender("fastmemo", lambda *inputs: partial(function, *inputs), read)


def close(rtol: float = 1e-9, atol: float = 0.0) -> Callable[[Any, Any], None]:
    """Return a check that two arrays, or two tuples of arrays, agree."""

    def agree(mine: Any, theirs: Any) -> None:
        pairs = zip(mine, theirs, strict=True) if isinstance(mine, tuple) else [(mine, theirs)]
        for a, b in pairs:
            np.testing.assert_allclose(np.asarray(a), np.asarray(b), rtol=rtol, atol=atol)

    return agree


@dataclass(frozen=True)
class Case:
    """One job, done by fastmemo and by its peers.

    ``inputs(tiny)`` makes the arguments, at a size that takes no time if ``tiny``.
    ``agree(mine, theirs)`` raises if the results differ. ``threads`` limits fastmemo's.
    ``quick`` cases make up the quick mode, and have their first call and memory measured.
    """

    function: str
    label: str
    inputs: Callable[[bool], tuple[Any, ...]]
    fastmemo: Contender
    peers: Sequence[Contender]
    agree: Callable[[Any, Any], None] = field(default_factory=close)
    threads: int | None = None
    quick: bool = False


@dataclass(frozen=True)
class Table:
    """Cases that are summarised together.

    ``targets`` maps a peer's name, or `FASTEST`, to the geometric mean ratio aimed at.
    ``method`` is printed with the table: what the peers do, and what bounds any shortfall.
    """

    title: str
    cases: Sequence[Case]
    targets: Mapping[str, float] = field(default_factory=dict)
    method: str = ""


def timed(call: Call) -> tuple[float, Any]:
    """Return the seconds that a call takes, and its result."""
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def peak_bytes(call: Call) -> int:
    """Return the most memory that Python, NumPy and Numba hold for a call, its result included."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def all_cases() -> Iterator[tuple[str, str, Table, Case]]:
    """Yield (identifier, topic, table, case) for the whole suite."""
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if module.name.startswith("bench_"):
            topic = module.name.removeprefix("bench_")
            for table in importlib.import_module(f"benchmarks.{module.name}").TABLES:
                for case in table.cases:
                    yield f"{topic}/{table.title}/{case.function}/{case.label}", topic, table, case
