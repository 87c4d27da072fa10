"""The mean of other models' forecasts."""

from datetime import date
from typing import Annotated, Any, Self

import numpy as np
import polars as pl
from pydantic import BeforeValidator, Field, NonNegativeFloat, model_validator

from backtester import specs
from backtester.markets.grids import GRID_SIZE
from backtester.models.base import ArrayModel, Models, as_model
from backtester.models.feed import Feed, Floats
from backtester.models.forecast import Forecasts

_OUTCOME_OF_SCORE = 1 - np.sign(np.subtract.outer(np.arange(GRID_SIZE), np.arange(GRID_SIZE)))
_LEAST_GRID_WEIGHT = 1e-30
"""So a member of weight 0 has its grid used only where no other has one."""


def _as_list(value: Any) -> Any:
    return specs.split(value, "+") if isinstance(value, str) else value


class Ensemble(ArrayModel):
    """The mean of any models' probabilities."""

    models: Models | None = Field(
        None,
        min_length=1,
        description="Joined with +. For football, by default ordinal, least-squares and poisson.",
    )
    weights: Annotated[tuple[NonNegativeFloat, ...] | None, BeforeValidator(_as_list)] = Field(
        None, description="One for each of `models`, joined with +. By default they count alike."
    )

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        if self.weights is not None and (
            len(self.weights) != len(self.models or ()) or not sum(self.weights)
        ):
            raise ValueError("An ensemble's weights need one number for each of its models, not all 0.")
        return self

    def setup(self) -> None:
        self.members = [
            as_model(each).start(self.sport, self.domain) for each in self.models or self._usual()
        ]
        self.__dict__["uses_prices"] = any(member.uses_prices for member in self.members)

    def _usual(self) -> list[Any]:
        if self.sport.draws:
            return ["ordinal", "least-squares", "poisson"]
        return ["ordinal", "least-squares" if self.domain == "nfl" else "elo"]  # Others may have no scores.

    def replay(self, feed: Feed) -> Forecasts:
        answers = [member.consume(feed) for member in self.members]
        probabilities = self._mean([answer.probabilities for answer in answers])
        return self._with_grids(probabilities, [answer.grids for answer in answers if feed.wants_grids])

    def _with_grids(self, probabilities: Floats, own_grids: list[Floats | None]) -> Forecasts:
        if all(grids is None for grids in own_grids):
            return Forecasts(probabilities)
        # The members with grids say how an outcome splits into scores; all of them say how likely it is.
        grids = self._mean(own_grids, _LEAST_GRID_WEIGHT)
        for outcome in range(3):
            cells = outcome == _OUTCOME_OF_SCORE
            mass = np.maximum(grids[:, cells].sum(axis=1), np.finfo(float).tiny)
            grids[:, cells] *= (probabilities[:, outcome] / mass)[:, None]
        return Forecasts(probabilities, grids)

    def _mean(self, answers: list[Any], least_weight: float = 0.0) -> Floats:
        """The weighted mean, fixture by fixture, of the members that answered."""
        total: Any = 0.0
        weight: Any = 0.0
        shares = [max(share, least_weight) for share in self.weights or [1.0] * len(answers)]
        for answer, share in zip(answers, shares, strict=True):
            if answer is not None:
                total, weight = total + share * np.nan_to_num(answer), weight + share * ~np.isnan(answer)
        with np.errstate(invalid="ignore"):
            return total / weight

    def tuned_until(self) -> date | None:
        dates = (super().tuned_until(), *(member.tuned_until() for member in self.members))
        return max(filter(None, dates), default=None)

    def ratings(self, day: float) -> pl.DataFrame | None:
        """Each member's rating, and as `rating` their mean in standard deviations."""
        tables = {
            f"{number}. {member.registered_name()}": table
            for number, member in enumerate(self.members, 1)
            if (table := member.ratings(day)) is not None
        }
        if not tables:
            return None
        joined = pl.concat(
            [table.select("team", pl.col("rating").alias(name)) for name, table in tables.items()],
            how="align",
        )
        each = pl.exclude("team")
        standard = ((each - each.mean()) / each.std()).fill_nan(0)  # A member may rate all teams alike.
        return joined.select("team", pl.mean_horizontal(standard).alias("rating"), each)
