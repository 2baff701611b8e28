"""Pictures of `fastmemo.icg` results."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmemo._arrays import Array, as_count
from fastmemo.plot._axes import axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fastmemo.icg import CausalEffect, EntropyProduction, Run


_MOST_CELLS = 1200  # along each side of a picture of the lattice


def width(run: Run, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the mean width against time, in a band of two standard errors.

    With reflecting walls, a dashed line marks the exact equilibrium mean.
    """
    from fastmemo.icg._equilibrium import quick_mean_width

    ax = axes_or_new(ax)
    label = label or (f"mean of {run.replicas:,} replicas" if run.replicas > 1 else "one replica")
    colour = _draw_band(ax, run.times, run.mean_width, run.width_se, label)
    if (settled := quick_mean_width(run.game)) is not None:
        low, high = ax.get_ylim()
        ax.axhline(settled, color=colour, ls="--", lw=1, label=f"equilibrium, {settled:,.1f}")
        if settled - high > 10 * (high - low):  # Showing the line would flatten the curve.
            ax.set_ylim(low, high)
    if not ax.child_axes:
        to_entropy = (lambda k: k * math.log(2), lambda entropy: entropy / math.log(2))
        ax.secondary_yaxis("right", functions=to_entropy).set_ylabel("entropy (nats)")
    _label_time(ax, run.times, "width")
    ax.legend(loc="lower right")
    return ax


def lattice(run: Run, replica: int = 0, *, ax: Axes | None = None) -> Axes:
    """Draw ``run.lattice[replica]`` over time, with occupied sites in black."""
    if run.lattice is None:
        raise ValueError("run has no lattices: simulate it with 'lattice' in observe")
    replica = as_count(replica, "replica", maximum=run.replicas - 1)
    ax = axes_or_new(ax)
    _draw_sites(ax, run.times, run.lattice[replica], "Greys")
    return ax


def density(run: Run, *, ax: Axes | None = None) -> Axes:
    """Draw the share of replicas in which each site is occupied, over time."""
    if run.density is None:
        raise ValueError("run has no density: simulate it with 'density' in observe")
    ax = axes_or_new(ax)
    if mesh := _draw_sites(ax, run.times, run.density, "viridis"):
        ax.figure.colorbar(mesh, ax=ax, label="density")
    return ax


def causal_effect(
    result: CausalEffect, *, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the effect of the intervention against time, in a band of two standard errors."""
    ax = axes_or_new(ax)
    label = label or f"{result.moves} moves a step, against 1"
    _draw_band(ax, result.times, result.effect, result.se, label)
    ax.axhline(0, color="grey", lw=0.8)
    _label_time(ax, result.times, "gain in mean width")
    ax.legend()
    return ax


def entropy_production(
    result: EntropyProduction, *, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the entropy production against beta, with bars of two standard errors."""
    ax = axes_or_new(ax)
    order = result.betas.argsort()
    label = label or f"{result.game.sites:,} sites, {result.game.dynamics}"
    points = result.betas[order], result.production[order], 2 * result.se[order]
    ax.errorbar(*points, marker="o", markersize=4, capsize=2, label=label)
    ax.set(xlabel="beta", ylabel=f"entropy production, relative to beta = {result.betas[0]:g}")
    ax.legend()
    return ax


def _draw_band(ax: Axes, times: Array, mean: Array, se: Array, label: str) -> Any:
    (line,) = ax.plot(times, mean, lw=1.2, marker="o" if len(times) == 1 else "", label=label)
    ax.fill_between(times, mean - 2 * se, mean + 2 * se, color=line.get_color(), alpha=0.25, lw=0)
    return line.get_color()


def _draw_sites(ax: Axes, times: Array, values: Array, colours: str) -> Any:
    """Draw ``values[time, site]``, thinning the times and averaging the sites if they are many."""
    _label_time(ax, times, "site")
    if not len(times):
        return None
    sites = values.shape[1]
    kept = np.linspace(0, len(times) - 1, min(len(times), _MOST_CELLS)).astype(int)
    times, values = times[kept], values[kept]
    edges = np.linspace(0, sites, min(sites, _MOST_CELLS) + 1).astype(int)
    cells = [np.add.reduceat(row, edges[:-1], dtype=float) / np.diff(edges) for row in values]
    ends = (times[0], times[-1]) if times[-1] > times[0] else (times[0] - 0.5, times[0] + 0.5)
    bounds = np.concatenate([ends[:1], (times[:-1] + times[1:]) / 2, ends[1:]])
    ax.set_xlim(*ends)
    return ax.pcolormesh(
        bounds, edges - 0.5, np.transpose(cells), cmap=colours, vmin=0, vmax=1, rasterized=True
    )


def _label_time(ax: Axes, times: Array, quantity: str) -> None:
    ax.set(xlabel="step", ylabel=quantity)
    is_log_spaced = len(times) > 4 and times[len(times) // 2] < times[-1] / 10
    if is_log_spaced:
        ax.set_xscale("symlog", linthresh=max(times[1], 1), linscale=0.6)
        ax.set_xlim(times[0], times[-1])
    elif ax.get_xscale() == "linear":
        ax.ticklabel_format(axis="x", scilimits=(0, 5))
