"""Growth-optimal stakes on one market, as shares of the bankroll."""

import math

import numpy as np
from numpy.typing import ArrayLike

from backtester.compiled import compiled, lean
from backtester.markets.payoffs import Floats, profit_per_stake, same_market, winnings_per_stake
from backtester.staking.arrays import MarketArrays, largest_edge
from backtester.staking.optimiser import Problem, maximise_growth
from odds_data.errors import InputError

_TIE = 1e-12


@lean
def solve_exclusive(returns: Floats, odds: Floats, stakes: Floats) -> None:
    """Smoczynski and Tomkins (2010), for outcomes that exclude one another. `returns` holds p × odds.

    Outcomes join in order of p × odds while that beats the share of wealth kept in reserve. In a book
    that sums under 1 all of them join, and the reserve falls to 0. `returns` may be `stakes` itself.
    """
    reserve = chance_left = book_left = 1.0
    joined_above = np.inf
    while True:
        best = 0.0
        for index in range(len(odds)):
            if best < returns[index] < joined_above:
                best = returns[index]
        if not best > reserve + _TIE:
            break
        for index in range(len(odds)):
            if returns[index] == best:
                chance_left -= best / odds[index]
                book_left -= 1 / odds[index]
        joined_above = best
        reserve = chance_left / book_left if chance_left > _TIE else 0.0
    for index in range(len(odds)):
        stakes[index] = (returns[index] - reserve) / odds[index] if returns[index] >= joined_above else 0.0


@lean
def _solve_rows(odds: Floats, stakes: Floats) -> None:
    for row in range(len(odds)):
        solve_exclusive(stakes[row], odds[row], stakes[row])


def kelly_stakes(probabilities: ArrayLike, prices: ArrayLike) -> Floats:
    """Full-Kelly shares of the bankroll for each market (the last axis) of exclusive outcomes."""
    chances, odds = np.asarray(probabilities, dtype=float), np.array(prices, dtype=float, order="C")
    if chances.shape != odds.shape or chances.ndim == 0:
        raise InputError("Give one probability for each price.")
    if odds.size and not (
        odds.min() > 1 and chances.min() >= 0 and np.einsum("...i->...", chances).max() < 1.001
    ):
        raise InputError("Prices must be above 1, and a market's probabilities must sum to at most 1.")
    stakes = np.multiply(chances, odds, order="C")
    _solve_rows(odds.reshape(-1, odds.shape[-1]), stakes.reshape(-1, odds.shape[-1]))
    return stakes


@lean
def exclusive_kelly(numbers: Floats, market: MarketArrays, out: Floats) -> None:
    """The kernel for offers that each win outright in a state of their own. It uses `caps` as room."""
    for index in range(len(out)):
        offer = market.offers[index]
        market.caps[index] = 1 + profit_per_stake(offer, 1.0, offer.commission) / offer.risk
        out[index] = 1 + market.edges[index]
    solve_exclusive(out, market.caps, out)
    for index in range(len(out)):
        out[index] /= market.offers[index].risk
        market.caps[index] = np.inf


@lean
def _has_closed_form(market: MarketArrays) -> bool:
    """Whether no cap binds, nothing pushes, and no two offers win together."""
    for state in range(len(market.probabilities)):
        winners = 0
        for index in range(len(market.offers)):
            winners += market.shares[state, index] > 0
            if abs(market.shares[state, index]) != 1 or winners > 1 or market.caps[index] < np.inf:
                return False
    return True


@compiled
def general_kelly(numbers: Floats, market: MarketArrays, out: Floats) -> None:
    """The kernel for any payoffs."""
    has_edge, nets = largest_edge(market.edges) >= 0, _netting_may_pay(market)
    closed = _has_closed_form(market)
    if has_edge and closed:
        exclusive_kelly(numbers, market, out)
    if nets or (has_edge and not closed):
        problem = problem_of(market)
        if not closed:
            maximise_growth(problem, out, 0.0, 1.0)
        if nets:
            _net_commission(market, problem, out)


@lean
def _netting_may_pay(market: MarketArrays) -> bool:
    """Whether an offer with an edge before commission shares its market and venue with another."""
    for index in range(len(market.offers)):
        offer, expected = market.offers[index], 0.0
        if offer.commission > 0:
            for state in range(len(market.probabilities)):
                expected += market.probabilities[state] * profit_per_stake(
                    offer, market.shares[state, index], 0.0
                )
            for other in range(len(market.offers) if expected > _TIE else 0):
                if other != index and same_market(offer, market.offers[other]):
                    return True
    return False


@compiled
def problem_of(market: MarketArrays) -> Problem:
    offers, states = len(market.offers), len(market.probabilities)
    profits, risks, base = np.empty((offers, states)), np.empty(offers), np.empty(states)
    for state in range(states):
        base[state] = 1.0
        for index in range(offers):
            profits[index, state], risks[index] = market.profits[state, index], market.offers[index].risk
    return Problem(market.probabilities, profits, base, risks, market.caps, 1.0, np.zeros(offers))


@compiled
def _net_commission(market: MarketArrays, problem: Problem, best: Floats) -> None:
    """Improve on stakes that were sized as if every winning bet paid commission by itself.

    A venue charges only where a market's bets win on balance. Given those states, profits are linear, so
    we solve with none, look again, and repeat. Where a state flips to and fro, the optimum breaks even
    in it, and bisection finds the part of the rate that holds it there.
    """
    offers, states = problem.profits.shape
    charged, stride, stakes = np.zeros((offers, states)), np.zeros((offers, states)), np.zeros(offers)
    best_growth = -np.inf
    for index in range(offers):
        stakes[index] = best[index]
    for attempt in range(60):
        growth, settled = 0.0, attempt > 0
        for state in range(states):
            wealth = 1.0
            for index in range(offers):
                offer, share, net = market.offers[index], market.shares[state, index], 0.0
                for other in range(offers):
                    if same_market(offer, market.offers[other]):
                        net += stakes[other] * winnings_per_stake(
                            market.offers[other], market.shares[state, other]
                        )
                gross, fee = (
                    profit_per_stake(offer, share, 0.0),
                    offer.commission * winnings_per_stake(offer, share),
                )
                wealth += stakes[index] * (gross - fee * (net > 0))
                wanted = 1.0 if (net if net != 0 else share) > 0 else 0.0
                if attempt == 0:
                    stride[index, state] = -2.0
                elif charged[index, state] != wanted and fee != 0:
                    if (wanted > charged[index, state]) != (stride[index, state] > 0):
                        stride[index, state] /= -2
                    charged[index, state] = max(0.0, min(1.0, charged[index, state] + stride[index, state]))
                    settled &= abs(net) < 1e-9
                problem.profits[index, state] = gross - fee * charged[index, state]
            growth += market.probabilities[state] * math.log(max(wealth, 1e-300))
        if growth > best_growth + 1e-15:
            best_growth = growth
            for index in range(offers):
                best[index] = stakes[index]
        if settled:
            return
        for index in range(offers):
            stakes[index] /= 2  # Safely inside, whatever has changed.
        maximise_growth(problem, stakes, 0.0, 1.0)
