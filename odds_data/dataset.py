"""A dataset: matches, quotes and carried forecasts as validated frames."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from odds_data import validation
from odds_data.schema import FORECASTS, QUOTES, SET_ASIDE, Domain, conform, follow
from odds_data.sports import FOOTBALL, Sport
from odds_data.teams import teams_in

if TYPE_CHECKING:
    from odds_data.events import Event


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """What happened. Make one with `load` or `Dataset.build`; `odds_data.schema` lists the columns."""

    matches: pl.DataFrame
    """In kick-off order, whatever the order of the source's rows."""
    quotes: pl.DataFrame
    forecasts: Mapping[str, pl.DataFrame]
    """Forecasts that came with the data, by name."""
    set_aside: pl.DataFrame
    """Every row that was dropped or could not be joined, with the reason."""
    name: str = "data"
    sport: Sport = FOOTBALL
    domain: Domain = "club"
    simulated: bool = False
    inputs: Mapping[str, str] = field(default_factory=dict)
    """The SHA-256 of each file read, by its name."""
    notes: tuple[str, ...] = ()
    """Sentences about the data that belong in any summary of it."""

    @classmethod
    def build(
        cls,
        matches: pl.DataFrame,
        quotes: pl.DataFrame | None = None,
        *,
        forecasts: Mapping[str, pl.DataFrame] | None = None,
        set_aside: pl.DataFrame | None = None,
        sport: Sport = FOOTBALL,
        **description: Any,
    ) -> Dataset:
        """Complete, check and order typed frames.

        `matches` needs `kickoff`, `home` and `away`; `quotes` needs `match`, `selection` and `price`.
        The `match` column of quotes and forecasts is a row number of the `matches` given here.
        """
        if not sport.draws:
            description.setdefault("domain", sport.name)
        name = description.get("name", cls.name)
        matches = validation.complete_matches(matches, sport, name)
        quotes = validation.complete_quotes(QUOTES.to_frame() if quotes is None else quotes, matches, name)
        carried = {key: conform(frame, FORECASTS) for key, frame in (forecasts or {}).items()}
        aside = SET_ASIDE.to_frame() if set_aside is None else conform(set_aside, SET_ASIDE)
        order = matches.select(pl.arg_sort_by("kickoff", "home", "away", "match_id")).to_series()
        return cls(matches, quotes, carried, aside, sport=sport, **description)._take(order)

    def filter(self, keep: pl.Expr) -> Dataset:
        """The matches for which `keep` holds, with their quotes and forecasts."""
        return self._take(self.matches.select(pl.arg_where(keep)).to_series())

    def _take(self, rows: pl.Series) -> Dataset:
        if len(rows) == self.matches.height and rows.is_sorted():
            return self
        new_row = np.full(self.matches.height, -1, dtype=np.int64)
        new_row[rows.to_numpy()] = np.arange(len(rows))
        return replace(
            self,
            matches=self.matches[rows],
            quotes=follow(self.quotes, new_row),
            forecasts={key: follow(frame, new_row) for key, frame in self.forecasts.items()},
        )

    @cached_property
    def teams(self) -> pl.Series:
        """Every team, in alphabetical order."""
        return pl.Series("team", teams_in(self.matches), pl.String)

    def events(self, bet_at: str | None = None) -> Iterator[Event]:
        """The tape as typed events: quotes, each fixture at its decision time, and results."""
        from odds_data.events import stream

        return stream(self, bet_at)

    def __repr__(self) -> str:
        label = f"{self.name}, simulated" if self.simulated else self.name
        return f"Dataset({label}: {self.matches.height:,} matches, {self.quotes.height:,} quotes)"
