"""The run file's format. docs/run-files.md describes it for other readers."""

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
from fastmemo._arrays import as_count, require_memory
from fastmemo.icg._consistency import require_consistent
from fastmemo.icg._engine import engine_of
from fastmemo.icg._ensemble import Ensemble, first_difference
from fastmemo.icg._game import CHOICES, Game, as_steps
from fastmemo.icg._layouts import Arrays, Layout, require, take
from fastmemo.icg._observables import as_observables, from_stored, is_known
from fastmemo.icg._records import (
    engine_layout,
    footprint,
    record_layout,
    require_room,
    shared_state_layout,
)
from fastmemo.icg._schedule import looks_chosen
from fastmemo.icg._storage import OwnedFile, RunFileError, as_path
from fastmemo.icg._streams import MAX_SEED

FORMAT = "fastmemo run"
FORMAT_VERSION = 2

IDENTITY = ("game", "seed", "replica_ids", "start", "branch", "observables")
"""Runs that agree in these, and in their stream, are stages of one run."""

_ZIP_SIGNATURE = b"PK\x03\x04"
_PLAIN_VALUES = (
    "seed", "branch", "stream_version", "stream_since",
    "steps", "total_steps", "every", "fixed_stride",
)  # fmt: skip
_PLAIN_ARRAYS = ("replica_ids", "start", "times", "pending_times")


def write(run: Ensemble, file: BinaryIO) -> None:
    """Write the run to an open file."""
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "fastmemo_version": __version__,
        "game": asdict(run.game),
        "observe": [each.stored for each in run.observables],
    } | {name: getattr(run, name) for name in _PLAIN_VALUES}
    arrays: dict[str, Any] = {name: getattr(run, name) for name in _PLAIN_ARRAYS}
    arrays |= run._state | run._records
    np.savez(file, header=json.dumps(header), **arrays)


def save(run: Ensemble, path: str | os.PathLike[str]) -> None:
    """Write the run, unless that would lose anything that the file holds."""
    path = as_path(path, "path")
    with OwnedFile(path) as owned:
        if path.exists():
            held = read(path)
            require_same_run(held, run, path, (*IDENTITY, "stream_version", "stream_since"))
            kept = run.times[: len(held.times)]
            if held.steps > run.steps or not np.array_equal(held.times, kept):
                raise RunFileError(f"{path} holds steps or records of this run that would be lost")
        owned.replace(partial(write, run))


def require_playable(run: Ensemble, path: Path) -> None:
    """Refuse a run that could not be played to its end in this file."""
    if run.stream_version > (current := engine_of(run.game).stream_version):
        raise RunFileError(
            f"{path} follows the newer random stream {run.stream_version}, and this fastmemo has "
            f"stream {current}; upgrade it to go on"
        )
    times = len(run.times) + len(run.pending_times)
    require_room(run.game, run.observables, run.replicas, len(run.times) + times)
    size = 8 * times + footprint(run.game, run.observables).of_records(run.replicas, times)
    disk = shutil.disk_usage(path.resolve().parent)
    if disk.total and size > disk.free:  # Some mounts report no size at all.
        raise OSError(
            errno.ENOSPC,
            f"cannot write {path}: it would grow to {size / 2**30:.3g} GiB, and its disk has "
            f"{disk.free / 2**30:.3g} GiB free; record fewer times (every), or less (observe)",
        )


def require_same_run(held: Ensemble, wanted: Ensemble, path: Path, names: tuple[str, ...]) -> None:
    """Refuse to write over a file whose run differs from the wanted one in these attributes."""
    if difference := first_difference(held, wanted, names):
        raise RunFileError(
            f"{path} holds a different run, with another {difference}; choose another file"
        )


def read(path: str | os.PathLike[str]) -> Ensemble:
    """Read and check a run file of any format so far."""
    path = as_path(path, "path")
    header, arrays = _unpack(path)
    try:
        run = _assemble(_migrated(header), arrays)
        require_consistent(run)
    except KeyError as error:
        raise RunFileError(f"{path} is inconsistent: it lacks {error}") from None
    except (TypeError, ValueError) as error:
        raise RunFileError(f"{path} is inconsistent: {error}") from None
    return run


def _unpack(path: Path) -> tuple[dict[str, Any], Arrays]:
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
    """Refuse a newer format, and a rule or an observable that a later release added to this one."""
    version, game, observe = map(header.get, ("format_version", "game", "observe"))
    unknown = []
    if isinstance(version, int) and version > FORMAT_VERSION:
        unknown.append(f"the newer format {version}")
    if isinstance(game, dict) and isinstance(observe, list):
        names = {field.name for field in fields(Game)}
        unknown += [
            f"the rule {name}={value!r}"
            for name, value in game.items()
            if name not in names or value not in CHOICES.get(name, [value])
        ]
        unknown += [f"the observable {each!r}" for each in observe if not is_known(each)]
    if unknown:
        raise RunFileError(
            f"{path} has {unknown[0]}, from fastmemo {header.get('fastmemo_version')}; "
            f"fastmemo {__version__} does not know it, so upgrade it"
        )


def _migrated(header: dict[str, Any]) -> dict[str, Any]:
    """Bring a header to today's format. Format 1 has the same arrays, and fewer keys."""
    if as_count(header["format_version"], "format_version", minimum=1) == 1:
        fixed = looks_chosen(header["every"], as_count(header["total_steps"], "total_steps"))
        return {"branch": 0, "stream_since": 0, "fixed_stride": fixed} | header
    return header


def _assemble(header: dict[str, Any], arrays: Arrays) -> Ensemble:
    game, every = Game(**header["game"]), header["every"]  # A newer field takes its default.
    require(isinstance(header["observe"], list), "its observe is no list")
    observables = as_observables([from_stored(each) for each in header["observe"]])
    stream_version = as_count(header["stream_version"], "stream_version", minimum=1)
    replicas, times = arrays["replica_ids"].size, arrays["times"].size
    start_rows = (replicas,) if arrays["start"].ndim == 2 else ()
    plain_layout: Layout = {
        "replica_ids": ((replicas,), np.int64),
        "start": ((*start_rows, game.particles), np.int32),
        "times": ((times,), np.int64),
        "pending_times": ((arrays["pending_times"].size,), np.int64),
    }
    plain: dict[str, Any] = take(arrays, plain_layout)
    records = take(arrays, record_layout(game, observables, replicas, times))
    state = take(arrays, shared_state_layout(game, observables, replicas))
    if stream_version == engine_of(game).stream_version:
        state |= take(arrays, engine_layout(game, replicas))
    else:  # What another stream's engine kept is carried along, and never played.
        state |= {name: array for name, array in arrays.items() if array.shape[:1] == (replicas,)}
    return Ensemble(
        game=game,
        seed=as_count(header["seed"], "seed", maximum=MAX_SEED),
        branch=as_count(header["branch"], "branch"),
        observables=observables,
        steps=as_steps(header["steps"], game),
        total_steps=as_steps(header["total_steps"], game),
        every=None if every is None else as_count(every, "every", minimum=1),
        fixed_stride=bool(header["fixed_stride"]),
        stream_version=stream_version,
        stream_since=as_steps(header["stream_since"], game),
        _state=state,
        _records=records,
        **plain,
    )
