"""Each bookmaker's own prices, scored as forecasts."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from backtester.evaluation.intervals import Integers
from backtester.evaluation.scores import Scores, score
from backtester.markets.payoffs import BACK, MONEYLINE, ONE_X_TWO
from backtester.replay import books
from backtester.replay.board import Board, read_board
from backtester.replay.engine import Replay
from backtester.replay.policies import neutral_policy
from backtester.replay.quotes import frozen
from backtester.replay.screen import STALE

_COLUMNS = ("log_loss", "accuracy", "margin", "model_log_loss", "model_accuracy")
_CHUNK = 100_000
"""About this many quotes are read at a time, so that memory stays flat."""


def bookmakers_table(replay: Replay, model: Scores) -> pl.DataFrame:
    """Each bookmaker beside the model, on the matches that both forecast. The widest coverage comes first."""
    names = list(replay.prices.quotes.venues.values())
    counts, sums = np.zeros(len(names), dtype=np.int64), np.zeros((len(_COLUMNS), len(names)))
    for place, venue, board in _own_books(replay, np.flatnonzero(~np.isnan(model.log_loss))):
        own = score(board.outcomes, replay.outcomes[place])
        margin = np.bincount(board.offers["match"], 1 / board.offers["price"], len(place)) - 1.0
        whole = np.flatnonzero(~np.isnan(own.log_loss))
        counts += np.bincount(venue[whole], minlength=len(names))
        figures = (own.log_loss, own.accuracy, margin, model.log_loss[place], model.accuracy[place])
        sums += [np.bincount(venue[whole], each[whole], len(names)) for each in figures]
    table = pl.DataFrame(
        {"bookmaker": pl.Series(names, dtype=pl.String), "matches": counts}
        | dict(zip(_COLUMNS, sums / np.maximum(counts, 1), strict=True))
    )
    return table.filter(counts > 0).sort("matches", "log_loss", "bookmaker", descending=[True, False, False])


def _own_books(replay: Replay, scored: Integers) -> Iterator[tuple[Integers, Integers, Board]]:
    """Boards with a look for each pair of a `scored` place among the last decisions, and a venue.

    Each venue's view of a match is read as a match of its own, so one pass serves any number of venues.
    """
    prices, quotes, arrays = replay.prices, replay.prices.quotes, replay.prices.quotes.arrays
    two_way = not replay.dataset.sport.draws and "moneyline" in quotes.markets
    market = MONEYLINE if two_way or "1x2" not in quotes.markets else ONE_X_TWO
    place_of = np.full(replay.dataset.matches.height, -1)
    place_of[replay.by_match(replay.tape.decision_match)[scored]] = scored
    suspect = frozen(arrays.suspect | (prices.board().marks > STALE))
    alone = replace(
        quotes,
        venues={"": ""},
        arrays=arrays._replace(venue=frozen(np.zeros_like(arrays.venue)), suspect=suspect),
    )
    policy = neutral_policy(alone, replay.settings)._replace(tax=0.0, haircut=0.0)
    policy.markets[market] = books.OFFERED
    highest = neutral_policy(quotes, replay.settings).maximum  # The highest prices are nobody's book.
    age_from = prices.age_from()
    bounds = np.searchsorted(arrays.starts, [*range(0, arrays.starts[-1], _CHUNK), arrays.starts[-1]])
    for first, last in pairwise(bounds):
        rows = arrays.order[arrays.starts[first] : arrays.starts[last]]
        match = np.arange(first, last).repeat(np.diff(arrays.starts[first : last + 1]))
        keep = (arrays.market[rows] == market) & (arrays.side[rows] == BACK) & (place_of[match] >= 0)
        keep &= arrays.venue[rows] != highest
        rows, pairs = rows[keep], match[keep] * len(quotes.venues) + arrays.venue[rows[keep]]
        order = np.argsort(pairs, kind="stable")
        starts = np.flatnonzero(np.diff(pairs[order], prepend=-1, append=-1))
        if len(rows):
            match, venue = np.divmod(pairs[order[starts[:-1]]], len(quotes.venues))
            apart = alone.arrays._replace(
                order=rows[order], starts=starts, last_stamp=frozen(arrays.last_stamp[match])
            )
            decision = replay.last_decisions[place_of[match]]
            looks = (np.arange(len(match)), prices.ticks[decision], age_from[decision])
            yield (
                place_of[match],
                venue,
                read_board(replace(alone, arrays=apart), policy, replay.settings.devig, *looks),
            )
