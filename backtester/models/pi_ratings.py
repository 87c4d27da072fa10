"""Pi-ratings (Constantinou and Fenton, 2013): a home and an away rating, learned from score margins."""

import math
from typing import ClassVar

import numpy as np
import polars as pl

from backtester.compiled import lean
from backtester.models.base import ArrayModel, tunable
from backtester.models.feed import NO_SCORE, Feed, Fixtures, Floats, Integers, Results
from backtester.models.fitting.defaults import Defaults, tuned_for
from backtester.models.fitting.links import PRIOR_SPREAD, ordered_logit
from backtester.models.fitting.needs import require_scores
from backtester.models.forecast import Forecasts

SCALE = 3 / math.log(10)
"""The paper's c = 3, for logarithms to base 10."""


class PiRatings(ArrayModel):
    """Home and away ratings that follow the error in the expected score margin."""

    rate: float = tunable(
        0.035, 0.01, 0.3, "The paper's lambda: how far an error moves a rating.", ge=0, le=1
    )
    carry: float = tunable(0.7, 0, 1, "The paper's gamma: the share passed to the other rating.", ge=0, le=1)
    home: float = tunable(
        0.0, 0, 5, "A margin expected of every home side. The paper has none.", ge=-99, le=99
    )
    slope: float = tunable(1.7, 0.5, 4, "Logits for an expected margin of one typical error.", gt=0, le=99)
    draw: float = tunable(0.6, 0.2, 1.2, "Half the width of the draw, in logits.", ge=0, le=10)

    tuned: ClassVar[Defaults] = tuned_for(
        international={"rate": 0.064, "carry": 0.9, "home": 0.79, "slope": 2.06, "draw": 0.65},
        club={"home": 0.4, "slope": 1.64, "draw": 0.62},
        nfl={"rate": 0.088, "carry": 0.87, "home": 2.6, "slope": 1.44},
    )

    def setup(self) -> None:
        self.table = np.zeros((0, 2))
        self.errors = np.array([PRIOR_SPREAD**2, 1.0])
        """The sum of squared errors, and their number. They let one slope serve goals and points."""
        self.teams: list[str] = []

    def replay(self, feed: Feed) -> Forecasts:
        require_scores(self, feed)
        self.teams = list(feed.teams)
        self.table = np.pad(self.table, ((0, len(self.teams) - len(self.table)), (0, 0)))
        margins = np.empty(len(feed.known))
        rules = (float(self.rate), float(self.carry), float(self.home))
        _replay(feed.steps, feed.fixtures, feed.results, self.table, self.errors, rules, margins)
        return Forecasts(ordered_logit(self.slope * margins, self.draw * self.sport.draws))

    def ratings(self, day: float) -> pl.DataFrame:
        home, away = self.table.T
        return pl.DataFrame({"team": self.teams, "rating": (home + away) / 2, "home": home, "away": away})


@lean
def _expected_margin(table: Floats, home: int, away: int, neutral: bool, advantage: float) -> float:
    first, second = table[home, 0], table[away, 1]
    if neutral:
        first, second, advantage = (first + table[home, 1]) / 2, (second + table[away, 0]) / 2, 0.0
    against_average = math.copysign(math.expm1(abs(first) / SCALE), first)
    return against_average - math.copysign(math.expm1(abs(second) / SCALE), second) + advantage


@lean
def _replay(
    steps: Integers,
    fixtures: Fixtures,
    results: Results,
    table: Floats,
    errors: Floats,
    rules: tuple[float, float, float],
    out: Floats,
) -> None:
    rate, carry, advantage = rules
    for step in steps:
        if step >= 0:
            home, away, neutral = fixtures.home[step], fixtures.away[step], fixtures.neutral[step]
            out[step] = _expected_margin(table, home, away, neutral, advantage) / math.sqrt(
                errors[0] / errors[1]
            )
        elif results.home_score[~step] != NO_SCORE:
            home, away, neutral = results.home[~step], results.away[~step], results.neutral[~step]
            margin = results.home_score[~step] - results.away_score[~step]
            error = margin - _expected_margin(table, home, away, neutral, advantage)
            errors[0] += error * error
            errors[1] += 1
            direct = rate * math.copysign(SCALE * math.log1p(abs(error)), error)
            passed = carry * direct
            if neutral:
                direct = passed = (direct + passed) / 2
            table[home, 0] += direct
            table[home, 1] += passed
            table[away, 1] -= direct
            table[away, 0] -= passed
