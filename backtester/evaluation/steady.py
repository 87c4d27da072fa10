"""The same bets at stakes that owe nothing to earlier results.

Stakes that chase losses trade many small gains for a rare large loss, which a sample seldom holds, so no
resampling of their profit is safe. An edge lies in the bets, and must show at steady stakes as well.
"""

from typing import NamedTuple

import numpy as np

from backtester.markets.payoffs import BACK, Floats
from backtester.replay.account import SETTLED, Ledger
from backtester.replay.offered import Offered
from backtester.staking.base import Strategy, is_pure_rule


class Steady(NamedTuple):
    profits: Floats
    """By match, as are the stakes."""
    stakes: Floats
    turnover: float
    """All that was really at risk, in shares of the bankroll."""


def at_steady_stakes(strategy: Strategy, ledger: Ledger, offered: Offered, as_shares: bool) -> Steady | None:
    """Each match restaked by the blend of level and Kelly stakes that best fits the run's own.

    The bets on one match keep their proportions, so a hedge stays one. None if there is nothing to change.
    """
    if is_pure_rule(strategy):
        return None
    bets = ledger.bets[ledger.bets["state"] == SETTLED]
    match, price, side = (ledger.offers[name][bets["offer"]] for name in ("match", "price", "side"))
    at_risk = bets["stake"] * np.where(side == BACK, 1, price - 1)
    edges = offered.edges[bets["offer"]]  # Only the ledger of a pure rule numbers its offers anew.
    kelly = np.fmax(edges, 0) * np.where(side == BACK, 1 / (price - 1), price - 1)
    scale = 1 / bets["bankroll"] if as_shares else 1.0
    profits, stakes, *shapes = (
        np.bincount(match, values, len(ledger.latest_bet))
        for values in (scale * bets["profit"], scale * at_risk, np.ones(len(bets)), kelly)
    )
    basis = np.column_stack(shapes)
    fitted = np.maximum(basis @ np.linalg.lstsq(basis, stakes)[0], 0)
    yields = profits / np.where(stakes > 0, stakes, 1)
    return Steady(fitted * yields, fitted, float((at_risk / bets["bankroll"]).sum()))
