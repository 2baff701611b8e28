"""The twin of `fastmemo.kernels.sharing`: one thread, and a loop."""

from collections.abc import Callable
from typing import Any


def serve(count: int, task: Callable[..., None], arguments: tuple[Any, ...]) -> None:
    """What the caller and the helpers do between them."""
    for i in range(count):
        task(i, *arguments)
