"""The account: the only code that moves money. `advance` settles up to a decision; `place` takes orders."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from backtester.compiled import int64, lean
from backtester.markets.payoffs import (
    BACK,
    TO_QUALIFY,
    Records,
    needs_score,
    profit_per_stake,
    same_market,
    share_won,
    winnings_per_stake,
)
from backtester.settings import Settings
from odds_data.schema import AWAY, HOME

RESULT = np.dtype(
    [
        ("time", "i8"),
        ("match", "i4"),
        ("home_score", "i4"),  # -1 where unknown, as are the next three
        ("away_score", "i4"),
        ("outcome", "i1"),
        ("advances", "i1"),
        ("void", "?"),
    ],
    align=True,
)
BET = np.dtype(
    [
        ("wanted", "f8"),
        ("stake", "f8"),
        ("bankroll", "f8"),  # when it was placed
        ("profit", "f8"),  # after tax and commission
        ("commission", "f8"),
        ("offer", "i4"),
        ("earlier", "i4"),  # the bet before it on the same match, or -1
        ("share", "f4"),
        ("state", "i1"),
        ("cut", "i1"),  # the last limit that lowered the stake
    ],
    align=True,
)
MARK = np.dtype([("time", "i8"), ("cash", "f8"), ("exposure", "f8")], align=True)
_LIMITS = ("min_stake", "stake_step", "max_stake", "max_exposure", "stop_below")
_STATE = np.dtype(
    [(name, "f8") for name in ("cash", "exposure", "peak_exposure", *_LIMITS)]
    + [(name, "i8") for name in ("open_bets", "results", "marks", "stopped", "stop_reason")],
    align=True,
)

REFUSED, OPEN, SETTLED, VOID = range(4)
CUTS = (
    "",
    "stake cut to the maximum",
    "stake cut to the size on offer",
    "stake shrunk to the cash",
    "stake shrunk to the maximum exposure",
    "stake under the minimum",
    "stake refused by the stop-loss",
    "stake refused with the bankroll gone",
)
BY_MAXIMUM, BY_SIZE, BY_CASH, BY_EXPOSURE, BY_MINIMUM, BY_STOP_LOSS, BY_RUIN = range(1, len(CUTS))
DUST = 1e-12
"""A stake of less than this share of the bankroll is rounding error."""
RUIN = 1e-200
"""Below this share of the start nothing is staked: the arithmetic would lose its precision."""


class Ledger(NamedTuple):
    """An account and its records. Every order gets a row of `bets`, even if none of it is filled."""

    state: Records
    offers: Records
    results: Records
    """In the tape's order."""
    latest_bet: NDArray[np.int32]
    """By match."""
    bets: Records
    marks: Records
    """The account after each instant at which bets were settled."""


def open_ledger(settings: Settings, offers: Records, results: Records, matches: int, orders: int) -> Ledger:
    state = np.zeros(1, dtype=_STATE)
    state["cash"] = settings.bankroll
    state["min_stake"], state["stake_step"] = settings.min_stake, settings.stake_step
    state["max_stake"], state["max_exposure"] = settings.max_stake or np.inf, settings.max_exposure
    state["stop_below"] = settings.bankroll * max(RUIN, 1 - (settings.stop_loss or 1))
    state["stop_reason"] = BY_STOP_LOSS if settings.stop_loss else BY_RUIN
    latest_bet = np.full(matches, -1, dtype=np.int32)
    return Ledger(state, offers, results, latest_bet, np.empty(orders, BET), np.empty(len(results), MARK))


@lean
def largest_stake(price: float, side: int, max_stake: float) -> float:
    """The maximum holds for a lay's liability as well as for its stake."""
    return max_stake if side == BACK else max_stake / max(1.0, price - 1)


@lean
def place(ledger: Ledger, first: int, last: int) -> None:
    """Take the orders of one instant: rows of `bets` whose `offer` and `wanted` are filled in."""
    state = ledger.state[0]
    bankroll, needed = state.cash + state.exposure, 0.0
    for number in range(first, last):
        bet = ledger.bets[number]
        offer = ledger.offers[bet.offer]
        bet.stake, bet.cut = bet.wanted, 0
        largest = largest_stake(offer.price, offer.side, state.max_stake)
        if bet.stake > largest * (1 + DUST):
            bet.cut = BY_MAXIMUM
        bet.stake = min(bet.stake, largest)
        if offer.size < np.inf:
            left = max(0.0, offer.size - _taken(ledger, bet.offer))
            if bet.stake > left * (1 + DUST):
                bet.cut = BY_SIZE
            bet.stake = min(bet.stake, left)
        if state.stopped and bet.stake > 0:
            bet.stake, bet.cut = 0.0, state.stop_reason
        needed += bet.stake * offer.risk
    room = state.max_exposure * bankroll - state.exposure if state.max_exposure < 1 else np.inf
    available = max(0.0, min(state.cash, room))
    factor = available / needed if needed > available else 1.0
    for number in range(first, last):
        bet = ledger.bets[number]
        offer = ledger.offers[bet.offer]
        if factor < 1 - DUST and bet.stake > 0:
            bet.cut = BY_EXPOSURE if room < state.cash else BY_CASH
        stake = bet.stake * factor
        rounded = stake
        if state.stake_step > 0:
            rounded = np.floor(stake / state.stake_step * (1 + DUST)) * state.stake_step
        if stake > 0 and (rounded == 0 or rounded < state.min_stake * (1 - DUST)):
            rounded, bet.cut = 0.0, BY_MINIMUM
        bet.bankroll, bet.profit, bet.commission, bet.share = bankroll, 0.0, 0.0, np.nan
        if rounded > DUST * min(bankroll, bet.wanted):
            bet.stake, bet.state, bet.earlier = rounded, OPEN, ledger.latest_bet[offer.match]
            ledger.latest_bet[offer.match] = number
            state.cash = max(0.0, state.cash - rounded * offer.risk)
            state.exposure += rounded * offer.risk
            state.open_bets += 1
        else:
            bet.stake, bet.state = 0.0, REFUSED
    if state.cash < DUST * bankroll:  # Kelly would scale its next stakes to what rounding has left.
        state.cash = 0.0
    if state.exposure > state.peak_exposure * bankroll:
        state.peak_exposure = min(1.0, state.exposure / bankroll)


@lean
def _taken(ledger: Ledger, offer_number: int) -> float:
    """What we already have at this price. The data cannot know that we took it, so it stays taken."""
    offer, taken = ledger.offers[offer_number], 0.0
    number = ledger.latest_bet[offer.match]
    while number >= 0:
        other = ledger.offers[ledger.bets[number].offer]
        same_bet = (
            other.selection == offer.selection and other.side == offer.side and other.price == offer.price
        )
        if same_bet and same_market(offer, other):
            taken += ledger.bets[number].stake
        number = ledger.bets[number].earlier
    return taken


@lean
def advance(ledger: Ledger, known: int) -> None:
    """Settle the first `known` results. Those of one instant move the bankroll in one step."""
    state = ledger.state[0]
    moved = False
    for index in range(state.results, known):
        result = ledger.results[index]
        if ledger.latest_bet[result.match] >= 0:
            _settle(ledger, index)
            moved = True
        if moved and (index + 1 == known or ledger.results[index + 1].time != result.time):
            mark = ledger.marks[state.marks]
            mark.time, mark.cash, mark.exposure = result.time, state.cash, state.exposure
            state.marks += 1
            state.stopped |= state.cash + state.exposure <= state.stop_below * (1 + DUST)
            moved = False
    state.results = known


@lean
def _settle(ledger: Ledger, index: int) -> None:
    state, result = ledger.state[0], ledger.results[index]
    scored = result.home_score >= 0
    home_score = result.home_score if scored else int(result.outcome == HOME)
    away_score = result.away_score if scored else int(result.outcome == AWAY)
    charged, number = False, ledger.latest_bet[result.match]
    while number >= 0:
        bet = ledger.bets[number]
        offer = ledger.offers[bet.offer]
        number = bet.earlier
        if result.void:
            bet.state = VOID
        elif (needs_score(offer.market) and not scored) or (
            offer.market == TO_QUALIFY and result.advances < 0
        ):
            continue  # The result does not decide this bet, so its stake stays open.
        else:
            share = share_won(offer, home_score, away_score, int64(result.advances))
            bet.state, bet.share, bet.profit = SETTLED, share, bet.stake * profit_per_stake(offer, share, 0.0)
            charged |= offer.commission > 0 and share > 0
        held = bet.stake * offer.risk
        state.cash += max(0.0, held + bet.profit)
        state.open_bets -= 1
        state.exposure = max(0.0, state.exposure - held) if state.open_bets else 0.0
    if charged:
        _charge_commission(ledger, ledger.latest_bet[result.match])


@lean
def _charge_commission(ledger: Ledger, latest: int) -> None:
    """Charge each market's net winnings at each venue, shared among its winning bets."""
    number = latest
    while number >= 0:
        bet = ledger.bets[number]
        offer = ledger.offers[bet.offer]
        number = bet.earlier
        if not (offer.commission > 0 and bet.share > 0):
            continue
        net, won, each = 0.0, 0.0, latest
        while each >= 0:
            other = ledger.bets[each]
            if other.state == SETTLED and same_market(offer, ledger.offers[other.offer]):
                winnings = other.stake * winnings_per_stake(ledger.offers[other.offer], other.share)
                net, won = net + winnings, won + max(0.0, winnings)
            each = other.earlier
        if net > 0:
            bet.commission = offer.commission * net * (bet.stake * winnings_per_stake(offer, bet.share) / won)
            bet.profit -= bet.commission
            ledger.state[0].cash = max(0.0, ledger.state[0].cash - bet.commission)
