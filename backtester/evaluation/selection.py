"""What choosing the best of many variants is worth. Tables have a row a variant, and a column a block."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from backtester.evaluation.intervals import DAY, LEAST_BLOCKS, MOST_BLOCKS, RESAMPLES, Integers, draws
from backtester.evaluation.steady import Steady
from backtester.markets.payoffs import Floats
from backtester.replay.account import Ledger
from odds_data.tape import Tape

MOST_GROUPS = 12
_CHUNK = 128
"""Variants are resampled this many at a time, so that memory stays flat."""
_RUINED = -100.0
"""The log of the share of the starting bankroll that counts as nothing at all."""


def block_ends(tape: Tape, in_scope: NDArray[np.bool_]) -> Integers:
    """The midnights that divide the days on which bets can be settled into blocks of equally many."""
    days = np.unique(tape.result_time[in_scope[tape.result_match]] // DAY)
    count = min(len(days), MOST_BLOCKS)
    return (days[np.arange(1, count + 1) * len(days) // max(1, count) - 1] + 1) * DAY


def growth_before(ledger: Ledger, start: float, times: Integers) -> Floats:
    """The bankroll's log growth from the bets that were settled before each of the times."""
    marks = ledger.marks[: ledger.state["marks"][0]]
    bankrolls = np.full(len(times), start)
    latest = np.searchsorted(marks["time"], times) - 1
    known = marks[latest[latest >= 0]]
    bankrolls[latest >= 0] = known["cash"] + known["exposure"]
    return np.log(np.maximum(bankrolls / start, np.exp(_RUINED)))


def gains_of(growth: Floats, compounds: bool) -> Floats:
    """What each block added, from the `growth` to its end: a return if stakes compound, else a profit.

    With no edge, either is nothing on average, and a ruined variant has no outlier to drown the others.
    """
    return np.expm1(np.diff(growth, prepend=0.0)) if compounds else np.diff(np.exp(growth), prepend=1.0)


def steady_gains(steady: Steady | None, ledger: Ledger, ends: Integers) -> Floats | None:
    """What each block would have added at steady stakes."""
    if steady is None:
        return None
    block = np.searchsorted(ends, ledger.results["time"], side="right")
    return np.bincount(block, steady.profits[ledger.results["match"]], len(ends))[: len(ends)].astype(float)


def corrected_p_values(
    gains: Floats,
    testable: NDArray[np.bool_],
    grew: NDArray[np.bool_],
    seed: int,
    steady: Sequence[Floats | None] = (),
) -> Floats:
    """For each variant, the p-value of "it gains nothing", corrected for all the others.

    This is Romano and Wolf's step-down on a studentised bootstrap of blocks, so the least of them is a
    reality check of the whole family. It is NaN for a variant with too little behind it to test, and 1 for
    one whose bankroll did not grow. A variant with `steady` gains must pass on those too.
    """
    if any(row is not None for row in steady):
        restaked = np.array([own if row is None else row for own, row in zip(gains, steady, strict=True)])
        return np.maximum(*(corrected_p_values(each, testable, grew, seed) for each in (gains, restaked)))
    p_values, blocks = np.full(len(gains), np.nan), gains.shape[1]
    rows = np.flatnonzero(testable & (np.count_nonzero(gains, axis=1) >= LEAST_BLOCKS))
    if not len(rows):
        return p_values
    means, spreads = gains.mean(axis=1), gains.std(axis=1)
    spreads = np.maximum(spreads, 1e-6 * np.abs(means))
    rows = rows[np.argsort(means[rows] / spreads[rows], kind="stable")]
    picks = (draws(seed)[:, :blocks].astype(np.int64) * blocks >> 16) + blocks * np.arange(RESAMPLES)[:, None]
    weights = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).T / blocks
    best_of_worse = np.full(RESAMPLES, -np.inf)
    for chunk in np.array_split(rows, range(_CHUNK, len(rows), _CHUNK)):
        centred = (gains[chunk] - means[chunk, None]) / spreads[chunk, None]
        drawn = centred @ weights
        drawn /= np.sqrt(np.maximum(centred**2 @ weights - drawn**2, 1e-3))
        for row, ratios in zip(chunk, drawn, strict=True):
            np.maximum(best_of_worse, ratios, out=best_of_worse)
            beaten = np.count_nonzero(best_of_worse >= means[row] / spreads[row])
            p_values[row] = (1 + beaten) / (1 + RESAMPLES)
    p_values[rows[::-1]] = np.maximum.accumulate(p_values[rows[::-1]])
    p_values[rows[~grew[rows]]] = 1.0
    return p_values


def overfitting_probability(gains: Floats) -> float | None:
    """How often the best variant on half of the periods is in the worse half on the others.

    Bailey, Borwein, López de Prado and Zhu's combinatorially symmetric cross-validation.
    """
    blocks = gains.shape[1]
    groups = min(MOST_GROUPS, blocks - blocks % 2)
    if blocks < LEAST_BLOCKS or not np.ptp(gains, axis=0).any():
        return None
    sums = np.add.reduceat(gains, np.arange(groups) * blocks // groups, axis=1)
    # Whole numbers add up exactly in any order, so equal variants stay tied.
    sums = np.round(sums / (np.abs(sums).max() or 1.0) * 1e12).T.copy()
    total, overfit = sums.sum(axis=0), []
    for half in combinations(range(groups), groups // 2):
        inside = sums[list(half)].sum(axis=0)
        outside = total - inside
        chosen = outside[inside.argmax()]
        lead = np.count_nonzero(outside < chosen) - np.count_nonzero(outside > chosen)
        overfit.append((1 - np.sign(lead)) / 2)
    return float(np.mean(overfit))
