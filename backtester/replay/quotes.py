"""A dataset's quotes as arrays, by match and in time order."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from backtester.compiled import lean
from backtester.markets.payoffs import LAY, Floats
from odds_data import Dataset
from odds_data.bookmakers import bookmaker_key, is_exchange
from odds_data.errors import InputError
from odds_data.schema import MARKETS, TIMINGS
from odds_data.tape import microseconds, pre_match
from odds_data.timing import last_pre_match_stamp

Integers = NDArray[np.int64]
STAMPED, SNAPSHOT, CLOSING = (TIMINGS.index(name) for name in ("stamped", "snapshot", "close"))
MOST_BOOKMAKERS = 5000
NEVER = -(2**62)


class QuoteArrays(NamedTuple):
    """`order[starts[m]:starts[m + 1]]` are the rows of match m's pre-match quotes, earliest first."""

    order: Integers
    starts: Integers
    tick: Integers
    """Twice the time, plus 1 for a closing price, which follows a snapshot of the same instant."""
    timing: NDArray[np.uint8]
    venue: NDArray[np.int16]
    market: NDArray[np.uint8]
    selection: NDArray[np.uint8]
    side: NDArray[np.uint8]
    line: Floats
    price: Floats
    size: Floats
    commission: Floats
    suspect: NDArray[np.bool_]
    last_stamp: Integers
    """For each match, the time after which a stamped quote may be in play."""


@dataclass(frozen=True)
class Quotes:
    arrays: QuoteArrays
    venues: dict[str, str]
    """A spelling of each bookmaker by its key, in the order of their numbers."""
    markets: tuple[str, ...]
    in_play: pl.Series
    most_books: int
    """No match has more markets and lines than this."""
    has_lays: bool
    exchanges: frozenset[str]
    """Their keys."""

    @cached_property
    def last_tick(self) -> Integers:
        """Each match's latest pre-match quote."""
        order, starts, tick = self.arrays[:3]
        if not starts[-1]:
            return np.full(len(starts) - 1, NEVER)
        last = tick.take(order.take(starts[1:] - 1, mode="clip"))
        last[starts[1:] == starts[:-1]] = NEVER
        return last


def arrange(dataset: Dataset) -> Quotes:
    frame = dataset.quotes
    physical = frame.select(pl.all().to_physical())
    names = frame["bookmaker"].unique()
    keys = [bookmaker_key(name) for name in names]
    venues = dict(sorted(zip(keys, names, strict=True)))
    if len(venues) > MOST_BOOKMAKERS:
        raise InputError(f"{dataset.name}: over {MOST_BOOKMAKERS} bookmakers. Is that the right column?")
    codes, number = names.to_physical().to_numpy(), {key: place for place, key in enumerate(venues)}
    venue_of = np.zeros(codes.max(initial=0) + 1, dtype=np.int16)
    venue_of[codes] = [number[key] for key in keys]

    def column(name: str) -> NDArray[Any]:
        series = physical[name]
        if series.null_count() == len(series) and series.dtype.is_float():
            return frozen(np.empty(0))  # Read by `value_at`, without the cost of filling it.
        return frozen(series.to_numpy())

    before = pre_match(dataset)
    timing, market, side = column("timing"), column("market"), column("side")
    tick = 2 * column("time")
    tick += timing == CLOSING
    order, starts = group_by_match(column("match"), before.to_numpy(), tick, dataset.matches.height)
    arrays = QuoteArrays(
        order=order,
        starts=starts,
        tick=tick,
        timing=timing,
        venue=venue_of[column("bookmaker")] if len(venues) > 1 else np.zeros(frame.height, dtype=np.int16),
        market=market,
        selection=column("selection"),
        side=side,
        line=column("line"),
        price=column("price"),
        size=column("size"),
        commission=column("commission"),
        suspect=column("suspect"),
        last_stamp=frozen(microseconds(dataset.matches.select(last_pre_match_stamp()).to_series())),
    )
    present = {*frame["market"].unique()}
    most_books = min(int(np.diff(starts).max(initial=0)), 2 * frame["line"].n_unique() + 110)
    markets = tuple(name for name in MARKETS if name in present)
    lays = np.bincount(arrays.venue[side == LAY], minlength=len(venues)).tolist()
    exchanges = frozenset(key for key, place in number.items() if is_exchange(key, lays[place] > 0))
    return Quotes(arrays, venues, markets, ~before, most_books, any(lays), exchanges)


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """numba compiles anew for a read-only array, and polars gives either kind."""
    array.flags.writeable = False
    return array


@lean
def value_at(column: Floats, row: int, otherwise: float) -> float:
    return column[row] if len(column) and column[row] == column[row] else otherwise


def group_by_match(
    match: NDArray[Any], keep: NDArray[np.bool_], tick: Integers, matches: int
) -> tuple[Integers, Integers]:
    """The kept rows ordered by match and then by tick, and where each match's begin."""
    order, starts = np.empty(len(match), dtype=np.int64), np.zeros(matches + 2, dtype=np.int64)
    _group(frozen(match.astype(np.uint32, copy=False)), frozen(keep), tick, order, starts)
    return order, starts[:-1]


@lean
def _group(
    match: NDArray[Any], keep: NDArray[np.bool_], tick: Integers, order: Integers, starts: Integers
) -> None:
    for row in range(len(match)):
        starts[match[row] + 2] += keep[row]
    for place in range(2, len(starts)):
        starts[place] += starts[place - 1]
    for row in range(len(match)):
        if keep[row]:
            order[starts[match[row] + 1]] = row
            starts[match[row] + 1] += 1
    for group in range(len(starts) - 2):
        first, last = starts[group], starts[group + 1]
        place = first + 1
        while place < last and tick[order[place - 1]] <= tick[order[place]]:
            place += 1
        gap = last - first if place < last else 0
        while gap > 1:  # Shell's sort needs no memory, and compiles far faster than numpy's.
            gap = max(1, gap * 5 // 11)
            for place in range(first + gap, last):
                row, hole = order[place], place
                while hole - gap >= first and tick[order[hole - gap]] > tick[row]:
                    order[hole] = order[hole - gap]
                    hole -= gap
                order[hole] = row
