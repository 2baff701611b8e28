import multiprocessing
import signal
import threading
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import LinearRegression
from threadpoolctl import threadpool_info, threadpool_limits

from fastmemo.timeseries import Lagged, OrnsteinUhlenbeck, rcv, rcv_learning_curve

PROCESS = OrnsteinUhlenbeck(length_scale=15.0, noise_variance=0.1)
Y = PROCESS.sample(np.arange(150), rng=0)


@pytest.fixture(scope="module", params=["none", "processes", "dask"])
def executor(request):
    if request.param == "none":
        yield None
    elif request.param == "processes":
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            yield pool
    else:
        from distributed import Client, LocalCluster

        loopback = {"host": "127.0.0.1", "dashboard_address": None}
        scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
        with (
            LocalCluster(n_workers=1, scheduler_kwargs=scheduler, **loopback) as cluster,
            Client(cluster) as client,
        ):
            yield client


@pytest.mark.parametrize("model", [None, PROCESS.predict, Lagged(LinearRegression(), 3)])
def test_an_executor_changes_nothing(executor, model):
    keywords = {"missing_ratios": [0.3, 0.8], "repeats": 1, "origins": 2, "test_size": 4}
    found, expected = (
        rcv_learning_curve(Y, model=model, keep=True, executor=where, **keywords)
        for where in (executor, None)
    )
    for a, b in zip(found.results, expected.results, strict=True):
        assert_array_equal(a.prediction_error, b.prediction_error)
        assert_array_equal(a.reconstructions[1], b.reconstructions[1])


def test_an_exception_keeps_its_type_and_names_its_fold(executor):
    # Only the earlier origin is too short for this lag.
    model = Lagged(LinearRegression(), 145)
    with pytest.raises(ValueError, match="a lag of 145") as caught:
        rcv(Y, test_size=3, origins=2, folds=2, model=model, executor=executor)
    assert caught.value.__notes__ == ["Raised by the model in fold 0 of origin 1."]


@pytest.mark.parametrize(("role", "calls"), [("imputer", 3), ("model", 3), ("metric", 6)])
def test_each_role_is_blamed(role, calls):
    answers = [0.0] * calls

    def learner(*arrays):
        return answers.pop() * (1 if role == "metric" else arrays[2])

    with pytest.raises(IndexError, match=f"the {role} in fold 3 of origin 0, at missing ratio 0.2"):
        rcv(Y, missing_ratio=0.2, **{role: learner})


def test_a_stray_stop_iteration_does_not_end_the_folds_quietly():
    with pytest.raises(RuntimeError) as caught:
        rcv(Y, model=lambda *arrays: next(iter(())))
    assert "fold 0" in caught.value.__cause__.__notes__[0]


@pytest.mark.parametrize("learners", [{}, {"imputer": PROCESS, "model": PROCESS}])
def test_progress(capsys, learners):
    rcv(Y, origins=2, progress=True, **learners)
    assert "/20 " in capsys.readouterr().err
    rcv(Y, **learners)
    assert capsys.readouterr().err == ""


def test_blas_gets_its_threads_back_after_threaded_folds_even_if_one_fails():
    with threadpool_limits(2, user_api="blas"):
        before, y = threadpool_info(), np.resize(Y, 40_000)
        rcv(y, imputer="linear", model="naive")
        with pytest.raises(ValueError, match="whole period"):
            rcv(y, imputer="linear", model="seasonal_naive", period=39_999)
        assert threadpool_info() == before


def test_ctrl_c_stops_a_run_of_hours():
    y = PROCESS.sample(np.arange(50_000), rng=0)
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            rcv_learning_curve(y, repeats=10_000)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
