"""The betting pass for a compiled rule: size each market by itself, then run the account through."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from backtester.compiled import int64, lean, specialise
from backtester.cores import halves, scratch, side_by_side
from backtester.markets.payoffs import OFFER, Floats, Records
from backtester.markets.states import States, room_for
from backtester.replay.account import Ledger, advance, place
from backtester.replay.board import Board
from backtester.replay.offered import Offered
from backtester.replay.quotes import Integers
from backtester.settings import Settings
from backtester.staking.arrays import MarketArrays, fill_payoffs, kelly_factor
from backtester.staking.base import Kernel, Rule, Strategy, is_pure_rule
from odds_data.tape import Tape

BASES = ("amount", "bankroll", "kelly")
AMOUNT, KELLY = BASES.index("amount"), BASES.index("kelly")
kernel: Kernel
"""Bound by `specialise`."""


class Plan(NamedTuple):
    """The orders that a rule would give, in time order, before the bankroll and its scale are known."""

    offer: Integers
    decision: Integers
    weight: Floats
    time: Integers
    known: Integers


def can_plan(strategy: Strategy, board: Board, settings: Settings) -> bool:
    """Whether a market's stakes follow from the market alone. Kelly under a cap needs the bankroll too."""
    is_capped = settings.max_stake or board.has_sizes
    return is_pure_rule(strategy) and not (strategy.basis == "kelly" and is_capped)


def make_plan(rule: Rule, offered: Offered, allowed: NDArray[np.bool_], tape: Tape) -> Plan:
    board, width = offered.board, offered.most_offers
    planner = _planner(rule.kernel(offered.exclusive), rule.needs_payoffs(offered.exclusive))
    fair_prices = board.fair if rule.reads_fair_prices else (np.empty(0), np.empty(0))
    shown = board.offers, board.first_offer, board.last_offer, offered.edges, allowed, *fair_prices
    uncertainty = offered.forecasts.uncertainty
    forecasts = (
        offered.outcomes,
        offered.grids,
        np.empty(0) if uncertainty is None else uncertainty.astype(float),
    )

    def plan(part: slice) -> Plan:
        states = room_for(width, offered.forecasts.grids is not None, scratch)
        (edges, caps, fair, sharp, out), origin = scratch((5, width)), scratch(width, np.int64)
        caps[:], fair[:], sharp[:], profits = np.inf, np.nan, np.nan, scratch(states.shares.shape)
        room = MarketArrays(scratch(width, OFFER), edges, caps, fair, sharp, *states[:2], profits, 0.0, 0.0)
        most = int(board.last_offer[part].sum() - board.first_offer[part].sum())
        orders: tuple[Any, ...] = (
            np.empty(most, dtype=np.int64),
            np.empty(most, dtype=np.int64),
            np.empty(most),
        )
        span = part.start, part.stop
        count = planner(rule.numbers(), span, shown, forecasts, states, room, out, origin, orders)
        offer, decision, weight = (each[:count] for each in orders)
        return Plan(offer, decision, weight, tape.decision_time[decision], tape.known[decision])

    parts = side_by_side(plan, halves(len(board.first_offer), len(board.offers)))
    return Plan(*map(np.concatenate, zip(*parts, strict=True))) if parts[1:] else parts[0]


@cache
def _planner(chosen: Kernel, with_payoffs: bool) -> Callable[..., int]:
    return specialise(_plan, kernel=chosen, fill_payoffs=fill_payoffs if with_payoffs else _no_payoffs)


@lean
def _no_payoffs(offers: Records, outcomes: Floats, grid: Floats, states: States, profits: Floats) -> int:
    return 0


def _plan(
    numbers: Floats,
    span: tuple[int, int],
    board: Any,
    forecasts: Any,
    states: States,
    room: MarketArrays,
    out: Floats,
    origin: Integers,
    orders: Any,
) -> int:
    """Show the kernel a copy of one market at a time, so that it cannot see another moment."""
    offers, first, last, edges, allowed, fair, sharp = board
    outcomes, grids, uncertainty = forecasts
    count = 0
    for decision in range(span[0], span[1]):
        width = 0
        for index in range(first[decision], last[decision]):
            if allowed[index]:
                room.offers[width], room.edges[width] = offers[index], edges[index]
                origin[width], out[width] = index, 0.0
                if len(fair):
                    room.fair[width], room.sharp[width] = fair[index], sharp[index]
                width += 1
        if width == 0:
            continue
        grid = grids[decision if grids.shape[1] else 0]
        depth = fill_payoffs(room.offers[:width], outcomes[decision], grid, states, room.profits)
        market = MarketArrays(
            room.offers[:width],
            room.edges[:width],
            room.caps[:width],
            room.fair[:width],
            room.sharp[:width],
            room.probabilities[:depth],
            room.shares[:depth],
            room.profits[:depth],
            outcomes[decision, 0],
            uncertainty[decision] if len(uncertainty) else np.nan,
        )
        kernel(numbers, market, out[:width])  # noqa: F821
        for index in range(width):  # The next overwrites an empty order: a branch would be mispredicted.
            orders[0][count], orders[1][count], orders[2][count] = origin[index], decision, out[index]
            count += out[index] != 0
    return count


def follow_plan(ledger: Ledger, plan: Plan, rule: Rule, first: int = 0) -> None:
    """Run a ledger to the end of its results. It has room for the plan's orders, from row `first`."""
    _follow(ledger, plan, BASES.index(rule.basis), float(getattr(rule, rule.scaled_by)), first)


@lean
def _follow(ledger: Ledger, plan: Plan, basis: int, scale: float, row: int) -> None:
    state, first = ledger.state[0], int64(0)
    while first < len(plan.offer):
        advance(ledger, plan.known[first])
        unit = 1.0 if basis == AMOUNT else state.cash + state.exposure
        last, at_risk = first, 0.0
        while last < len(plan.offer) and plan.time[last] == plan.time[first]:
            bet, offer = ledger.bets[row + last], ledger.offers[plan.offer[last]]
            bet.offer = plan.offer[last]
            bet.wanted = unit * plan.weight[last] if ledger.latest_bet[offer.match] < 0 else 0.0
            at_risk += bet.wanted * offer.risk
            last += 1
        factor = kelly_factor(at_risk, state.cash, scale) if basis == KELLY else scale
        for number in range(row + first, row + last):
            ledger.bets[number].wanted *= factor
        place(ledger, row + first, row + last)
        first = last
    advance(ledger, len(ledger.results))
