"""Logarithmic pooling of forecasts, with weights learned by an online Bayesian logistic regression."""

import math

import numpy as np
from numpy.typing import NDArray

from backtester.compiled import lean
from backtester.models.feed import Floats, Integers
from odds_data.schema import DRAW

_LEAST = 1e-6
"""A source that calls a result less likely than this is taken to have said this."""
_WIDEST_LOGIT = 30.0


class Pool:
    """log p = base + sum of weight * (source - base) + sharpness * base + a draw term + a home term."""

    def __init__(self, weights: list[float], doubt: float, calibration: float, drift: float) -> None:
        self.mean = np.array([*weights, 0.0, 0.0, 0.0])
        prior = np.array([doubt] * len(weights) + [calibration] * 3) ** 2
        self.covariance, self.drift = np.diag(prior), drift * prior

    def replay(
        self,
        steps: Integers,
        base: Floats,
        sources: Floats,
        neutral: NDArray[np.bool_],
        outcomes: NDArray[np.int8],
    ) -> Floats:
        """Pool each step's row, and learn from it where the step is a result. A NaN base gives NaN."""
        chances, work = base.copy(), np.empty((4, len(self.mean)))
        _replay(steps, sources, neutral, outcomes, self.mean, self.covariance, self.drift, work, chances)
        return chances


@lean
def _replay(
    steps: Integers,
    sources: Floats,
    neutral: NDArray[np.bool_],
    outcomes: NDArray[np.int8],
    mean: Floats,
    covariance: Floats,
    drift: Floats,
    work: Floats,
    chances: Floats,
) -> None:
    """`chances` comes in as the base. The first three rows of `work` are each outcome's features."""
    for row in range(len(steps)):
        if math.isnan(chances[row, 0]):
            continue
        total = 0.0
        for outcome in range(3):
            features, logit = work[outcome], math.log(max(chances[row, outcome], _LEAST))
            for place in range(len(sources)):
                said = sources[place, row, outcome]
                features[place] = 0.0 if math.isnan(said) else math.log(max(said, _LEAST)) - logit
            features[-3], features[-2] = logit, outcome == DRAW
            features[-1] = 0.0 if neutral[row] else (1 - outcome) / 2
            for place in range(len(mean)):
                logit += mean[place] * features[place]
            if outcome != DRAW or chances[row, DRAW] > 0:
                chances[row, outcome] = math.exp(min(max(logit, -_WIDEST_LOGIT), _WIDEST_LOGIT))
            total += chances[row, outcome]
        for outcome in range(3):
            chances[row, outcome] /= total
        if steps[row] < 0 and chances[row, outcomes[~steps[row]]] > 0:
            _learn(chances[row], outcomes[~steps[row]], mean, covariance, drift, work)


@lean
def _learn(
    chances: Floats, happened: int, mean: Floats, covariance: Floats, drift: Floats, work: Floats
) -> None:
    """One Newton step from the prior."""
    size, gain = len(mean), work[3]
    for place in range(size):
        covariance[place, place] += drift[place]
        centre = chances[0] * work[0, place] + chances[1] * work[1, place] + chances[2] * work[2, place]
        for outcome in range(3):
            work[outcome, place] -= centre
    for outcome in range(3):
        scale = 1.0
        for place in range(size):
            gain[place] = 0.0
            for other in range(size):
                gain[place] += covariance[place, other] * work[outcome, other]
            scale += chances[outcome] * gain[place] * work[outcome, place]
        for place in range(size):
            for other in range(size):
                covariance[place, other] -= gain[place] * gain[other] * (chances[outcome] / scale)
    for place in range(size):
        for other in range(size):
            mean[place] += covariance[place, other] * work[happened, other]
