"""How a difference in strength, d, shows in a result (Maystre, Kristof and Grossglauser, 2019)."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from backtester.compiled import lean
from backtester.markets.grids import GRID_SIZE, poisson_forecasts
from backtester.models.feed import NO_SCORE, Floats, Results
from backtester.models.filtering.kernels import fused
from backtester.models.forecast import Forecasts
from odds_data.schema import AWAY, DRAW

PROBIT, LOGIT, GAUSSIAN, POISSON = range(4)
_TINY = 1e-12
_CHUNK = 2000
_LOG_RATES = (-5.0, 2.7)
_MOST_GOALS = 15.0
_PRICE_TAILS = 50.0

# Equal steps, because a likelihood can be far narrower than the belief about a new team.
_NODES = np.linspace(-6, 6, 49)
_MASSES = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()
_FEW_NODES, _FEW_MASSES = np.polynomial.hermite_e.hermegauss(7)
_FEW_MASSES /= _FEW_MASSES.sum()


class Likelihood(NamedTuple):
    kind: int
    margin: float
    """Half the width of a draw."""
    noise: float
    """The standard deviation of the performance around d, for PROBIT and GAUSSIAN."""
    log_rate: float


@fused
def _normal(z: float) -> float:
    return math.erfc(-z * math.sqrt(0.5)) / 2


@fused
def probit_evidence(
    mean: float, variance: float, margin: float, noise: float, outcome: int
) -> tuple[float, float]:
    """The slope and the negated curvature, by the mean of d, of an outcome's log probability."""
    spread = math.sqrt(variance + noise * noise)
    if outcome == DRAW and margin == 0:
        return -mean / spread**2, 1 / spread**2
    # Mirror so that the interval is taken from the lower tail, where erfc is accurate.
    sign = -1.0 if outcome == AWAY or (outcome == DRAW and mean > 0) else 1.0
    high = max((sign * mean + (margin if outcome == DRAW else -margin)) / spread, -30.0)
    chance, first = _normal(high), math.exp(-high * high / 2)
    second = high * first
    if outcome == DRAW:
        low = high - 2 * margin / spread
        density = math.exp(-low * low / 2)
        chance, first, second = chance - _normal(low), first - density, second - low * density
    scale = chance * math.sqrt(2 * math.pi)
    return sign * first / scale / spread, (second / scale + (first / scale) ** 2) / spread**2


@fused
def evidence(
    likelihood: Likelihood, mean: float, variance: float, results: Results, row: int
) -> tuple[float, float]:
    """As `probit_evidence`, for any likelihood and one of the results."""
    outcome, lead = results.outcome[row], results.home_score[row] - results.away_score[row]
    kind, margin, noise, log_rate = likelihood
    if kind == PROBIT or variance <= 0 or (kind == GAUSSIAN and results.home_score[row] == NO_SCORE):
        return probit_evidence(mean, variance, margin, noise, outcome)
    if kind == GAUSSIAN:
        return (lead - mean) / (variance + noise * noise), 1 / (variance + noise * noise)
    total = first = second = 0.0
    spread, peak = math.sqrt(variance), math.asinh(lead / 2 / math.exp(log_rate))
    for node in range(len(_NODES)):
        d = mean + spread * _NODES[node]
        if kind == POISSON:
            chance = math.exp(lead * (d - peak) - 2 * math.exp(log_rate) * (math.cosh(d) - math.cosh(peak)))
        else:
            home, away = 1 / (1 + math.exp(margin - d)), 1 / (1 + math.exp(margin + d))
            chance = (1 - home) * (1 - away) if outcome == DRAW else away if outcome == AWAY else home
        mass = _MASSES[node] * max(chance, 1e-280)
        total, first, second = total + mass, first + mass * _NODES[node], second + mass * _NODES[node] ** 2
    kept = max(second / total - (first / total) ** 2, 0.01)
    return first / total / spread, (1 - kept) / variance


@fused
def count_evidence(mean: float, variance: float, goals: float, weight: float) -> tuple[float, float]:
    """As `probit_evidence`, for a Poisson count and its log rate, by a variational Gaussian."""
    goals, slope, kept = min(goals, _MOST_GOALS), 0.0, 1.0
    for _ in range(4):
        expected = weight * math.exp(mean + variance * (slope + kept / 2))
        kept = 1 / (1 + variance * expected)
        slope += min((weight * goals - expected - slope) * kept, 1 / variance)
    return slope, expected * kept


@fused
def price_evidence(mean: float, variance: float, priced: float, noise: float) -> tuple[float, float]:
    """As `probit_evidence`, for a value read from a price. Student's tails damp a price that is wrong."""
    miss, total = priced - mean, variance + noise
    total = max(total, (_PRICE_TAILS * total + miss * miss) / (_PRICE_TAILS + 1))
    return miss / total, 1 / total


def forecasts(likelihood: Likelihood, moments: Floats, wants_grids: bool) -> Forecasts:
    """Outcome probabilities, averaged over each d's Gaussian belief. `moments` has means, then variances."""
    if likelihood.kind != POISSON:
        probabilities, uncertainty = np.empty((moments.shape[1], 3)), np.empty(moments.shape[1])
        _ordinal_forecasts(likelihood, moments[0], moments[1], probabilities, uncertainty)
        return Forecasts(probabilities, None, uncertainty)

    def log_rates(some: Floats) -> tuple[Floats, Floats]:
        d = (some[0, :, None] + np.sqrt(some[1, :, None]) * _NODES[::2]).clip(-4, 4)
        return likelihood.log_rate + d, likelihood.log_rate - d

    return mixed_poisson(log_rates, moments, _MASSES[::2] / _MASSES[::2].sum(), 0.0, wants_grids)


def mixed_poisson(
    log_rates: Callable[[Floats], tuple[Floats, Floats]],
    moments: Floats,
    masses: Floats,
    rho: float,
    wants_grids: bool,
) -> Forecasts:
    """Poisson scores averaged over nodes. `log_rates` gives each side's at each node, for some fixtures."""
    count = moments.shape[1]
    probabilities, uncertainty = np.empty((count, 3)), np.empty(count)
    grids = np.empty((count, GRID_SIZE, GRID_SIZE)) if wants_grids else None
    for first in range(0, count, _CHUNK):
        rows = slice(first, first + _CHUNK)
        home, away = (np.exp(side.ravel().clip(*_LOG_RATES)) for side in log_rates(moments[:, rows]))
        outcomes, cells = poisson_forecasts(home, away, np.full(len(home), float(rho)), wants_grids)
        outcomes = outcomes.reshape(-1, len(masses), 3)
        probabilities[rows] = np.einsum("n,mno->mo", masses, outcomes)
        gaps = outcomes[:, :, 0] - probabilities[rows, :1]
        uncertainty[rows] = np.sqrt(np.einsum("n,mn->m", masses, gaps**2))
        if grids is not None:
            grids[rows] = np.einsum("n,mnha->mha", masses, cells.reshape(-1, len(masses), *cells.shape[1:]))
    return Forecasts(probabilities, grids, uncertainty)


@lean
def _ordinal_forecasts(
    likelihood: Likelihood, means: Floats, variances: Floats, out: Floats, uncertainty: Floats
) -> None:
    kind, margin, noise, _ = likelihood
    for row in range(len(means)):
        mean, spread = means[row], math.sqrt(variances[row])
        home = away = square = 0.0
        if kind == LOGIT:
            for node in range(len(_NODES)):
                d = mean + spread * _NODES[node]
                win = 1 / (1 + math.exp(margin - d))
                home, square = home + _MASSES[node] * win, square + _MASSES[node] * win * win
                away += _MASSES[node] / (1 + math.exp(margin + d))
            square -= home * home
        else:
            total = math.sqrt(variances[row] + noise * noise)
            home, away = _normal((mean - margin) / total), _normal((-mean - margin) / total)
            for node in range(len(_FEW_NODES)):
                win = _normal((mean + spread * _FEW_NODES[node] - margin) / noise)
                square += _FEW_MASSES[node] * (win - home) ** 2
        home, draw, away = max(home, _TINY), max(1 - home - away, _TINY if margin else 0.0), max(away, _TINY)
        total = home + draw + away
        out[row, 0], out[row, 1], out[row, 2] = home / total, draw / total, away / total
        uncertainty[row] = math.sqrt(max(square, 0.0))
