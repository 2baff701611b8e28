"""The Dask cluster behind ``--scheduler``."""

import contextlib
import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from typing import Any


@contextlib.contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """Yield a client, or None for no address. A failure of the cluster is a ConnectionError."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client, KilledWorker
        from distributed.comm.core import CommClosedError
    except ImportError as error:
        raise ImportError("--scheduler needs fastmemo's 'dask' extra") from error
    logging.disable()  # Dask logs a traceback for each thing that a lost scheduler breaks.
    try:
        with Client(address) as client:
            try:
                yield client
            except Exception as error:
                lost = isinstance(error, (CancelledError, CommClosedError))
                if lost or client.status != "running":
                    raise ConnectionError(f"the cluster at {address} was lost") from error
                if isinstance(error, (KilledWorker, RuntimeError, ImportError)):
                    cause = str(error).partition(". ")[0]
                    raise ConnectionError(
                        f"the cluster at {address} failed ({cause}); "
                        "its scheduler and its workers all need this version of fastmemo"
                    ) from error
                raise
    finally:
        logging.disable(logging.NOTSET)
