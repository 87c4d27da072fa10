"""How much of a ledger's profit may be luck."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from backtester.compiled import lean
from backtester.evaluation.intervals import DAY, Integers, Interval, ratio_interval
from backtester.evaluation.steady import Steady
from backtester.markets.payoffs import BACK, DOUBLE_CHANCE, Floats
from backtester.replay.account import OPEN, SETTLED, Ledger
from backtester.replay.engine import Betting
from backtester.staking.base import Strategy, is_pure_rule

BEST_BETS = 5
LEAST_EVEN_BETS = 4.0
"""Money is not judged on bets that tell less than this many equal ones at even odds."""
_PLENTY = 200.0
_PROFIT, _STAKED, _CLOSING, _VALUED = range(4)


def luck_figures(
    betting: Betting,
    kickoffs: Integers,
    closing: Floats,
    figures: Mapping[str, Any],
    as_shares: bool,
    steady: Steady | None,
    seed: int,
) -> dict[str, Any]:
    """`kickoffs` is by match and in order, and `closing` values are by bet.

    Stakes that follow the bankroll are taken `as_shares` of it. As amounts they would depend on earlier
    luck, and the bootstrap would mistake a few days at the bankroll's peak for the whole run.
    """
    days = np.zeros((4, kickoffs[-1] // DAY - kickoffs[0] // DAY + 1))
    ledger, best = betting.ledger, np.full(BEST_BETS, -np.inf)
    expected, losing_run, spread = _add_up(
        ledger, kickoffs, betting.offered.edges[betting.rows], closing, as_shares, days, best
    )
    settled, earned = figures["yield"] is not None, None
    if has_enough_bets(ledger, as_shares):
        implied = (spread / days[_STAKED].sum()) ** 2
        earned = ratio_interval(days[_PROFIT], days[_STAKED], seed, implied)
        if earned and steady:
            day = kickoffs // DAY - kickoffs[0] // DAY
            other = ratio_interval(
                np.bincount(day, steady.profits), np.bincount(day, steady.stakes), seed, implied
            )
            earned = other and [min(earned[0], other[0]), max(earned[1], other[1])]
    return {
        "yield_interval": _around(earned, figures["yield"]),
        "clv_interval": _around(ratio_interval(days[_CLOSING], days[_VALUED], seed), figures["clv"]),
        "expected_profit": expected if settled and expected == expected else None,
        "profit_without_best_bets": float(figures["profit"] - best[best > 0].sum()) if settled else None,
        "longest_losing_run": losing_run,
    }


def _around(interval: Interval, figure: float) -> Interval:
    """The interval, widened to hold the figure by a standard error, and cut at the loss of all stakes."""
    if interval is None:
        return None
    error = (interval[1] - interval[0]) / 4
    return [max(min(interval[0], figure - error), min(-1.0, figure)), max(interval[1], figure + error)]


def compounds(strategy: Strategy, ledger: Ledger) -> bool:
    """Whether stakes follow the bankroll. Of a plain-Python strategy, only its bets can say."""
    if is_pure_rule(strategy):
        return strategy.basis != "amount"
    bets = ledger.bets[ledger.bets["state"] == SETTLED]
    stakes = np.log(bets["stake"])
    return len(bets) > 1 and bool((stakes - np.log(bets["bankroll"])).var() < stakes.var())


@lean
def has_enough_bets(ledger: Ledger, as_shares: bool) -> bool:
    """Whether the profit is near enough to a bell curve to judge: Lyapunov's ratio, at the prices.

    Long shots, short favourites and a few dominant stakes all count against it. Who won does not.
    """
    second = third = largest = 0.0
    for number in range(len(ledger.bets)):
        bet = ledger.bets[number]
        largest = max(largest, bet.stake / bet.bankroll if as_shares else bet.stake)
    for latest in ledger.latest_bet:
        _, squares, cubes = _moments(ledger, latest, as_shares)
        second, third = second + squares, third + cubes
        if second * second * second > _PLENTY * third * third and second > largest * largest:
            break  # No later stake can dominate these.
    return second * second * second > LEAST_EVEN_BETS * third * third


@lean
def _moments(ledger: Ledger, latest: int, as_shares: bool) -> tuple[float, float, float]:
    """At the prices, the variance of one match's profit, and its terms in Lyapunov's ratio.

    Backed outcomes of one market cannot win together, so they hedge each other. Any other bets on one
    match are taken to win and lose as one.
    """
    second = third = deviations = cubes = stakes = hedged = 0.0
    number, backed, rivals = latest, 0, True
    while number >= 0:
        bet = ledger.bets[number]
        number = bet.earlier
        if bet.state == SETTLED:
            offer, other = ledger.offers[bet.offer], ledger.offers[ledger.bets[latest].offer]
            gain, bit = offer.price - 1, 1 << (offer.selection & 63)
            stake = bet.stake / bet.bankroll if as_shares else min(bet.stake, 1e30)
            deviation = stake * math.sqrt(gain)
            second += stake * stake * gain
            third += stake * stake * stake * gain * (gain * gain + 1) / (gain + 1)
            deviations, cubes = deviations + deviation, cubes + deviation * deviation * deviation
            hedged, stakes = hedged + 2 * stake * stakes, stakes + stake
            rivals &= offer.market == other.market and offer.line == other.line and not backed & bit
            rivals &= not backed or (offer.side == other.side == BACK and offer.market != DOUBLE_CHANCE)
            backed |= bit
    if rivals or cubes == 0:
        return max(second - hedged, 0.0), second, third
    variance = deviations * deviations
    return variance, variance, third * (variance * deviations / cubes)


@lean
def _add_up(
    ledger: Ledger,
    kickoffs: Integers,
    edges: Floats,
    closing: Floats,
    as_shares: bool,
    days: Floats,
    best: Floats,
) -> tuple[float, int, float]:
    """Fill in each day's sums and the `best` profits, least first.

    Returns the expected profit, the longest losing run, and the profit's deviation at the prices.
    """
    first_day, expected, variance, run, longest = kickoffs[0] // DAY, 0.0, 0.0, 0, 0
    for latest in ledger.latest_bet:
        variance += _moments(ledger, latest, as_shares)[0]
    for number in range(len(ledger.bets)):
        bet = ledger.bets[number]
        if bet.state != SETTLED and bet.state != OPEN:
            continue
        offer = ledger.offers[bet.offer]
        day = kickoffs[offer.match] // DAY - first_day
        scale = 1 / bet.bankroll if as_shares else 1.0
        stake = scale * bet.stake
        at_risk = stake if offer.side == BACK else stake * (offer.price - 1)
        if closing[number] == closing[number]:
            days[_CLOSING, day] += at_risk * closing[number]
            days[_VALUED, day] += at_risk
        if bet.state == SETTLED:
            days[_PROFIT, day] += scale * bet.profit
            days[_STAKED, day] += at_risk
            expected += bet.stake * offer.risk * edges[bet.offer]
            run = (run + (bet.profit < 0)) * (bet.profit <= 0)
            longest, place = max(longest, run), 0
            while place < len(best) and bet.profit > best[place]:
                best[max(0, place - 1)] = best[place]
                best[place] = bet.profit
                place += 1
    return expected, longest, np.sqrt(variance)
