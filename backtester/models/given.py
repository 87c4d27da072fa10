"""Forecasts that were made elsewhere: a user's file, or those that a dataset carries."""

from typing import Any

import numpy as np
import polars as pl

from backtester.models.base import Model
from backtester.models.feed import Feed
from backtester.models.forecast import Forecasts
from odds_data.schema import TIME
from odds_data.tape import as_slice


class GivenForecasts(Model):
    """At each decision, the match's latest forecast that is not from after it."""

    name: str
    frame: Any
    """In the FORECASTS schema."""

    @property
    def spec(self) -> str:
        return f"forecasts:{self.name}"

    def parameters(self) -> dict[str, Any]:
        return {}

    def consume(self, feed: Feed) -> Forecasts:
        frame: pl.DataFrame = self.frame
        chances = (frame[name] for name in ("p_home", "p_draw", "p_away"))
        columns = [(each.fill_null(0.0) if each.has_nulls() else each).to_numpy() for each in chances]
        if frame["time"].null_count() == frame.height:
            row_of = np.full(feed.matches.height, frame.height)
            row_of[frame["match"].to_numpy()] = np.arange(frame.height)
            rows = row_of[feed.fixture_rows]
        else:
            undated = pl.lit(np.iinfo(np.int64).min // 2).cast(TIME)
            made = frame.with_row_index().select("index", "match", pl.col("time").fill_null(undated))
            asked = pl.DataFrame({"match": feed.fixture_rows, "time": feed.fixture_times})
            found = asked.cast({"match": pl.UInt32, "time": TIME}).join_asof(
                made.sort("time"), on="time", by="match", check_sortedness=False
            )
            rows = found["index"].fill_null(frame.height).to_numpy()
        probabilities = np.empty((len(rows), 3))
        index = as_slice(rows)
        if len(rows) and rows.max() == frame.height:  # That row stands for no forecast.
            columns = [np.append(column, np.nan) for column in columns]
        home, draw, away = (column[index] for column in columns)
        total = home + draw + away
        for place, column in enumerate((home, draw, away)):
            np.divide(column, total, out=probabilities[:, place])
        return Forecasts(probabilities)
