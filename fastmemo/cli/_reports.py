"""What the command line says of a result: a few lines of text, a table and a figure."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastmemo import icg, plot
from fastmemo._arrays import Array

Result = icg.Run | icg.Scan | icg.FirstPassage

_MOST_RANGES = 8


class Report(NamedTuple):
    """The table and the figure are made only if they are asked for."""

    text: str
    columns: Callable[[], Mapping[str, Array]]
    figure: Callable[[], Any]


def report_on(result: Result, averaged: Sequence[str] = (), discard: int | None = None) -> Report:
    """Report on all of a result, with the time averages of the named observables."""
    if isinstance(result, icg.Scan):
        return table_of(result, averaged, discard)._replace(columns=result.to_dict)
    if isinstance(result, icg.FirstPassage):
        return _on_passage(result)
    if result.first_passage and not averaged:
        return _on_passage(result.first_passage)

    also_kept = f" (observing {', '.join(result.observe)})" if result.observe else ""
    rows = _setting(result, _steps(result))
    rows.append(("records", f"{len(result.times):,}{also_kept}"))
    if last := _last_values(result):
        rows.append(("width", f"{last.pop('width')} at step {result.times[-1]:,}"))
        rows += [("entropy", f"{result.entropy[-1]:.2f} nats"), *last.items()]
    for name in averaged:
        average = _time_average(result, name, discard)
        memory = f"autocorrelation time {average.autocorrelation_time:,.0f}"
        rows.append(
            ("average", f"{name} {_estimate(average)} from step {average.discard:,}, {memory}")
        )
    return Report(_as_list(rows), result.to_dict, partial(plot.overview, result))


def table_of(runs: icg.Scan, averaged: Sequence[str], discard: int | None) -> Report:
    """Report on the last record of each run, and the time averages of the named observables."""
    facts = [vars(run.game) | {"replicas": run.replicas, "seed": run.seed} for run in runs]
    shared = {
        name: value
        for name, value in facts[0].items()
        if all(each[name] == value for each in facts)
    }
    is_behind = any(len(run.times) and run.times[-1] < run.steps for run in runs)
    rows = [
        {name: str(value) for name, value in each.items() if name not in shared}
        | {"steps": _steps(run)}
        | ({"last record": f"{run.times[-1]:,}"} if is_behind and len(run.times) else {})
        | _last_values(run)
        for each, run in zip(facts, runs, strict=True)
    ]
    columns = runs.to_dict(final=True)
    for name in averaged:
        averages = [_time_average(run, name, discard) for run in runs]
        name = averages[0].name
        for row, average in zip(rows, averages, strict=True):
            row[f"average {name}"] = _estimate(average)
        columns[f"average_{name}"] = np.array([average.mean for average in averages])
        columns[f"average_{name}_se"] = np.array([average.se for average in averages])
    heading = ", ".join(f"{name} {value}" for name, value in shared.items())
    return Report(f"{heading}\n{_as_grid(rows)}", lambda: columns, partial(plot.overview, runs))


def _on_passage(result: icg.FirstPassage) -> Report:
    def figure() -> Any:
        from matplotlib.figure import Figure

        ax = Figure(figsize=(7, 4), dpi=120, layout="constrained").subplots()
        return plot.first_passage(result, ax=ax).figure

    steps = f"up to {result.horizon:,}" + ("" if result.finished else " so far, unfinished")
    levels = zip(result.widths, result.reached.sum(axis=0), result.mean, result.se, strict=True)
    rows = [
        {"width": f"{width:,}", "arrived": f"{count:,}", "mean steps": _with_error(mean, se, 0)}
        for width, count, mean, se in levels
    ]
    return Report(f"{_as_list(_setting(result, steps))}\n{_as_grid(rows)}", result.to_dict, figure)


def _setting(result: icg.Run | icg.FirstPassage, steps: str) -> list[tuple[str, str]]:
    game, ids = result.game, result.replica_ids
    bias = f", bias {game.bias:g}" if game.bias else ""
    moves = "moves" if game.update == "sequential" else f"{game.update} sweeps"
    return [
        ("game", f"{game.sites:,} sites, {game.particles:,} particles, {game.walls} walls"),
        ("rule", f"{game.dynamics}, beta {game.beta:g}{bias}, {moves} per step {game.moves:,}"),
        ("steps", steps),
        ("replicas", f"{len(ids):,} (numbered {_ranges(ids)}), seed {result.seed}"),
    ]


def _steps(run: icg.Run) -> str:
    return f"{run.steps:,}" + ("" if run.finished else f" of {run.total_steps:,}, unfinished")


def _ranges(replica_ids: Array) -> str:
    """Write the replica numbers as ranges, so that a job missing from a merge shows."""
    breaks = np.flatnonzero(np.diff(replica_ids) > 1) + 1
    pieces = np.split(replica_ids, breaks[:_MOST_RANGES])
    texts = [f"{ids[0]}-{ids[-1]}" if len(ids) > 1 else str(ids[0]) for ids in pieces]
    return ", ".join(texts if len(texts) <= _MOST_RANGES else [*texts[:-1], "..."])


def _last_values(run: icg.Run) -> dict[str, str]:
    last = run.to_dict(final=True) if len(run.times) else {}
    names = [column.removeprefix("mean_") for column in last if column.startswith("mean_")]
    return {name: _with_error(last[f"mean_{name}"][0], last[f"{name}_se"][0]) for name in names}


def _time_average(run: icg.Run, name: str, discard: int | None) -> icg.TimeAverage:
    average = run.time_average(name if name in run.observe else name.lower(), discard=discard)
    if np.ndim(average.mean):
        raise ValueError(f"--time-average takes single numbers; for {name}, use Run.time_average")
    return average


def _estimate(average: icg.TimeAverage) -> str:
    return _with_error(average.mean, average.se) + (" (too short)" if average.too_short else "")


def _with_error(mean: float, se: float, fewest_decimals: int = 2) -> str:
    """Write a mean to as many decimals as its error calls for."""
    if np.isnan(mean):
        return "-"
    if not se > 0:
        return f"{mean:.{fewest_decimals}f}"
    decimals = max(1 - int(np.floor(np.log10(se))), 0)
    return f"{mean:.{max(decimals, fewest_decimals)}f} +/- {se:.{decimals}f}"


def _as_list(rows: list[tuple[str, str]]) -> str:
    width = max(len(name) for name, _ in rows)
    return "\n".join(f"{name:<{width}} {text}" for name, text in rows)


def _as_grid(rows: list[dict[str, str]]) -> str:
    names = dict.fromkeys(name for row in rows for name in row)
    lines = [list(names), *([row.get(name, "-") for name in names] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.rjust, line, widths)) for line in lines)
