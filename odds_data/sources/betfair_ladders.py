"""A runner's ladders of prices on Betfair, and the quotes that their best levels make."""

import math
from collections.abc import Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np
import polars as pl

from odds_data.schema import TIME

BACK, LAY, TRADED = "back", "lay", "traded"
# A ladder's entries are keyed by price in the first of these, and by level in the others.
_KINDS = {BACK: ("atb", "batb", "bdatb"), LAY: ("atl", "batl", "bdatl")}
_ByPrice = list[tuple[float, float]] | None
_ByLevel = list[tuple[float, float, float]] | None
Level = tuple[float, ...]
"""It ends in a price and a size."""
ABSENT = -math.inf
NO_LEVEL: Level = (ABSENT, ABSENT)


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

    __slots__ = ("best", "entries", "kind", "side", "sign", "times", "top", "tops")

    def __init__(self, side: str) -> None:
        self.side, self.kind, self.sign = side, "", -1.0
        self.times: list[float] = []
        self.tops: list[Level] = []
        self.empty()

    def empty(self) -> None:
        self.entries: dict[float, Level] = {}
        self.best, self.top = ABSENT, NO_LEVEL

    def apply(self, update: RunnerChange, time: float | None) -> None:
        """There is no `time` while the market is suspended."""
        top = self.top
        for level in getattr(update, self.kind or self._follow(update)) or ():
            key = self.sign * level[0]
            if level[-1] > 0.0:
                self.entries[key] = level
                if key >= self.best:
                    self.best, top = key, level
            elif self.entries.pop(key, None) and key == self.best:
                self.best = max(self.entries, default=ABSENT)
                top = self.entries.get(self.best, NO_LEVEL)
        if top is not self.top:
            self.show(time, top)

    def _follow(self, update: RunnerChange) -> str:
        """Of the lists that say the same thing, the first to be seen is followed."""
        self.kind = next(kind for kind in _KINDS[self.side] if getattr(update, kind))
        self.sign = 1.0 if self.kind == "atb" else -1.0
        return self.kind

    def show(self, time: float | None, top: Level) -> None:
        self.top = top
        if time:
            self.times.append(time)
            self.tops.append(top)

    def withdraw(self, time: float) -> None:
        """The entries stay, to be shown again."""
        self.times.append(time)
        self.tops.append(NO_LEVEL)


def quotes_of(ladders: Sequence[Ladder]) -> pl.DataFrame:
    """Each change of a best price or its size, with the place of its `ladder`."""
    tops = [*chain.from_iterable(ladder.tops for ladder in ladders)]
    price, size = (np.fromiter(map(itemgetter(place), tops), float, len(tops)) for place in (-2, -1))
    time = np.fromiter(chain.from_iterable(ladder.times for ladder in ladders), float, len(tops))
    origin = np.arange(len(ladders), dtype=np.uint32).repeat([len(ladder.times) for ladder in ladders])
    # The last word at one instant stands.
    rows = np.flatnonzero(np.append((time[1:] != time[:-1]) | (origin[1:] != origin[:-1]), True)[: len(tops)])
    price, size, origin = price[rows], size[rows], origin[rows]
    begins = origin != np.append(-1, origin[:-1])
    kept = np.where(begins, price != ABSENT, (price != np.roll(price, 1)) | (size != np.roll(size, 1)))

    def column(values: Any) -> pl.Series:
        return pl.Series(np.where(values == ABSENT, np.nan, values), nan_to_null=True)

    stamps = pl.Series(1000 * time[rows[kept]]).cast(pl.Int64).cast(TIME)
    return pl.DataFrame(
        {"ladder": origin[kept], "time": stamps, "price": column(price[kept]), "size": column(size[kept])}
    )
