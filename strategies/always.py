"""The baseline that ignores the forecast."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from backtester.compiled import lean
from backtester.markets.payoffs import Floats
from backtester.staking.arrays import MarketArrays
from backtester.staking.base import Kernel, Selection
from odds_data.schema import SELECTIONS

from .flat import Flat


class Always(Flat):
    """A fixed stake on one selection, whatever the forecast."""

    selection: Selection = Field("home", description="The selection: home, draw, away, over, under...")

    uses_forecast: ClassVar[bool] = False

    def kernel(self, exclusive: bool) -> Kernel:
        return on_selection

    def numbers(self) -> Floats:
        return np.array([SELECTIONS.index(self.selection)], dtype=float)


@lean
def on_selection(numbers: Floats, market: MarketArrays, out: Floats) -> None:
    """Of several lines, take the main one: that whose price is nearest to evens."""
    chosen, distance = -1, np.inf
    for index in range(len(out)):
        offer = market.offers[index]
        if offer.selection == numbers[0] and abs(1 / offer.price - 0.5) < distance:
            chosen, distance = index, abs(1 / offer.price - 0.5)
    if chosen >= 0:
        out[chosen] = 1.0
