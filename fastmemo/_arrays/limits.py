"""Refuse a request that cannot fit in memory before any work starts."""

import functools
import os
import sys


@functools.cache
def _physical_memory() -> int:
    if sys.platform == "win32":
        return sys.maxsize  # Windows does not overcommit, so the allocation itself fails early.
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def require_memory(size: float, what: str, remedy: str) -> None:
    """Raise ValueError if ``what`` takes ``size`` bytes, and the machine has fewer."""
    if size > _physical_memory():
        raise ValueError(
            f"{what} would take {size / 2**30:.3g} GiB, and this machine has "
            f"{_physical_memory() / 2**30:.3g} GiB of memory; {remedy}"
        )
