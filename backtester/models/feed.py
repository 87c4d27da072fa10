"""What a model is fed: fixtures to forecast and results to learn, as arrays in the tape's order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from backtester.compiled import lean
from odds_data.schema import FEATURE, OUTCOMES, QUOTES, STATISTIC
from odds_data.tape import as_slice, microseconds

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
MICROSECONDS_A_DAY = 86_400e6
NO_SCORE = -1

FAIR_CLOSE = pl.Schema(
    {**{name: QUOTES[name] for name in ("match", "market", "line", "selection")}, "probability": pl.Float64()}
)


class Fixtures(NamedTuple):
    home: NDArray[np.int32]
    away: NDArray[np.int32]
    competition: NDArray[np.int32]
    neutral: NDArray[np.bool_]
    day: Floats
    """Kick-off, in days since 1970."""


class Results(NamedTuple):
    """Played matches in the order they became known, so `day` can step back a little."""

    home: NDArray[np.int32]
    away: NDArray[np.int32]
    competition: NDArray[np.int32]
    neutral: NDArray[np.bool_]
    day: Floats
    outcome: NDArray[np.int8]
    home_score: NDArray[np.int32]
    """NO_SCORE where the source gives only the outcome."""
    away_score: NDArray[np.int32]


class Closing(NamedTuple):
    """Each result's last de-vigged prices before kick-off, as probabilities; NaN where there were none."""

    outcomes: Floats
    """Three columns. The draw's is 0 for a moneyline."""
    total_line: Floats
    over: Floats
    handicap_line: Floats
    home_covers: Floats


@dataclass(frozen=True, eq=False)
class Feed:
    """Fixture i may be forecast from the first `known[i]` results, and from nothing else.

    A model may be given several feeds in turn. Teams and competitions then keep their numbers, and the
    lists only grow. They include teams yet to play, so their length must not change a forecast.
    """

    find_teams: Callable[[], Sequence[str]]
    competitions: Sequence[str]
    matches: pl.DataFrame
    fixture_rows: Integers
    fixture_times: Integers
    """When each fixture is decided, in microseconds since 1970."""
    known: Integers
    result_rows: Integers
    find_prices: Callable[[], Floats]
    find_close: Callable[[], pl.DataFrame]
    """Gives a FAIR_CLOSE frame over the rows of `matches`."""
    wants_grids: bool = False
    find_match_prices: Callable[[], Floats] | None = None
    """Gives `prices` for every row of `matches`, whether it is forecast or not."""

    @cached_property
    def teams(self) -> Sequence[str]:
        return self.find_teams()

    @cached_property
    def _columns(self) -> list[NDArray[Any]]:
        competition = pl.col("competition").cast(pl.Enum(self.competitions)).to_physical()
        numbered = self.matches.select(
            pl.col("home", "away").cast(pl.Enum(self.teams)).to_physical(),
            competition if len(self.competitions) > 1 else pl.lit(0).alias("competition"),
        )
        return [
            *(column.to_numpy().astype(np.int32) for column in numbered),
            self.matches["neutral"].to_numpy(),
            microseconds(self.matches["kickoff"]) / MICROSECONDS_A_DAY,
        ]

    @cached_property
    def fixtures(self) -> Fixtures:
        return Fixtures(*_chosen(self._columns, self.fixture_rows))

    @cached_property
    def results(self) -> Results:
        facts = [self.matches[name].fill_null(NO_SCORE).to_numpy() for name in Results._fields[-3:]]
        return Results(*_chosen(self._columns + facts, self.result_rows))

    @cached_property
    def steps(self) -> Integers:
        """The whole order: a step s >= 0 forecasts fixture s, and a step s < 0 learns result ~s."""
        steps = np.empty(len(self.known) + len(self.result_rows), dtype=np.int64)
        _interleave(self.known, steps)
        return steps

    @cached_property
    def prices(self) -> Floats:
        """The market's de-vigged outcome probabilities at each decision; NaN where it has none."""
        return self.find_prices()

    @cached_property
    def result_prices(self) -> Floats:
        """The same for each result, at the time when its match was, or would have been, decided."""
        if self.find_match_prices is None:
            return np.full((len(self.result_rows), 3), np.nan)
        return self.find_match_prices()[self.result_rows]

    @cached_property
    def closing(self) -> Closing:
        close = self.find_close()

        def per_result(frame: pl.DataFrame, column: str) -> Floats:
            values = np.full(self.matches.height, np.nan)
            values[frame["match"].to_numpy()] = frame[column].to_numpy()
            return values[self.result_rows]

        def chances(market: str, selection: str) -> pl.DataFrame:
            return close.filter(market=market, selection=selection)

        def main_line(market: str, selection: str) -> list[Floats]:
            nearest_even = chances(market, selection).sort((pl.col("probability") - 0.5).abs(), "line")
            lines = nearest_even.unique("match", keep="first", maintain_order=True)
            return [per_result(lines, "line"), per_result(lines, "probability")]

        three_way = np.column_stack([per_result(chances("1x2", name), "probability") for name in OUTCOMES])
        home = per_result(chances("moneyline", "home"), "probability")
        outcomes = np.where(np.isnan(three_way), np.column_stack([home, 0 * home, 1 - home]), three_way)
        return Closing(outcomes, *main_line("total", "over"), *main_line("handicap", "home"))

    def statistic(self, name: str) -> Floats:
        """A post-match number for each result; NaN where it is missing."""
        return self._numbers(STATISTIC + name)[self.result_rows]

    def feature(self, name: str) -> tuple[Floats, Floats]:
        """A pre-match number for each fixture and for each result; NaN where it is missing."""
        values = self._numbers(FEATURE + name)
        return values[self.fixture_rows], values[self.result_rows]

    def _numbers(self, column: str) -> Floats:
        if column not in self.matches.columns:
            return np.full(self.matches.height, np.nan)
        return self.matches[column].cast(pl.Float64, strict=False).to_numpy()


def _chosen(columns: Sequence[NDArray[Any]], rows: Integers) -> list[NDArray[Any]]:
    """All are writable, since numba would compile a model anew for a read-only array."""
    index = as_slice(rows)
    return [np.require(column[index], requirements="W") for column in columns]


@lean
def _interleave(known: Integers, steps: Integers) -> None:
    fixture = 0
    for step in range(len(steps)):
        result = step - fixture
        if fixture < len(known) and known[fixture] <= result:
            steps[step] = fixture
            fixture += 1
        else:
            steps[step] = ~result
