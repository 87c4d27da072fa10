"""What a side's chances were worth in goals, from its expected goals or else its shots."""

import math

import numpy as np

from backtester.compiled import lean
from backtester.models.feed import Feed, Floats, Results

_MEASURES = ("xg", "shots_on_target", "shots")
_POWERS = (1.0, 1.15, 1.4)
"""Teams differ less in shots than in goals, by about these powers."""
_KEPT = 0.99
"""Sources count shots differently, so a competition's rate of conversion follows its last 100 matches."""


class Chances:
    def __init__(self, share: float) -> None:
        self.share = share
        self.totals = np.zeros((0, len(_MEASURES), 2))

    def mixed_with_goals(self, feed: Feed) -> Floats:
        """For each result: each side's goals, mixed with what its chances were worth, and their weight."""
        results = feed.results
        goals = np.column_stack([results.home_score, results.away_score, np.ones(len(results.day))])
        self.totals = np.pad(self.totals, ((0, len(feed.competitions) - len(self.totals)), (0, 0), (0, 0)))
        counts = [feed.statistic(f"{side}_{name}") for name in _MEASURES for side in ("home", "away")]
        if self.share and not all(np.isnan(each).all() for each in counts):
            _mix(results, np.column_stack(counts), self.totals, float(self.share), goals)
        return goals


@lean
def _mix(results: Results, counts: Floats, totals: Floats, share: float, goals: Floats) -> None:
    for row in range(len(goals)):
        home_worth = away_worth = used = 0.0
        for measure in range(len(_POWERS)):
            home, away = counts[row, 2 * measure], counts[row, 2 * measure + 1]
            if not (home >= 0 and away >= 0 and 0 < home + away < math.inf and goals[row, 0] >= 0):
                continue
            home, away = home ** _POWERS[measure], away ** _POWERS[measure]
            total = totals[results.competition[row], measure]
            total[0] = _KEPT * total[0] + goals[row, 0] + goals[row, 1]
            total[1] = _KEPT * total[1] + home + away
            rate = total[0] / total[1]
            home_worth, away_worth, used = home_worth + rate * home, away_worth + rate * away, used + 1
            if measure == 0:
                break
        if used:
            goals[row, 0] += share * (home_worth / used - goals[row, 0])
            goals[row, 1] += share * (away_worth / used - goals[row, 1])
            goals[row, 2] = 1 / (1 - share)
