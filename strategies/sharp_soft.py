"""Sharp against soft: trust one bookmaker's prices, and bet with the others."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from backtester.compiled import lean
from backtester.markets.payoffs import Floats, return_at
from backtester.replay.policies import Pricing
from backtester.staking.arrays import MarketArrays
from backtester.staking.base import Kernel
from backtester.staking.kernels import unit_within_edges

from .flat import Flat


class SharpSoft(Flat):
    """A fixed stake where the best soft price beats the sharp bookmaker's fair one. It needs no model."""

    sharp: str = Field("Pinnacle", description="The bookmaker whose de-vigged price is the forecast.")
    min_edge: float | None = Field(0.02, description="Hide offers with a smaller edge.")
    max_edge: float | None = Field(0.30, description="Hide offers with a larger edge: likely errors.")

    uses_forecast: ClassVar[bool] = False
    own_edges: ClassVar[bool] = True
    reads_fair_prices: ClassVar[bool] = True

    def pricing(self) -> Pricing:
        return Pricing(best=True, sharp=self.sharp)

    def kernel(self, exclusive: bool) -> Kernel:
        return against_sharp

    def numbers(self) -> Floats:
        return np.array(self.edge_range())


@lean
def against_sharp(numbers: Floats, market: MarketArrays, out: Floats) -> None:
    for index in range(len(out)):
        market.edges[index] = return_at(market.offers[index], market.sharp[index])
    unit_within_edges(numbers[0], numbers[1], market, out)
