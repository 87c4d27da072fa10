"""Kernels that several rules share."""

from backtester.compiled import lean
from backtester.markets.payoffs import Floats, winnings_per_stake
from backtester.staking.arrays import MarketArrays, largest_edge


@lean
def unit_on_largest_edge(numbers: Floats, market: MarketArrays, out: Floats) -> None:
    """A stake of 1, or on a lay a liability of 1, on the offer with the largest positive edge."""
    best = largest_edge(market.edges)
    if best >= 0:
        out[best] = -1 / winnings_per_stake(market.offers[best], -1.0)


@lean
def unit_within_edges(least: float, most: float, market: MarketArrays, out: Floats) -> None:
    """The same for a rule that has put edges of its own in `market.edges`, which are yet to be filtered."""
    for index in range(len(out)):
        if not least <= market.edges[index] <= most:
            market.edges[index] = 0.0
    unit_on_largest_edge(out, market, out)
