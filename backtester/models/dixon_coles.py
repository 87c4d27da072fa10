"""Poisson goals with the low scores corrected (Dixon and Coles, 1997)."""

import math
from typing import ClassVar

from backtester.compiled import lean
from backtester.models.feed import Floats
from backtester.models.fitting.defaults import Defaults, tuned_for
from backtester.models.fitting.newton import (
    BY_LEAD,
    BY_SHAPE,
    BY_TEMPO,
    LEAD_LEAD,
    LEAD_SHAPE,
    LEAD_TEMPO,
    LOSS,
    SHAPE_SHAPE,
    TEMPO_SHAPE,
    TEMPO_TEMPO,
    Facts,
)
from backtester.models.poisson import Poisson

LEAST_FACTOR = 0.1
"""Below this, the log of a score's factor carries on as a parabola, so that every ρ has a finite loss."""


class DixonColes(Poisson):
    """Poisson goals with time decay and a fitted correction of 0-0, 1-0, 0-1 and 1-1."""

    tuned: ClassVar[Defaults] = tuned_for(
        international={"half_life": 1590.0, "ridge": 0.37, "friendly": 1.23, "finals": 0.71, "balance": 6.5},
        club={"half_life": 356.0, "ridge": 5.1, "balance": 39.0},
    )

    def likelihood(self, predictors: Floats, facts: Facts, terms: Floats) -> None:
        super().likelihood(predictors, facts, terms)
        _add_low_scores(predictors, facts, terms)


@lean
def _add_low_scores(predictors: Floats, facts: Facts, terms: Floats) -> None:
    for row in range(len(facts)):
        home, away = facts[row, 0], facts[row, 1]
        if home > 1 or away > 1:
            continue
        # The factor is 1 ± ρ × the rate of each side that did not score.
        lead, tempo = away - home, 2 - home - away
        by_rho = math.exp(lead * predictors[row, 0] + tempo * predictors[row, 1])
        if home == away:
            by_rho = -by_rho
        change = by_rho * predictors[row, 2]
        factor = max(1 + change, LEAST_FACTOR)
        short = 1 - (1 + change) / factor
        slope, bend = -(1 + short) / factor, 1 / (factor * factor)
        mixed = bend * change + slope
        terms[row, LOSS] += short + short * short / 2 - math.log(factor)
        terms[row, BY_LEAD] += slope * change * lead
        terms[row, BY_TEMPO] += slope * change * tempo
        terms[row, BY_SHAPE] = slope * by_rho
        terms[row, LEAD_LEAD] += mixed * change * lead * lead
        terms[row, TEMPO_TEMPO] += mixed * change * tempo * tempo
        terms[row, LEAD_TEMPO] += mixed * change * lead * tempo
        terms[row, LEAD_SHAPE], terms[row, TEMPO_SHAPE] = mixed * by_rho * lead, mixed * by_rho * tempo
        terms[row, SHAPE_SHAPE] = bend * by_rho * by_rho
