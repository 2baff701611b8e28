import multiprocessing
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numba
import numpy as np
import pytest
from distributed import Client

from fastmemo import cli, icg
from tests.icg.checks import assert_same_run

GAME = icg.Game(40, 12, beta=0.5)
OPTIONS = {"seed": 3, "observe": ("width", "energy", "lattice", "density")}
SETTINGS = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}


@pytest.fixture(scope="module")
def client():
    icg.simulate(GAME, 1)  # so that no worker has to compile
    with Client(n_workers=2, threads_per_worker=1, **SETTINGS) as client:
        yield client


@pytest.mark.parametrize(
    "make_pool",
    [ThreadPoolExecutor, lambda n: ProcessPoolExecutor(n, multiprocessing.get_context("spawn"))],
    ids=["threads", "processes"],
)
def test_standard_executors_give_the_local_bits(make_pool, tmp_path):
    expected = icg.simulate(GAME, 1e6, replicas=9, **OPTIONS)
    with make_pool(2) as pool:
        icg.simulate(GAME, 1e6, replicas=9, executor=pool, checkpoint=tmp_path / "r", **OPTIONS)
    assert_same_run(icg.load(tmp_path / "r"), expected)


def test_a_function_of_the_users_and_a_first_passage_travel_to_workers(client):
    observe = [icg.Custom(numba.njit(lambda positions: positions[3]), "fourth"), icg.Current(9)]
    options = {"replicas": 4, "start": "equilibrium", "seed": 1}
    local, remote = (
        (
            icg.simulate(GAME, 1e5, observe=observe, executor=executor, **options),
            icg.first_passage(GAME, 39, max_steps=1e6, executor=executor, **options).steps,
        )
        for executor in (None, client)
    )
    assert_same_run(remote[0], local[0])
    np.testing.assert_array_equal(remote[1], local[1])


def test_the_command_line_plays_on_a_scheduler(client, tmp_path):
    def tasks_done():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before, path = tasks_done(), tmp_path / "run.npz"
    arguments = "simulate --sites 40 --particles 12 --beta 0.5 --steps 1e6 --replicas 9 --seed 3"
    assert (
        cli.main([*arguments.split(), f"--out={path}", f"--scheduler={client.scheduler.address}"])
        == 0
    )
    assert_same_run(icg.load(path), icg.simulate(GAME, 1e6, replicas=9, seed=3))
    assert tasks_done() > before


def test_a_worker_killed_mid_run_changes_nothing(client, tmp_path):
    arguments = {"game": GAME, "steps": 6e7, "replicas": 8, **OPTIONS}
    address, victim = next(iter(client.run(os.getpid).items()))
    with ThreadPoolExecutor(1) as background:
        run = background.submit(
            icg.simulate, executor=client, checkpoint=tmp_path / "r", **arguments
        )
        while not client.processing().get(address):
            assert not run.done()
            time.sleep(0.002)
        os.kill(victim, signal.SIGKILL)
    assert_same_run(run.result(), icg.simulate(**arguments))


def test_losing_the_scheduler_is_one_line_and_keeps_the_run(tmp_path):
    script = (
        "import time, distributed\n"
        f"cluster = distributed.LocalCluster(n_workers=0, **{SETTINGS})\n"
        "print(cluster.scheduler_address, flush=True); time.sleep(120)"
    )
    arguments = f"-m fastmemo simulate --sites 9 --particles 3 --steps 9 --out {tmp_path}/r"
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, text=True
    ) as host:
        address = host.stdout.readline().strip()
        command = [sys.executable, *arguments.split(), "--scheduler", address]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            waiting = process.stderr.readline()
            host.kill()
            (error,) = process.stderr.read().splitlines()
    assert "waiting for a worker" in waiting
    assert error.startswith(f"fastmemo: error: the cluster at {address} was lost; the run is saved")
    assert process.returncode == 1
    assert icg.resume(tmp_path / "r").finished


@pytest.mark.filterwarnings("error:Sending large graph")
def test_a_large_replica_draws_no_warning_from_dask(client):
    assert icg.simulate(icg.Game(8e6, 4e6), 1, replicas=2, executor=client).finished


def test_a_run_without_workers_says_so_and_keeps_its_time_limit(tmp_path):
    with Client(n_workers=0, **SETTINGS) as empty, pytest.warns(match="waiting for a worker"):
        run = icg.simulate(GAME, 100, executor=empty, checkpoint=tmp_path / "r", max_time=1.5)
    assert run.steps == 0
    assert_same_run(icg.resume(tmp_path / "r"), icg.simulate(GAME, 100, seed=run.seed))


def test_anything_else_is_no_executor():
    with pytest.raises(TypeError, match="executor must be"):
        icg.simulate(GAME, 10, executor=4)


def job(first, count, steps=3000, game=GAME, **options):
    return icg.simulate(game, steps, replicas=count, first_replica=first, **OPTIONS | options)


def test_a_merged_job_array_is_the_big_run_and_resumes_like_it(tmp_path):
    job(0, 2).save(tmp_path / "a.npz")
    merged = icg.merge([job(3, 4), tmp_path / "a.npz", job(2, 1)])
    assert_same_run(merged, job(0, 7))
    merged.save(tmp_path / "all.npz")
    assert_same_run(icg.resume(tmp_path / "all.npz", 4000, every=2), job(0, 7, 4000, every=2))


def test_the_manuals_slurm_script_requeues_until_it_is_done(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "long-runs.md").read_text(encoding="utf-8")
    script = re.search(r"```bash\n(#!/bin/bash\n#SBATCH.*?)```", page, re.DOTALL)[1]
    shims = f'fastmemo() {{ "{sys.executable}" -m fastmemo "$@"; }}; scontrol() {{ echo "$@"; }}\n'
    script = shims + script.replace("1e15", "1e7")

    def submit(script):
        task = {"SLURM_ARRAY_JOB_ID": "55", "SLURM_ARRAY_TASK_ID": "3"}
        return subprocess.run(
            ["bash", "-c", script], cwd=tmp_path, env=os.environ | task, capture_output=True
        )

    assert submit(script.replace("23:50:00", "0")).stdout.endswith(b"requeue 55_3\n")
    last = submit(script)
    assert (last.returncode, b"requeue" in last.stdout) == (0, False)
    expected = icg.simulate(icg.Game(2e4, 1e4), 1e7, seed=7, replicas=8, first_replica=24)
    assert_same_run(icg.load(tmp_path / "job3.npz"), expected)


def test_a_missing_job_can_be_merged_later():
    gapped = icg.merge([job(0, 2), job(4, 2)])
    assert gapped.replica_ids.tolist() == [0, 1, 4, 5]
    assert_same_run(icg.merge([gapped, job(2, 2)]), job(0, 6))


def test_jobs_may_each_have_their_own_starts():
    starts = np.random.default_rng(0).permuted(np.tile(np.arange(40) < 12, (3, 1)), axis=1)
    merged = icg.merge([job(1, 2, start=starts[1:]), job(0, 1, start=starts[:1])])
    assert_same_run(merged, job(0, 3, start=starts))


@pytest.mark.parametrize(
    ("first", "change", "message"),
    [
        (1, {}, r"runs\[0\] and runs\[1\] overlap: both hold replica 1"),
        (2, {"seed": 4}, "differ in seed"),
        (2, {"steps": 10}, "differ in total_steps"),
        (2, {"every": 7}, "differ in times"),
        (2, {"observe": ()}, "differ in observables"),
        (2, {"game": icg.Game(40, 12)}, "differ in game"),
        (2, {"start": np.arange(40) >= 28}, "differ in start"),
    ],
)
def test_overlapping_or_mismatched_runs_are_refused(first, change, message):
    with pytest.raises(ValueError, match=message):
        icg.merge([job(0, 2), job(first, 2, **change)])
