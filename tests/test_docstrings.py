"""Each public function and method says what it takes and returns, to readers and their editors."""

import dataclasses
import inspect
import re
from typing import Any

import pytest

import fastmemo

MODULES = [fastmemo, *filter(inspect.ismodule, (getattr(fastmemo, n) for n in fastmemo.__all__))]
PUBLIC = [getattr(module, name) for module in MODULES for name in module.__all__]
FUNCTIONS = list(filter(inspect.isfunction, PUBLIC))
CLASSES = list(filter(inspect.isclass, PUBLIC))
METHODS = {
    f"{owner.__name__}.{name}": method
    for owner in CLASSES
    for name, method in inspect.getmembers(owner, inspect.isroutine)
    if name == "__call__" or not name.startswith("_")
    if getattr(method, "__module__", None) and method.__module__.startswith("fastmemo")
}


def sections(documented):
    pattern = r"^(\w+)\n-+\n(.*?)(?=^\w+\n-+\n|\Z)"
    return dict(re.findall(pattern, inspect.getdoc(documented), re.M | re.S))


def assert_described(function, section):
    listed = re.findall(r"\w+", " ".join(re.findall(r"^\S.*", section, re.M)))
    parameters = inspect.signature(function).parameters.values()
    public = [p for p in parameters if p.name != "self" and not p.name.startswith("_")]
    assert [p.name for p in public if p.name not in listed] == []
    untyped = [p.name for p in public if p.annotation in (Any, "Any") and p.kind != p.VAR_KEYWORD]
    assert untyped == []


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_a_function_is_documented_and_typed(function):
    found = sections(function)
    assert_described(function, found.get("Parameters", ""))
    assert "Returns" in found or inspect.signature(function).return_annotation in (None, "None")
    assert ">>>" in found.get("Examples", "")


@pytest.mark.parametrize("name", METHODS)
def test_a_method_is_documented_and_typed(name):
    assert_described(METHODS[name], sections(METHODS[name]).get("Parameters", ""))


@pytest.mark.parametrize("owner", CLASSES, ids=lambda owner: owner.__name__)
def test_a_class_describes_its_parameters_or_its_fields(owner):
    found = sections(owner)
    if dataclasses.is_dataclass(owner) or "Parameters" in found:
        assert_described(owner, found.get("Parameters", "") + found.get("Attributes", ""))
