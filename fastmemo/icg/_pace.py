"""How much work goes into a round, and into each of its batches.

This follows the clock, so it differs from one run to the next. Results do not depend on it.
"""

import math
import time

from fastmemo._arrays import Array
from fastmemo._threads import get_num_threads, spans
from fastmemo.icg._engine import engine_of
from fastmemo.icg._ensemble import Ensemble
from fastmemo.icg._records import footprint

_READ_SECONDS_PER_PARTICLE = 2e-9
_SHORTEST_ROUND_SECONDS = 0.02
_FASTEST_GROWTH = 8
_LONGEST_OVERRUN = 5
_BATCH_BYTES = 2**24
_REMOTE_BATCH_BYTES = 2**22
_ROUNDS_TO_A_DEADLINE = 20
_BATCHES_PER_WORKER = 4
_SHORTEST_BATCH_SECONDS = 1e-3


class Pace:
    """Keeps batches short enough for Ctrl-C, and long enough to be worth sending."""

    def __init__(
        self, run: Ensemble, *, remote: bool, longest_round: float, deadline: float
    ) -> None:
        # The run itself is not kept, since that would keep its records in memory too.
        self._size = footprint(run.game, run.observables)
        self._engine = engine_of(run.game)
        self._total_steps, self._remote = run.total_steps, remote
        self._batch_seconds = max(0.5 if remote else 0.1, 20 * self._engine.stop_seconds)
        readers = sum(each.reads_positions for each in run.observables)
        self._record_seconds = readers * run.game.particles * _READ_SECONDS_PER_PARTICLE
        if any(each.needs_positions for each in run.observables):
            self._record_seconds += self._engine.listing_seconds
        self._batch_bytes = _REMOTE_BATCH_BYTES if remote else _BATCH_BYTES
        longest_round = min(longest_round, (deadline - time.monotonic()) / _ROUNDS_TO_A_DEADLINE)
        self._longest_round = max(longest_round, _SHORTEST_ROUND_SECONDS)
        self._step_seconds = self._engine.step_seconds
        self._round_seconds: float | None = None
        self.workers, self.deadline = get_num_threads(), deadline

    def has_time(self) -> bool:
        """Whether another round would end by the deadline. The first is always played."""
        return self._round_seconds is None or time.monotonic() + self._round_seconds < self.deadline

    def patience(self) -> float:
        """Return the seconds after which a batch should give up, for a shorter round to be played.

        A frozen replica may come alive at any step, and stay so for minutes.
        """
        needed = min(self._longest_round, self.deadline - time.monotonic())
        return max(needed, _LONGEST_OVERRUN * self._batch_seconds)

    def next_stop(self, replicas: int, now: int, pending_times: Array) -> int:
        """Return the step at which the next round ends."""
        smallest_batch = min(self._engine.together, replicas)
        share = min(self.workers / replicas, 1 / smallest_batch)  # of a round, for each replica
        # Stopping a replica has a cost. Rounds grow to make it small, and give up some of that to
        # let a checkpoint fall due.
        stop_seconds = self._engine.stop_seconds
        seconds = max((4 if self._remote else 1) * share, 20 * stop_seconds)
        seconds = min(seconds, max(self._longest_round * share, 4 * stop_seconds))
        steps = int(min(seconds, self._batch_seconds / smallest_batch) / self._step_seconds)
        stop = min(now + max(steps, self._engine.fewest_steps), self._total_steps)
        most_records = self._batch_bytes // self._size.of_records(1, 1)
        if self._record_seconds:
            most_records = min(most_records, int(self._batch_seconds / self._record_seconds))
        most_records //= smallest_batch
        if most_records < len(pending_times):
            return min(stop, int(pending_times[most_records]))
        return stop

    def split(self, replicas: int, steps: int, records: int) -> list[slice]:
        """Return the replicas of each batch in a round."""
        seconds = replicas * (
            steps * self._step_seconds + records * self._record_seconds + self._engine.stop_seconds
        )
        size = self._size.of_records(replicas, records) + replicas * self._size.state
        to_balance = min(_BATCHES_PER_WORKER * self.workers, seconds / _SHORTEST_BATCH_SECONDS)
        if self.workers == 1 and not self._remote:
            to_balance = 1
        count = max(seconds / self._batch_seconds, size / self._batch_bytes, to_balance, 1)
        if count > 1:
            count = self.workers * math.ceil(count / self.workers)
        together = self._engine.together
        groups = math.ceil(replicas / together)
        parts = spans(groups, math.ceil(groups / count))
        return [slice(together * part.start, min(together * part.stop, replicas)) for part in parts]

    def learn(self, replicas: int, steps: int, busy_seconds: float, wall_seconds: float) -> None:
        """Take note of how long a round's batches took in all, and how long the round did."""
        self._round_seconds = min(wall_seconds, self._longest_round)  # It may have had to compile.
        if steps:
            measured = busy_seconds / (replicas * steps)
            self._step_seconds = max(measured, self._step_seconds / _FASTEST_GROWTH)
        if self._remote:  # An Executor does not say how many workers it has.
            self.workers = max(math.ceil(busy_seconds / wall_seconds), 1)
