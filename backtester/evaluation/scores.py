"""Scoring rules for forecasts of home, draw and away."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from backtester.compiled import lean

Floats = NDArray[np.float64]
LEAST_PROBABILITY = 1e-15
"""A forecast of 0 for what then happens is scored as this: a log loss of 34.5."""


class Scores(NamedTuple):
    """One value a match; NaN where it has no forecast or no outcome."""

    log_loss: Floats
    brier: Floats
    rps: Floats
    accuracy: Floats
    """1 where the likeliest outcome happened. Outcomes that tie for likeliest share the credit."""


def score(probabilities: ArrayLike, outcomes: ArrayLike) -> Scores:
    """Score rows of three probabilities against outcomes: 0 home, 1 draw, 2 away, negative unknown."""
    chances = np.require(probabilities, dtype=float, requirements=["C", "W"])
    out = np.empty((4, len(chances)))
    _score(chances, np.require(outcomes, dtype=np.int8, requirements=["C", "W"]), out)
    np.negative(np.log(out[0], out=out[0]), out=out[0])
    return Scores(*out)


def mean(values: Floats) -> float | None:
    """The mean of the values that are not NaN; None where there are none."""
    total = values.sum()
    if np.isnan(total):
        values = values[~np.isnan(values)]
        total = values.sum()
    return float(total / len(values)) if len(values) else None


@lean
def _score(probabilities: Floats, outcomes: NDArray[Any], out: Floats) -> None:
    for row in range(len(outcomes)):
        home, draw, away = probabilities[row, 0], probabilities[row, 1], probabilities[row, 2]
        outcome = outcomes[row]
        if outcome < 0 or home != home:
            out[0, row] = out[1, row] = out[2, row] = out[3, row] = np.nan
            continue
        chance, likeliest = probabilities[row, outcome], max(home, draw, away) - 1e-12
        out[0, row] = max(chance, LEAST_PROBABILITY)
        out[1, row] = home**2 + draw**2 + away**2 - 2 * chance + 1
        out[2, row] = ((home - (outcome == 0)) ** 2 + (away - (outcome == 2)) ** 2) / 2
        out[3, row] = (chance > likeliest) / ((home > likeliest) + (draw > likeliest) + (away > likeliest))
