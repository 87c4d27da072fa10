"""A sweep's work, and how one process does a part of it."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import chain, groupby
from typing import Any, NamedTuple

import numpy as np

from backtester.evaluation.intervals import Integers
from backtester.evaluation.luck import compounds, has_enough_bets
from backtester.evaluation.scores import score
from backtester.evaluation.selection import growth_before, steady_gains
from backtester.evaluation.steady import at_steady_stakes
from backtester.markets.payoffs import Floats
from backtester.models.base import Model, as_model
from backtester.models.forecast import Forecasts
from backtester.replay.account import Ledger
from backtester.replay.engine import Betting, Forecasted, Replay
from backtester.replay.packing import PackedPlan
from backtester.replay.planned_betting import can_plan
from backtester.replay.reuse import replay_of
from backtester.replay.summary import Reporter
from backtester.settings import Settings
from backtester.staking.base import Rule, Strategy, as_strategy, is_pure_rule
from odds_data import Dataset, InputError
from odds_data.tape import microseconds

TASK_SECONDS = 0.5
"""A task hands back what it has after this long, so that work is spread, shown and saved as it goes."""
ALONE, _LEAST_FAMILY = 0, 4


class Source(NamedTuple):
    """Where forecasts come from: a model's spec or object, or else the name of some that the data carries."""

    dataset: Dataset
    model: Any = None
    forecasts: str | None = None


@dataclass(frozen=True)
class Job:
    """Variant `source * len(strategies) + strategy` pairs the two."""

    settings: Settings
    sources: list[Source]
    strategies: list[Any]
    families: Integers
    block_ends: Integers
    period_starts: Integers
    """The times at which the walk-forward chooses."""

    @property
    def variants(self) -> int:
        return len(self.sources) * len(self.strategies)


class Task(NamedTuple):
    source: int
    strategies: Integers
    awaited: bool = False
    """Idle workers need its forecasts, so it returns after one variant."""


class Batch(NamedTuple):
    """What is kept of some variants of one source. None of it grows with the number of matches."""

    variants: Integers
    figures: list[dict[str, Any]]
    growth: Floats
    """A row a variant: up to each block's end, and then up to each period's start."""
    compounds: list[list[bool]]
    """A row a variant: as it seemed at each period's start, and then at the end."""
    testable: list[bool]
    steady: list[Floats | None]
    log_loss: Floats
    """The source's, up to each period's start."""


class _Row(NamedTuple):
    figures: dict[str, Any]
    growth: Floats
    compounds: list[bool]
    testable: bool
    steady: Floats | None


class StandIn(Model):
    """All that is reported of a model whose forecasts are already made."""

    label: str
    until: date | None

    @property
    def spec(self) -> str:
        return self.label

    def parameters(self) -> dict[str, Any]:
        return {}

    def tuned_until(self) -> date | None:
        return self.until


class Made(NamedTuple):
    """A forecast pass, as it goes from one process to another."""

    model: StandIn
    forecasts: Forecasts

    def scored(self, replay: Replay) -> Forecasted:
        return Forecasted(*self, score(replay.by_match(self.forecasts.probabilities), replay.outcomes))


class Worker:
    """Keeps the replays, and the one forecast pass that it last worked on."""

    def __init__(self, job: Job, as_named: Callable[[str], str] = str) -> None:
        """`as_named` turns a plug-in's spec here into the one that the user gave."""
        self.job, self._as_named = job, as_named
        self.source: int | None = None
        self._times = np.concatenate([job.block_ends, job.period_starts])
        self._replays: dict[tuple[int, str | None], Replay] = {}

    def replay(self, source: int) -> Replay:
        dataset, _, name = self.job.sources[source]
        if (id(dataset), name) not in self._replays:
            self._replays[id(dataset), name] = replay_of(dataset, self.job.settings, name)
        return self._replays[id(dataset), name]

    def forecast(self, source: int) -> Made:
        replay, (_, model, name) = self.replay(source), self.job.sources[source]
        done = replay.forecast(as_model(model) if name is None else replay.given(name))
        return Made(
            StandIn(label=self._as_named(done.model.spec), until=done.model.tuned_until()), done.forecasts
        )

    def take_up(self, source: int, made: Made) -> None:
        replay = self.replay(source)
        self.source, self._reporter = source, Reporter(replay, made.scored(replay))
        self._log_loss = _log_loss_before(replay, self._reporter.forecasted, self.job.period_starts)

    def bet(self, strategies: Integers) -> Batch:
        """Run the strategies in turn on the source that was taken up, until the task's time is over."""
        assert self.source is not None
        deadline = time.monotonic() + TASK_SECONDS
        rows: list[_Row] = []
        for row in self._rows(strategies):
            row.figures["strategy"] = self._as_named(row.figures["strategy"])
            rows.append(row)
            if time.monotonic() > deadline:
                break
        figures, growth, as_shares, testable, steady = map(list, zip(*rows, strict=True))
        variants = self.source * len(self.job.strategies) + strategies[: len(rows)]
        return Batch(variants, figures, np.array(growth), as_shares, testable, steady, self._log_loss)

    def _rows(self, strategies: Integers) -> Iterator[_Row]:
        job, replay, forecasted = self.job, self._reporter.replay, self._reporter.forecasted
        for family, numbers in groupby(strategies.tolist(), job.families.__getitem__):
            built = (as_strategy(job.strategies[number]) for number in numbers)
            first = next(built)
            offered = replay.offered(forecasted, first)
            if family != ALONE and isinstance(first, Rule) and can_plan(first, offered.board, job.settings):
                packed = PackedPlan(replay.plan(forecasted, first, offered), offered.board.offers)
                bet: Callable[[Any], Betting] = partial(replay.bet_packed, offered, packed)
            else:
                bet = partial(replay.bet, forecasted)
            for strategy in chain([first], built):
                yield self._row(strategy, bet(strategy))

    def _row(self, strategy: Strategy, betting: Betting) -> _Row:
        reporter = self._reporter
        try:
            figures = reporter.figures(strategy, betting)
        except InputError as error:
            raise InputError(f"{reporter.forecasted.model.spec} with {strategy.spec}: {error}") from None
        start = self.job.settings.bankroll
        growth = growth_before(betting.ledger, start, self._times)
        as_shares = compounds(strategy, betting.ledger)
        so_far = _compounds_before(strategy, betting.ledger, self.job.period_starts)
        restaked = at_steady_stakes(strategy, betting.ledger, betting.offered, as_shares)
        steady = steady_gains(restaked, betting.ledger, self.job.block_ends)
        return _Row(figures, growth, [*so_far, as_shares], has_enough_bets(betting.ledger, as_shares), steady)


def families(strategies: Iterable[Strategy]) -> Integers:
    """A number for each strategy, shared by rules that differ only in their scale; else `ALONE`."""
    numbers: dict[Any, int] = {None: 0}
    keys = (each.plan_key() if isinstance(each, Rule) else None for each in strategies)
    family = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    return np.where(np.bincount(family)[family] >= _LEAST_FAMILY, family, ALONE)


def _compounds_before(strategy: Strategy, ledger: Ledger, times: Integers) -> list[bool]:
    """Plain Python is judged by its bets, and a choice may rest only on those settled before it."""
    if is_pure_rule(strategy):
        return [compounds(strategy, ledger)] * len(times)
    settled = np.zeros(len(ledger.latest_bet), dtype=np.int64)
    settled[ledger.results["match"]] = ledger.results["time"]
    settled = settled[ledger.offers["match"][ledger.bets["offer"]]]
    return [compounds(strategy, ledger._replace(bets=ledger.bets[settled < each])) for each in times]


def _log_loss_before(replay: Replay, forecasted: Forecasted, times: Integers) -> Floats:
    """A match with no forecast counts as a blind guess, or a model would gain by skipping the hard ones."""
    scored = replay.outcomes >= 0
    losses = np.nan_to_num(forecasted.scores.log_loss[scored], nan=np.log(2 + replay.dataset.sport.draws))
    results = replay.dataset.matches["result_time"].gather(
        replay.by_match(replay.tape.decision_match)[scored]
    )
    period = np.searchsorted(times, microseconds(results), side="right")
    totals, counts = (
        np.bincount(period, weights, len(times) + 1).cumsum()[:-1] for weights in (losses, None)
    )
    return np.where(counts > 0, totals / np.maximum(counts, 1), np.inf)
