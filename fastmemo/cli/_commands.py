"""What each command does."""

import contextlib
import itertools
import time
import warnings
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from fastmemo import icg, set_num_threads
from fastmemo._arrays import as_count
from fastmemo.cli._cluster import connected
from fastmemo.cli._output import Outputs, write_csv
from fastmemo.cli._reports import Result, report_on, table_of
from fastmemo.icg.files import write_elsewhere, write_whole
from fastmemo.icg.signals import StopSignals


def execute(options: Namespace) -> bool:
    """Carry out a command. Return False if it ran out of time."""
    if options.command == "compile":
        from fastmemo.cli._compile import fill_cache  # It imports every module.

        fill_cache(options.modules)
    elif options.command == "show":
        _show(options)
    else:
        return _play(options).finished
    return True


def _show(options: Namespace) -> None:
    files = [file for path in options.files for file in _run_files_at(path)]
    outputs = Outputs(options.csv, options.plot, files)
    if options.discard is not None and not options.time_average:
        raise ValueError("--discard needs --time-average")
    if options.table:
        outputs.deliver(table_of(_ensembles(files), options.time_average, options.discard))
        return
    try:
        run = icg.merge(files)
    except ValueError as error:
        hint = "; --table shows different runs side by side" if " differ in " in str(error) else ""
        raise ValueError(f"{error}{hint}") from None
    outputs.deliver(report_on(run, options.time_average, options.discard))


def _run_files_at(path: Path) -> list[Path]:
    """Return a folder's run files, with 9.npz before 10.npz, or else the path itself."""
    return sorted(path.glob("*.npz"), key=lambda file: (len(file.name), file)) or [path]


def _ensembles(files: list[Path]) -> icg.Scan:
    """Load runs, and merge those that are jobs of one array and have come equally far."""
    arrays = defaultdict(list)
    for run in map(icg.load, files):
        arrays[run.game, run.seed, run.branch, run.steps, run.observables].append(run)
    runs: list[icg.Run] = []
    for jobs in arrays.values():
        try:
            runs.append(icg.merge(jobs))
        except ValueError:  # They differ in some other way, so each has a row.
            runs += jobs
    return icg.Scan(runs)


def _play(options: Namespace) -> Result:
    if options.max_time is not None and options.file is None:
        raise ValueError("--max-time needs --out, or the run could not go on")
    if options.command == "scan" and options.file:  # The other outputs may be meant for it too.
        options.file.mkdir(parents=True, exist_ok=True)
    outputs = Outputs(options.csv, options.plot, filter(None, [options.file, *options.files]))
    if options.threads is not None:
        set_num_threads(as_count(options.threads, "threads", minimum=1))
    with contextlib.ExitStack() as cluster:
        play = _resume if options.command == "resume" else _begin
        result = play(options, cluster.enter_context(connected(options.scheduler)))
        with _saved_unless_delivered(result, options):
            cluster.close()
            outputs.deliver(report_on(result), is_saved=options.file is not None)
    return result


@contextlib.contextmanager
def _saved_unless_delivered(result: Result, options: Namespace) -> Iterator[None]:
    """If any error or signal ends the block, give the work a file, unless it has one."""
    with StopSignals() as signals:
        try:
            yield
        except BaseException as error:
            if options.file is None:
                with signals.deferred():
                    options.file, options.rescued = _rescue(result), True
            if isinstance(error, Exception):
                cause = str(error) or type(error).__name__
                raise OSError(f"{cause}; the work is saved in {options.file}") from error
            raise


def _rescue(result: Result) -> Path:
    if isinstance(result, icg.Run):
        return write_elsewhere(Path("run.npz"), result.save)
    if isinstance(result, icg.FirstPassage):
        write = partial(write_csv, result.to_dict())
        return write_elsewhere(Path("passage.csv"), lambda path: write_whole(path, write))

    def save_each(folder: Path) -> None:
        folder.mkdir()
        for place, run in enumerate(result):
            run.save(folder / f"{place}.npz")

    return write_elsewhere(Path("scan"), save_each)


def _begin(options: Namespace, client: Any) -> Result:
    earlier = icg.merge(options.files) if options.files else None
    inherited = vars(earlier.game) if earlier else {}
    typed = {it.name: values for it in fields(icg.Game) if (values := getattr(options, it.name))}
    games = [
        icg.Game(**inherited | dict(zip(typed, values, strict=True)))
        for values in itertools.product(*typed.values())
    ]
    keywords: dict[str, Any] = _playing(options, client) | {
        "replicas": options.replicas,
        "first_replica": options.first_replica,
        "start": earlier or options.start,
        "seed": options.seed,
        "checkpoint": options.file,
    }
    if options.command == "first-passage":
        return icg.first_passage(games[0], options.widths, max_steps=options.max_steps, **keywords)
    keywords |= _schedule(options) | {"observe": _observables(options)}
    if options.command == "scan":
        return icg.scan(games, options.steps, **keywords)
    return icg.simulate(games[0], options.steps, **keywords)


def _resume(options: Namespace, client: Any) -> Result:
    if options.log_times is not None:
        warnings.filterwarnings("ignore", "times left out")  # These always begin at step 0.
        if options.steps is None:
            options.steps = icg.load(options.file).total_steps
    keywords = _schedule(options) | _playing(options, client)
    return icg.resume(options.file, options.steps, **keywords)


def _observables(options: Namespace) -> list[Any]:
    names = ",".join(options.observe).split(",")
    observe: list[Any] = [name for name in names if name not in ("", "none")]
    for name, kind in (("tagged", icg.Tagged), ("current", icg.Current)):
        if name in observe:
            raise ValueError(f"--observe {name} does not say which; use --{name} with numbers")
        if chosen := getattr(options, name):
            observe.append(kind(chosen if len(chosen) > 1 else chosen[0]))
    return observe


def _schedule(options: Namespace) -> dict[str, Any]:
    times = options.times
    if options.log_times is not None:
        times = icg.log_times(options.steps, as_count(options.log_times, "log-times", minimum=1))
    return {"every": options.every, "times": times}


def _playing(options: Namespace, client: Any) -> dict[str, Any]:
    spent = time.monotonic() - options.began
    return {
        "max_time": None if options.max_time is None else max(options.max_time - spent, 0),
        "checkpoint_every": options.checkpoint_every,
        "executor": client,
        "progress": options.progress,
    }
