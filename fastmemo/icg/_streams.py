"""From a user's seed to streams of random numbers that never meet."""

import hashlib
import secrets
from typing import Any

import numpy as np

from fastmemo._arrays import Array, as_count

MAX_SEED = 2**128 - 1

_SEED_BITS = 53  # These survive any tool that takes numbers for floats.


def as_seed(seed: Any) -> int:
    """Check a ``seed`` argument, or draw one for None."""
    return (
        secrets.randbits(_SEED_BITS) if seed is None else as_count(seed, "seed", maximum=MAX_SEED)
    )


def derived(purpose: str, *numbers: int) -> int:
    """Return a new seed that depends on nothing but the arguments."""
    digest = hashlib.sha256(" ".join([purpose, *map(str, numbers)]).encode()).digest()
    return int.from_bytes(digest) % 2**_SEED_BITS


def stream_key(seed: int, branch: int) -> Array:
    """Return the three words from which replicas' generators start. Each branch has its own."""
    sequence = np.random.SeedSequence(seed, spawn_key=(branch,) if branch else ())
    return sequence.generate_state(3, np.uint64)
