"""The run file's format. docs/long-runs.md describes it for other readers."""

import errno
import json
import os
import shutil
from dataclasses import asdict, fields
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from fastmemo import __version__
from fastmemo._arrays import Array, as_count, require_memory
from fastmemo.icg._consistency import require, require_consistent
from fastmemo.icg._game import Game, as_steps
from fastmemo.icg._records import Layout, as_observe, layout_bytes, new_records, record_layout
from fastmemo.icg._run import MAX_SEED, Run, first_difference, require_room, state_layout
from fastmemo.icg._schedule import looks_chosen
from fastmemo.icg._storage import OwnedFile, RunFileError, as_path
from fastmemo.kernels.icg import STREAM_VERSION, State

FORMAT = "fastmemo run"
FORMAT_VERSION = 1

IDENTITY = ("game", "seed", "replica_ids", "start", "observe")
"""Runs that agree in these, and in their stream, are stages of one run."""

_ZIP_SIGNATURE = b"PK\x03\x04"
_PLAIN_ARRAYS = ("replica_ids", "start", "times", "pending_times")


def write(run: Run, file: BinaryIO) -> None:
    """Write the run to an open file."""
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "fastmemo_version": __version__,
        "stream_version": run.stream_version,
        "game": asdict(run.game),
        "seed": run.seed,
        "observe": run.observe,
        "steps": run.steps,
        "total_steps": run.total_steps,
        "every": run.every,
        "fixed_stride": run.fixed_stride,
    }
    arrays = {name: getattr(run, name) for name in _PLAIN_ARRAYS} | run._state._asdict()
    arrays |= {name: getattr(run._records, name) for name in _stored_records(run.observe)}
    np.savez(file, header=json.dumps(header), **arrays)


def save(run: Run, path: str | os.PathLike[str]) -> None:
    """Write the run, unless that would lose anything that the file holds."""
    path = as_path(path, "path")
    with OwnedFile(path) as owned:
        if path.exists():
            held = load(path)
            require_same_run(held, run, path, (*IDENTITY, "stream_version"))
            kept = run.times[: len(held.times)]
            if held.steps > run.steps or not np.array_equal(held.times, kept):
                raise RunFileError(f"{path} holds steps or records of this run that would be lost")
        owned.replace(partial(write, run))


def require_playable(run: Run, path: Path) -> None:
    """Refuse a run that could not be played to its end in this file."""
    if run.stream_version != STREAM_VERSION:
        raise RunFileError(
            f"{path} follows random stream {run.stream_version}, and this fastmemo, with stream "
            f"{STREAM_VERSION}, would continue it differently; use the version that began it"
        )
    times = len(run.times) + len(run.pending_times)
    require_room(run.game, run.observe, run.replicas, len(run.times) + times)
    size = 8 * times + layout_bytes(record_layout(run.observe, run.replicas, times, run.game.sites))
    disk = shutil.disk_usage(path.resolve().parent)
    if disk.total and size > disk.free:  # Some mounts report no size at all.
        raise OSError(
            errno.ENOSPC,
            f"cannot write {path}: it would grow to {size / 2**30:.3g} GiB, and its disk has "
            f"{disk.free / 2**30:.3g} GiB free; record fewer times (every), or less (observe)",
        )


def require_same_run(held: Run, wanted: Run, path: Path, names: tuple[str, ...]) -> None:
    """Refuse to write over a file whose run differs from the wanted one in these attributes."""
    if difference := first_difference(held, wanted, names):
        raise RunFileError(
            f"{path} holds a different run, with another {difference}; choose another file"
        )


def load(path: str | os.PathLike[str]) -> Run:
    """Read a run file, finished or not. It is safe to do so while the run is being written.

    Raises
    ------
    RunFileError
        If the file is truncated or damaged, not a run file, inconsistent, or of a newer format.
    OSError, MemoryError
        If it cannot be read, or does not fit in memory. The file itself may be sound.
    """
    path = as_path(path, "path")
    header, arrays = _read(path)
    try:
        run = _assemble(header, arrays)
        require_consistent(run)
    except KeyError as error:
        raise RunFileError(f"{path} is inconsistent: it lacks {error}") from None
    except (TypeError, ValueError) as error:
        raise RunFileError(f"{path} is inconsistent: {error}") from None
    return run


def _read(path: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    foreign = RunFileError(f"{path} is not a fastmemo run file")
    if path.exists() and not path.is_file():  # Opening a pipe would wait for ever.
        raise foreign
    with path.open("rb") as file:
        signature = file.read(len(_ZIP_SIGNATURE))
        if not signature:
            raise RunFileError(f"{path} is empty: it is truncated, or not a fastmemo run file")
        if not _ZIP_SIGNATURE.startswith(signature):
            raise foreign
        try:
            size = os.fstat(file.fileno()).st_size
            require_memory(size, str(path), "read single arrays from it with numpy.load")
        except ValueError as error:
            raise MemoryError(*error.args) from None
        try:
            archive = np.lib.npyio.NpzFile(file)
            header = _parse_header(archive)
            if header is None:
                raise foreign
            _require_known_format(header, path)
            return header, {name: np.asarray(archive[name]) for name in archive.files}
        except RunFileError:
            raise
        except MemoryError as error:
            raise MemoryError(f"there is too little memory to load {path}: {error}") from None
        except Exception as error:  # What a damaged archive raises depends on where the damage is.
            # zipfile takes a failed read for a bad archive. A bad offset makes a seek invalid.
            for cause in (error, error.__context__):
                if isinstance(cause, OSError) and cause.errno not in (None, errno.EINVAL):
                    raise OSError(cause.errno, f"cannot read {path}: {cause.strerror}") from error
            raise RunFileError(f"{path} is truncated or damaged: {error}") from error


def _parse_header(archive: Any) -> dict[str, Any] | None:
    try:
        header = json.loads(str(archive["header"]))
    except (KeyError, ValueError):
        return None
    return header if isinstance(header, dict) and header.get("format") == FORMAT else None


def _require_known_format(header: dict[str, Any], path: Path) -> None:
    version = header.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise RunFileError(
            f"{path} has the newer format {version}, from fastmemo {header.get('fastmemo_version')}"
            f"; fastmemo {__version__} reads up to format {FORMAT_VERSION}, so upgrade it"
        )


def _stored_records(observe: tuple[str, ...]) -> list[str]:
    return ["width_moments", *("occupancy" if name == "density" else name for name in observe)]


def _assemble(header: dict[str, Any], arrays: dict[str, Array]) -> Run:
    as_count(header["format_version"], "format_version", minimum=1, maximum=FORMAT_VERSION)
    game = Game(**{field.name: header["game"][field.name] for field in fields(Game)})
    observe, every = as_observe(header["observe"]), header["every"]
    total_steps = as_steps(header["total_steps"], game)
    replicas, times = arrays["replica_ids"].size, arrays["times"].size
    start_rows = (replicas,) if arrays["start"].ndim == 2 else ()
    plain: Layout = {
        "replica_ids": ((replicas,), np.int64),
        "start": ((*start_rows, game.particles), np.int32),
        "times": ((times,), np.int64),
        "pending_times": ((arrays["pending_times"].size,), np.int64),
    }
    recorded = record_layout(observe, replicas, times, game.sites)
    stored = _take(arrays, {name: recorded[name] for name in _stored_records(observe)})
    return Run(
        game=game,
        seed=as_count(header["seed"], "seed", maximum=MAX_SEED),
        observe=observe,
        steps=as_steps(header["steps"], game),
        total_steps=total_steps,
        every=None if every is None else as_count(every, "every", minimum=1),
        fixed_stride=bool(header.get("fixed_stride", looks_chosen(every, total_steps))),
        stream_version=as_count(header["stream_version"], "stream_version", minimum=1),
        _state=State(**_take(arrays, state_layout(replicas, game.particles))),
        _records=new_records(record_layout((), replicas, times, game.sites))._replace(**stored),
        **_take(arrays, plain),
    )


def _take(arrays: dict[str, Array], layout: Layout) -> dict[str, Any]:
    """Return the arrays that a layout names, in native order, if they match it."""
    for name, (shape, dtype) in layout.items():
        found = arrays[name]
        require(
            found.shape == shape and np.can_cast(found.dtype, dtype, "equiv"),
            f"{name} is {found.dtype} {found.shape}, not {dtype.__name__} {shape}",
        )
    return {name: np.ascontiguousarray(arrays[name], dtype) for name, (_, dtype) in layout.items()}
