"""Score grids: `grid[h, a]` is the probability of the score h-a."""

import math

import numpy as np
from numpy.typing import NDArray

from backtester.compiled import compiled, lean

GRID_SIZE = 16
"""A side scores 0 to 15 goals; the last row and column also hold the tail beyond."""
Floats = NDArray[np.float64]


@lean
def fill_poisson(rate: float, out: Floats) -> None:
    """The Poisson probabilities of 0, 1, 2... goals, with the tail in the last place."""
    term, rest = math.exp(-rate), 1.0
    for goals in range(len(out) - 1):
        out[goals] = term
        rest -= term
        term *= rate / (goals + 1)
    out[-1] = max(rest, term)


@lean
def correct_low_scores(grid: Floats, home_rate: float, away_rate: float, rho: float) -> None:
    """Apply the factors of Dixon and Coles (1997), with rho bounded so that no cell turns negative."""
    inside = 0.999
    rho = max(-inside / max(home_rate, away_rate), min(rho, inside * min(1.0, 1 / (home_rate * away_rate))))
    grid[0, 0] *= 1 - home_rate * away_rate * rho
    grid[0, 1] *= 1 + home_rate * rho
    grid[1, 0] *= 1 + away_rate * rho
    grid[1, 1] *= 1 - rho


@lean
def fill_outcomes(grid: Floats, out: Floats) -> None:
    """Sum a grid into the probabilities of home, draw and away."""
    home = draw = away = 0.0
    for home_goals in range(grid.shape[0]):
        for away_goals in range(grid.shape[1]):
            if home_goals > away_goals:
                home += grid[home_goals, away_goals]
            elif home_goals == away_goals:
                draw += grid[home_goals, away_goals]
            else:
                away += grid[home_goals, away_goals]
    total = home + draw + away
    out[0], out[1], out[2] = home / total, draw / total, away / total


@compiled
def poisson_forecasts(
    home_rates: Floats, away_rates: Floats, rho: Floats, keep_grids: bool
) -> tuple[Floats, Floats]:
    """Outcome probabilities and (if kept) grids of Poisson scores, with a Dixon-Coles rho for each."""
    count = len(home_rates)
    outcomes = np.empty((count, 3))
    grids = np.empty((count if keep_grids else 1, GRID_SIZE, GRID_SIZE))
    home, away = np.empty(GRID_SIZE), np.empty(GRID_SIZE)
    for row in range(count):
        grid = grids[row if keep_grids else 0]
        fill_poisson(home_rates[row], home)
        fill_poisson(away_rates[row], away)
        for home_goals in range(GRID_SIZE):
            for away_goals in range(GRID_SIZE):
                grid[home_goals, away_goals] = home[home_goals] * away[away_goals]
        correct_low_scores(grid, home_rates[row], away_rates[row], rho[row])
        fill_outcomes(grid, outcomes[row])
    return outcomes, grids


def outcome_probabilities(grid: Floats) -> Floats:
    """The probabilities of home, draw and away in one grid."""
    outcomes = np.empty(3)
    fill_outcomes(np.array(grid, dtype=float, order="C"), outcomes)
    return outcomes


def fit_to_size(grid: Floats) -> Floats:
    """Any grid as one of GRID_SIZE that sums to 1."""
    home, away = np.minimum(np.indices(grid.shape), GRID_SIZE - 1)
    fitted = np.zeros((GRID_SIZE, GRID_SIZE))
    np.add.at(fitted, (home, away), grid)
    return fitted / fitted.sum()
