"""95% intervals by a studentised block bootstrap. A block is a match day, or a run of them."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backtester.compiled import lean
from backtester.markets.payoffs import Floats

Integers = NDArray[np.int64]
Interval = list[float] | None

DAY = 86_400_000_000
RESAMPLES = 999
MOST_BLOCKS = 120
LEAST_BLOCKS = 8
_TAIL = (RESAMPLES + 1) // 40 - 1


def mean_interval(values: Floats, days: Integers, seed: int) -> Interval:
    """The interval of the mean of those values that are not NaN. `days` numbers the day of each, from 0."""
    known = ~np.isnan(values)
    if not known.all():
        values, days = values[known], days[known]
    return ratio_interval(np.bincount(days, values), np.bincount(days), seed)


def ratio_interval(values: NDArray[Any], weights: NDArray[Any], seed: int, implied: float = 0.0) -> Interval:
    """The interval of Σvalues / Σweights, with one of each a day; None where there are too few days.

    `implied` is the ratio's variance as the prices have it, for a sample that shows none of its own.
    """
    active = np.flatnonzero(weights)
    if len(active) < LEAST_BLOCKS:
        return None
    total = weights.sum()
    ratio, shares = float(values.sum() / total), weights[active] / total
    residuals = values[active] / total - ratio * shares
    if len(active) > MOST_BLOCKS:
        # Blocks are of equal weight, so that the large stakes of a grown bankroll do not share one.
        block = ((np.cumsum(shares) - shares / 2) * MOST_BLOCKS).astype(int).clip(max=MOST_BLOCKS - 1)
        starts = np.flatnonzero(np.diff(block, prepend=-1))
        residuals, shares = np.add.reduceat(residuals, starts), np.add.reduceat(shares, starts)
    variance = float(residuals @ residuals)
    if len(shares) < LEAST_BLOCKS or not np.isfinite(variance):
        return None
    if variance <= implied / 100 or (implied and not values.min() < 0 < values.max()):
        # Every day won, or every day lost: no resample could show the other side.
        reach = 1.96 * math.sqrt(max(variance, implied))
        return [ratio - reach, ratio + reach]
    pivots = np.empty(RESAMPLES)
    _resample(residuals, shares, max(variance, implied) / 1000, draws(seed), pivots)
    pivots.sort()
    return [float(ratio - variance**0.5 * pivots[place]) for place in (-1 - _TAIL, _TAIL)]


def side_of_zero(interval: Sequence[float] | None) -> int:
    """1 or -1 where the whole interval lies above or below zero, else 0."""
    return 0 if interval is None else (interval[0] > 1e-9) - (interval[1] < -1e-9)


@lru_cache(maxsize=1)
def draws(seed: int) -> NDArray[np.uint16]:
    """A row a resample. Of `count` blocks, a draw picks number `draw * count >> 16`."""
    bits = np.random.PCG64(seed).random_raw(RESAMPLES * MOST_BLOCKS // 4)
    return bits.view(np.uint16).reshape(RESAMPLES, MOST_BLOCKS)


@lean
def _resample(
    residuals: Floats, shares: Floats, least_variance: float, drawn: NDArray[np.uint16], pivots: Floats
) -> None:
    """Each resample's distance from the observed ratio, in its own standard errors."""
    count = len(shares)
    for resample in range(len(pivots)):
        total = weight = squares = products = share_squares = 0.0
        for place in range(count):
            block = np.uint32(drawn[resample, place] * count >> 16)
            residual, share = residuals[block], shares[block]
            total, weight, products = total + residual, weight + share, products + residual * share
            squares, share_squares = squares + residual * residual, share_squares + share * share
        shift = total / weight
        variance = squares - 2 * shift * products + shift * shift * share_squares
        pivots[resample] = total / np.sqrt(max(variance, least_variance))
