"""Independent Poisson goals from an attack and a defence for each team (Maher, 1982)."""

import math
from typing import ClassVar

import numpy as np

from backtester.compiled import lean
from backtester.markets.grids import poisson_forecasts
from backtester.models.base import tunable
from backtester.models.feed import Feed, Floats
from backtester.models.fitting.defaults import Defaults, tuned_for
from backtester.models.fitting.fitted import FittedModel
from backtester.models.fitting.needs import require_goals
from backtester.models.fitting.newton import (
    BY_LEAD,
    BY_TEMPO,
    LEAD_LEAD,
    LEAD_TEMPO,
    LOSS,
    TEMPO_TEMPO,
    Facts,
)
from backtester.models.forecast import Forecasts

RATES = (0.01, 15.0)
"""The fewest and the most goals that a side is ever expected to score."""


class Poisson(FittedModel):
    """Independent Poisson goals from each team's attack and defence."""

    balance: float = tunable(0.0, 0, 50, "How firmly attack and defence are pulled together.", ge=0, le=1e9)

    tuned: ClassVar[Defaults] = tuned_for(
        international={"half_life": 1450.0, "ridge": 0.34, "friendly": 1.26, "finals": 0.56, "balance": 6.0},
        club={"half_life": 360.0, "ridge": 4.8, "balance": 28.0},
    )

    def replay(self, feed: Feed) -> Forecasts:
        require_goals(self, feed)
        return super().replay(feed)

    def likelihood(self, predictors: Floats, facts: Facts, terms: Floats) -> None:
        _poisson_terms(predictors, facts, terms)

    def shared_prior(self) -> tuple[float, float, float]:
        # The home advantage enters both lead and tempo, so the home side's log rate gets it twice.
        return math.log(1.2), 0.25 / 2, 0.0

    def team_ridges(self) -> tuple[float, float]:
        # Attack is strength + tempo, and defence is strength - tempo.
        return 2 * self.ridge, 2 * self.ridge + 4 * self.balance

    def forecasts(self, predictors: Floats, wants_grids: bool) -> Forecasts:
        outcomes, grids = poisson_forecasts(*goal_rates(predictors), predictors[:, 2].copy(), wants_grids)
        return Forecasts(outcomes, grids if wants_grids else None)

    def rating_columns(self, strength: Floats, tempo: Floats) -> dict[str, Floats]:
        return {"rating": 2 * strength, "attack": strength + tempo, "defence": strength - tempo}


def goal_rates(predictors: Floats) -> tuple[Floats, Floats]:
    lead, tempo = predictors[:, 0], predictors[:, 1]
    return np.exp(tempo + lead).clip(*RATES), np.exp(tempo - lead).clip(*RATES)


@lean
def _poisson_terms(predictors: Floats, facts: Facts, terms: Floats) -> None:
    for row in range(len(facts)):
        lead, tempo = predictors[row, 0], predictors[row, 1]
        home, away = math.exp(tempo + lead), math.exp(tempo - lead)
        margin, total = facts[row, 0] - facts[row, 1], facts[row, 0] + facts[row, 1]
        terms[row, LOSS] = home + away - margin * lead - total * tempo
        terms[row, BY_LEAD], terms[row, BY_TEMPO] = home - away - margin, home + away - total
        terms[row, LEAD_LEAD] = terms[row, TEMPO_TEMPO] = home + away
        terms[row, LEAD_TEMPO] = home - away
