"""Sums over the states of a table `profits[offer, state]`.

A slate's table is larger than the processor's nearer caches, so each pass over the states serves four offers.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from backtester.compiled import compiled
from backtester.markets.payoffs import Floats

Offers = NDArray[np.int64]
Four = tuple[float, float, float, float]
Rows = tuple[int, int, int, int]
_ZEROS = (0.0, 0.0, 0.0, 0.0)
_IN_ANY_ORDER: dict[str, Any] = {"_nrt": False, "fastmath": True}
"""Terms may be added in any order, and so several at once."""
_inlined = compiled(**_IN_ANY_ORDER, forceinline=True)
_called = compiled(**_IN_ANY_ORDER)


@_called  # type: ignore[untyped-decorator]
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for index in range(len(left)):
        total += left[index] * right[index]
    return total


@_inlined  # type: ignore[untyped-decorator]
def _four_from(first: int, last: int) -> Rows:
    """Past the end, the last stands in."""
    return first, min(first + 1, last), min(first + 2, last), min(first + 3, last)


@_inlined  # type: ignore[untyped-decorator]
def _four_of(offers: Offers, first: int) -> Rows:
    a, b, c, d = _four_from(first, len(offers) - 1)
    return offers[a], offers[b], offers[c], offers[d]


@_inlined  # type: ignore[untyped-decorator]
def _add(sums: Four, weight: float, profits: Floats, rows: Rows, state: int) -> Four:
    return (
        sums[0] + weight * profits[rows[0], state],
        sums[1] + weight * profits[rows[1], state],
        sums[2] + weight * profits[rows[2], state],
        sums[3] + weight * profits[rows[3], state],
    )


@_called  # type: ignore[untyped-decorator]
def fill_sums(profits: Floats, weights: Floats, extra: Floats, out: Floats) -> None:
    """`out = profits @ weights + extra`."""
    for first in range(0, len(out), 4):
        rows, sums = _four_from(first, len(out) - 1), _ZEROS
        for state in range(len(weights)):
            sums = _add(sums, weights[state], profits, rows, state)
        for place in range(4):
            out[rows[place]] = sums[place] + extra[rows[place]]


@_called  # type: ignore[untyped-decorator]
def fill_products(profits: Floats, offers: Offers, weights: Floats, out: Floats) -> None:
    """`out[one, other] = Σ weights × profits[one] × profits[other]`, for each pair of the offers."""
    for first in range(0, len(offers), 4):
        rows = _four_of(offers, first)
        for second in range(0, first + 1, 4):
            columns, a, b, c, d = _four_of(offers, second), _ZEROS, _ZEROS, _ZEROS, _ZEROS
            for state in range(len(weights)):
                a = _add(a, weights[state] * profits[rows[0], state], profits, columns, state)
                b = _add(b, weights[state] * profits[rows[1], state], profits, columns, state)
                c = _add(c, weights[state] * profits[rows[2], state], profits, columns, state)
                d = _add(d, weights[state] * profits[rows[3], state], profits, columns, state)
            for row, sums in enumerate((a, b, c, d)):
                for column in range(4):
                    out[rows[row], columns[column]] = out[columns[column], rows[row]] = sums[column]
