"""Profit statistics of a ledger."""

from typing import Any

import numpy as np

from backtester.compiled import lean
from backtester.markets.payoffs import BACK, Floats, Records
from backtester.replay.account import OPEN, SETTLED, VOID, Ledger
from odds_data.errors import InputError

_LARGEST_BANKROLL = 1e300


def bankroll_path(ledger: Ledger, start: float) -> Floats:
    """The bankroll at the start, and after each instant at which bets were settled."""
    marks = ledger.marks[: ledger.state["marks"][0]]
    path = np.empty(len(marks) + 1)
    path[0] = start
    np.add(marks["cash"], marks["exposure"], out=path[1:])
    return path


def profit_summary(ledger: Ledger, start: float, closing_values: Floats | None = None) -> dict[str, Any]:
    """The money figures of a finished ledger. `closing_values` has one value for each row of its bets."""
    final, peak, drawdown = _extremes(ledger.marks[: ledger.state["marks"][0]], start)
    totals = _totals(ledger, np.empty(0) if closing_values is None else closing_values)
    settled, staked, profit, commission, void, open_bets, open_stakes, valued, weight, value = totals
    if not final <= peak < _LARGEST_BANKROLL or not np.isfinite(staked):
        raise InputError(
            "The bankroll grew past what a number can hold. No real edge does that: look for a leak in the "
            "forecasts, or set --max-stake."
        )
    return {
        "bets": settled + void + open_bets,
        "staked": staked,
        "profit": profit,
        "yield": profit / staked if staked else None,
        "starting_bankroll": start,
        "final_bankroll": final,
        "peak_bankroll": peak,
        "max_drawdown": drawdown,
        "peak_exposure": float(ledger.state["peak_exposure"][0]),
        "commission": commission,
        "void_bets": void,
        "open_bets": open_bets,
        "open_stakes": open_stakes,
        "clv": value / weight if weight else None,
        "clv_coverage": valued / (settled + open_bets) if settled + open_bets else None,
    }


@lean
def _extremes(marks: Records, start: float) -> tuple[float, float, float]:
    """The last bankroll, the highest, and the largest fall from a peak as a fraction of that peak."""
    bankroll, peak, kept = start, start, 1.0
    for number in range(len(marks)):
        bankroll = marks[number].cash + marks[number].exposure
        peak = max(peak, bankroll)
        kept = min(kept, bankroll / peak)
    return bankroll, peak, 1 - kept


@lean
def _totals(ledger: Ledger, closing_values: Floats) -> tuple[Any, ...]:
    settled = void = open_bets = valued = 0
    staked = profit = commission = open_stakes = weight = value = 0.0
    for number in range(len(ledger.bets)):
        bet = ledger.bets[number]
        offer = ledger.offers[bet.offer]
        at_risk = bet.stake if offer.side == BACK else bet.stake * (offer.price - 1)
        if bet.state == SETTLED:
            settled, staked = settled + 1, staked + at_risk
            profit, commission = profit + bet.profit, commission + bet.commission
        elif bet.state == OPEN:
            open_bets, open_stakes = open_bets + 1, open_stakes + at_risk
        else:
            void += bet.state == VOID
            continue
        if len(closing_values) and closing_values[number] == closing_values[number]:
            valued, weight, value = valued + 1, weight + at_risk, value + at_risk * closing_values[number]
    return settled, staked, profit, commission, void, open_bets, open_stakes, valued, weight, value
