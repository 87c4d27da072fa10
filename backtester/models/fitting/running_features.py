"""The classifier's twelve features, from running totals: one step a match."""

import numpy as np
import polars as pl

from backtester.compiled import lean
from backtester.models.feed import NO_SCORE, Feed, Fixtures, Floats, Integers, Results
from backtester.models.fitting.ranks import Ranks
from odds_data.schema import DRAW

FEATURES = (
    "neutral",
    *("home_rank", "away_rank"),
    *("home_win_rate", "home_draw_rate", "home_goal_difference"),
    *("away_win_rate", "away_draw_rate", "away_goal_difference"),
    *("head_to_head_wins", "head_to_head_draws", "head_to_head_losses"),
)
MIRRORED = [0, 2, 1, 6, 7, 8, 3, 4, 5, 11, 10, 9]
"""The same match with its sides swapped."""
_WINS, _DRAWS, _GOAL_DIFFERENCE, _PLAYED = range(4)


class RunningFeatures:
    def __init__(self) -> None:
        self.totals: Floats = np.zeros((0, 4))
        self.pairs = pl.Series(dtype=pl.Int64)
        """The two team numbers of each pair seen, packed into one."""
        self.meetings: Floats = np.zeros((0, 3))
        """For each pair: wins of the team with the lower number, draws, and its losses."""

    def extend(self, feed: Feed, ranks: Ranks) -> tuple[Floats, Floats]:
        """A row for each fixture and for each result, from the results before it."""
        pairs = self._pairs(feed)
        self.totals = np.pad(self.totals, ((0, len(feed.teams) - len(self.totals)), (0, 0)))
        rows = np.empty((len(pairs[0]), len(FEATURES))), np.empty((len(pairs[1]), len(FEATURES)))
        for out, neutral, rank in zip(
            rows, (feed.fixtures.neutral, feed.results.neutral), ranks, strict=True
        ):
            out[:, 0], out[:, 1:3] = neutral, rank
        _run(feed.steps, feed.fixtures, feed.results, pairs, self.totals, self.meetings, rows)
        return rows

    def _pairs(self, feed: Feed) -> tuple[Integers, Integers]:
        """The row of `meetings` for each fixture and for each result."""
        keys = [
            np.minimum(each.home, each.away).astype(np.int64) << 32 | np.maximum(each.home, each.away)
            for each in (feed.fixtures, feed.results)
        ]
        asked = pl.Series(np.concatenate(keys))
        self.pairs = pl.concat([self.pairs, asked]).unique(maintain_order=True)
        self.meetings = np.pad(self.meetings, ((0, len(self.pairs) - len(self.meetings)), (0, 0)))
        rows = asked.replace_strict(self.pairs, np.arange(len(self.pairs)), return_dtype=pl.Int64).to_numpy()
        return rows[: len(keys[0])], rows[len(keys[0]) :]


@lean
def _run(
    steps: Integers,
    fixtures: Fixtures,
    results: Results,
    pairs: tuple[Integers, Integers],
    totals: Floats,
    meetings: Floats,
    rows: tuple[Floats, Floats],
) -> None:
    for step in steps:
        if step >= 0:
            row, kind, home, away = step, 0, fixtures.home[step], fixtures.away[step]
        else:
            row, kind, home, away = ~step, 1, results.home[~step], results.away[~step]
        pair, out = pairs[kind][row], rows[kind]
        for column in range(3):
            out[row, 3 + column] = totals[home, column] / max(totals[home, _PLAYED], 1.0)
            out[row, 6 + column] = totals[away, column] / max(totals[away, _PLAYED], 1.0)
            out[row, 9 + column] = meetings[pair, column if home < away else 2 - column]
        if step >= 0:
            continue
        outcome = results.outcome[row]
        meetings[pair, outcome if home < away else 2 - outcome] += 1
        lead = 1 - outcome
        margin = (
            lead if results.home_score[row] == NO_SCORE else results.home_score[row] - results.away_score[row]
        )
        for team, sign in ((home, 1), (away, -1)):
            totals[team, _WINS] += lead == sign
            totals[team, _DRAWS] += outcome == DRAW
            totals[team, _GOAL_DIFFERENCE] += sign * margin
            totals[team, _PLAYED] += 1
