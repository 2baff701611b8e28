"""The command line's grammar. What the values mean is checked by `fastmemo.icg`."""

import argparse
import math
import os
import re
from decimal import Decimal
from pathlib import Path
from typing import NoReturn

from fastmemo import __version__

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


class _Parser(argparse.ArgumentParser):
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


def lattice(text: str) -> list[int]:
    return [int(digit) for digit in text]


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="fastmemo", description="Simulate the Ising-Conway lattice game.")
    parser.add_argument("--version", action="version", version=f"fastmemo {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    simulate = commands.add_parser("simulate", help="start a run, or go on with the same one")
    # argparse would take "-1e-3" for an option.
    simulate._negative_number_matcher = re.compile(r"-\.?\d")
    add = simulate.add_argument_group("the game").add_argument
    add("--sites", type=number, required=True, help="the length of the lattice")
    add("--particles", type=number, required=True, help="how many sites are occupied")
    add("--walls", type=str.lower, default="reflecting", help="reflecting (default) or sticky")
    add("--moves", type=number, default=1, help="moves in a step (default 1)")
    add("--beta", type=float, default=0.0, help="inverse temperature; positive repels (default 0)")
    add("--dynamics", type=str.lower, default="metropolis", help="metropolis (default) or glauber")
    add("--start", type=lattice, metavar="0110", help="the first lattice (default: a corner)")
    add = simulate.add_argument_group("the run").add_argument
    add("--steps", type=number, required=True, help="steps for each replica, such as 1e9")
    add("--replicas", type=number, default=1, help="independent replicas (default 1)")
    add("--first-replica", type=number, default=0, metavar="K", help="for job arrays (default 0)")
    add("--seed", type=number, help="default: the run file's, or a new one")
    add(
        "--observe",
        type=str.lower,
        nargs="*",
        default=["width"],
        metavar="NAME",
        help="any of width (default), energy, lattice, density; none keeps only the mean width",
    )
    add(
        "--out",
        dest="file",
        type=path,
        metavar="RUN.npz",
        help="the run file, saved as the run goes",
    )

    resume = commands.add_parser("resume", help="finish or extend a saved run")
    resume.add_argument("file", type=path, metavar="RUN.npz")
    resume.add_argument("--steps", type=number, help="a new total, counted from step 0")

    show = commands.add_parser("show", help="summarise a run, or the merged runs of a job array")
    show.add_argument("files", type=path, nargs="+", metavar="RUN.npz")

    for command in (simulate, resume):
        _add_playing_options(command)
    for command in (simulate, resume, show):
        add = command.add_argument_group("output").add_argument
        add("--plot", type=path, metavar="FILE.png", help="draw what was observed")
        add(
            "--csv",
            type=path,
            metavar="FILE.csv",
            help="write the mean width and entropy at each time",
        )
    return parser


def _add_playing_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("when to record").add_mutually_exclusive_group().add_argument
    add("--every", type=number, metavar="STEPS", help="at this stride (default: ~1,000 records)")
    add("--times", type=number, nargs="+", metavar="STEP", help="at these steps")
    add("--log-times", type=number, metavar="COUNT", help="at so many log-spaced steps")
    add = command.add_argument_group("how to run").add_argument
    add("--checkpoint-every", type=float, default=30.0, metavar="SECONDS", help="default 30")
    add(
        "--max-time",
        type=duration,
        metavar="23:50:00",
        help="save and stop by then, with status 75",
    )
    add("--threads", type=number, help="default: one for each core")
    add("--scheduler", metavar="ADDRESS", help="play on the Dask cluster at this address")
    add("--progress", action=argparse.BooleanOptionalAction, help="default: on a terminal")
