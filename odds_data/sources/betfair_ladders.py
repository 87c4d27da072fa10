"""A runner's ladders of prices on Betfair, and the quotes that their best levels make."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import islice
from struct import Struct
from typing import Any

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from odds_data.schema import TIME

BACK, LAY, TRADED = "back", "lay", "traded"
# A ladder's entries are keyed by price in the first of these, and by level in the others.
_KINDS = {BACK: ("atb", "batb", "bdatb"), LAY: ("atl", "batl", "bdatl")}
_PRICE_SIGNS = {"atb": 1.0, "atl": -1.0}
ABSENT = -math.inf
HIDDEN = 0.0
"""The time of a change that nobody could bet at, since the market was suspended."""
_ENTRY = Struct("ddd")
_entry = _ENTRY.pack


class _Level(msgspec.Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    price: float
    size: float


class _NumberedLevel(msgspec.Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    number: float
    price: float
    size: float


_NO_LEVEL = _Level(ABSENT, ABSENT)
_ByPrice = list[_Level] | None
_ByLevel = list[_NumberedLevel] | None


class RunnerChange(msgspec.Struct, gc=False):
    id: int | float
    hc: float | None = None
    ltp: float | None = None
    atb: _ByPrice = None
    atl: _ByPrice = None
    batb: _ByLevel = None
    batl: _ByLevel = None
    bdatb: _ByLevel = None
    bdatl: _ByLevel = None


class Ladder:
    """One side of one runner's book. Its entries are keyed so that the best has the highest key."""

    __slots__ = ("best", "entries", "keys", "kind", "log", "side", "sign")

    def __init__(self, side: str) -> None:
        self.side, self.kind, self.sign = side, "", 0.0
        self.log = bytearray()
        """A time, a price and a size for each level that has been the best."""
        self.empty()

    def empty(self) -> None:
        self.entries, self.keys, self.best = {ABSENT: _NO_LEVEL}, [ABSENT], ABSENT

    def apply(self, update: RunnerChange, time: float) -> None:
        entries = self.entries
        for level in getattr(update, self.kind or self._follow(update)) or ():
            key = self.sign * level.price if self.sign else -level.number
            entries[key] = level
            if key >= self.best:
                if level.size > 0.0:
                    self.best = key
                    self.log += _entry(time, level.price, level.size)
                elif key == self.best:
                    self._fall_back(time)

    def _fall_back(self, time: float) -> None:
        """Emptied entries are kept, and Betfair has only 350 prices, so the keys seldom need sorting."""
        if len(self.keys) < len(self.entries):
            self.keys += islice(self.entries, len(self.keys), None)
            self.keys.sort()
        place = bisect_left(self.keys, self.best) - 1
        while (level := self.entries[self.keys[place]]).size <= 0.0 and place:
            place -= 1
        self.best = self.keys[place]
        self.log += _entry(time, level.price, level.size)

    def _follow(self, update: RunnerChange) -> str:
        """Of the lists that say the same thing, the first to be seen is followed."""
        self.kind = next(kind for kind in _KINDS[self.side] if getattr(update, kind))
        self.sign = _PRICE_SIGNS.get(self.kind, 0.0)
        return self.kind

    def show(self, time: float, price: float = ABSENT, size: float = ABSENT) -> None:
        """With no price, the best is withdrawn."""
        self.log += _entry(time, price, size)

    def pause(self, start: float, end: float) -> None:
        _, price, size = _ENTRY.unpack(self.log[-_ENTRY.size :])
        self.show(start)
        self.show(end, price, size)


def quotes_of(ladders: Sequence[Ladder]) -> pl.DataFrame:
    """Each change of a best price or its size, in time order, with the place of its `ladder`."""
    lengths = [len(ladder.log) // _ENTRY.size for ladder in ladders]
    origin = np.arange(len(ladders), dtype=np.uint32).repeat(lengths)
    time, price, size = np.frombuffer(b"".join(ladder.log for ladder in ladders)).reshape(-1, 3).T

    def differ(rows: NDArray[np.intp], *columns: NDArray[Any]) -> NDArray[np.bool_]:
        """Whether each of the rows is unlike the next."""
        values = (column[rows] for column in columns)
        return np.logical_or.reduce([each[1:] != each[:-1] for each in values])

    rows = np.flatnonzero(time != HIDDEN)
    rows = np.append(rows[:-1][differ(rows, time, origin)], rows[-1:])  # The last word at one instant stands.
    begins, changes = (np.append(True, differ(rows, *each)) for each in ([origin], [price, size]))
    rows = rows[np.where(begins, price[rows] != ABSENT, changes)]
    rows = rows[np.argsort(time[rows], kind="stable")]

    def column(values: NDArray[np.float64]) -> pl.Series:
        return pl.Series(np.where(values == ABSENT, np.nan, values), nan_to_null=True)

    stamps = pl.Series((1000 * time[rows]).astype(np.int64)).cast(TIME)
    return pl.DataFrame(
        {"ladder": origin[rows], "time": stamps, "price": column(price[rows]), "size": column(size[rows])}
    )
