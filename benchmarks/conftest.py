import re

import pytest

from benchmarks.harness import all_cases


def pytest_addoption(parser):
    parser.addoption("--size", choices=["tiny", "quick", "full"], default="tiny")
    parser.addoption("--cases", default="", help="a regular expression for the cases to run")


def pytest_generate_tests(metafunc):
    option = metafunc.config.getoption
    metafunc.parametrize(
        ("identifier", "case", "contender"),
        [
            pytest.param(identifier, case, contender, id=f"{identifier}/{contender.name}")
            for identifier, _, _, case in all_cases()
            if re.search(option("--cases"), identifier)
            and (case.quick or option("--size") != "quick")
            for contender in (case.fastmemo, *case.peers)
        ],
    )
