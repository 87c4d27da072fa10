"""A replay: the tape and its prices, read once, for any number of forecast and betting passes."""

from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from backtester.cores import is_worth_sharing, meanwhile
from backtester.evaluation.scores import Scores, score
from backtester.markets.payoffs import SCORE_MARKETS, Floats, Records
from backtester.models.base import Model
from backtester.models.feed import Feed
from backtester.models.forecast import Forecasts
from backtester.models.given import GivenForecasts
from backtester.replay.account import RESULT, Ledger, open_ledger
from backtester.replay.board import Board
from backtester.replay.forecast_pass import feed_of, forecast_pass
from backtester.replay.offered import Offered
from backtester.replay.packing import MOST_PACKED, PackedPlan
from backtester.replay.planned_betting import Plan, can_plan, follow_plan, make_plan
from backtester.replay.policies import Pricing
from backtester.replay.prices import Prices
from backtester.replay.quotes import Integers
from backtester.settings import Settings
from backtester.staking.base import Rule, Strategy
from odds_data import Dataset, InputError
from odds_data.schema import DRAW, MARKETS
from odds_data.tape import CLOSE, EVERY_QUOTE, Tape, as_slice, build_tape

# glibc keeps freed memory up to twice the largest block, under 32 MiB, that it has had back (mallopt(3)).
# With less kept, every run would fault its arrays in anew, and take a third longer.
np.empty(2**25 - 2**13, np.uint8)


@dataclass(frozen=True, eq=False)
class Forecasted:
    """What a forecast pass leaves. Betting passes share it, and the work that they have in common."""

    model: Model
    forecasts: Forecasts
    scores: Scores
    """One value for each of the replay's `last_decisions`."""
    offered: dict[Pricing, Offered] = field(default_factory=dict)
    plans: dict[Any, Plan] = field(default_factory=dict)


class Betting(NamedTuple):
    """What a betting pass leaves."""

    ledger: Ledger
    decisions: Integers
    """The decision at which each row of the ledger's bets was ordered."""
    offered: Offered
    unpriced: list[tuple[int, str]]
    """The decision and the selection of each stake that found no price."""
    rows: Integers | slice = slice(None)
    """Where on the board the ledger's offers are."""


class Replay:
    def __init__(self, dataset: Dataset, settings: Settings, forecasts: str | None = None) -> None:
        """`forecasts` names those of the dataset that will be used, since undated ones move the decisions."""
        self.dataset, self.settings = _in_period(dataset, settings), settings
        self.undated_forecasts = (
            forecasts is not None and self.dataset.forecasts[forecasts]["time"].has_nulls()
        )
        self.at_latest_price = self.undated_forecasts and settings.bet_at is None

    def take_over(self, earlier: "Replay") -> None:
        """Adopt all that a replay of the same tape and prices has worked out."""
        self.__dict__ = earlier.__dict__ | self.__dict__

    def given(self, name: str) -> Model:
        """The dataset's forecasts of that name, as a model."""
        return GivenForecasts(name=name, frame=self.dataset.forecasts[name])

    def forecast(self, model: Model) -> Forecasted:
        """One forecast pass, by a fresh copy of the model."""
        ahead = is_worth_sharing(self.dataset.quotes.height) and not self.prices.is_read
        with meanwhile(self.prices.read) if ahead else nullcontext():  # An error comes again with their use.
            trained, forecasts = forecast_pass(model, self.dataset, self.feed)
            scores = score(self.by_match(forecasts.probabilities), self.outcomes)
            if self.dataset.quotes.height:
                _ = self._results
        return Forecasted(trained, forecasts, scores)

    def offered(self, forecasted: Forecasted, strategy: Strategy) -> Offered:
        """The offers that a strategy is shown, before its filters."""
        pricing = strategy.pricing()
        if pricing not in forecasted.offered:
            forecasted.offered[pricing] = Offered(self.prices.board(pricing), forecasted.forecasts)
        offered = forecasted.offered[pricing]
        offered.require(strategy, forecasted.model.spec)
        return offered

    def bet(self, forecasted: Forecasted, strategy: Strategy) -> Betting:
        """One betting pass, by a fresh copy of the strategy."""
        offered = self.offered(forecasted, strategy)
        if isinstance(strategy, Rule) and can_plan(strategy, offered.board, self.settings):
            if not len(offered.board.offers):  # Then nothing need be compiled.
                return Betting(self.open(offered.board, 0), np.empty(0, dtype=np.int64), offered, [])
            plan = self.plan(forecasted, strategy, offered)
            if len(plan.offer) <= MOST_PACKED:
                return self.bet_packed(offered, PackedPlan(plan, offered.board.offers), strategy)
            ledger = self.open(offered.board, len(plan.offer))
            follow_plan(ledger, plan, strategy)
            return Betting(ledger, plan.decision, offered, [])
        from backtester.replay.plain_betting import bet_plainly

        allowed = offered.allowed(strategy, self.dataset)
        ledger = self.open(offered.board, int(allowed.sum()))
        count, unpriced = bet_plainly(
            strategy.fresh(), ledger, offered, allowed, self.dataset, self.tape, self.settings
        )
        ledger = ledger._replace(bets=ledger.bets[:count])
        books = offered.board.offers["book"][ledger.bets["offer"]]
        return Betting(ledger, offered.board.books["look"][books].astype(np.int64), offered, unpriced)

    def bet_packed(self, offered: Offered, packed: PackedPlan, rule: Rule) -> Betting:
        """One betting pass through a plan that is already packed."""
        ledger = packed.follow(self.open(offered.board, len(packed.plan.offer)), rule)
        return Betting(ledger, packed.plan.decision, offered, [], packed.plan.offer)

    def plan(self, forecasted: Forecasted, rule: Rule, offered: Offered) -> Plan:
        """A compiled rule's orders, which all values of its scale share."""
        key = rule.plan_key()
        if key not in forecasted.plans:
            forecasted.plans.clear()  # Only the latest is kept, so memory does not grow with a sweep.
            forecasted.plans[key] = make_plan(rule, offered, offered.allowed(rule, self.dataset), self.tape)
        return forecasted.plans[key]

    def open(self, board: Board, orders: int) -> Ledger:
        """A new account, with room for that many orders."""
        results = self._results if len(board.offers) else np.empty(0, dtype=RESULT)
        return open_ledger(self.settings, board.offers, results, self.dataset.matches.height, orders)

    @cached_property
    def tape(self) -> Tape:
        return build_tape(self.dataset, CLOSE if self.at_latest_price else self.settings.bet_at)

    @cached_property
    def prices(self) -> Prices:
        return Prices(self.dataset, self.settings, self.tape, self.at_latest_price)

    @cached_property
    def feed(self) -> Feed:
        wants_grids = any(MARKETS.index(name) in SCORE_MARKETS for name in self.settings.market)
        prices = self.prices  # Not through `self`: a cycle would keep every array until the next collection.
        return feed_of(
            self.dataset,
            self.tape,
            lambda: prices.board().outcomes,
            lambda: prices.fair_close,
            wants_grids,
            find_match_prices=prices.of_every_match,
        )

    @cached_property
    def last_decisions(self) -> Integers:
        """Each match's last decision, whose forecast is the one that is scored."""
        everything = np.arange(len(self.tape.known))
        if self.settings.bet_at != EVERY_QUOTE:
            return everything
        last = np.full(self.dataset.matches.height, -1)
        np.maximum.at(last, self.tape.decision_match, everything)
        return np.sort(last[last >= 0])

    def by_match(self, by_decision: NDArray[Any]) -> NDArray[Any]:
        """The values at `last_decisions`."""
        return by_decision[self.last_decisions] if self.settings.bet_at == EVERY_QUOTE else by_decision

    @cached_property
    def outcomes(self) -> NDArray[np.int8]:
        """What each match's forecast is scored against; -1 where it is not scored."""
        scored = pl.col("status") == "played"
        if not self.dataset.sport.draws:
            scored &= pl.col("outcome") != DRAW
        outcomes = self.dataset.matches.select(pl.when(scored).then("outcome").otherwise(-1).cast(pl.Int8))
        return outcomes.to_series().to_numpy()[as_slice(self.by_match(self.tape.decision_match))]

    @cached_property
    def market_log_loss(self) -> Floats:
        if self.dataset.quotes.is_empty():
            return np.full(len(self.outcomes), np.nan)
        return score(self.by_match(self.prices.board().outcomes), self.outcomes).log_loss

    @cached_property
    def _results(self) -> Records:
        matches, rows = self.dataset.matches, as_slice(self.tape.result_match)
        results = np.empty(len(self.tape.result_match), dtype=RESULT)
        results["time"], results["match"] = self.tape.result_time, self.tape.result_match
        scores = pl.col("home_score", "away_score", "outcome", "advances").fill_null(-1)
        for column in matches.select(scores, void=pl.col("status") != "played"):
            results[column.name] = column.to_numpy()[rows]
        return results


def _in_period(dataset: Dataset, settings: Settings) -> Dataset:
    def from_day(day: date) -> pl.Expr:
        return pl.col("kickoff") >= datetime.combine(day, time(), UTC)

    whole = dataset.matches
    if settings.train_from:
        dataset = dataset.filter(from_day(settings.train_from))
    if settings.end and settings.end < date.max:
        dataset = dataset.filter(~from_day(settings.end + timedelta(days=1)))
    if settings.start:
        in_scope = pl.col("in_scope") & from_day(settings.start)
        dataset = replace(dataset, matches=dataset.matches.with_columns(in_scope=in_scope))
    if not dataset.matches["in_scope"].any():
        days = whole.filter("in_scope")["kickoff"].dt.date()
        span = (
            f" Its matches run from {days.min()!s} to {days.max()!s}: check --from and --to."
            if len(days)
            else ""
        )
        raise InputError(f"{dataset.name}: no matches to replay.{span}")
    return dataset
