"""Elo ratings, with an ordered logit for the three outcomes."""

from typing import ClassVar

import numpy as np

from backtester.models.base import tunable
from backtester.models.feed import Feed
from backtester.models.fitting.defaults import Defaults, tuned_for
from backtester.models.fitting.elo_family import MARGINS, WINNER_TAKES_ALL, EloFamily, Rules


class Elo(EloFamily):
    """Elo ratings with home advantage and a goal-margin factor."""

    k: float = tunable(20.0, 2, 100, "Rating points at stake in a match.", ge=0, le=1000)
    home: float = tunable(50.0, 0, 200, "Home advantage in rating points.", ge=-1e4, le=1e4)
    margin: float = tunable(0.0, 0, 1.5, "A win by n goals moves ratings n**margin times as far.", ge=0, le=5)
    draw: float = tunable(0.6, 0.2, 1.2, "Half the width of the draw, in logits.", ge=0, le=10)
    slope: float = tunable(1.0, 0.3, 2, "Scales the rating difference in a forecast.", gt=0, le=1000)

    tuned: ClassVar[Defaults] = tuned_for(
        international={"k": 33.0, "home": 158.0, "margin": 1.04, "draw": 0.65, "slope": 0.72},
        club={"k": 13.0, "home": 95.0, "margin": 0.75, "draw": 0.62, "slope": 0.8},
        tennis={"k": 64.0, "home": 0.0, "slope": 0.88},
        nfl={"k": 36.0, "home": 118.0, "margin": 0.48, "slope": 0.44},
    )

    def rules(self, feed: Feed) -> Rules:
        stakes = np.full(len(feed.competitions), float(self.k))
        factors = np.maximum(MARGINS, 1.0) ** self.margin
        return Rules(stakes, factors, WINNER_TAKES_ALL, self.home, float(self.slope), self.draw)
