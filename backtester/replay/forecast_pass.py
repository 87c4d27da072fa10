"""The forecast pass: one model through the tape."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial

import numpy as np
import polars as pl

from backtester.models.base import Model
from backtester.models.feed import Feed, Floats
from backtester.models.forecast import Forecasts
from backtester.settings import Settings
from odds_data import Dataset
from odds_data.schema import DRAW, MATCHES, TIME, conform
from odds_data.tape import Tape, as_slice, microseconds, tape_of


def feed_of(
    dataset: Dataset,
    tape: Tape,
    find_prices: Callable[[], Floats],
    find_close: Callable[[], pl.DataFrame],
    wants_grids: bool = False,
    until: int | None = None,
    find_match_prices: Callable[[], Floats] | None = None,
) -> Feed:
    """The tape for a model. Only played matches teach it, and with `until` only those known before."""
    competition = dataset.matches["competition"]
    played = (dataset.matches["status"] == "played").to_numpy()[as_slice(tape.result_match)]
    if until is not None:
        played &= tape.result_time < until
    everything = played.all()
    return Feed(
        find_teams=lambda: dataset.teams.to_list(),
        competitions=[competition[0]]
        if (competition == competition[0]).all()
        else sorted(competition.unique()),
        matches=dataset.matches,
        fixture_rows=tape.decision_match,
        fixture_times=tape.decision_time,
        known=tape.known if everything else np.concatenate([[0], np.cumsum(played)])[tape.known],
        result_rows=tape.result_match if everything else tape.result_match[played],
        find_prices=find_prices,
        find_close=find_close,
        wants_grids=wants_grids,
        find_match_prices=find_match_prices,
    )


def forecast_pass(model: Model, dataset: Dataset, feed: Feed) -> tuple[Model, Forecasts]:
    """A trained copy of the model, and its forecast at each decision."""
    started = model.start(dataset.sport, dataset.domain)
    forecasts = started.consume(feed)
    if not dataset.sport.draws:
        decisive = forecasts.probabilities.copy()
        decisive[:, DRAW] = 0
        forecasts = forecasts._replace(probabilities=decisive / decisive.sum(axis=1, keepdims=True))
    return started, forecasts


def forecast_as_of(
    model: Model,
    dataset: Dataset,
    fixtures: pl.DataFrame,
    moment: datetime,
    wants_grids: bool = False,
    settings: Settings | None = None,
) -> tuple[Model, Forecasts]:
    """Train on what was known before a moment, then forecast hypothetical fixtures, in their order.

    `fixtures` needs `home` and `away`, and may have any other pre-match column of `matches`.
    """
    from backtester.replay.closing import fair_close

    hypothetical = conform(
        fixtures,
        MATCHES,
        match_id=pl.format("{} v {}", "home", "away"),
        kickoff=pl.lit(moment),
        competition=pl.lit(""),
        neutral=pl.lit(False),
        status=pl.lit("unplayed"),
    )
    matches = pl.concat([dataset.matches, hypothetical], how="diagonal_relaxed")
    extended = replace(dataset, matches=matches)
    now = int(microseconds(pl.Series([moment], dtype=TIME))[0])
    rows = np.arange(dataset.matches.height, matches.height)
    tape = tape_of(extended, rows, np.full(len(rows), now))
    no_prices = np.full((len(rows), 3), np.nan)
    close = partial(fair_close, dataset, settings=settings)
    feed = feed_of(extended, tape, lambda: no_prices, close, wants_grids, until=now)
    return forecast_pass(model, extended, feed)
