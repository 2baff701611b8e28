"""Share a kernel's tasks among threads, without the interpreter, in under a microsecond.

Threads meet at a *board*, an array with one word in each cache line. The caller takes seat 0, and
deals each seat a range of tasks. A thread claims the tasks of its own seat, whose data its cache
may still hold from the last call, and then those left at other seats. The caller waits only for
tasks that were claimed, so a helper that is late, asleep or gone costs nothing.
"""

import sys
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from fastmemo._jit import kernel

Board: TypeAlias = NDArray[np.int64]

LINE_WORDS = 16
RECALLS, _CALLERS, _DONE, _JOB, FIRST_SEAT = range(5)
"""A board's rows. A seat's word has the end of its range in the high half, and the next task."""

_HALF = 32
_LOW_HALF = 2**_HALF - 1
_IDLE_TURNS = 500
"""How often a helper offers its core to others before it leaves: a fraction of a millisecond."""
_EAGER_READS = 50_000
"""How long the caller keeps its core while it waits, since offering it may lose a time slice."""

_WORD = ir.IntType(64)
_TASK = types.none, (types.int64, types.int64)
_offer_core = types.ExternalFunction(
    "SwitchToThread" if sys.platform == "win32" else "sched_yield", types.intc()
)


@intrinsic
def share(typing: Any, board: Any, count: Any, task: Any, arguments: Any) -> Any:
    """Call the ``inner`` kernel ``task(i, *arguments)`` for each ``i < count``, in any order.

    ``board`` comes from `fastmemo._threads.team`. There may be 2^30 tasks. Ctrl-C waits for all.
    """
    task_types = (types.intp, *map(types.unliteral, arguments))
    task_signature = task.get_call_type(typing, task_types, {})
    deal_type = typing.resolve_value_type(_deal)
    deal_signature = deal_type.get_call_type(typing, (board, *[types.intp] * 3), {})
    packed = types.Tuple(task_signature.args[1:])

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = cgutils.alloca_once_value(builder, values[3])
        call = context.get_function(task, task_signature)
        entry = _emit_entry(context, builder.module, call, place.type)
        addresses = [builder.ptrtoint(pointer, _WORD) for pointer in (entry, place)]
        return context.get_function(deal_type, deal_signature)(builder, [*values[:2], *addresses])

    return types.none(board, types.intp, task, packed), generate


def _emit_entry(context: Any, module: Any, call: Any, pointer: Any) -> Any:
    """Emit a function of a task's number and its arguments' address, in Numba's convention."""
    convention = context.call_conv
    entry = ir.Function(
        module, convention.get_function_type(*_TASK), module.get_unique_name("task")
    )
    entry.linkage = "internal"
    builder = ir.IRBuilder(entry.append_basic_block())
    number, address = convention.get_arguments(entry)
    arguments = builder.load(builder.inttoptr(address, pointer))
    call(builder, [number, *cgutils.unpack_tuple(builder, arguments)])
    convention.return_native_none(builder)
    return entry


@intrinsic
def _call(typing: Any, entry: Any, task: Any, arguments: Any) -> Any:
    """Do a task, and return 1 if it raised an error."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = context.call_conv.get_function_type(*_TASK).as_pointer()
        callee = builder.inttoptr(values[0], pointer)
        status, _ = context.call_conv.call_function(builder, callee, *_TASK, values[1:])
        return builder.zext(status.is_error, _WORD)

    return types.int64(types.int64, types.int64, types.int64), generate


def _atomic(emit: Any) -> Any:
    """Return an intrinsic of ``(board, row, value)`` that acts on the row's first word."""

    def operation(typing: Any, board: Any, row: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            words = context.make_array(board)(context, builder, values[0]).data
            word = builder.gep(words, [builder.mul(values[1], _WORD(LINE_WORDS))])
            return emit(builder, word, values[2])

        return types.int64(board, types.int64, types.int64), generate

    return intrinsic(operation)


_read = _atomic(lambda builder, word, _: builder.load_atomic(word, "acquire", 8))
_add = _atomic(lambda builder, word, value: builder.atomic_rmw("add", word, value, "acq_rel"))
_swap = _atomic(lambda builder, word, value: builder.atomic_rmw("xchg", word, value, "acq_rel"))


@kernel(inner=True)
def _deal(board: Board, count: int, entry: int, arguments: int) -> None:
    seats, done = min(len(board) - FIRST_SEAT, count), 0
    if seats < 2 or _swap(board, _CALLERS, 1):  # A second caller works alone.
        for task in range(count):
            done += 1 + (_call(entry, task, arguments) << _HALF)
    else:
        board[_JOB, 0], board[_JOB, 1], board[_JOB, 2] = entry, arguments, seats
        before = _read(board, _DONE, 0)
        for seat in range(seats):
            start, stop = count * seat // seats, count * (seat + 1) // seats
            _swap(board, FIRST_SEAT + seat, stop << _HALF | start)
        own, reads = _work(board, 0, seats) - before, 0
        while done & _LOW_HALF < count:
            done, reads = own + _read(board, _DONE, 0), reads + 1
            if reads > _EAGER_READS:
                _offer_core()
        _swap(board, _CALLERS, 0)
    if done >> _HALF:
        raise RuntimeError("a shared task raised an error")


@kernel(inner=True)
def _work(board: Board, home: int, seats: int) -> int:
    """Do tasks until none is left. Return how many, with those that failed in the high half."""
    done = 0
    for seat in range(home, home + seats):
        row = FIRST_SEAT + seat % seats
        word = _add(board, row, 1)
        while _has_task(word):
            # Only now may the job be read: its caller cannot leave before this task is reported.
            done += 1 + (_call(board[_JOB, 0], word & _LOW_HALF, board[_JOB, 1]) << _HALF)
            word = _add(board, row, 1)
    return done


@kernel(inline=True)
def _has_task(word: int) -> bool:
    return word & _LOW_HALF < word >> _HALF


@kernel
def serve(board: Board, seat: int, recalls: int) -> None:
    """Do the tasks dealt to a seat, until none has come for a while or the pool recalls it."""
    idle = 0
    while idle < _IDLE_TURNS and _read(board, RECALLS, 0) == recalls:
        if _has_task(_read(board, FIRST_SEAT + seat, 0)):
            _add(board, _DONE, _work(board, seat, board[_JOB, 2]))
            idle = 0
        else:
            _offer_core()
            idle += 1
