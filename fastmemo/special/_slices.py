"""Sweep the slices of any array, a block at a time and on several threads."""

import math
from typing import Any

import numpy as np

from fastmemo._arrays import Array, read_only
from fastmemo._threads import get_num_threads, thread_map
from fastmemo.kernels.special import (
    ADD_TERMS,
    FIND_PEAKS,
    KEEP_TERMS,
    LOAD_SUMMARY,
    LOGSUMEXP,
    SAVE_SUMMARY,
    SOFTMAX,
    SUMMARISE,
    WRITE_LOG_SOFTMAX,
    WRITE_SOFTMAX,
    WRITES_ENTRIES,
)
from fastmemo.kernels.special.summaries import merge_summaries, signed_logs
from fastmemo.special._blocks import NO_SUMMARY, choose_sweep
from fastmemo.special._plan import Box, Group, make_plan


class Slices:
    """The slices of a non-empty array ``x`` along ``axes``, to be computed on in ``dtype``.

    ``weights`` and ``out`` have the shape of ``x``. An array that the kernels cannot take as it
    lies is copied a block at a time.
    """

    def __init__(
        self,
        x: Array,
        axes: tuple[int, ...],
        dtype: np.dtype[Any],
        beta: float | None,
        *,
        weights: Array | None = None,
        out: Array | None = None,
    ) -> None:
        arrays = {"x": x, "weights": weights, "out": out}
        given = {name: array for name, array in arrays.items() if array is not None}
        strides = tuple(array.strides for array in given.values())
        copies = weights is not None or x.dtype != dtype
        plan = make_plan(
            x.shape, strides, axes, dtype.itemsize, out is not None, copies, get_num_threads()
        )
        self._arrays = {name: array.transpose(plan.order) for name, array in given.items()}
        if plan.merged_shape:
            self._arrays = {name: a.reshape(plan.merged_shape) for name, a in self._arrays.items()}
        self._takes_columns = plan.merged_shape and all(a.dtype == dtype for a in given.values())
        self._plan, self._groups, self._pieces = plan, plan.groups, plan.pieces
        self._dtype, self._beta = dtype, beta

    def normalise(self, steps: int) -> None:
        """Write each entry's softmax or log-softmax to ``out``, as ``steps`` says."""
        if len(self._pieces) == 1:
            thread_map(lambda group: self._sweep(steps, group, self._pieces[0]), self._groups)
            return
        summaries = self._blank_summaries()
        if steps == SOFTMAX:
            # Terms come from the peak of the whole slice. From a piece's, they would round twice.
            self._sweep_pieces(LOAD_SUMMARY | FIND_PEAKS | SAVE_SUMMARY, summaries)
            self._sweep_pieces(LOAD_SUMMARY | ADD_TERMS | KEEP_TERMS | SAVE_SUMMARY, summaries)
            self._arrays["x"] = self._arrays["out"]
            self._sweep_pieces(LOAD_SUMMARY | WRITE_SOFTMAX, summaries)
        else:
            self._sweep_pieces(SUMMARISE, summaries)
            self._sweep_pieces(LOAD_SUMMARY | WRITE_LOG_SOFTMAX, summaries)

    def log_sums(self) -> Array:
        """Return each slice's log-sum-exp. There must be no weights."""
        if len(self._pieces) > 1:
            return self.signed_log_sums()[0]
        logs = np.empty(math.prod(self._plan.kept_shape), self._dtype)
        whole = self._pieces[0]
        thread_map(lambda g: self._sweep(LOGSUMEXP, g, whole, logs=logs[g.place]), self._groups)
        return self._in_given_order(logs)

    def signed_log_sums(self) -> tuple[Array, Array]:
        """Return the log of each sum's magnitude, and its sign, as `signed_logs` gives them."""
        logs = np.empty(math.prod(self._plan.kept_shape), self._dtype)
        signs = np.empty_like(logs)

        def conclude(group: Group, summary: Array | None = None) -> None:
            if summary is None:
                summary = np.empty((group.outer.size * group.inner.size, 3), self._dtype)
                self._sweep(SUMMARISE, group, self._pieces[0], summary=summary)
            signed_logs(summary, self._beta, logs[group.place], signs[group.place])

        if len(self._pieces) == 1:
            thread_map(conclude, self._groups)
        else:
            summaries = self._blank_summaries()
            self._sweep_pieces(SUMMARISE, summaries)
            for group, pieces in zip(self._groups, summaries, strict=True):
                conclude(group, pieces[0])
        return self._in_given_order(logs), self._in_given_order(signs)

    def _in_given_order(self, results: Array) -> Array:
        return results.reshape(self._plan.kept_shape).transpose(self._plan.kept_order)

    def _blank_summaries(self) -> list[Array]:
        sizes = (group.outer.size * group.inner.size for group in self._groups)
        return [np.zeros((len(self._pieces), size, 3), self._dtype) for size in sizes]

    def _sweep_pieces(self, steps: int, summaries: list[Array]) -> None:
        tasks = [
            (group, piece, summary)
            for group, pieces in zip(self._groups, summaries, strict=True)
            for piece, summary in zip(self._pieces, pieces, strict=True)
        ]
        thread_map(lambda task: self._sweep(steps, *task), tasks)
        if steps & SAVE_SUMMARY:
            for pieces in summaries:
                merge_summaries(pieces, self._beta)

    def _sweep(
        self,
        steps: int,
        group: Group,
        piece: Box,
        summary: Array | None = None,
        logs: Array | None = None,
    ) -> None:
        arrays, dtype = self._arrays, self._dtype
        index = group.outer.where + piece.where
        if self._takes_columns:
            inner, columns = arrays["x"].shape[2], group.inner.where[0]
        else:
            index, inner, columns = index + group.inner.where, group.inner.size, None
        summary = NO_SUMMARY[dtype] if summary is None else summary
        x, weights, copy_to = arrays["x"][index], None, None
        if "weights" in arrays:
            weights = _packed(arrays["weights"][index], dtype)
        if not steps & WRITES_ENTRIES:
            out = summary if logs is None else logs
        elif not (out := arrays["out"][index]).flags.c_contiguous:
            copy_to = out
            x = out = x.astype(dtype, order="C")
        elif x.dtype != dtype or not x.flags.c_contiguous:
            out[...] = x
            x = out
        x = _packed(x, dtype)
        sweep, geometry = choose_sweep(x.size, piece.size, inner, dtype.itemsize, columns)
        sweep(x, weights, self._beta, steps, out.ravel(), summary, *geometry)
        if copy_to is not None:
            copy_to[...] = out


def _packed(block: Array, dtype: np.dtype[Any]) -> Array:
    return read_only(block.astype(dtype, order="C", copy=False).ravel())
