"""Between arrays and events: feed a plain-Python model, or feed an array model one event at a time."""

from collections import defaultdict
from collections.abc import Iterator
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from backtester.markets.grids import GRID_SIZE, fit_to_size, outcome_probabilities
from backtester.models.feed import FAIR_CLOSE, Feed, Floats
from backtester.models.forecast import Forecast, Forecasts
from backtester.plugin import PluginError, failure
from odds_data import Fixture, Result
from odds_data.events import fixtures_of, results_of
from odds_data.schema import FEATURE, MATCHES, OUTCOMES, STATISTIC, TIME
from odds_data.tape import microseconds

if TYPE_CHECKING:
    from backtester.models.base import Model

SUM_TOLERANCE = 1e-3


def replay_events(model: "Model", feed: Feed) -> Forecasts:
    """Call `predict` and `update` in the feed's order, with values that hold nothing of the future."""
    to_forecast, to_learn = _fixtures(feed, model.uses_prices), _results(feed, model.uses_prices)
    count = len(feed.known)
    probabilities, uncertainty = np.full((count, 3), np.nan), np.full(count, np.nan)
    grids = np.full((count, GRID_SIZE, GRID_SIZE), np.nan) if feed.wants_grids else None
    for step in feed.steps.tolist():
        fixture, result = next(to_learn) if step < 0 else (next(to_forecast), None)
        try:
            if result is not None:
                model.update(fixture, result)
            elif (answer := model.predict(fixture)) is not None:
                forecast = _checked(answer, model, fixture)
                probabilities[step] = forecast[:3]
                if forecast.uncertainty is not None:
                    uncertainty[step] = forecast.uncertainty
                if grids is not None and forecast.grid is not None:
                    grids[step] = forecast.grid
        except Exception as error:
            raise failure(f"The model {model.spec}", f"on match '{fixture.match_id}'", error) from error
    return Forecasts(
        probabilities / probabilities.sum(axis=1, keepdims=True),
        None if grids is None or np.isnan(grids[:, 0, 0]).all() else grids,
        None if np.isnan(uncertainty).all() else uncertainty,
    )


def _checked(answer: Any, model: "Model", fixture: Fixture) -> Forecast:
    try:
        if not isinstance(answer, Forecast):
            values = [float(each) for each in answer]
            if len(values) == 2 and model.sport.draws:
                raise PluginError(
                    f"The model {model.spec} gave two probabilities on match '{fixture.match_id}', which "
                    "can be drawn. Give home, draw and away; or, if the sport has no draws, --sport two-way."
                )
            home, draw, away = (values[0], 0.0, values[1]) if len(values) == 2 else values
            answer = Forecast(home, draw, away)
        home, draw, away, grid, _ = answer
        if home >= 0 and draw >= 0 and away >= 0 and abs(home + draw + away - 1) <= SUM_TOLERANCE:
            if grid is None:
                return answer
            grid = np.asarray(grid, dtype=float)
            if grid.min() >= 0 and np.allclose(
                outcome_probabilities(grid), answer[:3], atol=10 * SUM_TOLERANCE
            ):
                return answer._replace(grid=fit_to_size(grid))
    except PluginError:
        raise
    except (TypeError, ValueError):
        pass
    raise PluginError(
        f"The model {model.spec} answered {answer!r:.120} on match '{fixture.match_id}'. It must give "
        "probabilities of home, draw and away that sum to 1, and any score grid must agree with them."
    )


def _fixtures(feed: Feed, with_prices: bool) -> Iterator[Fixture]:
    fixtures = fixtures_of(feed.matches[feed.fixture_rows], pl.Series(feed.fixture_times).cast(TIME))
    return _priced(fixtures, feed.prices) if with_prices else fixtures


def _priced(fixtures: Iterator[Fixture], probabilities: Floats) -> Iterator[Fixture]:
    with np.errstate(divide="ignore"):
        prices = (1 / probabilities).tolist()
    return (
        fixture if np.isnan(row[0]) else fixture._replace(prices=tuple(row))
        for fixture, row in zip(fixtures, prices, strict=True)
    )


def _results(feed: Feed, with_prices: bool) -> Iterator[tuple[Fixture, Result]]:
    closing: defaultdict[int, dict[Any, float]] = defaultdict(dict)
    for match, market, line, selection, probability in feed.find_close().iter_rows():
        closing[match][market, line, selection] = 1 / probability
    played = feed.matches[feed.result_rows]
    fixtures = _priced(fixtures_of(played), feed.result_prices) if with_prices else fixtures_of(played)
    for row, fixture, result in zip(feed.result_rows.tolist(), fixtures, results_of(played), strict=True):
        yield fixture, Result(*result[:-1], MappingProxyType(closing[row])) if row in closing else result


class EventBuffer:
    """Gathers results until a forecast is asked for, and then makes a feed of them."""

    def __init__(self) -> None:
        self.teams: dict[str, None] = {}
        self.competitions: dict[str, None] = {}
        self.rows: list[dict[str, Any]] = []
        self.closing: list[tuple[Any, ...]] = []
        self.prices: list[tuple[float, ...]] = []

    def adopt_names(self, feed: Feed) -> None:
        self.teams, self.competitions = dict.fromkeys(feed.teams), dict.fromkeys(feed.competitions)

    def add(self, fixture: Fixture, result: Result) -> None:
        if result.status != "played" or result.outcome is None:
            return
        self.closing += [(len(self.rows), *key, 1 / price) for key, price in result.closing.items()]
        facts = {
            "outcome": OUTCOMES.index(result.outcome),
            "home_score": result.home_score,
            "away_score": result.away_score,
            "status": result.status,
            "result_time": result.time,
        }
        self._append(fixture, facts | {STATISTIC + name: value for name, value in result.statistics.items()})

    def feed_for(self, fixture: Fixture) -> Feed:
        self._append(fixture, {})
        rows, closing, self.rows, self.closing = self.rows, self.closing, [], []
        chances, self.prices = 1 / np.array(self.prices), []
        names = {*MATCHES, *(name for row in rows for name in row)}
        columns = {name: [row.get(name) for row in rows] for name in sorted(names)}
        last = np.array([len(rows) - 1])
        return Feed(
            find_teams=list(self.teams).copy,
            competitions=list(self.competitions),
            matches=pl.DataFrame(columns, schema_overrides=MATCHES, strict=False),
            fixture_rows=last,
            fixture_times=microseconds(pl.Series([fixture.time or fixture.kickoff], dtype=TIME)),
            known=last,
            result_rows=np.arange(len(rows) - 1),
            find_prices=lambda: chances[-1:],
            find_close=lambda: pl.DataFrame(closing, schema=FAIR_CLOSE, orient="row"),
            wants_grids=True,
            find_match_prices=lambda: chances,
        )

    def _append(self, fixture: Fixture, facts: dict[str, Any]) -> None:
        self.teams.update({fixture.home: None, fixture.away: None})
        self.competitions[fixture.competition] = None
        self.prices.append(fixture.prices or (np.nan,) * 3)
        known = {name: value for name, value in fixture._asdict().items() if name in MATCHES}
        self.rows.append(known | {FEATURE + name: value for name, value in fixture.features.items()} | facts)
