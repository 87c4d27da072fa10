"""The same past with another future, for checking that nothing decided before a moment depends on it."""

from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl

from odds_data.bookmakers import with_exchange_rates
from odds_data.dataset import Dataset
from odds_data.schema import AWAY, DRAW, HOME, MATCHES, STATISTIC


def rewrite_future(dataset: Dataset, moment: datetime, seed: int = 0) -> Dataset:
    """Random results and statistics from the moment on, and random prices and forecasts after it.

    A decision at the moment itself knows that instant's quotes, and not its results.
    """
    generator, count = np.random.default_rng(seed), dataset.matches.height
    home, away = generator.poisson(1.5, (2, count))
    if not dataset.sport.draws:
        home += home == away
    outcome = np.where(home > away, HOME, np.where(home == away, DRAW, AWAY))
    facts = {
        "home_score": pl.Series(home),
        "away_score": pl.Series(away),
        "outcome": pl.Series(outcome),
        "advances": pl.Series(np.where(outcome == DRAW, generator.choice([HOME, AWAY], count), outcome)),
    }
    facts |= {name: dataset.matches[name].shuffle(seed) for name in _statistics(dataset)}
    unknown = pl.col("result_time") >= moment
    matches = dataset.matches.with_columns(
        pl.when(unknown & pl.col(name).is_not_null())
        .then(values)
        .otherwise(name)
        .cast(dataset.matches.schema[name])
        .alias(name)
        for name, values in facts.items()
    )
    later = pl.col("time") > moment
    moved = 1 + (pl.col("price") - 1) * pl.Series(generator.lognormal(-0.1, 0.3, dataset.quotes.height))
    quotes = dataset.quotes.with_columns(price=pl.when(later).then(moved).otherwise("price"))
    swapped = {
        ours: pl.when(later).then(theirs).otherwise(ours)
        for ours, theirs in (("p_home", "p_away"), ("p_away", "p_home"))
    }
    forecasts = {name: frame.with_columns(**swapped) for name, frame in dataset.forecasts.items()}
    return replace(dataset, matches=matches, quotes=quotes, forecasts=forecasts)


def cut_future(dataset: Dataset, moment: datetime) -> Dataset:
    """The data as it stood at the moment: later results are unplayed, and later quotes are gone.

    A closing price stays as an empty quote, since it is its presence that puts a decision at the close.
    """
    unknown = pl.col("result_time") >= moment
    hidden = ("home_score", "away_score", "outcome", "advances", *_statistics(dataset))
    matches = dataset.matches.with_columns(
        pl.when(~unknown).then(pl.col(*hidden)).name.keep(),
        status=pl.when(unknown).then(pl.lit("unplayed", MATCHES["status"])).otherwise("status"),
    )
    known = pl.col("time") <= moment
    quotes = with_exchange_rates(dataset.quotes).filter(known | (pl.col("timing") == "close"))
    quotes = quotes.with_columns(price=pl.when(known).then("price"))
    forecasts = {name: frame.filter(known.fill_null(True)) for name, frame in dataset.forecasts.items()}
    return replace(dataset, matches=matches, quotes=quotes, forecasts=forecasts)


def _statistics(dataset: Dataset) -> list[str]:
    return [name for name in dataset.matches.columns if name.startswith(STATISTIC)]
