"""A runner's ladders of prices on Betfair, and the quotes that their best levels make."""

import math
from bisect import bisect_left, insort
from collections.abc import Sequence
from itertools import chain
from typing import Any

import msgspec
import numpy as np
import polars as pl

from odds_data.schema import TIME

BACK, LAY, TRADED = "back", "lay", "traded"
# A ladder's entries are keyed by price in the first of these, and by level in the others.
_KINDS = {BACK: ("atb", "batb", "bdatb"), LAY: ("atl", "batl", "bdatl")}
ABSENT = -math.inf


class Level(msgspec.Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    price: float
    size: float


class _NumberedLevel(msgspec.Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    number: float
    price: float
    size: float


NO_LEVEL = Level(ABSENT, ABSENT)
_ByPrice = list[Level] | None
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

    __slots__ = ("entries", "keys", "kind", "log", "side", "top")

    def __init__(self, side: str) -> None:
        self.side, self.kind = side, ""
        self.log: list[float] = []
        """A time, a price and a size for each level that has been the best."""
        self.empty()

    def empty(self) -> None:
        self.entries, self.keys, self.top = {ABSENT: NO_LEVEL}, [ABSENT], NO_LEVEL

    def apply(self, update: RunnerChange, time: float | None) -> None:
        """There is no `time` while the market is suspended."""
        entries, keys, kind = self.entries, self.keys, self.kind or self._follow(update)
        for level in getattr(update, kind) or ():
            key = level.price if kind == "atb" else -level.price if kind == "atl" else -level.number
            if level.size > 0.0:
                entries[key] = level
                if len(entries) > len(keys):
                    insort(keys, key)
                if key == keys[-1]:
                    self.show(time, level)
            elif entries.pop(key, None):
                del keys[bisect_left(keys, key)]
                if key > keys[-1]:
                    self.show(time, entries[keys[-1]])

    def _follow(self, update: RunnerChange) -> str:
        """Of the lists that say the same thing, the first to be seen is followed."""
        self.kind = next(kind for kind in _KINDS[self.side] if getattr(update, kind))
        return self.kind

    def show(self, time: float | None, top: Level) -> None:
        self.top = top
        if time:
            self.log += time, top.price, top.size

    def withdraw(self, time: float) -> None:
        """The entries stay, to be shown again."""
        self.log += time, ABSENT, ABSENT


def quotes_of(ladders: Sequence[Ladder]) -> pl.DataFrame:
    """Each change of a best price or its size, with the place of its `ladder`."""
    origin = np.arange(len(ladders), dtype=np.uint32).repeat([len(ladder.log) // 3 for ladder in ladders])
    log = np.fromiter(chain.from_iterable(ladder.log for ladder in ladders), float, 3 * len(origin))
    time, price, size = log.reshape(-1, 3).T
    # The last word at one instant stands.
    rows = np.flatnonzero(np.append((time[1:] != time[:-1]) | (origin[1:] != origin[:-1]), True)[: len(time)])
    price, size, origin = price[rows], size[rows], origin[rows]
    begins = origin != np.append(-1, origin[:-1])
    kept = np.where(begins, price != ABSENT, (price != np.roll(price, 1)) | (size != np.roll(size, 1)))

    def column(values: Any) -> pl.Series:
        return pl.Series(np.where(values == ABSENT, np.nan, values), nan_to_null=True)

    stamps = pl.Series(1000 * time[rows[kept]]).cast(pl.Int64).cast(TIME)
    return pl.DataFrame(
        {"ladder": origin[kept], "time": stamps, "price": column(price[kept]), "size": column(size[kept])}
    )
