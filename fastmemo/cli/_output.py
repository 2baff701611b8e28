"""A run as text, as a table and as a figure."""

import csv
import os
import zipfile
from pathlib import Path

import numpy as np

from fastmemo import icg, plot
from fastmemo.plot._axes import require_matplotlib

_MOST_RANGES = 8


def summary(run: icg.Run) -> str:
    game = run.game
    also_kept = f" (observing {', '.join(run.observe)})" if run.observe else ""
    rows = {
        "game": f"{game.sites:,} sites, {game.particles:,} particles, {game.walls} walls",
        "rule": f"{game.dynamics}, beta {game.beta:g}, moves per step {game.moves:,}",
        "steps": f"{run.steps:,}"
        + ("" if run.finished else f" of {run.total_steps:,}, unfinished"),
        "replicas": f"{run.replicas:,} (numbered {_ranges(run)}), seed {run.seed}",
        "records": f"{len(run.times):,}{also_kept}",
    }
    if len(run.times):
        error = f" +/- {run.width_se[-1]:.2g}" if run.replicas > 1 else ""
        rows["width"] = f"{run.mean_width[-1]:.2f}{error} at step {run.times[-1]:,}"
        rows["entropy"] = f"{run.entropy[-1]:.2f} nats"
    return "\n".join(f"{name:<9}{text}" for name, text in rows.items())


def _ranges(run: icg.Run) -> str:
    """Write the replica numbers as ranges, so that a job missing from a merge shows."""
    breaks = np.flatnonzero(np.diff(run.replica_ids) > 1) + 1
    pieces = np.split(run.replica_ids, breaks[:_MOST_RANGES])
    texts = [f"{ids[0]}-{ids[-1]}" if len(ids) > 1 else str(ids[0]) for ids in pieces]
    return ", ".join(texts if len(texts) <= _MOST_RANGES else [*texts[:-1], "..."])


def check_outputs(figure: str | None, table: str | None, run_files: list[str]) -> None:
    """Refuse, before any work, an output that could not be written or would destroy a run."""
    taken = {Path(name).expanduser().resolve() for name in run_files}
    for option, name in (("--plot", figure), ("--csv", table)):
        if name is None:
            continue
        path = Path(name)
        if path.resolve() in taken or (path.is_file() and zipfile.is_zipfile(path)):
            raise ValueError(f"{option} would overwrite {name}; choose another file")
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise ValueError(f"{option} cannot write {name}")
        taken.add(path.resolve())
    if figure is not None:
        require_matplotlib()
        from matplotlib.backend_bases import FigureCanvasBase

        if Path(figure).suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
            raise ValueError(f"--plot must end in a format such as .png, .svg or .pdf: {figure}")


def write_csv(run: icg.Run, path: str) -> None:
    columns = {
        "step": run.times,
        "mean_width": run.mean_width,
        "width_se": run.width_se,
        "entropy": run.entropy,
    }
    if run.energy is not None:
        columns["mean_energy"] = run.energy.mean(axis=0)
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(zip(*(column.tolist() for column in columns.values()), strict=True))


def write_plot(run: icg.Run, path: str) -> None:
    from matplotlib.figure import Figure

    pictures = ["width", *(name for name in ("lattice", "density") if name in run.observe)]
    figure = Figure(figsize=(7, 1 + 2.6 * len(pictures)), layout="constrained")
    for name, ax in zip(pictures, figure.subplots(len(pictures), squeeze=False).flat, strict=True):
        getattr(plot, name)(run, ax=ax)
    figure.savefig(path)
