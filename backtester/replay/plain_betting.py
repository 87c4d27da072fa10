"""The betting pass for a plain-Python strategy, on the same account as a compiled one."""

from functools import partial
from itertools import islice
from math import inf
from typing import Any

import numpy as np
from numba import typeof
from numpy.typing import NDArray

from backtester.compiled import lean
from backtester.markets.payoffs import Records
from backtester.plugin import PluginError, failure
from backtester.replay.account import Ledger, advance, place
from backtester.replay.offered import Offered
from backtester.replay.open_bets import OpenBets
from backtester.replay.plain_markets import markets_of
from backtester.settings import Settings
from backtester.staking.base import Strategy
from backtester.staking.values import Account, Limits, Market
from odds_data import Dataset
from odds_data.schema import SELECTIONS
from odds_data.tape import Tape

_MOST_RECENT = 64
_new = tuple.__new__


def bet_plainly(
    strategy: Strategy,
    ledger: Ledger,
    offered: Offered,
    allowed: NDArray[np.bool_],
    dataset: Dataset,
    tape: Tape,
    settings: Settings,
    first: int = 0,
) -> tuple[int, list[tuple[int, str]]]:
    """Run a ledger with room for an order on every allowed offer, from row `first`.

    Returns the row after the last order, and the decision and selection of each stake that found no price.
    """
    board = offered.board
    before = np.concatenate([[0], np.cumsum(allowed)])
    counts = before[board.last_offer] - before[board.first_offer]
    decisions = np.flatnonzero(counts)
    counts, times = counts[decisions], tape.decision_time[decisions]
    starts = np.concatenate([[0], np.cumsum(counts)])
    shifts = np.repeat(before[board.first_offer[decisions]] - starts[:-1], counts)
    rows = np.flatnonzero(allowed)[np.arange(starts[-1]) + shifts]
    slates = np.flatnonzero(np.diff(times, prepend=times[:1] - 1))
    markets = markets_of(dataset, tape, offered, decisions, rows, starts)
    sizes, knowns = np.diff(slates, append=len(times)).tolist(), tape.known[decisions[slates]].tolist()

    limits = Limits(settings.min_stake, settings.stake_step, settings.max_stake or inf, settings.max_exposure)
    open_bets, unpriced, seed = OpenBets(ledger.bets, first), [], settings.seed
    offer_column, wanted_column, recent = ledger.bets["offer"], ledger.bets["wanted"], open_bets.recent
    # Typing the ledger's arrays at every call would cost more than all the rest of a step.
    step = partial(_step.for_python.compile((*map(typeof, ledger), *[typeof(0)] * 3)), *ledger)  # type: ignore[attr-defined]
    stakes_on, slate_stakes, row_list = strategy.stakes, strategy.slate_stakes, rows.tolist()
    by_market = type(strategy).slate_stakes is Strategy.slate_stakes
    placed, count, first_row = first, first, 0
    for size, known in zip(sizes, knowns, strict=True):
        bankroll, cash = step(placed, count, known)
        placed, account = count, _new(Account, (bankroll, cash, limits, seed, open_bets))
        slate = (next(markets),) if size == 1 else tuple(islice(markets, size))
        if len(recent) > _MOST_RECENT:
            open_bets.file_recent()
        try:
            answers = (
                (stakes_on(slate[0], account),) if size == 1 and by_market else slate_stakes(slate, account)
            )
            if len(answers) != size:
                raise ValueError(f"slate_stakes must return one answer for each of its {size} markets")
        except Exception as error:
            raise failure(f"The strategy {strategy.spec}", _where(slate, error), error) from error
        for market, stakes in zip(slate, answers):  # noqa: B905 (checked above, and the keyword is slow)
            offers = market[2]
            if stakes is not None:
                for index, stake in _orders(strategy, market, stakes).items():
                    if type(index) is str:
                        unpriced.append((int(decisions[np.searchsorted(starts, first_row)]), index))
                        continue
                    offer_column[count], wanted_column[count] = row_list[first_row + index], stake
                    recent.append((market, offers[index]))
                    count += 1
            first_row += len(offers)
    step(placed, count, len(ledger.results))
    return count, unpriced


@lean
def _step(
    state: Records,
    offers: Records,
    results: Records,
    latest_bet: Any,
    bets: Records,
    marks: Records,
    first: int,
    last: int,
    known: int,
) -> tuple[float, float]:
    ledger = Ledger(state, offers, results, latest_bet, bets, marks)
    place(ledger, first, last)
    advance(ledger, known)
    return state[0].cash + state[0].exposure, state[0].cash


def _orders(strategy: Strategy, market: Market, stakes: Any) -> dict[Any, float]:
    """Positive stakes by the offer's place in the market, or by name for a selection with no price."""
    orders: dict[Any, float] = {}
    try:
        for key, stake in stakes.items():
            if not 0 <= stake < inf:
                raise ValueError("a stake must be a finite amount, and not negative")
            offer = market.offer(key) if isinstance(key, str) else key
            try:
                index: int | str = market[2].index(offer)
            except ValueError:
                if offer is not None or key not in SELECTIONS:
                    raise LookupError(
                        f"{key!r:.80} is neither a selection nor one of this market's offers"
                    ) from None
                index = str(key)
            if stake > 0:
                orders[index] = orders.get(index, 0.0) + float(stake)
    except (AttributeError, TypeError, ValueError, LookupError, OverflowError) as error:
        cause = (
            "return amounts in a dict, by offer or by selection"
            if isinstance(error, AttributeError | TypeError)
            else error
        )
        shown = (
            {getattr(key, "selection", key): stake for key, stake in stakes.items()}
            if isinstance(stakes, dict)
            else stakes
        )
        raise PluginError(
            f"The strategy {strategy.spec} answered {shown!r:.120} "
            f"on match '{market.fixture.match_id}': {cause}."
        ) from None
    return orders


def _where(slate: tuple[Market, ...], error: Exception) -> str:
    """The match whose market the failing code had in hand, or else the slate."""
    found, trace = (slate[0] if len(slate) == 1 else None), error.__traceback__
    while trace := trace and trace.tb_next:
        found = next((each for each in trace.tb_frame.f_locals.values() if isinstance(each, Market)), found)
    return (
        f"on match '{found.fixture.match_id}'"
        if found
        else f"on the slate with match '{slate[0].fixture.match_id}'"
    )
