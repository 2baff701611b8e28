"""What a run can observe. Runs, files, merging, pacing and tables know only `Observable`."""

import numbers
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numba.core.errors import NumbaError
from numba.extending import is_jitted
from numpy.typing import ArrayLike

from fastmemo._arrays import Array, as_choice, as_count, as_numeric
from fastmemo.icg._game import Game
from fastmemo.kernels.icg import NOT_YET

Reduction = Literal["each", "sum", "running"]
Integers = int | tuple[int, ...]


class Observable:
    """A quantity to record.

    Its ``reduction`` says what is kept: ``"each"`` has ``[replica, time, *shape]``, and ``"sum"``
    has ``[time, *shape]``, summed over replicas. ``"running"`` has ``[replica, *shape]``, which
    starts at ``initial``, is updated at every step, and travels with the replica's state.
    """

    name: str
    dtype: Any = np.int64
    reduction: Reduction = "each"
    initial = 0
    needs_positions = True
    """Whether an engine must list the positions for a record."""
    reads_positions = True
    """Whether a record takes time in proportion to the particles."""
    reads_start = False

    @property
    def array(self) -> str:
        """The name of its array in a run file."""
        return self.name

    @property
    def stored(self) -> Any:
        """What a run file's header says of it, for `from_stored`."""
        return self.name

    def _shape(self, game: Game) -> tuple[int, ...]:
        """Return the shape of one value, or raise ValueError if the game has no such quantity."""
        return ()

    def _labels(self, game: Game) -> list[str]:
        """Name each number in one value, or none if they do not belong in a table."""
        return [] if self._shape(game) else [self.name]

    def _wiring(self, game: Game, values: Array, start: Array | None) -> dict[str, Any]:
        """Return the fields of the kernels' `Records` and `Probes` that fill ``values``."""
        return {self.array: values}


@dataclass(frozen=True)
class _Plain(Observable):
    """An observable without arguments. ``axis`` is the length of a value, or the game's field."""

    name: str
    axis: str | int | None = None
    dtype: Any = np.int64
    reduction: Reduction = "each"
    renamed: str | None = None

    def __post_init__(self) -> None:
        vars(self)["needs_positions"] = vars(self)["reads_positions"] = isinstance(self.axis, str)

    def __repr__(self) -> str:
        return repr(self.name)

    @property
    def array(self) -> str:
        return self.renamed or self.name

    def _shape(self, game: Game) -> tuple[int, ...]:
        if self.axis is None:
            return ()
        return (getattr(game, self.axis) if isinstance(self.axis, str) else self.axis,)


WIDTH = _Plain("width")
WIDTH_MOMENTS = _Plain("width_moments", 2, reduction="sum")
AREA = _Plain("area", reduction="running")
NAMED = {
    each.name: each
    for each in (
        WIDTH,
        _Plain("energy"),
        _Plain("lattice", "sites", np.int8),
        _Plain("density", "sites", np.int32, "sum", renamed="occupancy"),
        _Plain("positions", "particles", renamed="paths"),
    )
}


class _Listed(Observable):
    """An observable of one whole number, or of a list of them, which then gets an axis."""

    reads_positions = False
    _argument: str

    def __init__(self, chosen: ArrayLike) -> None:
        values = as_numeric(list(chosen) if isinstance(chosen, range) else chosen, self._argument)
        if values.ndim > 1 or not values.size:
            raise ValueError(f"{self._argument} must be a whole number, or a list of one or more")
        whole = [
            as_count(each, self._argument, minimum=-(2**62)) for each in values.ravel().tolist()
        ]
        self.chosen: Integers = tuple(whole) if values.ndim else whole[0]
        self.vector, self._extremes = np.array(whole, np.int64), (min(whole), max(whole))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Observable) and self.stored == other.stored

    def __hash__(self) -> int:
        return hash(self.chosen)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({np.array(self.chosen).tolist()})"

    @property
    def stored(self) -> Any:
        return {self.name: self.chosen}

    def _labels(self, game: Game) -> list[str]:
        if isinstance(self.chosen, int):
            return [self.name]
        return [f"{self.name}_{each}" for each in self.chosen]

    def _shape_within(self, low: int, high: int) -> tuple[int, ...]:
        for each in self._extremes:
            as_count(each, f"in this game, {self._argument}", minimum=low, maximum=high)
        return () if isinstance(self.chosen, int) else self.vector.shape


class Tagged(_Listed):
    """The positions of some particles, for ``observe``. On a ring they count every turn.

    Parameters
    ----------
    particles
        A particle's number, or a list of them. Particles are numbered from the left, and -1 is the
        last. ``observed["tagged"]`` is ``[replica, time]``, with one more axis for a list.

    Examples
    --------
    >>> from fastmemo import icg
    >>> run = icg.simulate(icg.Game(100, 10), 1000, observe=icg.Tagged([0, -1]))
    >>> run.observed["tagged"][0, 0]
    array([0, 9])
    """

    name, _argument = "tagged", "particles"

    def __init__(self, particles: ArrayLike) -> None:
        super().__init__(particles)
        self.particles = self.chosen

    def _shape(self, game: Game) -> tuple[int, ...]:
        return self._shape_within(-game.particles, game.particles - 1)

    def _wiring(self, game: Game, values: Array, start: Array | None) -> dict[str, Any]:
        return {"tagged": np.atleast_3d(values), "tags": self.vector % game.particles}


class Current(_Listed):
    """The net number of particles that have crossed a bond to the right, for ``observe``.

    Parameters
    ----------
    bond
        A bond's number, or a list of them. Bond i joins site i to the next. ``observed["current"]``
        is ``[replica, time]``, with one more axis for a list, and counts from step 0.

    Examples
    --------
    >>> from fastmemo import icg
    >>> run = icg.simulate(icg.Game(20, 5, bias=1), 1e4, observe=icg.Current(4))
    >>> run.observed["current"][0, [0, -1]]
    array([0, 5])
    """

    name, _argument, reads_start = "current", "bond", True

    def __init__(self, bond: ArrayLike) -> None:
        super().__init__(bond)
        self.bond = self.chosen

    def _shape(self, game: Game) -> tuple[int, ...]:
        return self._shape_within(0, game.sites - (1 if game.walls == "periodic" else 2))

    def _wiring(self, game: Game, values: Array, start: Array | None) -> dict[str, Any]:
        return {
            "current": np.atleast_3d(values),
            "bonds": self.vector.copy(),  # Unpickled, it may be read-only: another type.
            "start": np.array(start, ndmin=2),
            "crossed_at_start": np.empty((len(values), len(self.vector)), np.int64),
        }


class Levels(_Listed):
    """The first step at which the width reaches each of some levels, in order of size."""

    name, _argument, reduction, initial = "passage", "widths", "running", NOT_YET

    def _shape(self, game: Game) -> tuple[int, ...]:
        self._shape_within(0, game.sites - 1)
        return self.vector.shape

    def _wiring(self, game: Game, values: Array, start: Array | None) -> dict[str, Any]:
        return {"levels": np.sort(self.vector), "passage": values}


@dataclass(frozen=True)
class Custom(Observable):
    """A quantity of your own, for ``observe``.

    Parameters
    ----------
    function
        A `numba.njit` function that takes the ordered positions, an int64 vector, and returns a
        number. A run file does not hold it, so `resume` must be given it again.
    name
        Its key in ``observed``, where it is float64, ``[replica, time]``.

    Examples
    --------
    >>> import numba
    >>> from fastmemo import icg
    >>> centre = icg.Custom(numba.njit(lambda positions: positions.mean()), "centre")
    >>> float(icg.simulate(icg.Game(100, 10), 1000, observe=centre).observed["centre"][0, 0])
    4.5
    """

    function: Callable[[Array], float] | None = field(compare=False, repr=False)
    name: str
    dtype = np.float64

    def __post_init__(self) -> None:
        if self.function is not None and not is_jitted(self.function):
            raise TypeError(f"function must be compiled with @numba.njit, not {self.function!r}")
        if not isinstance(self.name, str) or not self.name.isidentifier():
            raise ValueError(f"name must be letters, digits and underscores, not {self.name!r}")
        if self.name in _ORDER:
            raise ValueError(f"name {self.name!r} is taken by an observable of fastmemo's")

    @property
    def array(self) -> str:
        return f"custom_{self.name}"

    @property
    def stored(self) -> Any:
        return {"custom": self.name}

    def _at(self, positions: Array) -> float:
        """Call the function from Python, where its errors can be shown."""
        if self.function is None:
            raise ValueError(
                f"the run observes a function of yours, which files do not hold; in Python, pass "
                f"observe=Custom(function, {self.name!r}) again"
            )
        try:
            value = self.function(positions.astype(np.int64))
        except NumbaError as error:
            raise TypeError(
                f"observe: Numba cannot compile the function of {self.name!r} for an int64 vector"
            ) from error
        if not isinstance(value, numbers.Real):
            raise TypeError(
                f"observe: the function of {self.name!r} must return a number, "
                f"not {type(value).__name__}"
            )
        return float(value)


Observe = str | Observable | Iterable[str | Observable]

_WITH_ARGUMENT: dict[str, Callable[[Any], Observable]] = {
    "tagged": Tagged,
    "current": Current,
    "passage": Levels,
    "custom": lambda name: Custom(None, name),
}
_ORDER = [*NAMED, *_WITH_ARGUMENT]


def as_observables(observe: Any) -> tuple[Observable, ...]:
    """Check an ``observe`` argument, and put it in a fixed order."""
    if isinstance(observe, (str, Observable)):
        observe = [observe]
    if not isinstance(observe, Iterable):
        raise TypeError(f"observe must be a list of names and observables, not {observe!r}")
    chosen: dict[str, Observable] = {}
    for item in observe:
        if isinstance(item, str) and item in ("tagged", "current"):
            raise ValueError(f"observe needs to know which: pass icg.{item.title()}(...)")
        each = item if isinstance(item, Observable) else NAMED[as_choice(item, "observe", NAMED)]
        other = chosen.setdefault(each.name, each)
        if other is not each and (other != each or isinstance(each, Custom)):
            raise ValueError(
                f"observe holds two called {each.name!r}; "
                "give Tagged or Current a list, and each Custom its own name"
            )
    names = [name for name in _ORDER if name in chosen] + sorted(chosen.keys() - set(_ORDER))
    return tuple(chosen[name] for name in names)


def is_known(stored: Any) -> bool:
    """Whether this version has the observable that a run file's header describes."""
    return stored.keys() <= _WITH_ARGUMENT.keys() if isinstance(stored, dict) else stored in _ORDER


def from_stored(stored: Any) -> Observable | str:
    """Undo `Observable.stored`."""
    if not isinstance(stored, dict):
        return stored
    ((kind, argument),) = stored.items()
    return _WITH_ARGUMENT[kind](argument)
