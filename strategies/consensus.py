"""The rule of Kaunitz, Zhong and Kreiner (2017): the bookmakers' mean price against their best."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from backtester.compiled import lean
from backtester.markets.payoffs import BACK, Floats, return_at
from backtester.replay.policies import Pricing
from backtester.staking.arrays import MarketArrays
from backtester.staking.base import Kernel
from backtester.staking.kernels import unit_within_edges

from .flat import Flat


class Consensus(Flat):
    """A fixed stake where (1/mean odds − margin) × best odds > 1. It needs no model."""

    margin: float = Field(0.05, ge=0, lt=1, description="Taken off the mean price's implied probability.")
    min_quotes: int = Field(4, ge=1, description="The fewest bookmakers that make a consensus.")

    uses_forecast: ClassVar[bool] = False
    own_edges: ClassVar[bool] = True

    def pricing(self) -> Pricing:
        return Pricing(best=True)

    def kernel(self, exclusive: bool) -> Kernel:
        return against_mean

    def numbers(self) -> Floats:
        return np.array([*self.edge_range(), self.margin, self.min_quotes])


@lean
def against_mean(numbers: Floats, market: MarketArrays, out: Floats) -> None:
    for index in range(len(out)):
        offer = market.offers[index]
        usable = offer.quotes >= numbers[3] and offer.side == BACK
        market.edges[index] = return_at(offer, 1 / offer.mean_price - numbers[2]) if usable else 0.0
    unit_within_edges(numbers[0], numbers[1], market, out)
