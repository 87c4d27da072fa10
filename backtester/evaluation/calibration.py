"""Whether things that are given a 30% chance happen three times in ten."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from backtester.compiled import lean
from backtester.markets.payoffs import Floats
from odds_data.schema import DRAW

BINS = 10
_PARTS = ("brier_reliability", "brier_resolution", "brier_uncertainty", "brier_within_bins")


def binned(probabilities: Floats, outcomes: NDArray[np.int8]) -> Floats:
    """Tables by outcome and tenth of probability: the forecasts, their sum, and how many came true."""
    bins = np.zeros((3, 3, BINS))
    _bin(np.require(probabilities, float, ["C", "W"]), np.require(outcomes, np.int8, ["C", "W"]), bins)
    if not bins[1:, DRAW].any():
        bins[:, DRAW] = 0  # A sport without draws earns no credit for never forecasting one.
    return bins


def calibration(bins: Floats) -> pl.DataFrame:
    """Forecasts of all outcomes in tenths, with how often they came true and Wilson's 95% bounds on that."""
    used = np.flatnonzero(bins[0].any(axis=0))
    (count, forecast, happened), z = bins.sum(axis=1)[:, used], 1.96
    centre = (happened + z**2 / 2) / (count + z**2)
    reach = z * np.sqrt(happened * (1 - happened / count) + z**2 / 4) / (count + z**2)
    return pl.DataFrame(
        {
            "from": used / BINS,
            "to": (used + 1) / BINS,
            "forecasts": count.astype(np.int64),
            "forecast": forecast / count,
            "observed": happened / count,
            "low": (centre - reach).clip(0, 1),
            "high": (centre + reach).clip(0, 1),
        }
    )


def brier_decomposition(bins: Floats, brier: float | None) -> dict[str, float | None]:
    """Murphy's: Brier = reliability - resolution + uncertainty + what the binning leaves over."""
    if brier is None:
        return dict.fromkeys(_PARTS)
    count, forecast, happened = bins
    matches, divisor = count[0].sum(), np.maximum(count, 1)
    usual = happened.sum(axis=1, keepdims=True) / matches
    reliability = float(((forecast - happened) ** 2 / divisor).sum() / matches)
    resolution = float(((happened - count * usual) ** 2 / divisor).sum() / matches)
    uncertainty = float((usual * (1 - usual)).sum())
    rest = brier - (reliability - resolution + uncertainty)
    return dict(zip(_PARTS, (reliability, resolution, uncertainty, rest), strict=True))


@lean
def _bin(probabilities: Floats, outcomes: NDArray[np.int8], bins: Floats) -> None:
    for row in range(len(outcomes)):
        if outcomes[row] >= 0 and probabilities[row, 0] == probabilities[row, 0]:
            for outcome in range(3):
                chance = probabilities[row, outcome]
                tenth = max(0, min(int(chance * BINS + 1e-9), BINS - 1))
                bins[0, outcome, tenth] += 1
                bins[1, outcome, tenth] += chance
                bins[2, outcome, tenth] += outcome == outcomes[row]
