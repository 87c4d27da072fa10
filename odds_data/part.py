"""What a reader makes of its source, before it is joined to others and completed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np
import polars as pl
from numpy.typing import NDArray

from odds_data.schema import QUOTES, SET_ASIDE, Domain, follow
from odds_data.sports import Sport

SOURCE = "_source"
ROW = "_row"
INFERRED_SNAPSHOT = "_inferred_snapshot"
"""A column of matches: the snapshot follows from the source's habits, and is not a stated time."""
_NO_QUOTES = QUOTES.to_frame()[["match", "selection", "price"]]


class Authority(IntEnum):
    """Of two sources for one match, the lower decides the spelling, the sides and the result."""

    VENUES = 0
    """It has scores, and knows who is at home."""
    SCORES = 1
    OUTCOMES = 2
    PRICES = 3


@dataclass(frozen=True)
class Part:
    matches: pl.DataFrame
    """Such columns of the schema as the source has, with `SOURCE` and `ROW`."""
    quotes: pl.DataFrame = field(default_factory=_NO_QUOTES.clone)
    forecasts: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    set_aside: Sequence[pl.DataFrame] = ()
    authority: Authority = Authority.SCORES
    sport: Sport | None = None
    domain: Domain | None = None
    notes: tuple[str, ...] = ()
    simulated: bool = False

    def with_columns(self, *columns: pl.Expr | pl.Series, **named: pl.Expr | pl.Series) -> Part:
        return replace(self, matches=self.matches.with_columns(*columns, **named))

    def moved(self, new_row: NDArray[np.int64], matches: pl.DataFrame) -> Part:
        """Quotes and forecasts follow each match to its new row, or go with it where that is -1."""
        forecasts = {name: follow(frame, new_row) for name, frame in self.forecasts.items()}
        return replace(self, matches=matches, quotes=follow(self.quotes, new_row), forecasts=forecasts)

    def followed_by(self, other: Part) -> Part:
        """Both parts as one, where no match is in both."""
        other = other.moved(self.matches.height + np.arange(other.matches.height), other.matches)
        names = {**self.forecasts, **other.forecasts}
        return replace(
            self,
            matches=stacked(self.matches, other.matches),
            quotes=stacked(self.quotes, other.quotes),
            forecasts={name: stacked(self.forecasts.get(name), other.forecasts.get(name)) for name in names},
            set_aside=[*self.set_aside, *other.set_aside],
            notes=self.notes + other.notes,
        )

    def without(
        self, rows: pl.Expr | pl.Series, reason: str | None = None, detail: pl.Expr | None = None
    ) -> Part:
        """Drop matches, counting them under `reason`."""
        dropped = self.matches.select(rows).to_series().fill_null(False)
        if not dropped.any():
            return self
        kept = ~dropped.to_numpy()
        part = self.moved(np.where(kept, np.cumsum(kept) - 1, -1), self.matches.filter(~dropped))
        return part.noting(self.matches.filter(dropped), reason, detail) if reason else part

    def noting(self, rows: pl.DataFrame, reason: str, detail: pl.Expr | None = None) -> Part:
        """Count matches under `reason`."""
        if rows.is_empty():
            return self
        told = describe() if detail is None else pl.format("{}: {}", describe(), detail)
        return replace(self, set_aside=[*self.set_aside, aside(rows, reason, told)])


def stacked(*frames: pl.DataFrame | None) -> pl.DataFrame:
    return pl.concat([frame for frame in frames if frame is not None], how="diagonal_relaxed")


def describe() -> pl.Expr:
    """`2021-06-11 Italy v Turkey`: the same whatever the order of the rows."""
    date = pl.col("kickoff").dt.date()
    return pl.concat_str(date, pl.lit(" "), "home", pl.lit(" v "), "away", ignore_nulls=True)


def column_of(frame: pl.DataFrame, name: str, dtype: pl.DataType | type[pl.DataType] = pl.Boolean) -> pl.Expr:
    """A column that a source may lack."""
    return pl.col(name) if name in frame else pl.repeat(pl.lit(None, dtype), pl.len()).alias(name)


def aside(rows: pl.DataFrame, reason: str, detail: pl.Expr | None = None) -> pl.DataFrame:
    """Rows with `SOURCE` and `ROW` as entries in the list of what was set aside."""
    listed = rows.with_columns(
        reason=pl.lit(reason),
        source=pl.col(SOURCE),
        row=column_of(rows, ROW),
        match_id=column_of(rows, "match_id"),
        detail=pl.lit(None) if detail is None else detail,
    )
    return listed.select(SET_ASIDE.names()).cast(SET_ASIDE)


def aside_entry(reason: str, source: str, row: int | None = None, detail: str | None = None) -> pl.DataFrame:
    return pl.DataFrame([(reason, source, row, None, detail)], schema=SET_ASIDE, orient="row")
