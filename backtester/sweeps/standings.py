"""The variants' results as they come in, and which of them leads at the start of each period."""

from typing import Any

import numpy as np

from backtester.evaluation.intervals import Integers
from backtester.evaluation.selection import gains_of
from backtester.markets.payoffs import Floats
from backtester.sweeps.job import Batch, Job

CRITERIA = ("growth", "sharpe", "log-loss")


class Standings:
    def __init__(self, job: Job, choose_by: str) -> None:
        self._job, self._choose_by = job, choose_by
        self.done, self.testable = np.zeros((2, job.variants), dtype=bool)
        self.steady: list[Floats | None] = [None] * job.variants
        self.figures: dict[int, dict[str, Any]] = {}
        self.growth, self.gains = np.zeros((2, job.variants, len(job.block_ends)))
        """By block: the log growth in it, and the gain that is tested."""
        self._best = [(-np.inf, -np.inf, -job.variants)] * len(job.period_starts)

    @property
    def leaders(self) -> list[int]:
        """The variant that is chosen for each period. A tie goes to growth, and then to the first."""
        return [-variant for *_, variant in self._best]

    def add(self, batch: Batch) -> None:
        rows = batch.variants
        by_block, by_period = np.hsplit(batch.growth, [len(self._job.block_ends)])
        self.done[rows], self.testable[rows] = True, batch.testable
        for row, steady in zip(rows.tolist(), batch.steady, strict=True):
            self.steady[row] = steady
        self.figures.update(zip(rows.tolist(), batch.figures, strict=True))
        self.growth[rows] = np.diff(by_block, prepend=0.0)
        compounds = np.array(batch.compounds)
        self.gains[rows] = list(map(gains_of, by_block, compounds[:, -1]))
        scores = by_period
        if self._choose_by == "log-loss":
            scores = np.broadcast_to(-batch.log_loss, by_period.shape)
        elif self._choose_by == "sharpe":
            blocks = np.searchsorted(self._job.block_ends, self._job.period_starts, "right")
            of_returns, of_profits = (
                _sharpe(np.array([gains_of(row, kind) for row in by_block]), blocks) for kind in (True, False)
            )
            scores = np.where(compounds[:, :-1], of_returns, of_profits)
        for period, best in enumerate(self._best):
            entries = zip(
                scores[:, period].tolist(), by_period[:, period].tolist(), (-rows).tolist(), strict=True
            )
            self._best[period] = max(best, *entries)


def _sharpe(gains: Floats, blocks: Integers) -> Floats:
    """A score in the order of the Sharpe ratio, over each number of first blocks."""
    totals, squares = (np.pad(each.cumsum(axis=1), ((0, 0), (1, 0)))[:, blocks] for each in (gains, gains**2))
    return np.round(totals / np.sqrt(np.maximum(squares, 1e-300)), 9)
