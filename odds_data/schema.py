"""The columns of a dataset's frames, and the vocabulary of markets."""

from typing import Final, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

Domain = Literal["international", "club", "tennis", "nfl", "two-way"]
"""The kind of competition, by which a model picks its defaults."""

HOME: Final = 0
DRAW: Final = 1
AWAY: Final = 2
OUTCOMES: Final = ("home", "draw", "away")

CORRECT_SCORES: Final = tuple(f"{home}-{away}" for home in range(10) for away in range(10))
MARKET_SELECTIONS: Final[dict[str, tuple[str, ...]]] = {
    "1x2": OUTCOMES,
    "moneyline": ("home", "away"),
    "total": ("over", "under"),
    "handicap": ("home", "away"),
    "draw-no-bet": ("home", "away"),
    "double-chance": ("home-draw", "home-away", "draw-away"),
    "both-to-score": ("yes", "no"),
    "to-qualify": ("home", "away"),
    "correct-score": CORRECT_SCORES,
}
MARKETS: Final = tuple(MARKET_SELECTIONS)
MARKETS_WITH_LINES: Final = ("total", "handicap")
SELECTIONS: Final = tuple(dict.fromkeys(name for names in MARKET_SELECTIONS.values() for name in names))
SIDES: Final = ("back", "lay")
STATUSES: Final = ("played", "void", "awarded", "unplayed")
TIMINGS: Final = ("stamped", "snapshot", "close")

TIME: Final = pl.Datetime("us", "UTC")
FEATURE: Final = "feature:"
"""Prefix of a column of `matches` that is known before the match."""
STATISTIC: Final = "statistic:"
"""Prefix of a column of `matches` that is hidden until the result."""

MATCHES: Final = pl.Schema(
    {
        "match_id": pl.String(),
        "kickoff": TIME,  # 12:00 UTC on its date where the time of day is unknown
        "timed": pl.Boolean(),  # whether the time of day is known
        "home": pl.String(),
        "away": pl.String(),
        "competition": pl.String(),
        "season": pl.String(),
        # group, round-of-32, round-of-16, quarter-final, semi-final, third-place or final
        "stage": pl.String(),
        "neutral": pl.Boolean(),
        "status": pl.Enum(STATUSES),
        "home_score": pl.Int32(),  # in regulation time
        "away_score": pl.Int32(),
        "outcome": pl.Int8(),  # HOME, DRAW or AWAY; a source may give it without a score
        "advances": pl.Int8(),  # HOME or AWAY, in a knockout tie
        "extra_time_possible": pl.Boolean(),
        "score_unchecked": pl.Boolean(),  # the score may include extra time
        "result_time": TIME,  # when the result became known
        "snapshot": TIME,  # when the source took its prices
        "in_scope": pl.Boolean(),  # false for a match that only trains the model
    }
)

QUOTES: Final = pl.Schema(
    {
        "match": pl.UInt32(),  # a row of `matches`
        "time": TIME,
        # stamped: the source gives the time. snapshot: at the match's `snapshot`. close: at kick-off.
        "timing": pl.Enum(TIMINGS),
        "bookmaker": pl.Categorical(),
        "market": pl.Enum(MARKETS),
        "line": pl.Float64(),  # a handicap line is the home side's
        "selection": pl.Enum(SELECTIONS),
        "side": pl.Enum(SIDES),
        "price": pl.Float64(),  # decimal; null withdraws the quote
        "size": pl.Float64(),  # the stake on offer; null for no limit
        "commission": pl.Float64(),  # the source's rate, where it states one
        "suspect": pl.Boolean(),  # the source itself doubts the price
    }
)

QUOTE_KEY: Final = ("match", "time", "timing", "bookmaker", "market", "line", "selection", "side")
"""No two quotes agree in all of these."""

FORECASTS: Final = pl.Schema(
    {
        "match": pl.UInt32(),
        "time": TIME,  # null where the source does not say when the forecast was made
        "p_home": pl.Float64(),
        "p_draw": pl.Float64(),
        "p_away": pl.Float64(),
    }
)

SET_ASIDE: Final = pl.Schema(
    {
        "reason": pl.String(),  # a short fixed phrase, counted in the summary
        "source": pl.String(),
        "row": pl.Int64(),
        "match_id": pl.String(),
        "detail": pl.String(),
    }
)


def conform(frame: pl.DataFrame, schema: pl.Schema, **defaults: pl.Expr) -> pl.DataFrame:
    """The frame with the schema's columns first. A missing column or value takes its default, or null."""
    columns, present, null = [], frame.schema, pl.lit(None)
    for name, dtype in schema.items():
        if name not in present:
            columns.append(defaults.get(name, null).cast(dtype).alias(name))
        elif name in defaults and frame[name].has_nulls():
            columns.append(pl.col(name).cast(dtype).fill_null(defaults[name].cast(dtype)))
        elif present[name] != dtype:
            columns.append(pl.col(name).cast(dtype))
    others = [name for name in present if name not in schema]
    return (frame.with_columns(columns) if columns else frame)[[*schema, *others]]


def distinct(column: pl.Series) -> pl.Series:
    """Its values, once each and without null. Text is quicker to tell apart by its 64-bit hashes."""
    values = pl.first()
    return column.to_frame().select(values.gather(values.hash().arg_unique()).drop_nulls()).to_series()


def follow(frame: pl.DataFrame, new_row: NDArray[np.int64]) -> pl.DataFrame:
    """Quotes or forecasts after their matches have moved to new rows, or been dropped where that is -1."""
    match = pl.Series(new_row.astype(np.uint32)).gather(frame["match"])
    frame = frame.with_columns(match=match)
    return frame.filter(match != np.iinfo(np.uint32).max) if (new_row < 0).any() else frame
