"""Ladders of prices, and the log of every change to the best price of each, in flat tables."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from odds_data.compiled import lean

SIDES = ("back", "lay", "traded")
"""A runner's three ladders, which are side by side. The last holds only the last traded price."""
BACK, LAY, TRADED = range(3)
NO_PRICE, NO_LIMIT = np.inf, 0.0
_LEAST_CAPACITY = 4

_LEVEL = np.dtype([("key", np.float64), ("price", np.float64), ("size", np.float64)])
_QUOTE = np.dtype([("ladder", np.int64), ("time", np.float64), ("price", np.float64), ("size", np.float64)])
_LADDER = np.dtype(
    [
        ("runner", np.float64),
        ("handicap", np.float64),
        ("next", np.int64),  # another ladder of the same market, or 0
        ("feed", np.int64),  # which of the stream's lists it follows, once it has seen one
        ("start", np.int64),  # of its levels, which are in order of key, with the best last
        ("depth", np.int64),
        ("capacity", np.int64),
        ("shown", np.int64),  # its latest quote, or 0
    ]
)
_USED = np.dtype([("ladders", np.int64), ("levels", np.int64), ("quotes", np.int64)])


class Tables(NamedTuple):
    ladders: NDArray[Any]
    levels: NDArray[Any]
    quotes: NDArray[Any]
    used: NDArray[Any]


class Ladders:
    """Compiled code allocates nothing, so the tables grow here. Row 0 of each stands for none."""

    def __init__(self) -> None:
        none = np.array([(0, np.nan, NO_PRICE, NO_LIMIT)], _QUOTE)
        self.tables = Tables(np.zeros(1, _LADDER), np.zeros(1, _LEVEL), none, np.ones(1, _USED))

    def reserve(self, changes: int) -> Tables:
        """Make room for so many changes of levels, each of which may be shown."""
        ladders, levels, quotes = self.tables.used.item()
        # Any ladder may be full, and move to twice its capacity. Any price may be withdrawn and shown again.
        self._grow("levels", levels, 2 * levels + _LEAST_CAPACITY * changes)
        self._grow("quotes", quotes, 2 * (ladders + changes))
        return self.tables

    def _grow(self, name: str, used: int, more: int) -> None:
        table = getattr(self.tables, name)
        if used + more > len(table):
            self.tables = self.tables._replace(**{name: grown(table, used, more)})

    def add_runner(self, runner: float, handicap: float, chain: int) -> int:
        """Put a runner's ladders at the head of its market's chain. Returns the first of them."""
        first, levels, quotes = self.tables.used.item()
        self._grow("ladders", first, len(SIDES))
        for ladder, following in enumerate((first + LAY, first + TRADED, chain), first):
            self.tables.ladders[ladder] = (runner, handicap, following, 0, 0, 0, 0, 0)
        self.tables.used[0] = (first + len(SIDES), levels, quotes)
        return first

    def was_priced(self, ladder: int) -> bool:
        row = self.tables.ladders[ladder]
        return bool(row["shown"] or row["depth"])

    def quotes_of(self, ladders: list[int]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Their quotes, ladder by ladder, and for each quote the place of its ladder in the list."""
        quotes = self.tables.quotes[: self.tables.used["quotes"][0]]
        # Narrow integers are sorted by radix.
        place = np.full(len(self.tables.ladders), len(ladders), np.min_scalar_type(len(ladders)))
        place[ladders] = np.arange(len(ladders))
        places = place[quotes["ladder"]]
        order = np.argsort(places, kind="stable")[: np.count_nonzero(places < len(ladders))]
        return quotes.take(order), places[order]


def grown(table: NDArray[Any], used: int, more: int) -> NDArray[Any]:
    larger = np.empty(2 * (used + more), table.dtype)
    larger[:used] = table[:used]
    return larger


@lean
def set_level(tables: Tables, row: int, key: float, price: float, size: float, stands: bool) -> bool:
    """Add, change or remove the level with this key. Returns whether it is, or was, the best."""
    ladder, levels = tables.ladders[row], tables.levels
    at, end = ladder["start"], ladder["start"] + ladder["depth"]
    above = end
    while at < above:
        middle = (at + above) >> 1
        if levels[middle]["key"] < key:
            at = middle + 1
        else:
            above = middle
    found = at < end and levels[at]["key"] == key
    is_best = at + found == end
    if not stands:
        if found:
            ladder["depth"] -= 1
            for level in range(at, end - 1):
                levels[level] = levels[level + 1]
        return found and is_best
    if not found:
        if ladder["depth"] == ladder["capacity"]:
            shift = tables.used[0]["levels"] - ladder["start"]
            for level in range(ladder["start"], end):
                levels[level + shift] = levels[level]
            at, end = at + shift, end + shift
            ladder["start"] += shift
            ladder["capacity"] = 2 * ladder["capacity"] or _LEAST_CAPACITY
            tables.used[0]["levels"] += ladder["capacity"]
        ladder["depth"] += 1
        for level in range(end, at, -1):
            levels[level] = levels[level - 1]
    entry = levels[at]
    entry["key"], entry["price"], entry["size"] = key, price, size
    return is_best


@lean
def show(tables: Tables, row: int, time: float, offered: bool) -> None:
    """Log the best price and its size if they have changed. The last word at one instant stands."""
    ladder = tables.ladders[row]
    price, size = NO_PRICE, NO_LIMIT
    if offered and ladder["depth"]:
        best = tables.levels[ladder["start"] + ladder["depth"] - 1]
        price, size = best["price"], best["size"]
    quote = tables.quotes[ladder["shown"]]
    if quote["price"] == price and quote["size"] == size:
        return
    if quote["time"] != time:
        ladder["shown"] = tables.used[0]["quotes"]
        tables.used[0]["quotes"] += 1
        quote = tables.quotes[ladder["shown"]]
    quote["ladder"], quote["time"], quote["price"], quote["size"] = row, time, price, size


@lean
def show_all(tables: Tables, chain: int, time: float, offered: bool) -> None:
    while chain:
        show(tables, chain, time, offered)
        chain = tables.ladders[chain]["next"]
