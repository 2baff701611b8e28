"""A run in a few lines of text."""

import numpy as np

from fastmemo import icg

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
