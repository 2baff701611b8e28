"""Pictures of `fastmemo.icg` results."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmemo._arrays import Array, as_count
from fastmemo.plot._axes import add_legend, axes_or_new, require_matplotlib
from fastmemo.plot._resolution import (
    MOST_POINTS,
    binned_curve,
    cell_means,
    changing_sites,
    is_log_spaced,
    time_bins,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from fastmemo.icg import CausalEffect, EntropyProduction, Run


def overview(run: Run) -> Figure:
    """Draw all that a run observed, in panels that share their time axis."""
    require_matplotlib()
    from matplotlib.figure import Figure

    panels: list[Callable[..., Axes]] = [width]
    if "energy" in run.observe:
        panels.append(partial(observed, name="energy"))
    panels += [picture for picture in (lattice, density) if picture.__name__ in run.observe]
    figure = Figure(figsize=(7, 1 + 2.4 * len(panels)), dpi=120, layout="constrained")
    for draw, ax in zip(
        panels, figure.subplots(len(panels), sharex=True, squeeze=False).flat, strict=True
    ):
        draw(run, ax=ax).label_outer()
    return figure


def width(run: Run, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the mean width against time, in a band of two standard errors.

    With reflecting walls, a dashed line marks the exact equilibrium mean.
    """
    ax = axes_or_new(ax)
    colour = _draw_band(ax, run.times, _slicing(run.mean_width, run.width_se), label or _label(run))
    if (settled := run.equilibrium_width) is not None:
        style: dict[str, Any] = {"color": colour, "ls": "--", "lw": 1}
        low, high = ax.dataLim.intervaly
        if settled - high > 10 * (high - low):  # Showing the line would flatten the curve.
            ax.plot([], [], label=f"equilibrium, {settled:,.1f} (off the scale)", **style)
        else:
            ax.axhline(settled, label=f"equilibrium, {settled:,.1f}", **style)
    if not ax.child_axes:
        to_entropy = (lambda k: k * math.log(2), lambda entropy: entropy / math.log(2))
        entropy_axis = ax.secondary_yaxis("right", functions=to_entropy)
        entropy_axis.set_ylabel("entropy (nats)")
        entropy_axis.ticklabel_format(axis="y", style="plain", useOffset=False)
    _label_time(ax, run.times, "width")
    add_legend(ax)
    return ax


def observed(run: Run, name: str, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw an observable's mean over replicas, in a band of two standard errors."""
    ax = axes_or_new(ax)
    _draw_band(ax, run.times, partial(_over_replicas, getattr(run, name)), label or _label(run))
    _label_time(ax, run.times, name)
    add_legend(ax)
    return ax


def lattice(
    run: Run, replica: int = 0, *, sites: range | None = None, ax: Axes | None = None
) -> Axes:
    """Draw ``run.lattice[replica]`` over time, with occupied sites in black."""
    if run.lattice is None:
        raise ValueError("run has no lattices: simulate it with 'lattice' in observe")
    replica = as_count(replica, "replica", maximum=run.replicas - 1)
    ax = axes_or_new(ax)
    from matplotlib.colors import LinearSegmentedColormap

    # A cell with one particle or one hole among thousands must differ from an empty or full one.
    greys = LinearSegmentedColormap.from_list("mixed", ["0.75", "0.25"])
    colours = greys.with_extremes(under="white", over="black")
    _draw_sites(
        ax, run.times, run.lattice[replica], 1, sites, cmap=colours, vmin=1e-12, vmax=1 - 1e-12
    )
    return ax


def density(run: Run, *, sites: range | None = None, ax: Axes | None = None) -> Axes:
    """Draw the share of replicas in which each site is occupied, over time."""
    if "density" not in run.observe:
        raise ValueError("run has no density: simulate it with 'density' in observe")
    ax = axes_or_new(ax)
    if mesh := _draw_sites(ax, run.times, run._records["occupancy"], run.replicas, sites, vmin=0):
        ax.figure.colorbar(mesh, cax=ax.inset_axes((1.02, 0, 0.025, 1)), label="density")
    return ax


def causal_effect(
    result: CausalEffect, *, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the effect of the intervention against time, in a band of two standard errors."""
    ax = axes_or_new(ax)
    label = label or f"{result.moves} moves a step, against 1"
    _draw_band(ax, result.times, _slicing(result.effect, result.se), label)
    ax.axhline(0, color="grey", lw=0.8)
    _label_time(ax, result.times, "gain in mean width")
    add_legend(ax)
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
    add_legend(ax)
    return ax


def _label(run: Run) -> str:
    return f"mean of {run.replicas:,} replicas" if run.replicas > 1 else "one replica"


def _slicing(mean: Array, se: Array) -> Callable[[slice], tuple[Array, Array]]:
    return lambda times: (mean[times], se[times])


def _over_replicas(values: Array, times: slice) -> tuple[Array, Array]:
    part = values[:, times]
    return part.mean(axis=0), part.std(axis=0) / math.sqrt(max(len(part) - 1, 1))


def _draw_band(
    ax: Axes, times: Array, mean_and_se: Callable[[slice], tuple[Array, Array]], label: str
) -> Any:
    extremes = []
    if len(times) > MOST_POINTS:
        times, mean, *extremes, low, high = binned_curve(times, mean_and_se)
    else:
        mean, se = mean_and_se(slice(None))
        low, high = mean - 2 * se, mean + 2 * se
    (line,) = ax.plot(times, mean, lw=1.2, marker="o" if len(times) == 1 else "", label=label)
    ax.fill_between(times, low, high, color=line.get_color(), alpha=0.25, lw=0)
    if extremes:
        ax.fill_between(times, *extremes, color=line.get_color(), alpha=0.25, lw=1)
    return line.get_color()


def _draw_sites(
    ax: Axes, times: Array, counts: Array, full: int, sites: range | None, **colours: Any
) -> Any:
    """Draw ``counts[time, site] / full``, averaged into cells of at least a pixel."""
    _label_time(ax, times, "site")
    if not len(times):
        return None
    columns, rows = (max(int(pixels), 1) for pixels in ax.bbox.size)
    length = counts.shape[1]
    if sites is None:
        sites = changing_sites(counts) if length > rows else range(length)
    if len(sites) < length:
        ax.set_ylabel(f"site (of {length:,})")
    site_edges = np.linspace(0, len(sites), min(len(sites), rows) + 1).astype(int)
    time_edges = time_bins(times, columns, log=is_log_spaced(times))
    cells = cell_means(counts[:, sites.start : sites.stop], time_edges, site_edges) / full
    ends = (times[0], times[-1]) if times[-1] > times[0] else (times[0] - 0.5, times[0] + 0.5)
    between = (times[time_edges[1:-1] - 1] + times[time_edges[1:-1]]) / 2
    ax.set_xlim(*ends)
    bounds = [ends[0], *between, ends[1]], site_edges + sites.start - 0.5
    return ax.pcolormesh(*bounds, cells, rasterized=True, **colours)


def _label_time(ax: Axes, times: Array, quantity: str) -> None:
    ax.set(xlabel="step", ylabel=quantity)
    if ax.get_yscale() == "linear":
        ax.ticklabel_format(axis="y", style="plain", useOffset=False)
    if is_log_spaced(times):
        ax.set_xscale("symlog", linthresh=max(times[1], 1), linscale=0.6)
        ax.set_xlim(times[0], times[-1])
    elif ax.get_xscale() == "linear":
        ax.ticklabel_format(axis="x", scilimits=(0, 5))
