"""The close: each book's last fair prices before kick-off, whatever bookmakers are bet with."""

import numpy as np
import polars as pl

from backtester.compiled import lean
from backtester.markets.payoffs import CORRECT_SCORE, PLACES, Floats, Records, return_at
from backtester.models.feed import FAIR_CLOSE
from backtester.replay.account import Ledger
from backtester.replay.board import Board, read_board
from backtester.replay.policies import neutral_policy
from backtester.replay.quotes import Integers, Quotes, arrange
from backtester.settings import Settings
from odds_data import Dataset
from odds_data.schema import MARKET_SELECTIONS, MARKETS, MARKETS_WITH_LINES
from odds_data.tape import microseconds


def read_close(dataset: Dataset, quotes: Quotes, settings: Settings) -> Board:
    """One look at every match, at kick-off."""
    kickoff = microseconds(dataset.matches["kickoff"])
    policy = neutral_policy(quotes, settings)._replace(closing=True)
    return read_board(quotes, policy, settings.devig, np.arange(len(kickoff)), 2 * kickoff + 1, kickoff)


def fair_close(
    dataset: Dataset, close: Board | None = None, settings: Settings | None = None
) -> pl.DataFrame:
    """The close as a FAIR_CLOSE frame: Pinnacle's where it is sound, else the consensus."""
    if dataset.quotes.is_empty():
        return FAIR_CLOSE.to_frame()
    close = close or read_close(dataset, arrange(dataset), settings or Settings())
    fair = (
        np.where(np.isnan(close.sharp), close.consensus, close.sharp) if len(close.sharp) else close.consensus
    )
    frames = [FAIR_CLOSE.to_frame()]
    for code in np.setdiff1d(close.books["market"], [CORRECT_SCORE]):
        rows = np.flatnonzero((close.books["market"] == code) & ~np.isnan(fair[:, 0]))
        market = MARKETS[code]
        for place, selection in enumerate(MARKET_SELECTIONS[market]):
            frame = pl.select(
                match=pl.Series(close.books["look"][rows]),
                market=pl.lit(market, FAIR_CLOSE["market"]),
                line=pl.Series(close.books["line"][rows]) if market in MARKETS_WITH_LINES else None,
                selection=pl.lit(selection, FAIR_CLOSE["selection"]),
                probability=pl.Series(fair[rows, place]),
            )
            frames.append(frame.cast(FAIR_CLOSE))
    return pl.concat(frames, rechunk=True)


def closing_values(
    close: Board, quotes: Quotes, max_age: int, ledger: Ledger, ticks: Integers
) -> tuple[Floats, Floats]:
    """Each bet's fair closing price, and its expected return under that. `ticks` say when it was made."""
    starts = np.searchsorted(close.books["look"], np.arange(len(close.first_offer) + 1))
    fresh = 2 * (quotes.arrays.last_stamp - max_age)
    prices, values = np.full(len(ticks), np.nan), np.full(len(ticks), np.nan)
    _value(close.books, close.consensus, close.sharp, starts, fresh, ledger, ticks, prices, values)
    return prices, values


@lean
def _value(
    books: Records,
    consensus: Floats,
    sharp: Floats,
    starts: Integers,
    fresh: Integers,
    ledger: Ledger,
    ticks: Integers,
    prices: Floats,
    values: Floats,
) -> None:
    for index in range(len(ticks)):
        offer = ledger.offers[ledger.bets[index].offer]
        later = max(ticks[index] + 1, fresh[offer.match])
        for number in range(starts[offer.match], starts[offer.match + 1]):
            book, place = books[number], PLACES[offer.market, offer.selection]
            if book.market == offer.market and book.line == offer.line:
                fair = np.nan
                if len(sharp) and book.sharp_tick >= later:
                    fair = sharp[number, place]
                elif book.consensus_tick >= later:
                    fair = consensus[number, place]
                prices[index], values[index] = 1 / fair, return_at(offer, fair)
