"""The command line's grammar. What the values mean is checked by `fastmemo.icg`."""

import argparse
import math
import os
import re
from collections.abc import Sequence
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from fastmemo import __version__

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


class _Parser(argparse.ArgumentParser):
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # or "-1e-3" would be an option

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"fastmemo: error: {message} (see '{self.prog} --help')\n")


def number(text: str) -> int | float:
    """Read a number. A whole one stays exact, however it is written."""
    rounded = float(text)
    return int(Decimal(text)) if math.isfinite(rounded) and rounded.is_integer() else rounded


def duration(text: str) -> float:
    """Read seconds, a number with a unit such as 1.5h, or SLURM's M:S, H:M:S and D-H:M:S."""
    if match := re.fullmatch(r"([\d.e]+)([smhd]?)", text.lower()):
        return float(match[1]) * _SECONDS[match[2] or "s"]
    if not re.fullmatch(r"(\d+-)?\d+(:\d+){0,2}", text):
        raise ValueError(text)
    parts = [int(part) for part in re.split("[-:]", text)]
    units = "dhms"[: len(parts)] if "-" in text else "dhms"[-len(parts) :]
    return sum(part * _SECONDS[unit] for part, unit in zip(parts, units, strict=True))


def path(text: str) -> Path:
    """Expand ``~``, which a shell leaves alone in ``--out=~/run.npz``."""
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path's own raises for an unknown user)


def start(text: str) -> list[int] | str:
    return [int(digit) for digit in text] if text.isdigit() else text.lower()


def parse(argv: Sequence[str] | None, options: argparse.Namespace) -> argparse.Namespace:
    """Add the words of a command line to ``options``, or exit with status 2."""
    parser = _Parser(prog="fastmemo", description="Simulate the Ising-Conway lattice game.")
    parser.add_argument("--version", action="version", version=f"fastmemo {__version__}")
    add_command = parser.add_subparsers(dest="command", required=True).add_parser

    simulate = add_command("simulate", help="start a run, or go on with the same one")
    scan = add_command("scan", help="simulate every combination of the values given for the game")
    passage = add_command("first-passage", help="find when each replica first reaches some widths")
    for command in (simulate, scan, passage):
        _add_game(command, nargs="+" if command is scan else 1)
        add = command.add_argument_group("the run").add_argument
        if command is passage:
            add("--widths", type=number, nargs="+", required=True, metavar="WIDTH", help="levels")
            add("--max-steps", type=number, required=True, metavar="STEPS", help="when to give up")
        else:
            add("--steps", type=number, required=True, help="steps for each replica, such as 1e9")
            _add_observables(command)
        add("--replicas", type=number, help="independent replicas (default 1, or those of --from)")
        add("--first-replica", type=number, metavar="K", help="for job arrays (default 0)")
        add("--seed", type=number, help="default: the run file's, or a new one")
        out = "FOLDER" if command is scan else "RUN.npz"
        add("--out", dest="file", type=path, metavar=out, help="where to save the work as it goes")

    resume = add_command("resume", help="finish or extend a saved run")
    resume.set_defaults(files=[])
    resume.add_argument("file", type=path, metavar="RUN.npz")
    resume.add_argument("--steps", type=number, help="a new total, counted from step 0")

    show = add_command("show", help="summarise a run, a job array's merged runs, or several games")
    add = show.add_argument
    add("files", type=path, nargs="+", metavar="RUN.npz", help="or a folder of them")
    add("--table", action="store_true", help="give each game a row, and a curve in --plot")
    add("--time-average", nargs="+", default=[], metavar="NAME", help="such as width or energy")
    add("--discard", type=number, metavar="STEPS", help="before averaging (default: the transient)")

    warm = add_command("compile", help="fill the cache of machine code, so that jobs start warm")
    warm.add_argument("modules", type=str.lower, nargs="*", metavar="MODULE", help="default: all")

    for command in (simulate, scan, resume):
        _add_schedule(command)
    for command in (simulate, scan, passage, resume):
        _add_playing(command)
    for command in (simulate, scan, passage, resume, show):
        add = command.add_argument_group("output").add_argument
        add("--plot", type=path, metavar="FILE.png", help="draw what was observed")
        add("--csv", type=path, metavar="FILE.csv", help="write it as a table")

    parser.parse_args(argv, options)
    if "sites" in options and not (options.files or (options.sites and options.particles)):
        parser.error(f"{options.command} needs --sites and --particles, or --from")
    return options


def _add_game(command: argparse.ArgumentParser, nargs: int | str) -> None:
    group = command.add_argument_group("the game", "With --from, the defaults are that run's.")
    add = partial(group.add_argument, nargs=nargs)
    add("--sites", type=number, help="the length of the lattice")
    add("--particles", type=number, help="how many sites are occupied")
    add("--walls", type=str.lower, help="reflecting (default), sticky or periodic")
    add("--moves", type=number, help="moves in a step, or sweeps if parallel (default 1)")
    add("--beta", type=float, help="inverse temperature; positive repels (default 0)")
    add("--dynamics", type=str.lower, help="metropolis (default) or glauber")
    add("--bias", type=float, help="from -1 to 1; positive drives to the right (default 0)")
    add("--update", type=str.lower, help="sequential (default), or parallel, which is far faster")
    either = command.add_argument_group("the start").add_mutually_exclusive_group().add_argument
    either("--start", type=start, help="random, equilibrium, or such as 0110 (default: a corner)")
    last = "the last lattices of a run, or of a job array"
    either("--from", dest="files", type=path, nargs="+", default=[], metavar="RUN.npz", help=last)


def _add_observables(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("what to record, beside the mean width").add_argument
    names = "any of width (default), energy, lattice, density, positions; or none"
    add("--observe", type=str.lower, nargs="*", default=["width"], metavar="NAME", help=names)
    add("--tagged", type=number, nargs="+", metavar="PARTICLE", help="positions; -1 is the last")
    add("--current", type=number, nargs="+", metavar="BOND", help="net crossings of these bonds")


def _add_schedule(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("when to record").add_mutually_exclusive_group().add_argument
    add("--every", type=number, metavar="STEPS", help="at this stride (default: ~1,000 records)")
    add("--times", type=number, nargs="+", metavar="STEP", help="at these steps")
    add("--log-times", type=number, metavar="COUNT", help="at so many log-spaced steps")


def _add_playing(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("how to run").add_argument
    add("--checkpoint-every", type=float, default=30.0, metavar="SECONDS", help="default 30")
    add("--max-time", type=duration, metavar="23:50:00", help="save and stop by then (status 75)")
    add("--threads", type=number, help="default: as many as the host allows")
    add("--scheduler", metavar="ADDRESS", help="play on the Dask cluster at this address")
    add("--progress", action=argparse.BooleanOptionalAction, help="default: on a terminal")
