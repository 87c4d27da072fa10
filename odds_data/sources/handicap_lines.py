"""Football handicaps whose line was mistyped, as the match odds of the same moment show."""

import numpy as np
import polars as pl

GOALS_PER_LOG_ODDS = 0.75
"""The home side's expected lead, for each unit of the log of its odds against the away side."""
LEEWAY, LEEWAY_GROWTH = 0.45, 0.25
"""In goals. The rule is rougher for a heavy favourite, and for a price far from evens."""


def at_a_wrong_line(quotes: pl.DataFrame) -> pl.Series:
    """For each snapshot or closing quote, whether it is a handicap that its match odds contradict."""
    wrong = np.zeros(quotes.height, dtype=bool)
    rows = (quotes["market"] == "handicap").arg_true().to_numpy()
    if not len(rows):
        return pl.Series(wrong)
    moment = (2 * quotes["match"] + (quotes["timing"] == "close")).to_numpy()
    price, size = quotes["price"].to_numpy(), moment.max() + 1
    match_odds, home = quotes["market"] == "1x2", quotes["selection"] == "home"

    def mean_log_price(side: pl.Series) -> np.ndarray:
        at = (match_odds & side).arg_true().to_numpy()
        return np.bincount(moment[at], np.log(price[at]), size) / np.bincount(moment[at], minlength=size)

    with np.errstate(all="ignore"):  # Without match odds the lead is NaN, and nothing is doubted.
        log_odds = mean_log_price(quotes["selection"] == "away") - mean_log_price(home)
        lead = GOALS_PER_LOG_ODDS * log_odds[moment[rows]]
        covers = np.log(price[rows] - 1) * np.where(home[rows], -1, 1)
        implied = GOALS_PER_LOG_ODDS * covers - quotes["line"][rows].to_numpy()
        wrong[rows] = np.abs(implied - lead) > LEEWAY + LEEWAY_GROWTH * (np.abs(lead) + np.abs(covers))
    return pl.Series(wrong)
