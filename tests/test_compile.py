"""After ``fastmemo compile``, users' calls find their machine code ready."""

import subprocess
import sys

import pytest

DATA = """
import numpy as np
rng = np.random.default_rng(1)
floats = lambda *shape: [rng.standard_normal(shape).astype(t) for t in ("f8", "f4")]
"""
CALLS = {
    "icg": """
from fastmemo import icg
icg.simulate(icg.Game(800, 500), 1e6, replicas=4).time_average()
icg.simulate(icg.Game(99, 9, walls="sticky", beta=-0.5, moves=2), 1e4, observe="density")
icg.simulate(icg.Game(99, 50, walls="periodic", bias=1), 1e4, observe=icg.Current([1, 2]))
icg.simulate(icg.Game(500, 50, beta=-10), 1e6, start="equilibrium", observe="energy")
icg.first_passage(icg.Game(30, 5), [10, 20], max_steps=1e5, replicas=3)
icg.simulate(icg.Game(5000, 2000, update="parallel", beta=1), 100, observe="lattice")
icg.causal_effect(icg.Game(30, 5), 100), icg.width([0, 1, 1])
icg.entropy_production(icg.Game(30, 5), [0, 9], 100), icg.equilibrium(icg.Game(9, 3, beta=2))
""",
    "special": """
from fastmemo import special
special.softmax([1, 2, 3]), special.logsumexp([1, 2, 3]), special.rank_scores([1, 2, 3])
for x in floats(7) + floats(2_000_000):
    special.softmax(x), special.log_softmax(x), special.logsumexp(x), special.rank_scores(x)
for x in floats(32, 10) + floats(500, 2000) + floats(4, 50, 60):
    for axis in (0, -1):
        special.softmax(x, axis), special.log_softmax(x, axis), special.logsumexp(x, axis)
""",
    "metrics": """
from fastmemo import metrics
for scores in floats(50) + floats(700_000):
    for y in (rng.integers(2, size=len(scores)), rng.random(len(scores)) < 0.5):
        metrics.roc_auc_score(y, scores), metrics.roc_curve(y, scores)
        metrics.best_threshold(y, scores), metrics.pcc_score(y, scores > 0)
        metrics.roc_auc_score(y, scores, sample_weight=rng.random(len(y)))
metrics.auc_interval(y[:999], scores[:999]), metrics.threshold_at(y, scores, tpr=0.9)
metrics.f1_score(y, scores > 0), metrics.confusion_matrix(*rng.integers(5, size=(2, 1000)))
""",
    "polynomial": """
from fastmemo import polynomial
for x in floats(30) + floats(300_000):
    polynomial.polyfit(x, x**2, 1), polynomial.polyfit(x, x**2, 6), polynomial.fit(x, x**2, 2)(x)
x, noise = rng.random((2, 500))
polynomial.select_degree(x, x + noise), polynomial.cross_validate(x, x + noise, [1, 2])
line = polynomial.fit(x, x + noise, 1)
line.coef, line.interval([0.5])
polynomial.learning_curve(x, x + noise, 4), polynomial.polyfit(x, rng.random((500, 3)), 2)
""",
    "timeseries": """
from fastmemo import timeseries
for y in floats(700):
    timeseries.rcv(y.cumsum(), test_size=5, origins=3)
t = rng.uniform(0, 100, 700)
timeseries.OrnsteinUhlenbeck.fit(t, y).predict(t, y, [5.0, 200.0])
""",
}
AFTER_THE_COMMAND = """
import gc
from numba.core.registry import CPUDispatcher
from fastmemo.cli import main

def ready():
    kernels = [each for each in gc.get_objects() if type(each) is CPUDispatcher]
    return {{f"{{each.__name__}}{{types}}" for each in kernels for types in each.signatures}}

assert main(["compile", {module!r}]) == 0
before = ready()
{calls}
assert ready() == before, "\\n".join(ready() - before)
"""
LATER = """
from numba.core import event
compilations = event.RecordingListener()
event.register("numba:compile", compilations)
{calls}
assert not compilations.buffer, {{each.data["dispatcher"] for _, each in compilations.buffer}}
"""


@pytest.mark.parametrize("module", CALLS)
def test_a_later_process_compiles_nothing(module):
    """Other tests fill the cache too, so first see that the command alone covers these calls."""
    for template in (AFTER_THE_COMMAND, LATER):
        script = template.format(module=module, calls=DATA + CALLS[module])
        result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
        if result.returncode:
            pytest.fail(result.stderr)


def test_a_cache_that_cannot_be_written_is_an_error():
    script = (
        "import sys, tempfile; from fastmemo.cli import main\n"
        "def refuse(*arguments, **options): raise PermissionError\n"
        "tempfile.TemporaryFile = refuse; sys.exit(main(['compile']))"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, "NUMBA_CACHE_DIR" in result.stderr) == (1, True)
