"""Columns of forecast probabilities."""

from dataclasses import replace

import polars as pl

from odds_data import cells
from odds_data.errors import InputError
from odds_data.reading import Reading
from odds_data.sources.own_columns import Roles
from odds_data.sources.own_times import known_at
from odds_data.table import Table

SUM_TOLERANCE = 0.021
"""Three probabilities that were rounded to whole percentages can be this far from 1."""


def forecasts_in(table: Table, roles: Roles, reading: Reading) -> pl.DataFrame:
    """The forecasts of a user's table. Their `match` is the position of their row."""
    roles.require(["p_home", "p_away"])
    frame = probabilities(table, roles["p_home"], roles.get("p_draw"), roles["p_away"])
    if "time" in roles:
        frame = frame.with_columns(time=known_at(table, roles, reading))
    return frame.with_row_index("match").drop_nulls("p_home")


def probabilities(table: Table, home: str, draw: str | None, away: str) -> pl.DataFrame:
    """`p_home`, `p_draw` and `p_away`, summing to 1. A row is empty where the table has no forecast."""
    p_home, p_draw, p_away = (_fractions(table, key) for key in (home, draw, away))
    for key, column in ((home, p_home), (away, p_away)):
        if column.has_nulls():
            given = p_home.is_not_null() | p_draw.is_not_null() | p_away.is_not_null()
            table.reject(given & column.is_null(), key, "probability")
    p_draw = p_draw.fill_null(0)
    total = p_home + p_draw + p_away
    error = (total - 1).abs()
    wrong = (error > SUM_TOLERANCE).arg_true()
    if len(wrong):
        cure = "Scale them." if draw else "Add a p_draw column if draws are possible."
        raise InputError(
            f"{table.where(wrong[0])}: the probabilities sum to {total[wrong[0]]:.4g}, not 1. {cure}"
        )
    # Sums that are off only by floating-point error are left alone, so that given values come back exactly.
    frame, exact = pl.DataFrame({"p_home": p_home, "p_draw": p_draw, "p_away": p_away}), error < 1e-12
    return frame if exact.all(ignore_nulls=False) else frame / total.set(exact.fill_null(False), 1.0)


def _fractions(table: Table, key: str | None) -> pl.Series:
    column = table[key]
    if column.dtype == pl.String and (marked := column.str.contains("%", literal=True)).any():
        plain = replace(table, frame=table.frame.with_columns(column.str.replace(r"\s*%\s*$", "")))
        values = cells.numbers(plain, key, "probability")
        values = (values / 100).zip_with(marked, values)
    else:
        values = cells.numbers(table, key, "probability")
    table.reject((values < 0) | (values > 1), key, "probability", "It must be from 0 to 1, or end in %.")
    return values
