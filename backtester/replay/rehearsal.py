"""On the first run after installing, a second process compiles the betting pass while this one forecasts.

It bets on one made-up offer. All that it leaves is numba's cache, so if it fails, this process compiles.
"""

import os
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

import numpy as np
import polars as pl

from backtester.compiled import awaits_first_use
from backtester.evaluation.scores import Scores
from backtester.markets.grids import GRID_SIZE
from backtester.markets.payoffs import OFFER
from backtester.models.forecast import Forecasts
from backtester.models.uniform import Uniform
from backtester.replay.board import Board, bare_board
from backtester.replay.books import BOOK, read_books
from backtester.replay.engine import Forecasted, Replay
from backtester.replay.offered import Offered
from backtester.replay.policies import decision_policy
from backtester.replay.quotes import arrange
from backtester.replay.summary import Reporter
from backtester.settings import Settings
from backtester.staking.base import Strategy
from odds_data import Dataset, InputError


@contextmanager
def rehearsal(
    dataset: Dataset, settings: Settings, strategies: Sequence[Strategy], statistics: bool
) -> Iterator[Callable[[], object]]:
    """Yields a function that waits for the rehearsal, if there is one."""
    built_in = [each for each in strategies if type(each).__module__.startswith("backtester.strategies.")]
    other = None
    with ExitStack() as stack:
        if built_in and dataset.quotes.height and awaits_first_use(read_books) and _has_spare_core():
            with suppress(InputError, OSError):  # The run itself reports bad settings.
                command = [sys.executable or "", "-P", "-m", __name__]
                other = stack.enter_context(Popen(command, 0, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL))
                stack.callback(other.kill)
                assert other.stdin
                with other.stdin:
                    boards = _bare_boards(dataset, settings, built_in)
                    other.stdin.write(pickle.dumps((built_in, boards, settings.max_stake, statistics)))
        yield lambda: other and other.wait()


def _bare_boards(dataset: Dataset, settings: Settings, strategies: list[Strategy]) -> list[Board]:
    """The terms of a board decide which kernels bet on it."""
    quotes, draws = arrange(dataset), dataset.sport.draws
    return [
        bare_board(quotes, decision_policy(quotes, settings, each.pricing(), draws), 1) for each in strategies
    ]


def _has_spare_core() -> bool:
    from loky import cpu_count

    return cpu_count() > 1


def _rehearse(
    strategies: list[Strategy], boards: list[Board], max_stake: float | None, statistics: bool
) -> None:
    kickoff = datetime(2000, 1, 1, tzinfo=UTC)
    match = pl.DataFrame({"kickoff": kickoff, "home": "A", "away": "B", "home_score": 1, "away_score": 0})
    quote = pl.DataFrame({"match": 0, "selection": "home", "price": 2.0})
    # Reporting on quotes would read a board, which the first process is compiling.
    quoted, unquoted = (
        Replay(Dataset.build(match, each), Settings(max_stake=max_stake)) for each in (quote, None)
    )
    offers = np.zeros(1, OFFER)
    offers[["price", "mean_price", "risk", "size"]] = 2, 2, 1, np.inf
    priced: dict[str, Any] = {"books": np.zeros(1, BOOK), "consensus": np.full((1, 3), 0.5)}
    grids = np.full((1, GRID_SIZE, GRID_SIZE), GRID_SIZE**-2)
    forecasts = Forecasts(np.array([[0.6, 0.0, 0.4]]), grids, np.array([0.01]))
    forecasted = Forecasted(Uniform(), forecasts, Scores(*np.zeros((len(Scores._fields), 1))))
    for strategy, bare in zip(strategies, boards, strict=True):
        board = replace(bare, offers=offers, last_offer=np.ones(1, np.int64), **priced)
        forecasted.offered[strategy.pricing()] = Offered(board, forecasts)
        result = Reporter(unquoted, forecasted).result(strategy, quoted.bet(forecasted, strategy))
        if statistics:
            result.statistics()


if __name__ == "__main__":
    _rehearse(*pickle.load(sys.stdin.buffer))
    os._exit(0)  # The first process is waiting, and clearing up the compiler's objects takes half a second.
