"""Kelly's rule on one selection a match, as most articles state it."""

from backtester.compiled import lean
from backtester.markets.payoffs import Floats, profit_per_stake
from backtester.staking.arrays import MarketArrays, largest_edge
from backtester.staking.base import Kernel

from .kelly import Kelly


class KellyBestEdge(Kelly):
    """A fraction of (p·o − 1)/(o − 1) on the selection with the largest edge."""

    def kernel(self, exclusive: bool) -> Kernel:
        return kelly_on_largest_edge


@lean
def kelly_on_largest_edge(numbers: Floats, market: MarketArrays, out: Floats) -> None:
    best = largest_edge(market.edges)
    if best < 0:
        return
    offer, win_or_lose = market.offers[best], True
    for state in range(len(market.probabilities)):
        win_or_lose &= abs(market.shares[state, best]) == 1
    if win_or_lose:
        stake = market.edges[best] / profit_per_stake(offer, 1.0, offer.commission)
    else:
        # With pushes there is no formula: bisect on the slope of expected log wealth.
        stake, step = 0.0, 1 / offer.risk
        for _ in range(50):
            step, slope = step / 2, 0.0
            for state in range(len(market.probabilities)):
                profit = market.profits[state, best]
                slope += market.probabilities[state] * profit / (1 + (stake + step) * profit)
            stake += step if slope > 0 else 0.0
    out[best] = min(stake, market.caps[best])
