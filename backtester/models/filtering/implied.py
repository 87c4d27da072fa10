"""Read closing prices as scoring rates.

A match has a supremacy S and a pace T: the sides' rates are exp(T + S) and exp(T - S).
"""

import math

import numpy as np

from backtester.compiled import lean
from backtester.markets.grids import GRID_SIZE, correct_low_scores, fill_poisson
from backtester.models.feed import Closing, Floats
from backtester.models.filtering.kernels import fused

_WEIGHTS = (1.0, 4.0, 1.0, 0.1)
"""Of the home side's lead in probability, the draw, the total and the handicap."""
_PRICE_ERROR = 0.01
_NUDGE = 1e-4


def implied_rates(closing: Closing, rho: float) -> Floats:
    """For each result: S and T that best fit its prices, then the variance of each. NaN without prices."""
    home, draw, away = closing.outcomes.T
    chances = np.column_stack([home - away, draw, closing.over, closing.home_covers])
    chances[~(draw > 0), :2] = np.nan
    out = np.full((len(chances), 4), np.nan)
    work = np.empty((3, 4)), np.empty((2, GRID_SIZE)), np.empty((GRID_SIZE, GRID_SIZE))
    if not np.isnan(chances).all():
        _fit(chances, closing.total_line, closing.handicap_line, float(rho), *work, out)
    return out


@lean
def _fit(
    chances: Floats,
    totals: Floats,
    handicaps: Floats,
    rho: float,
    fitted: Floats,
    sides: Floats,
    grid: Floats,
    out: Floats,
) -> None:
    """Gauss-Newton least squares. A slight ridge holds whatever the prices leave open."""
    for row in range(len(chances)):
        if math.isnan(chances[row, 0]) and math.isnan(chances[row, 2]) and math.isnan(chances[row, 3]):
            continue
        supremacy, pace = 0.0 if math.isnan(chances[row, 0]) else 0.8 * chances[row, 0], 0.25
        for _ in range(12):
            for probe in range(3):
                at = supremacy + _NUDGE * (probe == 1), pace + _NUDGE * (probe == 2)
                _price(at[0], at[1], totals[row], handicaps[row], rho, sides, grid, fitted[probe])
            ss, st, tt, pull_s, pull_t = 1e-5, 0.0, 1e-5, -1e-5 * supremacy, -1e-5 * (pace - 0.25)
            for market in range(4):
                miss, weight = chances[row, market] - fitted[0, market], _WEIGHTS[market]
                if not math.isnan(miss):
                    by_s = (fitted[1, market] - fitted[0, market]) / _NUDGE
                    by_t = (fitted[2, market] - fitted[0, market]) / _NUDGE
                    ss, st, tt = ss + weight * by_s**2, st + weight * by_s * by_t, tt + weight * by_t**2
                    pull_s, pull_t = pull_s + weight * by_s * miss, pull_t + weight * by_t * miss
            determinant = ss * tt - st * st
            step_s, step_t = (
                (tt * pull_s - st * pull_t) / determinant,
                (ss * pull_t - st * pull_s) / determinant,
            )
            longest = max(abs(step_s), abs(step_t))
            supremacy += step_s / max(1.0, 2 * longest)
            pace += step_t / max(1.0, 2 * longest)
            if longest < 0.02:
                out[row, 0], out[row, 1] = supremacy, pace
                out[row, 2], out[row, 3] = (
                    _PRICE_ERROR**2 * tt / determinant,
                    _PRICE_ERROR**2 * ss / determinant,
                )
                break


@fused
def _price(
    supremacy: float,
    pace: float,
    total: float,
    handicap: float,
    rho: float,
    sides: Floats,
    grid: Floats,
    out: Floats,
) -> None:
    home_rate, away_rate = math.exp(pace + supremacy), math.exp(pace - supremacy)
    fill_poisson(home_rate, sides[0])
    fill_poisson(away_rate, sides[1])
    for home in range(GRID_SIZE):
        for away in range(GRID_SIZE):
            grid[home, away] = sides[0, home] * sides[1, away]
    correct_low_scores(grid, home_rate, away_rate, rho)
    lead = draw = over = over_settled = covered = cover_settled = 0.0
    for line in range(2 * GRID_SIZE - 1):
        margin = line - GRID_SIZE + 1
        by_total = by_margin = 0.0
        for home in range(max(0, margin), min(GRID_SIZE, line + 1)):
            by_total += grid[home, line - home]
            by_margin += grid[home, home - margin]
        lead += by_margin * ((margin > 0) - (margin < 0))
        draw += by_margin * (margin == 0)
        # The share of the stake won or lost: a half at a quarter line, none on a push.
        share = min(max(2 * (line - total), -1.0), 1.0)
        over, over_settled = over + by_total * max(share, 0.0), over_settled + by_total * abs(share)
        share = min(max(2 * (margin + handicap), -1.0), 1.0)
        covered, cover_settled = covered + by_margin * max(share, 0.0), cover_settled + by_margin * abs(share)
    out[0], out[1], out[2], out[3] = lead, draw, over / over_settled, covered / cover_settled
