"""Poisson goals with a part common to both sides (Karlis and Ntzoufras, 2003)."""

import math
from typing import ClassVar

import numpy as np

from backtester.compiled import compiled, lean
from backtester.markets.grids import GRID_SIZE, fill_poisson
from backtester.models.feed import Floats
from backtester.models.fitting.defaults import Defaults, tuned_for
from backtester.models.fitting.newton import (
    BY_SHAPE,
    BY_TEMPO,
    LOSS,
    SHAPE_SHAPE,
    TEMPO_SHAPE,
    TEMPO_TEMPO,
    Facts,
)
from backtester.models.forecast import Forecasts
from backtester.models.poisson import Poisson


class BivariatePoisson(Poisson):
    """Each side's own Poisson goals, plus a fitted Poisson number that both score."""

    tuned: ClassVar[Defaults] = tuned_for(
        international={"half_life": 1170.0, "ridge": 0.29, "friendly": 1.3, "finals": 0.73, "balance": 5.7},
        club={"half_life": 362.0, "ridge": 5.2, "balance": 35.0},
    )

    def likelihood(self, predictors: Floats, facts: Facts, terms: Floats) -> None:
        super().likelihood(predictors, facts, terms)
        _add_common_goals(predictors, facts, terms)

    def shared_prior(self) -> tuple[float, float, float]:
        base, home, _ = super().shared_prior()
        return base, home, math.log(0.1)

    def forecasts(self, predictors: Floats, wants_grids: bool) -> Forecasts:
        # The common goals cancel in the margin, so they change the grid and not the outcome.
        own = super().forecasts(predictors * [1, 1, 0], wants_grids)
        if own.grids is None:
            return own
        return own._replace(grids=_with_common_goals(own.grids, np.exp(predictors[:, 2])))


@lean
def _add_common_goals(predictors: Floats, facts: Facts, terms: Floats) -> None:
    for row in range(len(facts)):
        home, away = facts[row, 0], facts[row, 1]
        common = math.exp(predictors[row, 2])
        ratio = common * math.exp(-2 * predictors[row, 1])
        term, total, mean, square = 1.0, 1.0, 0.0, 0.0
        for goals in range(1, min(home, away) + 1):
            term *= ratio * (home - goals + 1) * (away - goals + 1) / goals
            total, mean, square = total + term, mean + goals * term, square + goals * goals * term
        mean /= total
        variance = square / total - mean * mean
        terms[row, LOSS] += common - math.log(total)
        terms[row, BY_TEMPO] += 2 * mean
        terms[row, TEMPO_TEMPO] -= 4 * variance
        terms[row, BY_SHAPE], terms[row, SHAPE_SHAPE] = common - mean, common - variance
        terms[row, TEMPO_SHAPE] = 2 * variance


@compiled
def _with_common_goals(own: Floats, rates: Floats) -> Floats:
    grids, common = np.zeros(own.shape), np.empty(GRID_SIZE)
    for row in range(len(rates)):
        fill_poisson(rates[row], common)
        for home in range(GRID_SIZE):
            for away in range(GRID_SIZE):
                room = GRID_SIZE - 1 - max(home, away)  # A score at the grid's edge keeps its margin.
                for goals in range(GRID_SIZE):
                    shift = min(goals, room)
                    grids[row, home + shift, away + shift] += own[row, home, away] * common[goals]
    return grids
