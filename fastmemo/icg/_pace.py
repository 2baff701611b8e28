"""How much work goes into a round, and into each of its batches.

This follows the clock, so it differs from one run to the next. Results do not depend on it.
"""

import math
import time

from fastmemo._arrays import Array
from fastmemo._threads import get_num_threads, spans
from fastmemo.icg._records import layout_bytes, record_layout
from fastmemo.icg._run import Run, state_layout
from fastmemo.kernels.icg import BLOCK_MOVES

_GUESSED_MOVE_SECONDS = 3e-9
_COPY_SECONDS_PER_PARTICLE = 2e-9
_BLOCK_SECONDS = 1e-6
_SHORTEST_ROUND_SECONDS = 0.02
_FASTEST_GROWTH = 8
_BATCH_BYTES = 2**24
_REMOTE_BATCH_BYTES = 2**22  # A batch can round up to twice this, and Dask warns from 10 MB.
_ROUNDS_TO_A_DEADLINE = 20
_BATCHES_PER_WORKER = 4
_SHORTEST_BATCH_SECONDS = 1e-3


class Pace:
    """Keeps batches short enough for Ctrl-C, and long enough to be worth sending."""

    def __init__(self, run: Run, *, remote: bool, longest_round: float, deadline: float) -> None:
        # The run itself is not kept, since that would keep its records in memory too.
        game = self._game = run.game
        self._observe, self._replicas = run.observe, run.replicas
        self._total_steps, self._remote = run.total_steps, remote
        self._copy_seconds = game.particles * _COPY_SECONDS_PER_PARTICLE
        self._batch_seconds = max(0.5 if remote else 0.1, 20 * self._copy_seconds)
        self._batch_bytes = _REMOTE_BATCH_BYTES if remote else _BATCH_BYTES
        longest_round = min(longest_round, (deadline - time.monotonic()) / _ROUNDS_TO_A_DEADLINE)
        self._longest_round = max(longest_round, _SHORTEST_ROUND_SECONDS)
        self._step_seconds = game.moves * _GUESSED_MOVE_SECONDS
        self._round_seconds: float | None = None
        self.workers, self.deadline = get_num_threads(), deadline

    def has_time(self) -> bool:
        """Whether another round would end by the deadline. The first is always played."""
        return self._round_seconds is None or time.monotonic() + self._round_seconds < self.deadline

    def next_stop(self, now: int, pending_times: Array) -> int:
        """Return the step at which the next round ends."""
        share = min(self.workers / self._replicas, 1)  # of a round, for each replica
        # Stopping a replica costs a copy and a block. Rounds grow to make that cost small, and
        # give up some of that to let a checkpoint fall due.
        stop_seconds = self._copy_seconds + _BLOCK_SECONDS
        seconds = max((4 if self._remote else 1) * share, 20 * stop_seconds)
        seconds = min(seconds, max(self._longest_round * share, 4 * stop_seconds))
        steps = int(min(seconds, self._batch_seconds) / self._step_seconds)
        fewest = math.ceil(max(BLOCK_MOVES, self._game.particles / 8) / self._game.moves)
        stop = min(now + max(steps, fewest), self._total_steps)
        most_records = self._batch_bytes // self._record_bytes(replicas=1, times=1)
        if most_records < len(pending_times):
            return min(stop, int(pending_times[most_records]))
        return stop

    def split(self, steps: int, records: int) -> list[slice]:
        """Return the replicas of each batch in a round."""
        reads_sites = not {"lattice", "density"}.isdisjoint(self._observe)
        copies = 1 + records * reads_sites
        seconds = self._replicas * (
            steps * self._step_seconds + copies * self._copy_seconds + _BLOCK_SECONDS
        )
        size = self._record_bytes(self._replicas, records)
        size += layout_bytes(state_layout(self._replicas, self._game.particles))
        to_balance = min(_BATCHES_PER_WORKER * self.workers, seconds / _SHORTEST_BATCH_SECONDS)
        count = max(seconds / self._batch_seconds, size / self._batch_bytes, to_balance, 1)
        if count > 1:
            count = self.workers * math.ceil(count / self.workers)
        return spans(self._replicas, math.ceil(self._replicas / count))

    def learn(self, steps: int, busy_seconds: float, wall_seconds: float) -> None:
        """Take note of how long a round's batches took in all, and how long the round did."""
        self._round_seconds = min(wall_seconds, self._longest_round)  # It may have had to compile.
        if steps:
            measured = busy_seconds / (self._replicas * steps)
            self._step_seconds = max(measured, self._step_seconds / _FASTEST_GROWTH)
        if self._remote:  # An Executor does not say how many workers it has.
            self.workers = max(math.ceil(busy_seconds / wall_seconds), 1)

    def _record_bytes(self, replicas: int, times: int) -> int:
        return layout_bytes(record_layout(self._observe, replicas, times, self._game.sites))
