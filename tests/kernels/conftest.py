"""Record which kernels really run in a test that also runs a twin, for test_twins.py."""

import functools
import inspect
import pkgutil
from importlib import import_module
from pathlib import Path

import pytest
from numba.core.registry import CPUDispatcher

from fastmemo import reference

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def compared_kernels():
    return set()


@pytest.fixture(autouse=True)
def record_calls(monkeypatch, compared_kernels):
    kernels, twins = set(), set()

    def recording(function, called):
        @functools.wraps(function)
        def record(*arguments, **keywords):
            called.add(arguments[0] if called is kernels else function)
            return function(*arguments, **keywords)

        return record

    monkeypatch.setattr(CPUDispatcher, "__call__", recording(CPUDispatcher.__call__, kernels))
    for topic in pkgutil.walk_packages(reference.__path__, "fastmemo.reference."):
        module = import_module(topic.name)
        for name, function in inspect.getmembers(module, inspect.isfunction):
            if function.__module__ == topic.name and not name.startswith("_"):
                monkeypatch.setattr(module, name, recording(function, twins))
    yield
    if twins:
        compared_kernels.update(kernels)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Put the count of the calls last, and skip it unless this process makes all of them."""
    items.sort(key=lambda item: item.path.name == "test_twins.py")
    has_all = {item.path for item in items} >= set(HERE.glob("test_*.py"))
    if not has_all or config.getoption("keyword") or hasattr(config, "workerinput"):
        for item in items:
            if item.path.name == "test_twins.py":
                item.add_marker(pytest.mark.skip("it needs all of tests/kernels in one process"))
