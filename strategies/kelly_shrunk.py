"""Kelly's rule for a forecast that may be wrong."""

import math
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from backtester.compiled import compiled, lean
from backtester.markets.payoffs import BACK, Floats, profit_per_stake
from backtester.staking.arrays import MarketArrays, largest_edge
from backtester.staking.base import Kernel
from backtester.staking.kelly import general_kelly

from .kelly import Kelly


class KellyShrunk(Kelly):
    """Kelly with the forecast shrunk toward the market, or the stake by the model's variance."""

    by: Literal["market", "variance"] = Field("market", description="market or variance.")
    weight: float = Field(0.5, ge=0, le=1, description="With by=market: the forecast's weight.")
    sd: float | None = Field(
        None, ge=0, le=0.5, description="With by=variance: the error in P(home). Default: the model's own."
    )

    reads_fair_prices: ClassVar[bool] = True

    def kernel(self, exclusive: bool) -> Kernel:
        return toward_market if self.by == "market" else by_variance

    def needs_payoffs(self, exclusive: bool) -> bool:
        return True

    def needs_uncertainty(self) -> bool:
        return self.by == "variance" and self.sd is None

    def numbers(self) -> Floats:
        return np.array([self.weight, np.nan if self.sd is None else self.sd])


@lean
def _chance_of_winning(market: MarketArrays, index: int) -> float:
    won = at_stake = 0.0
    for state in range(len(market.probabilities)):
        won += market.probabilities[state] * max(0.0, market.shares[state, index])
        at_stake += market.probabilities[state] * abs(market.shares[state, index])
    return won / at_stake


@compiled
def toward_market(numbers: Floats, market: MarketArrays, out: Floats) -> None:
    """Reweight the states until each offer's chance is the blend of the model's and the market's.

    This is iterative proportional fitting. An offer whose book is incomplete has no fair price to blend
    with, and is not bet on.
    """
    if largest_edge(market.edges) < 0:
        return
    chances, targets, caps = market.probabilities, np.empty(len(out)), market.caps.copy()
    for index in range(len(out)):
        fair = market.fair[index] if market.offers[index].side == BACK else 1 - market.fair[index]
        targets[index] = numbers[0] * _chance_of_winning(market, index) + (1 - numbers[0]) * fair
    for _ in range(200):
        gap = 0.0
        for index in range(len(out)):
            now, target = _chance_of_winning(market, index), targets[index]
            if 0 < now < 1 and target == target:
                gap, total = max(gap, abs(target - now)), 0.0
                for state in range(len(chances)):
                    share = market.shares[state, index]
                    chances[state] *= (
                        target / now if share > 0 else (1 - target) / (1 - now) if share < 0 else 1.0
                    )
                    total += chances[state]
                for state in range(len(chances)):
                    chances[state] /= total
        if gap < 1e-13:
            break
    for index in range(len(out)):
        market.edges[index] = 0.0
        if targets[index] != targets[index]:
            caps[index] = 0.0
            continue
        for state in range(len(chances)):
            market.edges[index] += chances[state] * market.profits[state, index] / market.offers[index].risk
    blended = MarketArrays(
        market.offers,
        market.edges,
        caps,
        market.fair,
        market.sharp,
        chances,
        market.shares,
        market.profits,
        0.0,
        0.0,
    )
    general_kelly(numbers, blended, out)


@lean
def by_variance(numbers: Floats, market: MarketArrays, out: Floats) -> None:
    """Baker and McHale (2013): scale by edge² / (edge² + (odds × sd)²), taken at the largest edge."""
    best = largest_edge(market.edges)
    if best < 0:
        return
    offer, chance = market.offers[best], _chance_of_winning(market, best)
    sd = market.uncertainty if math.isnan(numbers[1]) else numbers[1]
    # The error in P(home) carries over to another selection as the same error in log odds.
    sd *= chance * (1 - chance) / (market.p_home * (1 - market.p_home))
    edge, odds = market.edges[best], 1 + profit_per_stake(offer, 1.0, offer.commission) / offer.risk
    factor = edge**2 / (edge**2 + (odds * sd) ** 2)
    if factor > 0:
        general_kelly(numbers, market, out)
        for index in range(len(out)):
            out[index] *= factor
