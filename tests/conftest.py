import matplotlib
import pytest
from hypothesis import HealthCheck, settings

import fastmemo

matplotlib.use("Agg")

# A first example may compile a kernel, so no example has a deadline.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--save-figures",
        action="store_true",
        help="copy the figures that the manual's examples draw to docs/figures",
    )


@pytest.fixture
def set_threads():
    """`fastmemo.set_num_threads`, undone after the test."""
    before = fastmemo.get_num_threads()
    yield fastmemo.set_num_threads
    fastmemo.set_num_threads(before)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    from matplotlib import pyplot

    pyplot.close("all")
