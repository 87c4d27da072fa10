"""Ratings with hindsight, by expectation propagation. They hold the future, so no model may use them."""

from typing import NamedTuple

import numpy as np

from backtester.compiled import compiled, lean
from backtester.models.feed import Floats, Integers, Results
from backtester.models.filtering.groups import Groups
from backtester.models.filtering.kernels import DAYS_A_YEAR, Terms, fused, transition
from backtester.models.filtering.likelihoods import Likelihood, evidence

MOST_SWEEPS = 500
_TOLERANCE = 1e-4
_DAMPING = 0.7


class _Sites(NamedTuple):
    """Gaussian stand-ins for the results, and the beliefs that follow. Three entries a result."""

    precision: Floats
    pull: Floats
    mean: Floats
    variance: Floats


def smooth(
    groups: Groups, likelihood: Likelihood, results: Results, contexts: Integers
) -> tuple[Floats, Floats]:
    """The mean and variance of the home and the away side's strength at each result, given all results."""
    items = np.column_stack([2 * results.home, 2 * results.away, 2 * contexts + 1]).ravel()
    years = np.repeat(results.day / DAYS_A_YEAR, 3)
    order = np.lexsort((years, items))
    chains = np.split(order, np.flatnonzero(np.diff(items[order])) + 1)
    sites, before = _Sites(*np.zeros((4, len(items)))), np.full(len(items), np.inf)
    for _ in range(MOST_SWEEPS):
        for chain in chains:
            kind = int(items[chain[0]] & 1)
            _smooth_chain(groups.state.terms, kind, *groups.priors[kind], chain, years, sites)
        if np.abs(sites.mean - before).max() < _TOLERANCE:
            break
        before = sites.mean.copy()
        _refine(likelihood, results, sites)
    return sites.mean.reshape(-1, 3)[:, :2], sites.variance.reshape(-1, 3)[:, :2]


@lean
def _refine(likelihood: Likelihood, results: Results, sites: _Sites) -> None:
    for row in range(len(results.day)):
        members, mean, variance = 2 if results.neutral[row] else 3, 0.0, 0.0
        for at in range(3 * row, 3 * row + members):
            # Take the result's own site out of the belief.
            kept = 1 - sites.precision[at] * sites.variance[at]
            sites.mean[at] = (sites.mean[at] - sites.variance[at] * sites.pull[at]) / kept
            sites.variance[at] /= kept
            mean += -sites.mean[at] if at % 3 == 1 else sites.mean[at]
            variance += sites.variance[at]
        slope, shrink = evidence(likelihood, mean, variance, results, row)
        for at in range(3 * row, 3 * row + members):
            kept = 1 - shrink * sites.variance[at]
            pull = ((-slope if at % 3 == 1 else slope) + shrink * sites.mean[at]) / kept
            sites.precision[at] += _DAMPING * (shrink / kept - sites.precision[at])
            sites.pull[at] += _DAMPING * (pull - sites.pull[at])


@compiled
def _smooth_chain(
    terms: Terms, kind: int, start: Floats, spread: Floats, chain: Integers, years: Floats, sites: _Sites
) -> None:
    """One item's Kalman filter, then the Bryson-Frazier smoother, which needs no inverse."""
    size, count = len(start), len(chain)
    moves, gains, reads = np.zeros((count, size, size)), np.zeros((count, size)), np.zeros(size)
    move, noise, work = np.zeros((3, 3)), np.zeros((3, 3)), np.zeros((size + 1, size))
    mean, covariance, drift = start.copy(), spread.copy(), np.zeros((size, size))
    for step in range(count):
        at, gain = chain[step], gains[step]
        for term in range(terms.bounds[kind], terms.bounds[kind + 1]):
            transition(terms, term, years[at] - years[chain[max(step - 1, 0)]], move, noise)
            first, order = terms.layout[term, 2], terms.layout[term, 3]
            reads[first] = 1.0
            for row in range(order):
                for column in range(order):
                    moves[step, first + row, first + column] = move[row, column]
                    drift[first + row, first + column] = noise[row, column]
        _carry(moves[step], False, mean, covariance, work)
        sites.mean[at] = sites.variance[at] = 0.0
        for row in range(size):
            for column in range(size):
                covariance[row, column] += drift[row, column]
                gain[row] += covariance[row, column] * reads[column]
            sites.mean[at] += reads[row] * mean[row]
            sites.variance[at] += reads[row] * gain[row]
        slope, shrink = _surprise(sites, at)
        for row in range(size):
            mean[row] += slope * gain[row]
            for column in range(size):
                covariance[row, column] -= shrink * gain[row] * gain[column]
    later, doubt = np.zeros(size), np.zeros((size, size))
    for step in range(count - 1, -1, -1):
        at, gain = chain[step], gains[step]
        slope, shrink = _surprise(sites, at)
        for row in range(size):
            for column in range(size):
                drift[row, column] = (row == column) - shrink * gain[row] * reads[column]
        _carry(drift, True, later, doubt, work)
        for row in range(size):
            later[row] += slope * reads[row]
            sites.mean[at] += gain[row] * later[row]
            for column in range(size):
                doubt[row, column] += shrink * reads[row] * reads[column]
                sites.variance[at] -= gain[row] * doubt[row, column] * gain[column]
        _carry(moves[step], True, later, doubt, work)


@fused
def _surprise(sites: _Sites, at: int) -> tuple[float, float]:
    scale = 1 + sites.precision[at] * sites.variance[at]
    return (sites.pull[at] - sites.precision[at] * sites.mean[at]) / scale, sites.precision[at] / scale


@fused
def _carry(move: Floats, back: bool, vector: Floats, matrix: Floats, work: Floats) -> None:
    """v becomes A v and M becomes A M A', where A is `move`, or its transpose if `back`."""
    size = len(vector)
    for row in range(size + 1):
        for column in range(size):
            work[row, column] = 0.0
            for via in range(size):
                source = matrix[row, via] if row < size else vector[via]
                work[row, column] += source * (move[via, column] if back else move[column, via])
    for row in range(size):
        vector[row] = work[size, row]
        for column in range(size):
            matrix[row, column] = 0.0
            for via in range(size):
                matrix[row, column] += (move[via, row] if back else move[row, via]) * work[via, column]
