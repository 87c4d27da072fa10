"""A state-space model of goals that learns from scores, closing prices and shots."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import polars as pl
from pydantic import Field

from backtester.models.base import ArrayModel, Strengths, tunable
from backtester.models.feed import NO_SCORE, Feed, Floats
from backtester.models.filtering import goal_steps
from backtester.models.filtering.chances import Chances
from backtester.models.filtering.goal_steps import PROBIT_MARGIN, PROBIT_NOISE, Evidence, Memory, Rules
from backtester.models.filtering.groups import Groups
from backtester.models.filtering.implied import implied_rates
from backtester.models.filtering.kernels import EXPONENTIAL, WIENER, Term
from backtester.models.filtering.likelihoods import mixed_poisson
from backtester.models.fitting.defaults import Defaults, tuned_for
from backtester.models.fitting.importance import kind_of
from backtester.models.fitting.needs import require_goals
from backtester.models.forecast import Forecasts

_HOME_VARIANCE, _BASE_PACE, _BASE_VARIANCE, _BASE_DRIFT = 0.003, 0.25, 0.02, 2e-4
_NODES, _MASSES = np.array([-(3**0.5), 0, 3**0.5]), np.array([1, 4, 1]) / 6
_WIDEST_SUPREMACY = 3.5

_INTERNATIONAL = {
    "spread": 0.26,
    "drift": 0.0028,
    "volatility": 0.77,
    "defence": 0.13,
    "competition_ground": 0.0011,
    "outcome": 0.36,
    "form": 0.0,
    "season": 0.0,
    "pace": 0.0049,
    "pace_years": 50.0,
    "newcomer": -0.42,
    "newcomer_variance": 0.31,
    "anchor": 1.0,
    "returning": 0.0,
    "home": 0.2,
    "home_drift": 1e-5,
    "by_competition": False,
    "ground": 0.0024,
    "damping": 0.045,
    "friendly": 0.865,
    "friendly_home": -0.094,
    "price_noise": 0.57,
    "pace_noise": 1.0,
    "reaction": 0.89,
    "rho": -0.12,
    "sharpness": 1.063,
    "joint_limit": 500,
}


def _variance(default: float, low: float, high: float, description: str) -> float:
    return tunable(default, low, high, description, ge=0, le=5)


class DynamicGoals(ArrayModel):
    """Attack and defence that drift, filtered jointly from scores, earlier closing prices and shots."""

    spread: float = _variance(0.05, 0.01, 2, "Variance of strength among the first teams.")
    drift: float = _variance(0.0007, 1e-4, 0.02, "Variance that strength gains in a year, for good.")
    volatility: float = tunable(0.0, 0, 2, "Drift grows by exp(this × weakness).", ge=-5, le=5)
    form: float = _variance(0.0047, 3e-4, 0.03, "Variance of form, the part of strength that fades.")
    form_years: float = tunable(0.13, 0.05, 2, "Its time scale.", gt=0)
    season: float = _variance(0.008, 3e-4, 0.03, "Variance that strength gains over a break of 50 days.")
    pace: float = _variance(0.003, 0.001, 0.05, "Variance of a team's pace: how open its matches are.")
    pace_years: float = Field(2.0, description="Its time scale.", gt=0)
    defence: float = tunable(0.0, -0.3, 0.3, "How far strength is defence more than attack.", ge=-1, le=1)
    newcomer: float = tunable(-0.21, -0.8, 0, "A new team's strength against its peers'.", ge=-3, le=3)
    newcomer_variance: float = _variance(0.018, 0.003, 1, "The variance of that.")
    anchor: float = Field(
        0.0, description="A new team's peers: 0 is its competition, 1 its first opponent.", ge=0, le=1
    )
    returning: float = tunable(0.09, 0, 1, "How far a team back after 300 days counts as new.", ge=0, le=1)
    home: float = Field(0.13, description="Prior mean of the home advantage.", ge=-2, le=2)
    home_drift: float = _variance(1e-4, 1e-5, 1e-3, "Variance that home advantage gains in a year.")
    by_competition: bool = Field(True, description="Whether each competition has its own home advantage.")
    ground: float = _variance(4.5e-5, 1e-5, 0.02, "Variance of a team's own part of home advantage.")
    competition_ground: float = _variance(0.0, 1e-4, 0.02, "The same for a competition's own part.")
    damping: float = tunable(0.0, 0, 0.3, "How far the pace falls in a one-sided match.", ge=-0.5, le=0.9)
    friendly: float = tunable(1.0, 0.6, 1.1, "Scales the gap in strength in a friendly.", ge=0, le=2)
    friendly_home: float = tunable(0.0, -0.15, 0.05, "Added to home advantage in a friendly.", ge=-2, le=2)
    prices: bool = Field(True, description="Whether to learn from the closing prices of played matches.")
    price_noise: float = tunable(0.033, 0.015, 1, "Standard error of the supremacy in a close.", ge=1e-3)
    pace_noise: float = Field(0.035, description="The same for its pace.", ge=1e-3)
    reaction: float = tunable(15.0, 0.5, 80, "The weight of a result that follows a close.", ge=0, le=1000)
    shots: float = tunable(
        0.45, 0, 0.9, "The weight of shots or expected goals against goals.", ge=0, le=0.95
    )
    outcome: float = tunable(0.0, 0, 0.6, "The weight of who won, on top of the score.", ge=0, le=1)
    rho: float = tunable(-0.098, -0.12, 0.05, "Dixon-Coles dependence at low scores.", ge=-0.5, le=0.5)
    sharpness: float = tunable(1.038, 0.9, 1.2, "Scales the supremacy in a forecast.", gt=0, le=3)
    joint_limit: int = Field(200, description="Most linked teams with a joint covariance.", ge=0, le=2000)

    tuned: ClassVar[Defaults] = tuned_for(club={}, international=_INTERNATIONAL)

    def setup(self) -> None:
        team = [
            Term(WIENER, self.drift, offset=self.spread),
            *[Term(EXPONENTIAL, self.form, self.form_years)] * bool(self.form),
            Term(EXPONENTIAL, self.pace, self.pace_years, channel=1),
        ]
        context = [
            Term(WIENER, self.home_drift, mean=self.home, offset=_HOME_VARIANCE),
            Term(WIENER, _BASE_DRIFT, channel=1, mean=_BASE_PACE, offset=_BASE_VARIANCE),
        ]
        self.groups, self.chances = Groups(team, context, self.joint_limit), Chances(self.shots)
        self.rules = Rules(*(float(getattr(self, name)) for name in Rules._fields))
        self.memory = Memory(np.zeros((0, 3)), np.zeros((1, 3)), np.zeros(6))

    def replay(self, feed: Feed) -> Forecasts:
        if not self.sport.draws or (feed.results.home_score != NO_SCORE).any():
            require_goals(self, feed)
        names = feed.competitions
        self.memory = self.memory._replace(
            grounds=_grown(self.memory.grounds, 2 * max(len(feed.teams), len(names))),
            levels=_grown(self.memory.levels, len(names)),
        )
        contexts = np.arange(len(names)) * self.by_competition
        friendly = np.array([kind_of(name) == "friendly" for name in names], dtype=bool)
        goals = self.chances.mixed_with_goals(feed)
        implied = implied_rates(feed.closing, self.rho) if self.prices else np.full((len(goals), 4), np.nan)
        moments = np.empty((3, len(feed.known)))
        learning = self.rules, self.memory, Evidence(implied, goals)
        self.groups.replay(goal_steps.replay, feed, contexts, friendly, *learning, moments)
        return mixed_poisson(self._log_rates, moments, _MASSES, self.rho, feed.wants_grids)

    def _log_rates(self, moments: Floats) -> tuple[Floats, Floats]:
        mean, variance, pace = moments[..., None]
        supremacy = self.sharpness * mean + np.sqrt(variance) * _NODES
        supremacy = supremacy.clip(-_WIDEST_SUPREMACY, _WIDEST_SUPREMACY)
        pace = pace - self.damping * (np.hypot(supremacy, 0.5) - 0.5)
        return pace + supremacy, pace - supremacy

    def ratings(self, day: float) -> pl.DataFrame:
        teams, means, covariances = self.groups.marginals(day)
        strength, pace = means[:, 0], means[:, 1] - self.defence * means[:, 0]
        columns = {"team": teams, "rating": strength, "attack": strength + pace, "defence": strength - pace}
        return pl.DataFrame(
            columns | {"uncertainty": np.sqrt(covariances[:, 0, 0])}, schema_overrides={"team": pl.String}
        )

    def strengths(self, teams: Sequence[str], competition: str, day: float) -> Strengths:
        items = self.groups.items_of(teams, competition if self.by_competition else None)
        view = self.groups.belief(items, day)
        mean, covariance = self.sharpness * view.mean[::2] / PROBIT_NOISE, view.covariance[:-2:2, :-2:2]
        # A forecast counts the doubt that a break or a promotion brings, so a simulation must draw it too.
        context = items[-1] // 2
        level = _grown(self.memory.levels, context + 1)[context]
        for place, item in enumerate(items[:-1]):
            own = self.groups.belief(np.array([item, item]), day)
            covariance[place, place] += goal_steps.jump(self.groups.state, own, self.rules, level, day, 0)[1]
        return Strengths(
            "probit", mean[:-1, None], covariance / PROBIT_NOISE**2, mean[-1], PROBIT_MARGIN / PROBIT_NOISE
        )


def _grown(table: Floats, rows: int) -> Floats:
    return np.pad(table, ((0, max(rows - len(table), 0)), (0, 0)))
