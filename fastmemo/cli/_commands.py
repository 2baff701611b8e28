"""What each command does."""

import time
from argparse import Namespace
from pathlib import Path
from typing import Any

from fastmemo import icg, plot, set_num_threads
from fastmemo._arrays import Array, as_count
from fastmemo.cli._cluster import connected
from fastmemo.cli._output import Outputs
from fastmemo.cli._summary import summary
from fastmemo.icg.files import write_elsewhere


def execute(options: Namespace) -> bool:
    """Carry out a command. Return False if it ran out of time."""
    if options.command == "show":
        outputs = Outputs(options.csv, options.plot, options.files)
        _report(icg.merge(options.files), outputs)
        return True

    if options.max_time is not None and options.file is None:
        raise ValueError("--max-time needs --out, or the run could not go on")
    outputs = Outputs(options.csv, options.plot, [options.file] if options.file else [])
    if options.threads is not None:
        set_num_threads(as_count(options.threads, "threads", minimum=1))
    with connected(options.scheduler) as client:
        run = (_simulate if options.command == "simulate" else _resume)(options, client)
    try:
        _report(run, outputs)
    except (OSError, KeyboardInterrupt) as error:
        if options.file is None:
            options.file, options.moved = write_elsewhere(Path("run.npz"), run.save), True
        if isinstance(error, KeyboardInterrupt):
            raise
        raise OSError(f"{error}; the run is saved in {options.file}") from None
    return run.finished


def _report(run: icg.Run, outputs: Outputs) -> None:
    if failures := outputs.deliver(lambda: _columns(run), lambda: plot.overview(run), summary(run)):
        raise OSError("; ".join(failures))


def _columns(run: icg.Run) -> dict[str, Array]:
    columns = {
        "step": run.times,
        "mean_width": run.mean_width,
        "width_se": run.width_se,
        "entropy": run.entropy,
    }
    if run.energy is not None:
        columns["mean_energy"] = run.energy.mean(axis=0)
    return columns


def _simulate(options: Namespace, client: Any) -> icg.Run:
    game = icg.Game(
        options.sites,
        options.particles,
        walls=options.walls,
        moves=options.moves,
        beta=options.beta,
        dynamics=options.dynamics,
    )
    names = ",".join(options.observe).split(",")
    return icg.simulate(
        game,
        options.steps,
        replicas=options.replicas,
        first_replica=options.first_replica,
        observe=[name for name in names if name not in ("", "none")],
        start=options.start,
        seed=options.seed,
        checkpoint=options.file,
        **_playing_arguments(options, client),
    )


def _resume(options: Namespace, client: Any) -> icg.Run:
    if options.steps is None and options.log_times is not None:
        options.steps = icg.load(options.file).total_steps
    return icg.resume(options.file, options.steps, **_playing_arguments(options, client))


def _playing_arguments(options: Namespace, client: Any) -> dict[str, Any]:
    times = options.times
    if options.log_times is not None:
        times = icg.log_times(options.steps, as_count(options.log_times, "log-times", minimum=1))
    max_time = options.max_time
    if max_time is not None:
        max_time = max(max_time - (time.monotonic() - options.began), 0)
    return {
        "max_time": max_time,
        "every": options.every,
        "times": times,
        "checkpoint_every": options.checkpoint_every,
        "executor": client,
        "progress": options.progress,
    }
