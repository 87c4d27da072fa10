"""Gaussian-process kernels as linear state-space models (Särkkä and Solin, 2019). Time is in years."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from backtester.compiled import Function, compiled
from backtester.models.feed import Floats, Integers

DAYS_A_YEAR = 365.25
CONSTANT, WIENER, EXPONENTIAL, AFFINE, MATERN32, MATERN52 = range(6)
ORDERS = (1, 1, 1, 2, 2, 3)
"""How many states each kernel needs. The first is the value; the others are scaled derivatives."""


def fused(function: Function) -> Function:
    """Like `lean`, but it may fuse a multiplication with an addition, and need not be inlined."""
    return compiled(function, _nrt=False, fastmath={"contract"})


class Term(NamedTuple):
    """One kernel in a sum. The terms of a channel add up to one quantity, such as a team's strength."""

    kernel: int
    variance: float
    """Of the value; for WIENER of a year's change, and for AFFINE of the yearly slope."""
    years: float = 1.0
    channel: int = 0
    mean: float = 0.0
    offset: float = 0.0
    """Variance added at the start. With WIENER, this is a CONSTANT that needs no state of its own."""


class Terms(NamedTuple):
    """The terms of teams, then those of contexts, as arrays."""

    bounds: Integers
    """Kind k has the terms from `bounds[k]` up to `bounds[k + 1]`."""
    layout: Integers
    """A row a term: its kernel, channel, first state within its item, and order."""
    scales: Floats
    """A row a term: its variance and its time scale."""


def tabulate(team: Sequence[Term], context: Sequence[Term]) -> Terms:
    layout = []
    for terms in (team, context):
        first = 0
        for term in terms:
            layout.append((term.kernel, term.channel, first, ORDERS[term.kernel]))
            first += ORDERS[term.kernel]
    scales = [(term.variance, term.years) for term in (*team, *context)]
    return Terms(np.array([0, len(team), len(layout)]), np.array(layout), np.array(scales, dtype=float))


def prior(terms: Sequence[Term]) -> tuple[Floats, Floats]:
    """The mean and covariance of an item's states at its first match."""
    size = sum(ORDERS[term.kernel] for term in terms)
    mean, covariance, first = np.zeros(size), np.zeros((size, size)), 0
    for term in terms:
        order = ORDERS[term.kernel]
        mean[first] = term.mean
        block = term.variance * _START[term.kernel, :order, :order]
        covariance[first : first + order, first : first + order] = block
        covariance[first, first] += term.offset
        first += order
    return mean, covariance


_START = np.zeros((len(ORDERS), 3, 3))
_START[[CONSTANT, EXPONENTIAL, MATERN32], 0, 0] = 1
_START[[AFFINE, MATERN32], 1, 1] = 1
_START[MATERN52] = [[1, 0, -1 / 3], [0, 1 / 3, 0], [-1 / 3, 0, 1]]


@fused
def transition(terms: Terms, term: int, elapsed: float, move: Floats, noise: Floats) -> None:
    """Fill in A and Q of x' = A x + N(0, Q), for a step of `elapsed` years."""
    kernel, order = terms.layout[term, 0], terms.layout[term, 3]
    variance, step = terms.scales[term, 0], elapsed / terms.scales[term, 1]
    if order == 1:
        decay = math.exp(-step) if kernel == EXPONENTIAL else 1.0
        move[0, 0] = decay
        noise[0, 0] = variance * (elapsed if kernel == WIENER else 1 - decay * decay)
        return
    if kernel == AFFINE:
        move[0, 0], move[0, 1], move[1, 0], move[1, 1] = 1.0, elapsed, 0.0, 1.0
        noise[0, 0] = noise[0, 1] = noise[1, 0] = noise[1, 1] = 0.0
        return
    step *= math.sqrt(2 * order - 1)
    if order == 2:
        move[0, 0], move[0, 1], move[1, 0], move[1, 1] = 1 + step, step, -step, 1 - step
    else:
        half = step * step / 2
        move[0, 0], move[0, 1], move[0, 2] = 1 + step + half, step + 2 * half, half
        move[1, 0], move[1, 1], move[1, 2] = -half, 1 + step - 2 * half, step - half
        move[2, 0], move[2, 1], move[2, 2] = half - step, 2 * half - 3 * step, 1 - 2 * step + half
    decay = math.exp(-step)
    for row in range(order):
        for column in range(order):
            move[row, column] *= decay
    # A stationary process keeps its covariance S, so Q = S - A S A'.
    for row in range(order):
        for column in range(order):
            lost = _START[kernel, row, column]
            for left in range(order):
                for right in range(order):
                    lost -= move[row, left] * _START[kernel, left, right] * move[column, right]
            noise[row, column] = variance * lost
