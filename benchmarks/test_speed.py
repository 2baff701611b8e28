"""Check each contender against fastmemo, then time it."""

import math

import pytest

import fastmemo
from benchmarks.harness import peak_bytes, timed

SECONDS_PER_CONTENDER = 0.15
SECONDS_PER_ROUND = 0.002

_latest = {}


def inputs_and_result(identifier, case, tiny):
    """Make a case's inputs and fastmemo's result once for all contenders, and keep only those."""
    if identifier not in _latest:
        _latest.clear()
        inputs = case.inputs(tiny)
        _latest[identifier] = inputs, case.fastmemo.read(case.fastmemo.prepare(*inputs)())
    return _latest[identifier]


@pytest.fixture(autouse=True)
def threads(case):
    before = fastmemo.get_num_threads()
    fastmemo.set_num_threads(case.threads or before)
    yield
    fastmemo.set_num_threads(before)


def test_speed(request, identifier, case, contender):
    if not contender.installed:
        pytest.skip(f"{contender.name} is not installed")
    tiny = request.config.getoption("--size") == "tiny"
    inputs, expected = inputs_and_result(identifier, case, tiny)
    call = contender.prepare(*inputs)
    seconds, result = timed(call)
    if contender is not case.fastmemo:
        case.agree(expected, contender.read(result))
    del result
    if tiny:
        return

    if seconds < SECONDS_PER_CONTENDER:  # The first call may have been mostly warm-up.
        seconds, _ = timed(call)
    iterations = math.ceil(SECONDS_PER_ROUND / seconds)
    rounds = max(round(SECONDS_PER_CONTENDER / (seconds * iterations)), 3 if seconds < 1 else 1)
    benchmark = request.getfixturevalue("benchmark")
    benchmark.extra_info.update(case=identifier, contender=contender.name, share=contender.share)
    if case.quick and contender is case.fastmemo:
        benchmark.extra_info["peak_bytes"] = peak_bytes(call)
    benchmark.pedantic(call, rounds=rounds, iterations=iterations)
