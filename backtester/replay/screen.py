"""Which of the quotes that stand in one book at one moment can be real. It sees nothing later."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from backtester.compiled import int64, lean
from backtester.markets.payoffs import BACK, Floats

REASONS = (
    "",
    "stale quote",
    "price of 1 or less",
    "price that its source doubts",
    "book that sums well under 1",
    "quote with the sides swapped",
    "snapshot price that the close has overtaken",
)
STALE, NOT_A_PRICE, SUSPECT, UNDER_ROUND, SWAPPED, OVERTAKEN = range(1, len(REASONS))

LEAST_BOOK_SUM = 0.97
LEAST_MAXIMUM_SUM = 0.90
"""The best prices in a market often sum a little under 1. A sure 11% is a wrong price among them."""
LEAST_SWAP = 0.12
"""How far a swapped book is from the median, in the first side's implied probability less the last's."""
LEAST_VOTERS = 3


class Standing(NamedTuple):
    """One book at one moment."""

    rows: NDArray[np.int64]
    """`rows[venue, side, place]` is a quote, or -1."""
    sums: Floats
    """Each venue's implied probabilities over the number of winners; NaN unless it prices everything."""
    values: Floats
    """Room for sorting, with `items`."""
    items: NDArray[np.int64]


@lean
def insert_sorted(values: Floats, items: NDArray[np.int64], count: int, value: float, item: int) -> None:
    while count > 0 and values[count - 1] > value:
        values[count], items[count] = values[count - 1], items[count - 1]
        count -= 1
    values[count], items[count] = value, item


@lean
def screen_books(book: Standing, prices: Floats, width: int, maximum: int, marks: NDArray[np.uint8]) -> None:
    """Take out whole books that sum well under 1, or that mirror the median of the others.

    `maximum` is the venue that stands for the best prices in the market, which is nobody's own book.
    """
    voters = 0
    for venue in range(len(book.sums)):
        if book.sums[venue] < (LEAST_MAXIMUM_SUM if venue == maximum else LEAST_BOOK_SUM):
            _set_aside(book, venue, width, int64(UNDER_ROUND), marks)
        voters += venue != maximum and book.sums[venue] > 0
    if voters < LEAST_VOTERS:
        return
    count = int64(0)
    for venue in range(len(book.sums)):
        if venue != maximum and book.sums[venue] > 0:
            tilt = 1 / prices[book.rows[venue, BACK, 0]] - 1 / prices[book.rows[venue, BACK, width - 1]]
            insert_sorted(book.values, book.items, count, tilt, venue)
            count += 1
    median = (book.values[count // 2] + book.values[(count - 1) // 2]) / 2
    for voter in range(count):
        distance = abs(book.values[voter] - median)
        if distance > LEAST_SWAP and abs(book.values[voter] + median) < distance / 2:
            _set_aside(book, book.items[voter], width, int64(SWAPPED), marks)


@lean
def _set_aside(book: Standing, venue: int, width: int, reason: int, marks: NDArray[np.uint8]) -> None:
    book.sums[venue] = np.nan
    for side in range(book.rows.shape[1]):
        for place in range(width):
            if book.rows[venue, side, place] >= 0:
                marks[book.rows[venue, side, place]] = reason
                book.rows[venue, side, place] = -1
