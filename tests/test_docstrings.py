"""Each public function says what it takes and returns, to readers and to their editors."""

import inspect
import re
from typing import Any

import pytest

import fastmemo

MODULES = [fastmemo, *filter(inspect.ismodule, (getattr(fastmemo, n) for n in fastmemo.__all__))]
PUBLIC = [getattr(module, name) for module in MODULES for name in module.__all__]
FUNCTIONS = [value for value in PUBLIC if inspect.isfunction(value)]


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_a_function_is_documented_and_typed(function):
    signature = inspect.signature(function)
    sections = dict(
        re.findall(r"^(\w+)\n-+\n(.*?)(?=^\w+\n-+\n|\Z)", inspect.getdoc(function), re.M | re.S)
    )
    listed = " ".join(re.findall(r"^\S.*", sections.get("Parameters", ""), re.M))
    assert set(signature.parameters) <= set(re.findall(r"\w+", listed))
    assert "Returns" in sections or signature.return_annotation in (None, "None")
    assert ">>>" in sections.get("Examples", "")
    assert [p.name for p in signature.parameters.values() if p.annotation in (Any, "Any")] == []
