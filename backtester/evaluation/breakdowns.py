"""Where a run's profit and its forecast errors came from."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from backtester.compiled import lean
from backtester.evaluation.intervals import Integers
from backtester.markets.payoffs import BACK, Floats
from backtester.replay.account import OPEN, SETTLED, Ledger
from odds_data import Dataset
from odds_data.schema import MARKETS, SELECTIONS

ODDS_BANDS = (1.5, 2.0, 3.0, 5.0, 10.0)
_BAND_NAMES = (
    f"under {ODDS_BANDS[0]:g}",
    *map("{:g} to {:g}".format, ODDS_BANDS, ODDS_BANDS[1:]),
    f"{ODDS_BANDS[-1]:g} and over",
)
_SELECTIONS = len(SELECTIONS)
_BETS, _STAKED, _PROFIT, _VALUED, _VALUE, _MATCHES, _LOSS, _PRICED, _DIFFERENCE = range(9)
_OF_MATCHES = {
    "season": "season",
    "stage": "stage",
    "competition": "competition",
    "home": "team",
    "away": "team",
}


def breakdowns(
    dataset: Dataset,
    bookmakers: Iterable[str],
    ledger: Ledger,
    closing: Floats,
    scored: tuple[Integers, Floats, Floats],
) -> pl.DataFrame:
    """One row for each `group` of each way to split the run. A match counts for both of its teams.

    `closing` values are by bet. `scored` has rows of matches, and the model's and the market's log loss.
    """
    matches = dataset.matches
    names = {
        **{
            by: matches[by].unique().fill_null("").unique().sort().to_list()
            for by in ("season", "stage", "competition")
        },
        "team": dataset.teams.to_list(),
        "market": list(MARKETS),
        "selection": [*SELECTIONS, *(f"lay {name}" for name in SELECTIONS)],
        "odds": list(_BAND_NAMES),
        "bookmaker": list(bookmakers),
    }
    sizes = [len(groups) for groups in names.values()]
    first = dict(zip(names, (np.cumsum(sizes) - sizes).tolist(), strict=True))
    of_match = np.empty((len(_OF_MATCHES), matches.height), dtype=np.int32)
    for groups, (column, by) in zip(of_match, _OF_MATCHES.items(), strict=True):
        groups[:] = first[by]
        if len(names[by]) > 1:  # A missing name takes the place of "", which is the first.
            groups += (
                matches[column]
                .cast(pl.Enum(names[by]))
                .to_physical()
                .fill_null(0)
                .to_numpy()
                .astype(np.int32)
            )
    sums = np.zeros((sum(sizes), 9))
    _add_bets(ledger, closing, of_match, np.array([*first.values()][-4:]), sums)
    _add_scores(*scored, of_match, sums)
    way = np.repeat(list(names), sizes)
    group = np.array([each for groups in names.values() for each in groups], dtype=object)
    used = (sums[:, _BETS] + sums[:, _MATCHES] > 0) & (group != "")
    sums = sums[used].T
    with np.errstate(invalid="ignore"):
        columns = {
            "bets": sums[_BETS].astype(np.int64),
            "staked": sums[_STAKED],
            "profit": sums[_PROFIT],
            "yield": sums[_PROFIT] / sums[_STAKED],
            "clv": sums[_VALUE] / sums[_VALUED],
            "matches": np.where(np.flatnonzero(used) < first["market"], sums[_MATCHES], np.nan),
            "log_loss": sums[_LOSS] / sums[_MATCHES],
            "log_loss_difference": sums[_DIFFERENCE] / sums[_PRICED],
        }
    labels = {"by": way[used].tolist(), "group": group[used].tolist()}
    table = pl.DataFrame(
        labels | columns, schema_overrides=dict.fromkeys(labels, pl.String), nan_to_null=True
    )
    return table.cast({"matches": pl.Int64})


@lean
def _add_bets(
    ledger: Ledger, closing: Floats, of_match: NDArray[np.int32], first: Integers, sums: Floats
) -> None:
    """`first` has the rows of `sums` at which the markets, selections, odds and bookmakers begin."""
    for number in range(len(ledger.bets)):
        bet = ledger.bets[number]
        if bet.state != SETTLED and bet.state != OPEN:
            continue
        offer, band = ledger.offers[bet.offer], 0
        for edge in ODDS_BANDS:
            band += offer.price >= edge
        at_risk = bet.stake if offer.side == BACK else bet.stake * (offer.price - 1)
        selection = offer.selection + (offer.side != BACK) * _SELECTIONS
        of_bet = (first[0] + offer.market, first[1] + selection, first[2] + band, first[3] + offer.venue)
        for way in range(len(of_bet) + len(of_match)):
            group = of_bet[way] if way < len(of_bet) else of_match[way - len(of_bet), offer.match]
            if bet.state == SETTLED:
                sums[group, _BETS] += 1
                sums[group, _STAKED] += at_risk
                sums[group, _PROFIT] += bet.profit
            if closing[number] == closing[number]:
                sums[group, _VALUED] += at_risk
                sums[group, _VALUE] += at_risk * closing[number]


@lean
def _add_scores(
    rows: Integers, loss: Floats, market: Floats, of_match: NDArray[np.int32], sums: Floats
) -> None:
    for place in range(len(rows)):
        for way in range(len(of_match) if loss[place] == loss[place] else 0):
            group = of_match[way, rows[place]]
            sums[group, _MATCHES] += 1
            sums[group, _LOSS] += loss[place]
            if market[place] == market[place]:
                sums[group, _PRICED] += 1
                sums[group, _DIFFERENCE] += loss[place] - market[place]
