"""What the command line says of a result: a few lines of text, a table and a figure."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastmemo import icg
from fastmemo._arrays import Array

Result = icg.Run | icg.Scan | icg.FirstPassage
Row = dict[str, str]

_MOST_RANGES = 8


class Report(NamedTuple):
    """The text to print, what makes the table if it is asked for, and what to draw."""

    text: str
    columns: Callable[[], Mapping[str, Array]]
    drawn: Result


def report_on(result: Result, averaged: Sequence[str] = (), discard: int | None = None) -> Report:
    """Report on all of a result, with the time averages of the named observables."""
    if isinstance(result, icg.Scan):
        return table_of(result, averaged, discard)._replace(columns=result.to_dict)
    if isinstance(result, icg.FirstPassage):
        text = f"{_as_list(_setting(result))}\n{_as_grid(_levels(result))}"
        return Report(text, result.to_dict, result)
    if result.first_passage and not averaged:
        return report_on(result.first_passage)

    also_kept = f" (observing {', '.join(result.observe)})" if result.observe else ""
    rows = [*_setting(result), ("records", f"{len(result.times):,}{also_kept}")]
    if last := _last_values(result):
        rows.append(("width", f"{last.pop('width')} at step {result.times[-1]:,}"))
        rows += [("entropy", f"{result.entropy[-1]:.2f} nats"), *last.items()]
    for name in averaged:
        average = _time_average(result, name, discard)
        text = f"{name} {_estimate(average)} from step {average.discard:,}"
        rows.append(
            ("average", f"{text}, autocorrelation time {average.autocorrelation_time:,.0f}")
        )
    return Report(_as_list(rows), result.to_dict, result)


def table_of(runs: icg.Scan, averaged: Sequence[str], discard: int | None) -> Report:
    """Report on the last record of each run, and the time averages of the named observables."""
    facts = [vars(run.game) | {"replicas": run.replicas, "seed": run.seed} for run in runs]
    shared = [name for name in facts[0] if len({each[name] for each in facts}) == 1]
    heading = ", ".join(f"{name} {facts[0][name]}" for name in shared)
    rows = [{name: str(each[name]) for name in each if name not in shared} for each in facts]
    passages = [passage for run in runs if (passage := run.first_passage)]
    if passages and not averaged:
        if len(passages) < len(runs):
            raise ValueError("--table takes either first passages or runs with records, not both")
        rows = [
            row | {"steps": _steps(passage)} | level
            for row, passage in zip(rows, passages, strict=True)
            for level in _levels(passage)
        ]
        return Report(f"{heading}\n{_as_grid(rows)}", lambda: _level_columns(passages), runs)

    is_behind = any(len(run.times) and run.times[-1] < run.steps for run in runs)
    for row, run in zip(rows, runs, strict=True):
        row["steps"] = _steps(run)
        if is_behind and len(run.times):
            row["last record"] = f"{run.times[-1]:,}"
        row |= _last_values(run)
    columns = runs.to_dict(final=True)
    for name in averaged:
        averages = [_time_average(run, name, discard) for run in runs]
        name = averages[0].name
        for row, average in zip(rows, averages, strict=True):
            row[f"average {name}"] = _estimate(average)
        columns[f"average_{name}"] = np.array([average.mean for average in averages])
        columns[f"average_{name}_se"] = np.array([average.se for average in averages])
    return Report(f"{heading}\n{_as_grid(rows)}", lambda: columns, runs)


def _levels(result: icg.FirstPassage) -> list[Row]:
    levels = zip(result.widths, result.reached.sum(axis=0), result.mean, result.se, strict=True)
    return [
        {"width": f"{width:,}", "arrived": f"{count:,}", "mean steps": _with_error(mean, se, 0)}
        for width, count, mean, se in levels
    ]


def _level_columns(passages: list[icg.FirstPassage]) -> dict[str, Array]:
    rows: list[dict[str, Any]] = [
        {"width": width, "arrived": count, "mean_steps": mean, "steps_se": se}
        | {"horizon": it.horizon, **vars(it.game), "replicas": len(it.steps), "seed": it.seed}
        for it in passages
        for width, count, mean, se in zip(it.widths, it.reached.sum(0), it.mean, it.se, strict=True)
    ]
    return {name: np.array([row[name] for row in rows], object) for name in rows[0]}


def _setting(result: icg.Run | icg.FirstPassage) -> list[tuple[str, str]]:
    game, ids = result.game, result.replica_ids
    bias = f", bias {game.bias:g}" if game.bias else ""
    moves = "moves" if game.update == "sequential" else f"{game.update} sweeps"
    return [
        ("game", f"{game.sites:,} sites, {game.particles:,} particles, {game.walls} walls"),
        ("rule", f"{game.dynamics}, beta {game.beta:g}{bias}, {moves} per step {game.moves:,}"),
        ("steps", _steps(result)),
        ("replicas", f"{len(ids):,} (numbered {_ranges(ids)}), seed {result.seed}"),
    ]


def _steps(run: icg.Run | icg.FirstPassage) -> str:
    if isinstance(run, icg.FirstPassage):
        return f"up to {run.horizon:,}" + ("" if run.finished else " so far, unfinished")
    return f"{run.steps:,}" + ("" if run.finished else f" of {run.total_steps:,}, unfinished")


def _ranges(replica_ids: Array) -> str:
    """Write the replica numbers as ranges, so that a job missing from a merge shows."""
    breaks = np.flatnonzero(np.diff(replica_ids) > 1) + 1
    pieces = np.split(replica_ids, breaks[:_MOST_RANGES])
    texts = [f"{ids[0]}-{ids[-1]}" if len(ids) > 1 else str(ids[0]) for ids in pieces]
    return ", ".join(texts if len(texts) <= _MOST_RANGES else [*texts[:-1], "..."])


def _last_values(run: icg.Run) -> Row:
    last = run.to_dict(final=True) if len(run.times) else {}
    names = [column.removeprefix("mean_") for column in last if column.startswith("mean_")]
    return {name: _with_error(last[f"mean_{name}"][0], last[f"{name}_se"][0]) for name in names}


def _time_average(run: icg.Run, name: str, discard: int | None) -> icg.TimeAverage:
    average = run.time_average(name if name in run.observe else name.lower(), discard=discard)
    if np.ndim(average.mean):
        raise ValueError(f"--time-average takes single numbers; for {name}, use Run.time_average")
    return average


def _estimate(average: icg.TimeAverage) -> str:
    doubt = " (too short)" if average.too_short else ""
    return _with_error(float(average.mean), float(average.se)) + doubt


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


def _as_grid(rows: list[Row]) -> str:
    names = dict.fromkeys(name for row in rows for name in row)
    lines = [list(names), *([row.get(name, "-") for name in names] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.rjust, line, widths)) for line in lines)
