"""The engine's arrays as polars ledgers with real names and times."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from backtester.markets.payoffs import HAS_LINE, Floats, Records
from backtester.replay.account import OPEN, VOID, Ledger
from odds_data import Dataset
from odds_data.schema import MARKETS, OUTCOMES, SELECTIONS, SIDES, TIME
from odds_data.tape import as_slice

MATCH_COLUMNS = ("match_id", "kickoff", "home", "away", "competition", "season", "stage")
BET_STATUSES = ("lost", "half-lost", "push", "half-won", "won", "open", "void")


def named(names: tuple[str, ...], codes: NDArray[Any] | pl.Series) -> pl.Series:
    """Codes as their names."""
    rows = codes.cast(pl.UInt32) if isinstance(codes, pl.Series) else pl.Series(np.asarray(codes, np.uint32))
    return _vocabulary(names)[rows]


@cache
def _vocabulary(names: tuple[str, ...]) -> pl.Series:
    return pl.Series(names, dtype=pl.Enum(names))


def numbers(values: Floats) -> pl.Series:
    """An undefined figure is null in a ledger."""
    return pl.Series(np.ascontiguousarray(values), nan_to_null=True)


def _where(holds: pl.Series, values: pl.Series) -> pl.Series:
    return values if holds.all() else pl.select(pl.when(holds).then(values)).to_series()


def describe_offers(dataset: Dataset, offers: Records) -> dict[str, pl.Series]:
    """The columns that say which bet an offer is, and whose."""
    market = offers["market"].astype(np.uint32)
    has_line = HAS_LINE.take(market)
    line = pl.Series([None], dtype=pl.Float64).new_from_index(0, len(offers))
    if has_line.any():
        line = numbers(np.where(has_line, offers["line"].astype(float), np.nan))
    return {
        "bookmaker": dataset.quotes["bookmaker"][pl.Series(offers["quote"].astype(np.uint32))],
        "market": named(MARKETS, market),
        "line": line,
        "selection": named(SELECTIONS, offers["selection"]),
        "side": named(SIDES, offers["side"]),
    }


def money_columns(bets: Records, offers: Records) -> dict[str, pl.Series]:
    """What was staked on each of the bets, and what came of it."""
    state, stake, profit = (bets[name].copy() for name in ("state", "stake", "profit"))
    status = 2 * bets["share"] + 2
    status[state == OPEN], status[state == VOID], profit[state == OPEN] = 5, 6, np.nan
    return {
        "price": pl.Series(offers["price"]),
        "stake": pl.Series(stake),
        "held": pl.Series(stake * offers["risk"]),
        "status": named(BET_STATUSES, status),
        "commission": pl.Series(bets["commission"]),
        "profit": numbers(profit),
        "bankroll": pl.Series(bets["bankroll"]),
    }


def bets_frame(
    dataset: Dataset, bets: Records, offers: Records, placed: NDArray[np.int64], extra: Mapping[str, Floats]
) -> pl.DataFrame:
    """One row a bet, in the order of placing. `offers` and the rest have one entry a bet."""
    matches = dataset.matches[[*MATCH_COLUMNS, "result_time"]][pl.Series(offers["match"].astype(np.uint32))]
    money = money_columns(bets, offers)
    columns = {
        **matches[list(MATCH_COLUMNS)].to_dict(),
        "placed": pl.Series(placed).cast(TIME),
        "settled": _where(money["status"] != "open", matches["result_time"]),
        **describe_offers(dataset, offers),
        **money,
        **{name: numbers(values) for name, values in extra.items()},
    }
    return pl.DataFrame(columns)


def bankroll_frame(ledger: Ledger, start: float, opened: int) -> pl.DataFrame:
    """The account when it opened, and after each instant at which bets were settled."""
    marks = ledger.marks[: ledger.state["marks"][0]]
    cash, exposure = np.append(start, marks["cash"]), np.append(0.0, marks["exposure"])
    time = pl.Series(np.append(opened, marks["time"])).cast(TIME)
    return pl.DataFrame({"time": time, "bankroll": cash + exposure, "cash": cash, "exposure": exposure})


def forecasts_frame(
    dataset: Dataset, rows: NDArray[np.int64], times: NDArray[np.int64], columns: Mapping[str, Floats]
) -> pl.DataFrame:
    """One row a match. `columns` has the probabilities, and then their scores."""
    matches = dataset.matches[[*MATCH_COLUMNS, "home_score", "away_score", "outcome", "status"]][
        as_slice(rows)
    ]
    found = {
        **matches.to_dict(),
        "time": pl.Series(times).cast(TIME),
        "outcome": _where(matches["status"] == "played", named(OUTCOMES, matches["outcome"])),
        **{name: numbers(each) for name, each in columns.items()},
    }
    first = [*MATCH_COLUMNS, "time", *list(columns)[:3], "status", "home_score", "away_score", "outcome"]
    return pl.DataFrame({name: found[name] for name in (*first, *list(columns)[3:])})
