"""Take the bookmaker's margin out of prices."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from backtester.compiled import lean
from odds_data.errors import InputError, unknown_name

METHODS = ("proportional", "additive", "power", "odds-ratio", "shin")
Floats = NDArray[np.float64]

_TOLERANCE = 1e-13
_MOST_STEPS = 100


def devig(prices: ArrayLike, method: str = "power", winners: int = 1) -> Floats:
    """Fair probabilities for each book (the last axis) of decimal prices, of which `winners` win.

    A book with a missing price gives NaN. Where a method has no answer, the power method's is given:
    additive where a probability would leave (0, 1); proportional where one would reach 1; and Shin's
    on a book that sums under 1 or has several winners.
    """
    books = np.asarray(prices, dtype=float)
    if books.ndim == 0 or not 0 < winners < books.shape[-1]:
        raise InputError(f"A book with {winners} winner(s) needs at least {winners + 1} prices.")
    if np.any(books <= 1) or np.any(np.isinf(books)):
        raise InputError("A decimal price must be a finite number above 1.")
    return remove_margin(1 / books.reshape(-1, books.shape[-1]), method, winners).reshape(books.shape)


def remove_margin(implied: Floats, method: str, winners: int = 1) -> Floats:
    """`devig` on rows of implied probabilities, in which 0 pads a shorter book."""
    if method not in METHODS:
        raise unknown_name("de-vig method", method, METHODS)
    implied = np.ascontiguousarray(implied)
    fair = np.empty_like(implied)
    _SOLVERS[method](implied, float(winners), fair)
    if method != "power":
        failed = ((fair >= 1) | (fair <= 0)) & (implied > 0)
        if failed.any():
            rows = failed.any(axis=1)
            fair[rows] = remove_margin(implied[rows], "power", winners)
    return fair


def _proportional(implied: Floats, winners: float, fair: Floats) -> None:
    np.multiply(implied, (winners / np.einsum("ij->i", implied))[:, None], out=fair)


def _additive(implied: Floats, winners: float, fair: Floats) -> None:
    excess = (implied.sum(axis=1, keepdims=True) - winners) / (implied != 0).sum(axis=1, keepdims=True)
    np.subtract(implied, excess * (implied != 0), out=fair)


def _power(implied: Floats, winners: float, fair: Floats) -> None:
    """p = q^k."""
    logs = implied + (implied == 0)
    fair[:] = implied
    _solve_power(fair, np.log(logs, out=logs), winners, *np.ones((2, len(fair))))


@lean
def _solve_power(fair: Floats, logs: Floats, winners: float, exponents: Floats, steps: Floats) -> None:
    """Halley's method on the sum, which is convex and falls as the exponent rises.

    Each stage runs over all the rows, which lets the processor overlap them. A solved row's step is 0.
    """
    for _ in range(_MOST_STEPS):
        for row in range(len(fair)):
            if steps[row] != 0:
                excess, slope, bend = -winners, 0.0, 0.0
                for column in range(fair.shape[1]):
                    excess += fair[row, column]
                    slope += fair[row, column] * logs[row, column]
                    bend += fair[row, column] * logs[row, column] ** 2
                step = -excess / (slope * max(0.5, 1 - excess * bend / (2 * slope**2)))
                steps[row] = -exponents[row] / 2 if step < -exponents[row] / 2 else step
                exponents[row] += steps[row]
        solved = True
        for row in range(len(fair)):
            if steps[row] != 0:
                small = not abs(steps[row]) > 2e-4
                for column in range(fair.shape[1]):
                    change = steps[row] * logs[row, column]
                    fair[row, column] *= 1 + change * (1 + change / 2) if small else math.exp(change)
                steps[row], solved = 0.0 if small else steps[row], solved and small
        if solved:
            break
    for row in range(len(fair)):
        _rescale(fair, row, winners)


@lean
def _odds_ratio(implied: Floats, winners: float, fair: Floats) -> None:
    """p / (1 - p) = c q / (1 - q). The sum is concave in c, so Newton's method rises safely to the root."""
    for row in range(len(implied)):
        ratio = 1.0
        for _ in range(_MOST_STEPS):
            excess, slope = -winners, 0.0
            for column in range(implied.shape[1]):
                odds = ratio * implied[row, column]
                chance = odds / (odds + 1 - implied[row, column])
                fair[row, column] = chance
                excess += chance
                slope += chance * (1 - chance)
            if not abs(excess) > _TOLERANCE:
                break
            ratio *= max(0.1, 1 - excess / slope)
        _rescale(fair, row, winners)


@lean
def _shin(implied: Floats, winners: float, fair: Floats) -> None:
    """Shin (1993): p solves (1 - z) p^2 + z p = q^2 / sum(q), with z the share of insiders' money."""
    width = implied.shape[1]
    for row in range(len(implied)):
        total = 0.0
        for column in range(width):
            total += implied[row, column]
        if total < 1 or winners != 1:
            for column in range(width):
                fair[row, column] = 0.0
            continue
        insiders = 0.0
        for _ in range(_MOST_STEPS):
            excess, slope = -1.0, 0.0
            for column in range(width):
                share = implied[row, column] ** 2 / total
                root = math.sqrt(insiders**2 + 4 * (1 - insiders) * share)
                chance = 2 * share / (root + insiders) if share != 0 else 0.0
                fair[row, column] = chance
                excess += chance
                slope += chance * (1 - chance) / root if share != 0 else 0.0
            if not abs(excess) > _TOLERANCE:
                break
            insiders = min(max(insiders + excess / slope, 0.0), (1 + insiders) / 2)
        _rescale(fair, row, winners)


@lean
def _rescale(fair: Floats, row: int, winners: float) -> None:
    total = 0.0
    for column in range(fair.shape[1]):
        total += fair[row, column]
    for column in range(fair.shape[1]):
        fair[row, column] *= winners / total


_SOLVERS = dict(zip(METHODS, (_proportional, _additive, _power, _odds_ratio, _shin), strict=True))
