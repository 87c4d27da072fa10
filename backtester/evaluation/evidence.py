"""The statistics of a run: all that tells skill from luck. Nothing is worked out until it is asked for."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from backtester.evaluation.bookmakers import bookmakers_table
from backtester.evaluation.breakdowns import breakdowns
from backtester.evaluation.calibration import binned, brier_decomposition, calibration
from backtester.evaluation.intervals import DAY, Integers, Interval, mean_interval
from backtester.evaluation.luck import compounds, luck_figures
from backtester.evaluation.risk import risk_figures
from backtester.evaluation.scores import mean
from backtester.evaluation.steady import at_steady_stakes
from backtester.evaluation.verdict import finding, verdict
from backtester.markets.payoffs import Floats
from backtester.replay.engine import Betting, Forecasted, Replay
from backtester.staking.base import Strategy
from odds_data.tape import microseconds


class Evidence:
    """On one forecast pass, and on any betting pass over it."""

    def __init__(self, replay: Replay, forecasted: Forecasted) -> None:
        self.replay, self.forecasted, self.seed = replay, forecasted, replay.settings.seed

    def statistics(
        self, figures: Mapping[str, Any], strategy: Strategy, betting: Betting, closing: Floats, opened: int
    ) -> dict[str, Any]:
        """What a summary holds beyond its `figures`. `closing` values are by bet."""
        as_shares = compounds(strategy, betting.ledger)
        steady = at_steady_stakes(strategy, betting.ledger, betting.offered, as_shares)
        luck = luck_figures(betting, self._kickoffs, closing, figures, as_shares, steady, self.seed)
        earned = luck["yield_interval"]
        least_return = earned[0] * steady.turnover if earned and steady else np.inf
        difference, interval = self._against_market
        found = {
            "log_loss_difference": difference,
            "log_loss_difference_interval": interval,
            **brier_decomposition(self._bins, figures["brier"]),
            **luck,
            **risk_figures(
                betting.ledger, figures["starting_bankroll"], opened, as_shares, least_return, self.seed
            ),
        }
        if strategy.own_edges:  # Its bets owe nothing to the model's forecasts.
            found["expected_profit"] = None
        return found | {"finding": finding(found), "verdict": verdict({**figures, **found})}

    def versus(self, other: "Evidence") -> dict[str, Any]:
        """This model's log loss less another's, on the matches that both forecast."""
        theirs = np.full(len(self._kickoffs), np.nan)
        theirs[other._rows] = other.forecasted.scores.log_loss
        differences = self.forecasted.scores.log_loss - theirs[self._rows]
        difference, interval = self._paired(differences)
        return {
            "matches": int(np.count_nonzero(~np.isnan(differences))),
            "log_loss_difference": difference,
            "interval": interval,
        }

    def calibration(self) -> pl.DataFrame:
        return calibration(self._bins)

    def breakdowns(self, betting: Betting, closing: Floats) -> pl.DataFrame:
        scored = self._rows, self.forecasted.scores.log_loss, self.replay.market_log_loss
        bookmakers = self.replay.prices.quotes.venues.values()
        return breakdowns(self.replay.dataset, bookmakers, betting.ledger, closing, scored)

    def bookmakers(self) -> pl.DataFrame:
        return self._bookmakers

    @cached_property
    def _bookmakers(self) -> pl.DataFrame:
        return bookmakers_table(self.replay, self.forecasted.scores)

    @cached_property
    def _against_market(self) -> tuple[float | None, Interval]:
        return self._paired(self.forecasted.scores.log_loss - self.replay.market_log_loss)

    def _paired(self, differences: Floats) -> tuple[float | None, Interval]:
        difference = mean(differences)
        if difference is None:
            return None, None
        days = self._kickoffs[self._rows] // DAY - self._kickoffs[0] // DAY
        return difference, mean_interval(differences, days, self.seed)

    @cached_property
    def _bins(self) -> Floats:
        return binned(self.replay.by_match(self.forecasted.forecasts.probabilities), self.replay.outcomes)

    @cached_property
    def _kickoffs(self) -> Integers:
        return np.require(microseconds(self.replay.dataset.matches["kickoff"]), requirements="W")

    @cached_property
    def _rows(self) -> Integers:
        return self.replay.by_match(self.replay.tape.decision_match)
