"""The Axes that a picture is drawn on."""

from __future__ import annotations

import importlib.util
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def require_matplotlib() -> None:
    """Raise ImportError, saying what to install, if matplotlib is missing."""
    if importlib.util.find_spec("matplotlib") is None:
        raise ImportError("plots need matplotlib, which fastmemo's 'plot' extra installs")


def axes_or_new(ax: Axes | None) -> Axes:
    """Return ``ax``, or the Axes of a new figure."""
    if ax is not None:
        return ax
    require_matplotlib()
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(7, 4), layout="constrained")[1]


def add_legend(ax: Axes) -> None:
    """Put a legend at the top of the Axes, and raise their limit until it covers no curve."""
    count = len(ax.get_legend_handles_labels()[1])
    legend = ax.legend(loc="upper left", ncols=count, fontsize="small", frameon=False)
    for columns in range(count - 1, 0, -1):
        if legend.get_window_extent().width < 0.9 * ax.bbox.width:
            break
        legend = ax.legend(loc="upper left", ncols=columns, fontsize="small", frameon=False)
    if not ax.get_autoscaley_on():  # The user has set the limits.
        return
    share = min(legend.get_window_extent().height / ax.bbox.height + 0.02, 0.7)
    ax.autoscale(axis="y")
    scale = ax.yaxis.get_transform()
    low, high = scale.transform(ax.get_ylim())
    # `auto` lets curves that are added later widen the limits again.
    ax.set_ylim(*scale.inverted().transform([low, low + (high - low) / (1 - share)]), auto=True)
