"""NumPy's vectorised sort, on several threads."""

from fastmemo._arrays import Array
from fastmemo._threads import get_num_threads, thread_map

_THREADED_FROM = 40_000
_LONGEST_PIECE = 2**24  # A longer sort would keep Ctrl-C waiting.


def sort_in_place(*arrays: Array) -> None:
    """Sort each array. Long ones are first partitioned into pieces that sort on their own."""
    total = sum(map(len, arrays))
    if total < _THREADED_FROM:
        for array in arrays:
            array.sort()
        return

    # A piece may exceed a thread's share by a little, since partitioning has its cost too.
    longest = min(max(1.3 * total / get_num_threads(), _THREADED_FROM / 2), _LONGEST_PIECE)

    def halve(piece: Array) -> tuple[Array, Array]:
        middle = len(piece) // 2
        piece.partition(middle)
        return piece[:middle], piece[middle:]

    pieces = list(arrays)
    while long := [piece for piece in pieces if len(piece) > longest]:
        pieces = [piece for piece in pieces if len(piece) <= longest]
        pieces += [half for halves in thread_map(halve, long) for half in halves]
    thread_map(lambda piece: piece.sort(), sorted(pieces, key=len, reverse=True))
