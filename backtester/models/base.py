"""The model interface: `predict` and `update` for plain Python, `replay` over arrays for speed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import polars as pl
from pydantic import BeforeValidator, Field

from backtester import specs
from backtester.models.bridge import EventBuffer, replay_events
from backtester.models.feed import Feed, Floats
from backtester.models.forecast import Forecast, Forecasts
from backtester.plugin import Plugin
from odds_data import Fixture, InputError, Result
from odds_data.schema import Domain
from odds_data.sports import FOOTBALL, Sport


class Tuned(NamedTuple):
    """A model's defaults for one domain, and the last date of the data that they were tuned on."""

    until: date
    values: Mapping[str, Any]


def tunable(default: float, low: float, high: float, description: str, **limits: Any) -> Any:
    """A parameter that `tune` searches from `low` to `high`. `limits` (ge, lt...) bound what is valid."""
    return Field(default, description=description, json_schema_extra={"search": [low, high]}, **limits)


@dataclass(frozen=True)
class Strengths:
    """A Gaussian belief about some teams' strengths, from which a simulation draws anew for each run.

    With `probit` or `logit`, a team has one strength, d = home - away + home advantage, and
    P(home) = F(d - draw_margin), P(away) = F(-d - draw_margin). With `goals`, it has an attack and a
    defence, and a side's Poisson rate is exp(base_rate + attack - the other's defence + home advantage).
    """

    link: Literal["probit", "logit", "goals"]
    mean: Floats
    """One row a team."""
    covariance: Floats
    """Over `mean.ravel()`."""
    home_advantage: float
    draw_margin: float = 0.0
    base_rate: float = 0.0


class Model(Plugin):
    """Write `predict` and `update`, and make any state in `setup`."""

    uses_prices: ClassVar[bool] = False
    """Whether `fixture.prices` is filled in."""
    tuned: ClassVar[Mapping[Domain, Tuned]] = {}

    @property
    def sport(self) -> Sport:
        return self.__dict__.get("_sport", FOOTBALL)

    @property
    def domain(self) -> Domain:
        return self.__dict__.get("_domain", "club")

    def predict(self, fixture: Fixture) -> Forecast | Sequence[float] | None:
        """Probabilities of home, draw and away (or of home and away), or None for no forecast."""
        raise NotImplementedError("a model needs a predict(fixture) method")

    def update(self, fixture: Fixture, result: Result) -> None:
        """Learn from a played match."""

    def start(self, sport: Sport, domain: Domain) -> Self:
        """An untrained copy for one replay, with the domain's defaults for parameters not chosen."""
        twin = self.model_copy(deep=True)
        defaults = self.tuned[domain].values if domain in self.tuned else {}
        twin.__dict__.update({key: defaults[key] for key in defaults.keys() - self.model_fields_set})
        twin.__dict__.update(_sport=sport, _domain=domain)
        twin.setup()
        return twin

    def consume(self, feed: Feed) -> Forecasts:
        """Forecast a feed's fixtures and learn its results. The engine calls this on a started model."""
        return replay_events(self, feed)

    def tuned_until(self) -> date | None:
        """The last date of the data behind a started model's defaults."""
        return self.tuned[self.domain].until if self.domain in self.tuned else None

    def ratings(self, day: float) -> pl.DataFrame | None:
        """A `team` and a `rating` column, and any others, as believed for a day (in days since 1970)."""
        return None

    def strengths(self, teams: Sequence[str], competition: str, day: float) -> Strengths | None:
        """The belief about these teams on a day, from a model that knows its own uncertainty."""
        return None


class ArrayModel(Model):
    """A model that works through whole feeds. Its `predict` and `update` run the same code."""

    def model_post_init(self, context: Any, /) -> None:
        """State is made only when a replay starts, since it may be large or need files."""

    def replay(self, feed: Feed) -> Forecasts:
        """Work through the feed in order, carrying on from any earlier one."""
        raise NotImplementedError

    def start(self, sport: Sport, domain: Domain) -> Self:
        twin = super().start(sport, domain)
        twin.__dict__["_events"] = EventBuffer()
        return twin

    def consume(self, feed: Feed) -> Forecasts:
        if type(self).predict is ArrayModel.predict and type(self).update is ArrayModel.update:
            self._buffer().adopt_names(feed)
            return self.replay(feed)
        return super().consume(feed)  # A subclass has its own say on each event.

    def predict(self, fixture: Fixture) -> Forecast | Sequence[float] | None:
        return self.replay(self._buffer().feed_for(fixture)).one(0)

    def update(self, fixture: Fixture, result: Result) -> None:
        self._buffer().add(fixture, result)

    def _buffer(self) -> EventBuffer:
        if "_events" not in self.__dict__:
            self.__dict__.update(self.start(self.sport, self.domain).__dict__)
        return self.__dict__["_events"]


class _Adopted(Model):
    """Any object with `predict` and `update`."""

    inner: Any
    label: str

    def setup(self) -> None:
        self.__dict__["uses_prices"] = getattr(self.inner, "uses_prices", False)

    def predict(self, fixture: Fixture) -> Forecast | Sequence[float] | None:
        return self.inner.predict(fixture)

    def update(self, fixture: Fixture, result: Result) -> None:
        if hasattr(self.inner, "update"):
            self.inner.update(fixture, result)

    def parameters(self) -> dict[str, Any]:
        return {}

    @property
    def spec(self) -> str:
        return self.label


def as_model(spec: Any) -> Model:
    """The model that a spec, a class or an object stands for."""
    model = specs.build(spec, "model")
    if isinstance(model, Model):
        return model
    if not hasattr(model, "predict"):
        raise InputError(f"{type(model).__name__} is not a model: it has no predict(fixture) method.")
    return _Adopted(inner=model, label=spec if isinstance(spec, str) else type(model).__name__)


def _as_models(value: Any) -> tuple[Model, ...]:
    if isinstance(value, str):
        value = specs.split(value, "+")
    elif isinstance(value, Model) or not isinstance(value, Iterable):
        value = [value]
    return tuple(map(as_model, value))


def _as_one_model(value: Any) -> Model:
    models = _as_models(value)
    if len(models) != 1:
        raise ValueError("name exactly one model. To pool several, use stack or ensemble")
    return models[0]


OneModel = Annotated[Model, BeforeValidator(_as_one_model)]
"""A parameter that is a model: `model=elo`, `model=(elo:k=20,home=60)`, or an object."""
Models = Annotated[tuple[Model, ...], BeforeValidator(_as_models)]
"""A parameter that lists models: `models=elo+(poisson:ridge=1)`, or objects."""
