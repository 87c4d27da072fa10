"""One account through all the periods, each bet by the variant that led when it began."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from backtester.evaluation.intervals import Integers
from backtester.evaluation.profit import profit_summary
from backtester.models.forecast import Forecasts
from backtester.replay.board import Board
from backtester.replay.engine import Betting, Replay
from backtester.replay.offered import Offered
from backtester.replay.planned_betting import can_plan, follow_plan, make_plan
from backtester.replay.summary import Reporter
from backtester.result import Backtest
from backtester.staking.base import Rule, Strategy, as_strategy
from backtester.sweeps.job import Job, Made, StandIn
from odds_data.schema import TIME

LABEL = "walk-forward"


class Turn(NamedTuple):
    """One variant's unbroken run of decisions."""

    decisions: slice
    source: int
    strategy: Strategy


class _Chosen(Strategy):
    @property
    def spec(self) -> str:
        return LABEL

    def parameters(self) -> dict[str, Any]:
        return {}


def period_starts(replay: Replay, periods: int) -> Integers:
    """The times that cut the decisions into periods of about equally many. A result is known before each."""
    tape, in_scope = replay.tape, replay.dataset.matches["in_scope"].to_numpy()
    starts = np.unique(tape.decision_time[np.arange(1, periods) * len(tape.decision_time) // periods])
    return starts[starts > tape.result_time[in_scope[tape.result_match]].min(initial=np.iinfo(np.int64).max)]


def walk_forward(
    replay: Replay, job: Job, leaders: Sequence[int], forecasts: Callable[[int], Made]
) -> tuple[Backtest, pl.DataFrame]:
    """The run, and the start and the money of each of its periods."""
    times = replay.tape.decision_time
    bounds, turns = [*np.searchsorted(times, job.period_starts).tolist(), len(times)], []
    for variant, group in groupby(range(len(leaders)), leaders.__getitem__):
        periods, (source, number) = list(group), divmod(variant, len(job.strategies))
        turns.append(
            Turn(
                slice(bounds[periods[0]], bounds[periods[-1] + 1]),
                source,
                as_strategy(job.strategies[number]),
            )
        )
    made = _spliced_forecasts(turns, forecasts, len(times))
    betting = _bet(replay, Offered(_spliced_board(replay, turns), made.forecasts), turns)
    run = Reporter(replay, made.scored(replay), bounds[0]).result(_Chosen(), betting)
    ledger, rows = betting.ledger, np.searchsorted(betting.decisions, bounds)
    money = [
        profit_summary(ledger._replace(bets=bets), job.settings.bankroll)
        for bets in np.split(ledger.bets, rows)[1:-1]
    ]
    schema = {"bets": pl.Int64, **dict.fromkeys(("staked", "profit", "yield"), pl.Float64)}
    table = pl.DataFrame(money, schema).insert_column(0, pl.Series("from", job.period_starts).cast(TIME))
    return replace(run, model=None, ledgers={k: v for k, v in run.ledgers.items() if k != "ratings"}), table


def _spliced_forecasts(turns: Sequence[Turn], forecasts: Callable[[int], Made], decisions: int) -> Made:
    parts: list[Any] = [np.full((decisions, 3), np.nan), None, None]
    models = []
    for turn in turns:
        model, made = forecasts(turn.source)
        models.append(model)
        for place, values in enumerate(made):
            if values is not None:
                parts[place] = np.full(values.shape, np.nan) if parts[place] is None else parts[place]
                parts[place][turn.decisions] = values[turn.decisions]
    labels = {model.label for model in models}
    until = max(filter(None, (model.until for model in models)), default=None)
    return Made(StandIn(label=labels.pop() if len(labels) == 1 else LABEL, until=until), Forecasts(*parts))


def _spliced_board(replay: Replay, turns: Sequence[Turn]) -> Board:
    """A board on which each turn's decisions see the prices that its strategy is made for."""
    pricings = list(dict.fromkeys(turn.strategy.pricing() for turn in turns))
    whole = replay.prices.board(*pricings[:1])
    for pricing in pricings[1:]:
        board = replay.prices.board(pricing)
        offers = np.concatenate([whole.offers, board.offers], dtype=board.offers.dtype)
        offers["book"][len(whole.offers) :] += len(whole.books)
        first, last = whole.first_offer.copy(), whole.last_offer.copy()
        for turn in turns:
            if turn.strategy.pricing() == pricing:
                first[turn.decisions] = board.first_offer[turn.decisions] + len(whole.offers)
                last[turn.decisions] = board.last_offer[turn.decisions] + len(whole.offers)
        sharp = [each.sharp if len(each.sharp) else each.consensus * np.nan for each in (whole, board)]
        whole = replace(
            whole,
            offers=offers,
            first_offer=first,
            last_offer=last,
            books=np.concatenate([whole.books, board.books], dtype=board.books.dtype),
            consensus=np.concatenate([whole.consensus, board.consensus]),
            sharp=np.concatenate(sharp),
            marks=np.maximum(whole.marks, board.marks),
            has_lays_or_commission=whole.has_lays_or_commission or board.has_lays_or_commission,
        )
    return whole


def _bet(replay: Replay, offered: Offered, turns: Sequence[Turn]) -> Betting:
    board, tape = offered.board, replay.tape
    ledger, count, unpriced = replay.open(board, len(board.offers)), 0, []
    decision = board.books["look"][board.offers["book"]].astype(np.int64)
    for decisions, _, strategy in turns:
        allowed = (
            offered.allowed(strategy, replay.dataset)
            & (decision >= decisions.start)
            & (decision < decisions.stop)
        )
        allowed &= ledger.latest_bet[board.offers["match"]] < 0  # It knows nothing of earlier turns' bets.
        known = tape.known[decisions.stop] if decisions.stop < len(tape.known) else None
        so_far = ledger._replace(results=ledger.results[:known])
        if isinstance(strategy, Rule) and can_plan(strategy, board, replay.settings):
            plan = make_plan(strategy, offered, allowed, tape)
            follow_plan(so_far, plan, strategy, count)
            count += len(plan.offer)
        else:
            from backtester.replay.plain_betting import bet_plainly

            count, missed = bet_plainly(
                strategy.fresh(), so_far, offered, allowed, replay.dataset, tape, replay.settings, count
            )
            unpriced += missed
    ledger = ledger._replace(bets=ledger.bets[:count])
    return Betting(ledger, decision[ledger.bets["offer"]], offered, unpriced)
