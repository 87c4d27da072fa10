"""Kickscore (Maystre, Kristof and Grossglauser, 2019) as a forward filter with a joint covariance."""

import math
from collections.abc import Sequence
from datetime import date
from typing import ClassVar, Literal, get_args

import numpy as np
import polars as pl
from pydantic import Field

from backtester.compiled import lean
from backtester.models.base import ArrayModel, Strengths, tunable
from backtester.models.feed import NO_SCORE, Feed, Fixtures, Floats, Integers, Results
from backtester.models.filtering import kernels
from backtester.models.filtering.groups import Groups
from backtester.models.filtering.kernels import Term
from backtester.models.filtering.likelihoods import GAUSSIAN, Likelihood, evidence, forecasts, price_evidence
from backtester.models.filtering.steps import (
    Filter,
    View,
    advance,
    approach,
    look,
    match_at,
    observe,
    project,
)
from backtester.models.fitting.defaults import Defaults, tuned_for
from backtester.models.forecast import Forecasts
from odds_data import InputError

LikelihoodName = Literal["probit", "logit", "gaussian", "poisson"]
_UNITS = {"probit": 1.0, "logit": 1.7, "poisson": 0.55}
"""About how much of a likelihood's scale makes one probit. For gaussian it is the noise."""
_POWERS = dict.fromkeys(("margin", "home", "price_noise"), 1) | dict.fromkeys(
    ("constant", "exponential", "wiener", "home_variance"), 2
)
"""How each default grows with the scale, so that one set of them serves every likelihood."""
_PAPER_PUBLISHED = date(2019, 12, 31)
_TUNED = tuned_for(
    international={
        "margin": 0.42,
        "constant": 2.4,
        "exponential": 1.0,
        "exponential_years": 200.0,
        "home": 0.3,
        "home_variance": 0.01,
    },
    club={
        "margin": 0.38,
        "constant": 0.039,
        "exponential": 0.016,
        "exponential_years": 1.1,
        "wiener": 0.01,
        "home": 0.25,
        "home_variance": 0.01,
        "by_competition": True,
    },
    tennis={
        "constant": 0.33,
        "exponential": 0.15,
        "exponential_years": 0.25,
        "wiener": 0.02,
        "home_variance": 0.05,
        "prices": True,
        "price_noise": 0.27,
        "reaction": 3.9,
    },
    nfl={
        "likelihood": "gaussian",  # type: ignore[dict-item]
        "noise": 13.0,
        "constant": 10.0,
        "exponential": 42.0,
        "exponential_years": 1.4,
        "home": 2.5,
        "home_variance": 1.0,
        "prices": True,
        "price_noise": 12.6,
        "reaction": 1.0,
    },
)


class Kickscore(ArrayModel):
    """Team strengths as Gaussian processes in time, filtered forward with their joint covariance."""

    preset: Literal["paper"] | None = Field(None, description="`paper`: the published football setting.")
    likelihood: LikelihoodName = Field("probit", description="gaussian and poisson learn from scores.")
    margin: float = tunable(0.407, 0.2, 0.7, "Half the width of a draw, for probit and logit.", gt=0)
    constant: float = tunable(0.895, 0.01, 50, "Variance of the constant kernel.", ge=0, le=1e4)
    exponential: float = tunable(0.220, 0.005, 200, "Variance of the exponential kernel.", ge=0, le=1e4)
    exponential_years: float = tunable(44.472, 0.1, 300, "Its time scale.", gt=0)
    matern32: float = Field(0.0, description="Variance of the Matérn 3/2 kernel.", ge=0, le=1e4)
    matern32_years: float = Field(1.0, description="Its time scale.", ge=1e-6)
    matern52: float = Field(0.0, description="Variance of the Matérn 5/2 kernel.", ge=0, le=1e4)
    matern52_years: float = Field(1.0, description="Its time scale.", ge=1e-6)
    wiener: float = tunable(0.0, 0, 0.05, "Variance that a random walk gains in a year.", ge=0, le=1e4)
    affine: float = Field(0.0, description="Variance of the yearly slope of a trend.", ge=0, le=1e4)
    home: float = Field(0.0, description="Prior mean of the home advantage.")
    home_variance: float = Field(1.0, description="Prior variance of the home advantage.", ge=0, le=1e4)
    by_competition: bool = Field(False, description="Whether each competition has its own home advantage.")
    noise: float = Field(1.6, description="Standard deviation of the score margin, for gaussian.", gt=0)
    rate: float = Field(1.2, description="Goals a side in an even match, for poisson.", gt=0, le=10)
    prices: bool = Field(False, description="Whether to learn from the closing prices of played matches.")
    price_noise: float = tunable(0.1, 0.01, 20, "Standard error of the difference in a close.", ge=1e-3)
    reaction: float = tunable(1.0, 0.5, 30, "The weight of a result that follows a close.", gt=0, le=1000)
    joint_limit: int = Field(500, description="Most linked teams with a joint covariance.", ge=0, le=5000)

    tuned: ClassVar[Defaults] = {**_TUNED, "two-way": _TUNED["tennis"]}

    def setup(self) -> None:
        tuned = self.tuned[self.domain].values if self.domain in self.tuned and not self.preset else {}
        usual = {name: tuned.get(name, field.default) for name, field in type(self).model_fields.items()}
        chosen = usual | self.chosen_parameters()
        before, now = (_UNITS.get(each["likelihood"], each["noise"]) for each in (usual, chosen))
        scaled = {name: usual[name] * (now / before) ** power for name, power in _POWERS.items()}
        self.__dict__.update(usual | scaled | self.chosen_parameters())
        self.unit = now
        optional = [
            Term(kernels.EXPONENTIAL, self.exponential, self.exponential_years),
            Term(kernels.MATERN32, self.matern32, self.matern32_years),
            Term(kernels.MATERN52, self.matern52, self.matern52_years),
            Term(kernels.AFFINE, self.affine),
        ]
        self.terms = [
            Term(kernels.WIENER, self.wiener, offset=self.constant),
            *(term for term in optional if term.variance),
        ]
        self.home_term = Term(kernels.CONSTANT, self.home_variance, mean=self.home)
        self.groups = Groups(self.terms, [self.home_term], self.joint_limit)
        gaussian = self.likelihood == "gaussian"
        self.link = Likelihood(
            get_args(LikelihoodName).index(self.likelihood),
            (0.5 if gaussian else self.margin) if self.sport.draws else 0.0,
            self.noise if gaussian else 1.0,
            math.log(self.rate),
        )

    def tuned_until(self) -> date | None:
        until = super().tuned_until()
        if self.preset:  # It sets the defaults aside, but `tune` may have chosen other values since.
            return max(_PAPER_PUBLISHED, until) if until and "tuned" in self.__dict__ else _PAPER_PUBLISHED
        return until

    def require_scores(self, feed: Feed) -> None:
        """Where gaussian is only the sport's default, a result without a score counts as its outcome."""
        asked_for = self.link.kind >= GAUSSIAN and "likelihood" in self.model_fields_set
        if asked_for and (feed.results.home_score == NO_SCORE).any():
            raise InputError(
                f"kickscore's {self.likelihood} likelihood needs scores, and some results have only an "
                "outcome. Supply home_score and away_score, or use likelihood=probit."
            )

    def replay(self, feed: Feed) -> Forecasts:
        self.require_scores(feed)
        moments, loading = np.empty((2, len(feed.known))), np.array([1.0, -1.0, 0.0])
        priced = self._priced_leads(feed) if self.prices else np.full(len(feed.result_rows), np.nan)
        learning = self.by_competition, priced, self.price_noise**2, float(self.reaction)
        self.groups.replay(_replay, feed, self.link, *learning, loading, moments)
        return forecasts(self.link, moments, feed.wants_grids)

    def _priced_leads(self, feed: Feed) -> Floats:
        """The difference in strength at which each result's closing prices would be fair."""
        from scipy.special import logit, ndtri

        inverse = logit if self.likelihood == "logit" else ndtri
        home, _, away = inverse(feed.closing.outcomes.clip(1e-4, 1 - 1e-4)).T
        return (home - away) / 2 * (1.0 if self.likelihood == "logit" else self.unit)

    def ratings(self, day: float) -> pl.DataFrame:
        teams, means, covariances = self.groups.marginals(day)
        columns = {"team": teams, "rating": means[:, 0], "uncertainty": np.sqrt(covariances[:, 0, 0])}
        return pl.DataFrame(columns, schema_overrides={"team": pl.String})

    def strengths(self, teams: Sequence[str], competition: str, day: float) -> Strengths:
        view = self.groups.belief(
            self.groups.items_of(teams, competition if self.by_competition else None), day
        )
        _, margin, noise, log_rate = self.link
        mean, home = view.mean[:-1, None] / noise, float(view.mean[-1]) / noise
        covariance = view.covariance[:-1, :-1] / noise**2
        if self.likelihood == "poisson":  # One strength serves as both attack and defence.
            both = covariance.repeat(2, axis=0).repeat(2, axis=1)
            return Strengths("goals", np.tile(mean, 2), both, 2 * home, base_rate=log_rate)
        return Strengths(
            "logit" if self.likelihood == "logit" else "probit", mean, covariance, home, margin / noise
        )


@lean
def _replay(
    state: Filter,
    view: View,
    first: int,
    steps: Integers,
    fixtures: Fixtures,
    results: Results,
    likelihood: Likelihood,
    by_competition: bool,
    priced: Floats,
    price_variance: float,
    reaction: float,
    loading: Floats,
    moments: Floats,
) -> int:
    for position in range(first, len(steps)):
        match = match_at(steps[position], fixtures, results)
        if not approach(state, view, match, match.competition * by_competition):
            return position
        row, loading[2] = match.row, match.at_home
        mean, variance = project(view, loading)
        if not match.played:
            moments[0, row], moments[1, row] = mean, variance
            continue
        advance(state, view, match.day)
        weight = 1.0
        if not math.isnan(priced[row]):
            slope, shrink = price_evidence(mean, variance, priced[row], price_variance)
            observe(state, view.items, loading, slope, shrink)
            look(state, view)
            (mean, variance), weight = project(view, loading), reaction
        slope, shrink = evidence(likelihood, mean, variance, results, row)
        weight /= 1 + (weight - 1) * shrink * variance
        observe(state, view.items, loading, weight * slope, weight * shrink)
    return len(steps)
