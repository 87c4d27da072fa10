"""The update that all Elo systems share."""

import math
from typing import NamedTuple

import numpy as np
import polars as pl

from backtester.compiled import lean
from backtester.models.base import ArrayModel
from backtester.models.feed import NO_SCORE, Feed, Fixtures, Floats, Integers, Results
from backtester.models.fitting.links import LONGEST_LEAD, ordered_chances
from backtester.models.forecast import Forecasts

LOGITS_A_POINT = math.log(10) / 400
MARGINS = np.arange(101)
"""The margins for which a system tabulates its factor. A larger one counts as the last."""
WINNER_TAKES_ALL = np.array([[0.5, 0.0]])


class Rules(NamedTuple):
    """A rating changes by stake × factor × (the share earned - the share expected)."""

    stakes: Floats
    """By competition."""
    factors: Floats
    """By margin."""
    shares: Floats
    """What a side that did not win has earned, by its goals and the margin."""
    home: float
    slope: float = 1.0
    draw: float = math.nan
    """Half the width of an ordered logit's draw. Without it, win : draw : loss = p : √(p(1 - p)) : 1 - p."""


class EloFamily(ArrayModel):
    """Every team starts at 1500."""

    def rules(self, feed: Feed) -> Rules:
        raise NotImplementedError

    def setup(self) -> None:
        self.points = np.zeros(0)
        self.teams: list[str] = []

    def replay(self, feed: Feed) -> Forecasts:
        self.teams = list(feed.teams)
        self.points = np.pad(self.points, (0, len(self.teams) - len(self.points)))
        rules = self.rules(feed)
        rules = rules._replace(home=float(rules.home), draw=float(rules.draw) if self.sport.draws else 0.0)
        out = np.empty((len(feed.known), 3))
        _replay(feed.steps, feed.fixtures, feed.results, self.points, rules, out)
        return Forecasts(out)

    def ratings(self, day: float) -> pl.DataFrame:
        return pl.DataFrame({"team": self.teams, "rating": 1500 + self.points})


@lean
def _replay(
    steps: Integers, fixtures: Fixtures, results: Results, points: Floats, rules: Rules, out: Floats
) -> None:
    stakes, factors, shares, advantage, slope, draw = rules
    draw_odds = math.exp(draw)
    for step in steps:
        if step >= 0:
            lead = points[fixtures.home[step]] - points[fixtures.away[step]]
            lead = slope * LOGITS_A_POINT * (lead + (0.0 if fixtures.neutral[step] else advantage))
            if math.isnan(draw):
                root = math.exp(min(max(lead, -LONGEST_LEAD), LONGEST_LEAD) / 2)
                level = 1 / (root + 1 + 1 / root)
                out[step, 0], out[step, 1], out[step, 2] = level * root, level, level / root
            else:
                out[step, 0], out[step, 1], out[step, 2] = ordered_chances(lead, draw_odds)
        else:
            row = ~step
            home, away = results.home[row], results.away[row]
            lead = points[home] - points[away] + (0.0 if results.neutral[row] else advantage)
            sign = 1 - results.outcome[row]
            goals = min(results.home_score[row], results.away_score[row])
            margin = abs(results.home_score[row] - results.away_score[row])
            if goals == NO_SCORE:  # A bare outcome counts as 1-0 or 1-1.
                goals, margin = 1 - abs(sign), abs(sign)
            share = shares[min(goals, shares.shape[0] - 1), min(margin, shares.shape[1] - 1)]
            stake = stakes[results.competition[row]] * factors[min(margin, len(factors) - 1)]
            earned = 1 - share if sign > 0 else share
            earned_away = 1 - share if sign < 0 else share
            expected = 1 / (1 + math.exp(-LOGITS_A_POINT * lead))
            points[home] += stake * (earned - expected)
            points[away] += stake * (earned_away - (1 - expected))
