"""Pictures of `fastmemo.icg` results."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

import fastmemo
from fastmemo._arrays import Array, as_choice, as_count
from fastmemo.plot._axes import add_legend, axes_or_new, require_matplotlib
from fastmemo.plot._resolution import draw_cells, draw_curve, label_time, spread_over

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from fastmemo.icg import CausalEffect, EntropyProduction, FirstPassage, Run

_MOST_CURVES = 10  # of one observable's particles or bonds, or of a first passage's levels
_DASHES = ("-", "--", ":", "-.")
_OF_SITES = ("lattice", "density")


def overview(run: Run | FirstPassage | Iterable[Run | FirstPassage]) -> Figure:
    """Draw all that was observed, in panels that share their time axis.

    Parameters
    ----------
    run
        A run, or several, whose curves are then overlaid on the clock of sweeps. First passages,
        and the runs in their files, are drawn by `first_passage`.

    Returns
    -------
    matplotlib.figure.Figure
        It is not one of pyplot's, so it needs no display and no closing.

    Examples
    --------
    >>> from fastmemo import icg
    >>> figure = overview(icg.simulate(icg.Game(50, 10), 1e4, observe=["energy", "density"]))
    >>> [ax.get_ylabel() for ax in figure.axes]
    ['width', 'energy', 'site']
    """
    require_matplotlib()
    from matplotlib.figure import Figure

    results = list(run) if isinstance(run, Iterable) else [run]
    passages: list[Any] = [getattr(each, "first_passage", each) for each in results]
    if passages and all(isinstance(each, fastmemo.icg.FirstPassage) for each in passages):
        panels = [partial(first_passage, passages)]
    else:
        panels = _panels(_listed(results, "run", fastmemo.icg.Run))
    height = 1.2 + (2.4 + 0.08 * (len(results) - 1)) * len(panels)
    figure = Figure(figsize=(7, height), dpi=120, layout="constrained")
    axes = figure.subplots(len(panels), sharex=True, squeeze=False)
    for draw, ax in zip(panels, axes.flat, strict=True):
        draw(ax=ax).label_outer()
    return figure


def width(
    run: Run | Iterable[Run],
    *,
    clock: Literal["steps", "sweeps"] | None = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the mean width against time, in a band of two standard errors.

    A dashed line marks the exact equilibrium mean, if the game has one. Past 5,000 records, the
    curve and its band are means over about a pixel, and a paler band shows the curve's extremes.

    Parameters
    ----------
    run
        A run, or several to overlay.
    clock
        By default ``"steps"`` for one run, and for several ``"sweeps"``, which all games share.
    label
        For the legend. Several runs are also labelled by how their games differ.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from fastmemo import icg
    >>> width(icg.scan([icg.Game(50, 10, beta=beta) for beta in (-2, 2)], 1e4)).get_xlabel()
    'sweep'
    """
    runs = _listed(run, "run", fastmemo.icg.Run)
    clock, ax = _as_clock(clock, runs), axes_or_new(ax)
    colours = [
        draw_curve(ax, _times(each, clock), _slicing(each.mean_width, each.width_se), name)
        for each, name in zip(runs, _labels(runs, label), strict=True)
    ]
    _draw_equilibria(ax, [each.equilibrium_width for each in runs], colours)
    if not ax.child_axes:
        to_entropy = (lambda k: k * math.log(2), lambda entropy: entropy / math.log(2))
        entropy_axis = ax.secondary_yaxis("right", functions=to_entropy)
        entropy_axis.set_ylabel("entropy (nats)")
        entropy_axis.ticklabel_format(axis="y", style="plain", useOffset=False)
    return _labelled(ax, runs, clock, "width")


def observed(
    run: Run | Iterable[Run],
    name: str,
    *,
    clock: Literal["steps", "sweeps"] | None = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw an observable's mean over replicas against time, in a band of two standard errors.

    Parameters
    ----------
    run, clock, label, ax
        As in `width`.
    name
        A key of `Run.observed`, other than the lattice and the density. Of many particles or
        bonds, ten are drawn.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from fastmemo import icg
    >>> run = icg.simulate(icg.Game(50, 10), 1e4, replicas=20, observe=icg.Current([9, 20]))
    >>> [line.get_label() for line in observed(run, "current").lines]
    ['bond 9', 'bond 20']
    """
    runs = _listed(run, "run", fastmemo.icg.Run)
    if name in _OF_SITES:
        raise ValueError(f"name {name!r} has a picture of its own: use plot.{name}")
    for each in runs:
        _require_observed(each, name)
    clock, ax = _as_clock(clock, runs), axes_or_new(ax)
    for each, whose in zip(runs, _labels(runs, label), strict=True):
        values = np.atleast_3d(each.observed[name])
        for column in spread_over(values.shape[2], _MOST_CURVES):
            parts = [whose] if label or len(runs) > 1 else []
            text = ", ".join(parts + _column_label(each, name, column)) or whose
            draw_curve(ax, _times(each, clock), partial(_over_replicas, values[..., column]), text)
    return _labelled(ax, runs, clock, "position" if name in ("tagged", "positions") else name)


def lattice(
    run: Run, replica: int = 0, *, sites: range | None = None, ax: Axes | None = None
) -> Axes:
    """Draw one replica's lattice over time, with occupied sites in black.

    A pixel that holds both particles and holes is grey, however few there are of either.

    Parameters
    ----------
    run
        A run that observed ``"lattice"``.
    replica
        Its row in ``run.lattice``.
    sites
        The sites to show. By default all, or if they outnumber the pixels, those that ever change.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from fastmemo import icg
    >>> run = icg.simulate(icg.Game(1e5, 5e4), 1e8, every=1e6, observe="lattice")
    >>> lattice(run).get_ylabel()
    'site (of 100,000)'
    """
    _require_observed(run, "lattice")
    row = as_count(replica, "replica", maximum=run.replicas - 1)
    values, ax = run.observed["lattice"][row], axes_or_new(ax)
    ax.set_title(f"replica {run.replica_ids[row]}, particles in black", loc="left", size="small")
    from matplotlib.colors import LinearSegmentedColormap

    greys = LinearSegmentedColormap.from_list("mixed", ["0.75", "0.25"])
    colours = greys.with_extremes(under="white", over="black")
    draw_cells(ax, run.times, values, 1, sites, cmap=colours, vmin=1e-12, vmax=1 - 1e-12)
    return ax


def density(run: Run, *, sites: range | None = None, ax: Axes | None = None) -> Axes:
    """Draw the share of replicas in which each site is occupied, over time.

    Parameters
    ----------
    run
        A run that observed ``"density"``.
    sites, ax
        As in `lattice`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from fastmemo import icg
    >>> run = icg.simulate(icg.Game(50, 10), 1e4, replicas=100, observe="density")
    >>> float(density(run, sites=range(20)).get_ylim()[1])
    19.5
    """
    _require_observed(run, "density")
    ax = axes_or_new(ax)
    if mesh := draw_cells(ax, run.times, np.asarray(run.occupancy), run.replicas, sites, vmin=0):
        ax.figure.colorbar(mesh, cax=ax.inset_axes((1.02, 0, 0.025, 1)), label="density")
    return ax


def first_passage(result: FirstPassage | Iterable[FirstPassage], *, ax: Axes | None = None) -> Axes:
    """Draw the share of replicas that have reached each width, against time.

    Parameters
    ----------
    result
        One, of which up to ten levels are drawn, or several, with up to four levels each. A curve
        that ends below 1 has replicas that never arrived.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from fastmemo import icg
    >>> result = icg.first_passage(icg.Game(30, 5), [10, 20], max_steps=1e5, replicas=100)
    >>> [line.get_label() for line in first_passage(result).lines]
    ['width 10', 'width 20']
    """
    results, ax = _listed(result, "result", fastmemo.icg.FirstPassage), axes_or_new(ax)
    latest = max(max(each.steps.max(), 2) for each in results)
    for place, (each, whose) in enumerate(zip(results, _labels(results, None), strict=True)):
        levels = spread_over(len(each.widths), _MOST_CURVES if len(results) == 1 else len(_DASHES))
        for rank, level in enumerate(levels):
            arrivals = np.sort(each.steps[each.reached[:, level], level])
            end = latest if len(arrivals) == len(each.steps) else each.horizon
            steps = np.union1d(arrivals[spread_over(len(arrivals), 1000)], [1, end]).clip(min=1)
            shares = arrivals.searchsorted(steps, side="right") / len(each.steps)
            label = f"width {each.widths[level]:,}"
            (line,) = ax.step(steps, shares, where="post", lw=1.2, label=label)
            if len(results) > 1:
                line.set(color=f"C{place}", ls=_DASHES[rank], label=f"{whose}, {label}")
    earliest = min(each.steps.min(where=each.steps > 0, initial=latest) for each in results)
    ax.set(xlabel="step", ylabel="share of replicas arrived", xscale="log")
    ax.set_yticks(np.linspace(0, 1, 6))
    ax.set_xlim(earliest / 2, latest)
    add_legend(ax)
    return ax


def causal_effect(
    result: CausalEffect, *, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the effect of the intervention against time, in a band of two standard errors.

    Parameters
    ----------
    result
        From `fastmemo.icg.causal_effect`.
    label, ax
        The text for the legend, and where to draw.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from fastmemo import icg
    >>> causal_effect(icg.causal_effect(icg.Game(50, 10), 1000)).get_ylabel()
    'gain in mean width'
    """
    ax = axes_or_new(ax)
    label = label or f"{result.moves} moves a step, against 1"
    draw_curve(ax, result.times, _slicing(result.effect, result.se), label)
    ax.axhline(0, color="grey", lw=0.8)
    label_time(ax, [result.times], "step", "gain in mean width")
    add_legend(ax)
    return ax


def entropy_production(
    result: EntropyProduction, *, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the entropy production against beta, with bars of two standard errors.

    Parameters
    ----------
    result
        From `fastmemo.icg.entropy_production`.
    label, ax
        The text for the legend, and where to draw.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from fastmemo import icg
    >>> entropy_production(icg.entropy_production(icg.Game(30, 10), [0, 1], 1000)).get_xlabel()
    'beta'
    """
    ax = axes_or_new(ax)
    order = result.betas.argsort()
    label = label or f"{result.game.sites:,} sites, {result.game.dynamics}"
    points = result.betas[order], result.production[order], 2 * result.se[order]
    ax.errorbar(*points, marker="o", markersize=4, capsize=2, label=label)
    ax.set(xlabel="beta", ylabel=f"entropy production, relative to beta = {result.betas[0]:g}")
    add_legend(ax)
    return ax


def _listed(results: Any, name: str, kind: type) -> list[Any]:
    listed = list(results) if isinstance(results, Iterable) else [results]
    if not listed or not all(isinstance(each, kind) for each in listed):
        raise TypeError(f"{name} must be a {kind.__name__}, or a list of one or more")
    return listed


def _panels(runs: list[Run]) -> list[partial[Axes]]:
    names = dict.fromkeys(name for each in runs for name in each.observed if name != "width")
    panels = [partial(width, runs)]
    for name in names:
        if name not in _OF_SITES:
            having = [each for each in runs if name in each.observe]
            panels.append(partial(observed, having, name, clock=_as_clock(None, runs)))
        elif len(runs) == 1:
            panels.append(partial(lattice if name == "lattice" else density, runs[0]))
    return sorted(panels, key=lambda panel: panel.func in (lattice, density))  # curves first


def _labelled(ax: Axes, runs: list[Run], clock: str, quantity: str) -> Axes:
    label_time(ax, [_times(each, clock) for each in runs], clock[:-1], quantity)
    add_legend(ax)
    return ax


def _as_clock(clock: str | None, runs: list[Run]) -> Any:
    if clock is None:
        return "steps" if len(runs) == 1 else "sweeps"
    return as_choice(clock, "clock", ("steps", "sweeps"))


def _times(run: Run, clock: str) -> Array:
    return run.times if clock == "steps" else run.sweeps


def _require_observed(run: Run, name: str) -> None:
    if name not in run.observe:
        raise ValueError(f"run has no {name}: simulate it with {name!r} in observe")


def _labels(runs: Sequence[Run | FirstPassage], label: str | None) -> list[str]:
    """Name each run by what sets it apart from the others."""
    if len(runs) == 1:
        count = len(runs[0].replica_ids)
        return [label or (f"mean of {count:,} replicas" if count > 1 else "one replica")]
    games = [vars(run.game) for run in runs]
    differing = [name for name in games[0] if len({game[name] for game in games}) > 1]
    labels = []
    for place, game in enumerate(games):
        parts = [
            game[name] if isinstance(game[name], str) else f"{name} {game[name]:,.10g}"
            for name in differing
        ]
        if games.count(game) > 1:
            parts.append(f"run {place}")
        labels.append(", ".join([label, *parts] if label else parts))
    return labels


def _column_label(run: Run, name: str, column: int) -> list[str]:
    if name == "positions":
        return [f"particle {column:,}"]
    observable: Any = run.observables[run.observe.index(name)]
    if name == "tagged":
        return [f"particle {np.ravel(observable.particles)[column]:,}"]
    return [f"bond {np.ravel(observable.bond)[column]:,}"] if name == "current" else []


def _slicing(mean: Array, se: Array) -> Callable[[slice], tuple[Array, Array]]:
    return lambda times: (mean[times], se[times])


def _over_replicas(values: Array, times: slice) -> tuple[Array, Array]:
    part = values[:, times]
    return part.mean(axis=0), part.std(axis=0) / math.sqrt(max(len(part) - 1, 1))


def _draw_equilibria(ax: Axes, widths: list[float | None], colours: list[Any]) -> None:
    """Mark each with a dashed line, unless it is so far off that it would flatten the curves."""
    low, high = ax.dataLim.intervaly
    marks = {
        settled: colour if widths.count(settled) == 1 else "grey"
        for settled, colour in zip(widths, colours, strict=True)
        if settled is not None
    }
    near = [settled for settled in marks if not settled - high > 10 * (high - low)]
    for settled in near:
        ax.axhline(settled, color=marks[settled], ls="--", lw=1)
    if len(marks) == 1:
        ((settled, colour),) = marks.items()
        text = f"equilibrium, {settled:,.1f}" + ("" if near else " (off the scale)")
        ax.plot([], [], "--", color=colour, lw=1, label=text)
    elif near:
        ax.plot([], [], "--", color="grey", lw=1, label="equilibrium")
