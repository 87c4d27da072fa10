"""Goals for and against by regression on ranks, with normal noise around them."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from backtester.compiled import compiled
from backtester.markets.grids import GRID_SIZE, fill_outcomes
from backtester.models.base import ArrayModel, tunable
from backtester.models.feed import NO_SCORE, Feed, Floats, Integers
from backtester.models.fitting.defaults import Defaults, tuned_for
from backtester.models.fitting.history import UNSEEN, History, Sides
from backtester.models.fitting.importance import ByImportance
from backtester.models.fitting.needs import require_goals
from backtester.models.fitting.ranks import RankingsFile, RankReader
from backtester.models.fitting.schedule import Schedule, blocks
from backtester.models.fitting.splines import FOLDS, cross_validated
from backtester.models.forecast import Forecasts
from backtester.settings import Names
from odds_data.errors import unknown_name

YEAR = 365.25
USUAL_GOALS = 1.3
"""The mean and the spread of a side's goals, before there are results to fit."""
FIRST_FIT = 50
KINDS = ByImportance(
    world_cup=0, continental=0, world_cup_qualifier=1, continental_qualifier=1, other=3, friendly=2
)
KNOT_QUANTILES = np.array([4, 2, 6, 1, 3, 5, 7]) / 8
KNOT_COUNTS = (0, 1, 3, 7)
"""Cross-validation takes this many of the quantiles, in their order above."""
_LINEAR_COLUMNS, _CURVES = 9, 3
_RANK_UNIT = 20.0
_ENOUGH_FOR_KNOTS = 20_000
_LEAST_CHANCE = 1e-9


class GoalSplines(ArrayModel):
    """Goals regressed on team, year, venue, kind of match and both ranks, with normal noise."""

    basis: Literal["splines", "linear"] = Field("splines", description="splines or linear.")
    noise: float = tunable(1.0, 0.3, 1.5, "Scales the spread of goals around their mean.", ge=0.01, le=10)
    years: float = tunable(8.0, 2, 20, "How far back the training matches go.", gt=0)
    teams: Names = Field((), description="Train on these teams' matches only, joined with +. Default: all.")
    refit: float = Field(0.1, ge=0, le=1, description="Refit when this share of the training matches is new.")
    rankings: RankingsFile = None

    tuned: ClassVar[Defaults] = tuned_for(
        international={"noise": 0.83, "years": 11.8},
    )

    def setup(self) -> None:
        self.reader = RankReader(self, self.rankings)
        self.history = History()
        self.schedule = Schedule(self.refit, self.years * YEAR, least=FIRST_FIT)
        self.ranks: Floats = np.zeros((0, 2))
        self.fitted_to = -1

    def replay(self, feed: Feed) -> Forecasts:
        require_goals(self, feed)
        history, fixtures, results, ranks = self.history, feed.fixtures, feed.results, self.reader.read(feed)
        if len(feed.known) > 1 and (strangers := sorted(set(self.teams) - set(feed.teams))):
            raise unknown_name("team", strangers[0], feed.teams)
        studied = np.isin(feed.teams, self.teams) | (not self.teams)
        usable = (results.home_score != NO_SCORE) & (studied[results.home] | studied[results.away])
        kinds = KINDS.of(feed.competitions)
        known = history.extend(feed, usable, kinds)
        self.ranks = np.concatenate([self.ranks, ranks.results[usable]])
        self.schedule.extend(history.day[len(self.schedule.clock) :])
        self.studied = history.place[studied]
        sides = Sides(history.place[fixtures.home], history.place[fixtures.away], ~fixtures.neutral)
        goals, spreads = np.empty((len(known), 2)), np.empty(len(known))
        for count, spell in self.schedule.spells(known):
            if count != self.fitted_to:
                self._refit(count)
            for block in blocks(spell):
                kind, day = kinds[fixtures.competition[block]], fixtures.day[block]
                goals[block] = self._expected(sides.part(block), ranks.fixtures[block], kind, day)
            spreads[spell] = self.noise * self.spread
        outcomes, grids = _rounded_normal_scores(goals, spreads, feed.wants_grids)
        return Forecasts(outcomes, grids if feed.wants_grids else None)

    def _refit(self, count: int) -> None:
        history, clock = self.history, self.schedule.clock
        self.fitted_to, self.today = count, clock[count - 1] if count else 0.0
        window = slice(int(np.searchsorted(clock[:count], self.today - self.years * YEAR)), count)
        sample = self.ranks[window][:: 1 + (window.stop - window.start) // _ENOUGH_FOR_KNOTS]
        self.knots = np.quantile(_curves(sample) if count else np.zeros((1, _CURVES)), KNOT_QUANTILES, axis=0)
        counts = KNOT_COUNTS if self.basis == "splines" else KNOT_COUNTS[:1]
        choices = [np.arange(_LINEAR_COLUMNS + _CURVES * knots) for knots in counts]
        sides = history.sides.part(window)
        teams = int(_team(max(sides.home.max(initial=UNSEEN), sides.away.max(initial=UNSEEN)))) + 1
        self.fit, _, error = cross_validated(self._batches(window), teams, choices)
        self.spread = max(math.sqrt(error), 0.5) if count else USUAL_GOALS

    def _batches(self, window: slice) -> Iterator[tuple[int, Floats, Floats, Integers]]:
        """The training rows. Matches are dealt to the folds in turn, so both of a match's rows share one."""
        history = self.history
        for block, fold in product(blocks(window), range(FOLDS)):
            rows = slice(block.start + fold, block.stop, FOLDS)
            sides, scores = history.sides.part(rows), history.facts[rows, :2]
            design = self._design(sides, self.ranks[rows], history.importance[rows], history.day[rows])
            places, goals = np.concatenate([sides.home, sides.away]), np.vstack([scores, scores[:, ::-1]])
            kept = np.isin(places, self.studied) if self.teams else slice(None)
            yield fold, design[kept], goals[kept].astype(float) - USUAL_GOALS, _team(places[kept])

    def _expected(self, sides: Sides, ranks: Floats, kind: Floats, day: Floats) -> Floats:
        """A side's goals are the mean of its own goals for and the other's goals against."""
        teams = _team(np.concatenate([sides.home, sides.away]))
        teams[teams >= len(self.fit.effects)] = _team(UNSEEN)
        # The trend over the years is not carried further than a year past the last result.
        design = self._design(sides, ranks, kind, np.minimum(day, self.today + YEAR))
        home, away = np.split(self.fit.predict(design, teams), 2)
        return USUAL_GOALS + (home + away[:, ::-1]) / 2

    def _design(self, sides: Sides, ranks: Floats, kind: Floats, day: Floats) -> Floats:
        """A row for each match as its home side saw it, and then one as its away side did."""
        curves, nowhere = _curves(ranks), np.zeros(len(ranks))
        shared = np.column_stack([nowhere + 1, (day - self.today) / YEAR, kind[:, None] == np.arange(3)])
        venue = np.column_stack([np.r_[sides.at_home, nowhere], np.r_[nowhere, sides.at_home]])
        hinges = [np.maximum(curves - knot, 0) for knot in self.knots if self.basis == "splines"]
        return np.column_stack([np.vstack([shared, shared]), venue, curves[:, :2], *hinges])


def _team(place: Any) -> Integers:
    return (np.asarray(place, dtype=np.int64) - UNSEEN) // 2


def _curves(ranks: Floats) -> Floats:
    """What may bend: a side's own rank, the other's, and the gap between them."""
    own, other = np.vstack([ranks, ranks[:, ::-1]]).T / _RANK_UNIT
    return np.column_stack([own, other, other - own])


@compiled
def _rounded_normal_scores(goals: Floats, spreads: Floats, keep_grids: bool) -> tuple[Floats, Floats]:
    outcomes, chances = np.empty((len(goals), 3)), np.empty((2, GRID_SIZE))
    grids = np.empty((len(goals) if keep_grids else 1, GRID_SIZE, GRID_SIZE))
    for row in range(len(goals)):
        for side in range(2):
            below = 0.0
            for score in range(GRID_SIZE):
                edge = (score + 0.5 - goals[row, side]) / spreads[row] if score < GRID_SIZE - 1 else math.inf
                up_to = math.erfc(-edge / math.sqrt(2)) / 2
                chances[side, score] = (up_to - below + _LEAST_CHANCE) / (1 + GRID_SIZE * _LEAST_CHANCE)
                below = up_to
        grid = grids[row if keep_grids else 0]
        for home in range(GRID_SIZE):
            for away in range(GRID_SIZE):
                grid[home, away] = chances[0, home] * chances[1, away]
        fill_outcomes(grid, outcomes[row])
    return outcomes, grids
