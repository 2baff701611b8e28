"""What each command does."""

import contextlib
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import CancelledError
from typing import Any

from fastmemo import icg, set_num_threads
from fastmemo._arrays import as_count
from fastmemo.cli._output import check_outputs, summary, write_csv, write_plot


def execute(options: Namespace) -> None:
    if options.command == "show":
        check_outputs(options.plot, options.csv, options.files)
        run = icg.merge(options.files)
    else:
        check_outputs(options.plot, options.csv, [options.file] if options.file else [])
        if options.threads is not None:
            set_num_threads(as_count(options.threads, "threads", minimum=1))
        with _cluster(options.scheduler) as client:
            run = (_simulate if options.command == "simulate" else _resume)(options, client)
    print(summary(run), flush=True)
    if options.csv:
        write_csv(run, options.csv)
    if options.plot:
        write_plot(run, options.plot)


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
    return {
        "every": options.every,
        "times": times,
        "checkpoint_every": options.checkpoint_every,
        "executor": client,
        "progress": options.progress,
    }


@contextlib.contextmanager
def _cluster(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise ImportError("--scheduler needs fastmemo's 'dask' extra") from error
    with Client(address) as client:
        try:
            yield client
        except (CancelledError, KilledWorker, RuntimeError) as error:
            raise ConnectionError(
                f"the cluster at {address} failed ({error!r}); with --out, the run is saved"
            ) from error
