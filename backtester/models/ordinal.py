"""Ordinal logistic regression on outcomes."""

import math
from typing import ClassVar

import numpy as np

from backtester.compiled import lean
from backtester.models.feed import Floats
from backtester.models.fitting.defaults import Defaults, tuned_for
from backtester.models.fitting.fitted import FittedModel
from backtester.models.fitting.links import ordered_logit
from backtester.models.fitting.newton import (
    BY_LEAD,
    BY_SHAPE,
    LEAD_LEAD,
    LEAD_SHAPE,
    LOSS,
    SHAPE_SHAPE,
    Facts,
)
from backtester.models.forecast import Forecasts
from odds_data.schema import AWAY, HOME


class Ordinal(FittedModel):
    """Ratings, home advantage and a draw margin fitted to outcomes alone."""

    tuned: ClassVar[Defaults] = tuned_for(
        international={"half_life": 1550.0, "ridge": 0.11, "friendly": 1.28, "finals": 1.4},
        club={"half_life": 420.0, "ridge": 1.6},
        tennis={"half_life": 110.0, "ridge": 0.89},
        nfl={"half_life": 190.0, "ridge": 1.25},
    )
    needs_scores: ClassVar[bool] = False
    trust: ClassVar[float] = 2.0

    def likelihood(self, predictors: Floats, facts: Facts, terms: Floats) -> None:
        (_three_way_terms if self.sport.draws else _two_way_terms)(predictors, facts, terms)

    def shared_prior(self) -> tuple[float, float, float]:
        return 0.0, 0.3 if self.sport.draws else 0.0, math.log(0.6)

    def forecasts(self, predictors: Floats, wants_grids: bool) -> Forecasts:
        return Forecasts(ordered_logit(predictors[:, 0], np.exp(predictors[:, 2]) * self.sport.draws))


@lean
def _logistic_loss(lead: float, score: float) -> tuple[float, float, float]:
    """The log loss of σ(lead) for a score from 0 to 1, and its first two derivatives."""
    odds = math.exp(lead)
    chance = odds / (1 + odds)
    return math.log(1 + odds) - score * lead, chance - score, chance * (1 - chance)


@lean
def _two_way_terms(predictors: Floats, facts: Facts, terms: Floats) -> None:
    for row in range(len(facts)):
        loss, slope, bend = _logistic_loss(predictors[row, 0], 1 - facts[row, 2] / 2)
        terms[row, LOSS], terms[row, BY_LEAD], terms[row, LEAD_LEAD] = loss, slope, bend


@lean
def _three_way_terms(predictors: Floats, facts: Facts, terms: Floats) -> None:
    """The shape is ln c. A draw has probability σ(c - lead) σ(c + lead) (1 - exp(-2c))."""
    if not len(facts):
        return
    margin = math.exp(predictors[0, 2])
    draw_loss, excess = -math.log(1 - math.exp(-2 * margin)), math.exp(2 * margin) - 1
    for row in range(len(facts)):
        lead, outcome = predictors[row, 0], facts[row, 2]
        low = _logistic_loss(lead - margin, 1.0 * (outcome == HOME)) if outcome != AWAY else (0.0, 0.0, 0.0)
        high = _logistic_loss(lead + margin, 1.0 * (outcome != AWAY)) if outcome != HOME else (0.0, 0.0, 0.0)
        loss, slope, bend = low[0] + high[0], high[1] - low[1], low[2] + high[2]
        terms[row, BY_LEAD], terms[row, LEAD_LEAD] = low[1] + high[1], bend
        terms[row, LEAD_SHAPE] = margin * (high[2] - low[2])
        if outcome != HOME and outcome != AWAY:
            loss, slope, bend = loss + draw_loss, slope - 2 / excess, bend + 4 * (excess + 1) / excess**2
        terms[row, LOSS], terms[row, BY_SHAPE] = loss, margin * slope
        terms[row, SHAPE_SHAPE] = margin * (slope + margin * bend)
