"""A rating system fitted to all earlier results, weighted by age and importance."""

import copy
import math
from itertools import groupby
from typing import ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import Field

from backtester.cores import side_by_side
from backtester.models.base import ArrayModel, tunable
from backtester.models.feed import NO_SCORE, Feed, Floats, Integers
from backtester.models.fitting.history import SHARED, UNSEEN, History, Sides
from backtester.models.fitting.importance import ByImportance
from backtester.models.fitting.newton import Facts, Problem, follow, solve, terms_at
from backtester.models.fitting.schedule import Schedule
from backtester.models.forecast import Forecasts

HALF_LIVES_KEPT = 8
"""Older results weigh under 0.4% and are left out."""
EAGER_RESULTS = 1000
ERA_RESULTS = 200_000
"""A fit needs the one before only as a start, so eras of this many results are fitted side by side."""
SHARED_RIDGE = 10
"""The base rate, home advantage and shape are held this many times as firmly as a team."""


class FittedModel(ArrayModel):
    """A subclass gives the likelihood, the priors, and the step from predictors to a forecast."""

    half_life: float = tunable(365.0, 60, 3000, "Days in which a result loses half its weight.", gt=0)
    ridge: float = tunable(1.0, 0.02, 50, "How firmly ratings are pulled to the average.", ge=1e-6, le=1e9)
    friendly: float = tunable(1.0, 0.2, 1.5, "The weight of a friendly.", ge=0, le=100)
    finals: float = tunable(
        1.0, 0.5, 3, "The weight of a World Cup or continental finals match.", ge=0, le=100
    )
    refit: float = Field(
        0.25, ge=0, le=1, description="Refit when new results reach this share of the last half-life's."
    )

    needs_scores: ClassVar[bool] = True
    trust: ClassVar[float] = 1.0
    """The furthest that one Newton step is trusted to move a predictor."""

    def likelihood(self, predictors: Floats, facts: Facts, terms: Floats) -> None:
        raise NotImplementedError

    def shared_prior(self) -> tuple[float, float, float]:
        """The base rate, home advantage and shape before any result."""
        raise NotImplementedError

    def team_ridges(self) -> tuple[float, float]:
        """The precisions of a team's strength and tempo."""
        return self.ridge, self.ridge

    def forecasts(self, predictors: Floats, wants_grids: bool) -> Forecasts:
        """From each fixture's lead, tempo and shape."""
        raise NotImplementedError

    def setup(self) -> None:
        self.history = History()
        self.schedule = Schedule(self.refit, self.half_life, EAGER_RESULTS)
        self.teams: list[str] = []
        self.fitted_to = self.followed_to = -1
        self.at_fit = self.current = self.curvature = np.zeros(0)

    def replay(self, feed: Feed) -> Forecasts:
        self.teams, history, fixtures = list(feed.teams), self.history, feed.fixtures
        usable: NDArray[np.bool_] = (feed.results.home_score != NO_SCORE) | (not self.needs_scores)
        importance = ByImportance(self.finals, self.finals, 1, 1, 1, self.friendly).of(feed.competitions)
        known = history.extend(feed, usable, importance)
        self.schedule.extend(history.day[len(self.schedule.clock) :])
        sides = Sides(history.place[fixtures.home], history.place[fixtures.away], ~fixtures.neutral)
        return self.forecasts(self._predictors(sides, known), feed.wants_grids)

    def ratings(self, day: float) -> pl.DataFrame:
        nobody = np.full(1, UNSEEN, dtype=np.uint32)
        self._predictors(Sides(nobody, nobody, np.zeros(1, dtype=bool)), np.array([len(self.history.day)]))
        strength, tempo = self.current[self.history.place], self.current[self.history.place + 1]
        return pl.DataFrame({"team": self.teams, **self.rating_columns(strength, tempo)})

    def rating_columns(self, strength: Floats, tempo: Floats) -> dict[str, Floats]:
        return {"rating": strength}

    def after_fit(self, loss: float, weight: float) -> None:
        """Called with each fit's penalised loss and its matches' total weight."""

    def after_spell(self, predictors: Floats) -> None:
        """May change, in place, the predictors of the fixtures that share a fit."""

    def _predictors(self, sides: Sides, known: Integers) -> Floats:
        out = np.empty((len(known), 3))
        self._make_room()
        by_era = groupby(self.schedule.spells(known), lambda spell: spell[0] // ERA_RESULTS)
        eras = [list(spells) for _, spells in by_era][::-1]  # The latest is the slowest, and is ours to keep.
        models = [self, *(self._twin() for _ in eras[1:])]
        side_by_side(lambda era: models[era]._go_through(eras[era], sides, known, out), range(len(eras)))
        return out

    def _twin(self) -> Self:
        """It shares the history, and has a fit of its own."""
        twin = copy.copy(self)
        twin.current, twin.curvature = self.current.copy(), self.curvature.copy()
        return twin

    def _go_through(
        self, spells: list[tuple[int, slice]], sides: Sides, known: Integers, out: Floats
    ) -> None:
        history = self.history
        for count, spell in spells:
            if count != self.fitted_to:
                self._refit(count)
            since = slice(self.followed_to, int(known[spell][-1]))
            results = history.sides.part(since)
            at_fit, terms = terms_at(self.at_fit, results, history.facts[since], self.likelihood)
            learned = results, at_fit, terms, history.importance[since], self.trust
            asked = sides.part(spell), known[spell] - since.start, out[spell]
            follow(self.current, self.curvature, *learned, *asked)
            self.followed_to = since.stop
            self.after_spell(out[spell])

    def _make_room(self) -> None:
        if (old := len(self.at_fit)) == self.history.size:
            return
        teams = (self.history.size - SHARED) // 2
        self.prior = np.concatenate([self.shared_prior(), np.zeros(2 * teams)])
        self.precision = np.array([SHARED_RIDGE * self.ridge] * SHARED + [*self.team_ridges()] * teams)
        self.at_fit = np.concatenate([self.at_fit, self.prior[old:]])
        self.current = np.concatenate([self.current, self.prior[old:]])
        self.curvature = np.concatenate([self.curvature, self.precision[old:]])

    def _refit(self, count: int) -> None:
        history, clock = self.history, self.schedule.clock
        now = clock[count - 1] if count else 0.0
        window = slice(int(np.searchsorted(clock[:count], now - HALF_LIVES_KEPT * self.half_life)), count)
        ages = (now - history.day[window]) / self.half_life
        weights = history.importance[window] * np.exp(-math.log(2) * ages)
        sides = history.sides.part(window)
        used = int(max(sides.home.max(initial=UNSEEN), sides.away.max(initial=UNSEEN))) + 2
        problem = Problem(sides, history.facts[window], weights, self.prior[:used], self.precision[:used])
        fit = solve(problem, self.likelihood, self.current[:used], self.trust)
        self.at_fit = np.concatenate([fit.parameters, self.prior[used:]])
        self.curvature = np.concatenate([fit.curvature, self.precision[used:]])
        self.current = self.at_fit.copy()
        self.fitted_to = self.followed_to = count
        self.after_fit(fit.loss, float(weights.sum()))
