"""A plan with its offers side by side in memory, which the account runs through at twice the speed."""

import numpy as np

from backtester.cores import halves, side_by_side
from backtester.markets.payoffs import Records
from backtester.replay.account import Ledger
from backtester.replay.planned_betting import Plan, follow_plan
from backtester.staking.base import Rule

MOST_PACKED = 1_000_000
"""For one pass, the copy of more orders than this is not worth its memory."""


class PackedPlan:
    def __init__(self, plan: Plan, offers: Records) -> None:
        self.plan, self._offers = plan, np.empty(len(plan.offer), offers.dtype)
        side_by_side(
            lambda part: offers.take(plan.offer[part], out=self._offers[part], mode="clip"),  # Unbuffered.
            halves(len(plan.offer), len(offers)),
        )
        self._in_order = plan._replace(offer=np.arange(len(plan.offer)))

    def follow(self, ledger: Ledger, rule: Rule) -> Ledger:
        """Run a new ledger. In the one returned, a bet's `offer` is its place in the plan, not the board."""
        packed = ledger._replace(offers=self._offers)
        follow_plan(packed, self._in_order, rule)
        return packed
