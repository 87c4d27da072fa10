"""The board as values with real names, for a plain-Python strategy. They hold nothing of the tape."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from backtester.markets.payoffs import HAS_LINE, Floats
from backtester.models.forecast import Forecast
from backtester.replay.offered import Offered
from backtester.replay.quotes import Integers
from backtester.staking.values import Market, Offer
from odds_data import Dataset
from odds_data.events import fixtures_of, made
from odds_data.schema import MARKETS, SELECTIONS, SIDES, TIME
from odds_data.tape import Tape

_CHUNK = 4096
"""Markets are made this many at a time: enough to spread the cost of a call, few enough to stay in cache."""


def markets_of(
    dataset: Dataset, tape: Tape, offered: Offered, decisions: Integers, rows: Integers, starts: Integers
) -> Iterator[Market]:
    """The market of `decisions[i]` has the board's offers `rows[starts[i]:starts[i + 1]]`."""

    def chunk_from(first: int) -> Iterator[Market]:
        chunk, bounds = decisions[first : first + _CHUNK], starts[first : first + _CHUNK + 1]
        times = pl.Series(tape.decision_time[chunk]).cast(TIME)
        fixtures = fixtures_of(dataset.matches[tape.decision_match[chunk]], times)
        offers, widths = _offers(dataset, offered, rows[bounds[0] : bounds[-1]]), np.diff(bounds)
        groups: Iterable[tuple[Offer, ...]] = (
            zip(*[offers] * widths[0], strict=True)
            if _is_constant(widths)
            else map(tuple, map(islice, repeat(offers), widths.tolist()))
        )
        return made(Market, fixtures, _forecasts(offered, chunk), groups)

    return chain.from_iterable(map(chunk_from, range(0, len(decisions), _CHUNK)))


def _offers(dataset: Dataset, offered: Offered, rows: Integers) -> Iterator[Offer]:
    records, (fair, sharp) = offered.board.offers.take(rows), offered.board.fair
    bookmakers = dataset.quotes["bookmaker"].gather(pl.Series(records["quote"]))
    distinct = bookmakers.unique()
    spellings = dict(zip(distinct.to_physical(), distinct, strict=True))
    columns = {
        "selection": _named(SELECTIONS, records["selection"]),
        "market": _named(MARKETS, records["market"]),
        "side": _named(SIDES, records["side"]),
        "bookmaker": map(spellings.get, _values(bookmakers.to_physical().to_numpy())),
        "line": _lines(records["line"], HAS_LINE[records["market"]]),
        "probability": offered.chances[rows].tolist(),
        "edge": offered.edges[rows].tolist(),
        "fair": _values(fair[rows]),
        "sharp": _values(sharp[rows]),
    }
    return made(Offer, *(columns.get(name) or _values(records[name]) for name in Offer._fields))


def _is_constant(values: NDArray[Any]) -> bool:
    first = values[0]
    return bool((values == first).all() if first == first else np.isnan(values).all())


def _values(values: NDArray[Any]) -> Iterable[Any]:
    """Many columns never change, and then one object serves every row."""
    return repeat(values[0].item()) if _is_constant(values) else values.tolist()


def _named(names: Sequence[str], codes: NDArray[Any]) -> list[str]:
    return np.array(names, dtype=object)[codes].tolist()


def _lines(lines: Floats, has_line: NDArray[np.bool_]) -> Iterable[float | None]:
    return (
        np.where(has_line, lines.astype(object), np.array(None)).tolist() if has_line.any() else repeat(None)
    )


def _forecasts(offered: Offered, chunk: Integers) -> Iterator[Forecast | None]:
    forecasts, outcomes = offered.forecasts, offered.outcomes[chunk]
    if forecasts.grids is not None or np.isnan(outcomes[:, 0]).any():
        return map(forecasts.one, chunk.tolist())
    uncertainty = repeat(None) if forecasts.uncertainty is None else forecasts.uncertainty[chunk].tolist()
    return made(Forecast, *outcomes.T.tolist(), repeat(None), uncertainty)
