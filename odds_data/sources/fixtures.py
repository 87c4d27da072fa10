"""The rows of a table that are matches, with their teams and kick-offs."""

from collections.abc import Container

import polars as pl

from odds_data import cells
from odds_data.dates import instants
from odds_data.errors import InputError
from odds_data.reading import Reading
from odds_data.schema import FEATURE
from odds_data.table import Table, header_key

CONTRADICTED = "result column contradicts the score, which is used"


def drop_padding(table: Table, *keys: str, date: str | None = None) -> None:
    """Drop blank rows, and count repeated headers and notes: rows that are empty under `keys`."""
    frame = table.frame

    def written(key: str, text: str) -> pl.Expr:
        cell = pl.col(key).str.strip_prefix("\ufeff").str.strip_chars()
        return cell == text if frame[key].dtype == pl.String else pl.lit(False)

    def find_padding() -> pl.Series:
        empty = pl.all_horizontal(pl.col(key).is_null() | written(key, "") for key in keys)
        header = pl.all_horizontal(written(key, table.titles[key]) for key in titled)
        return frame.select(empty | header).to_series().fill_null(False)

    # Most tables have no padding, which their first column is enough to show.
    first, titled = cells.as_text(table, keys[0]), [key for key in (*keys, date) if key]
    is_text = all(frame[key].dtype == pl.String for key in titled)
    may_repeat = is_text and first.str.ends_with(table.titles[keys[0]]).any()
    if (may_repeat or first.has_nulls() or (first < "!").any()) and (padding := find_padding()).any():
        rows = frame.filter(padding).drop(pl.selectors.starts_with("_"))  # No header's key does.
        filled = rows.select(
            pl.any_horizontal(
                pl.selectors.string().str.strip_chars() != "", (~pl.selectors.string()).is_not_null(), False
            )
        )
        table.count(padding.clone().scatter(padding.arg_true(), filled.to_series()), "row is not a match")
        table.skip(padding, None)
    _refuse_overflow(table)


def refuse_as_features(table: Table, reading: Reading, results: Container[str | None]) -> None:
    """`results` are the keys of the columns that are known to give the result away."""
    for name in reading.features:
        if header_key(name) in results and table.has(header_key(name)):
            raise InputError(
                f"{table.name}: '{name}' depends on the result or the close, so it cannot be in --features."
            )


def _refuse_overflow(table: Table) -> None:
    if table.forgiving or not table.overflow or table[table.overflow].count() == 0:
        return
    slipped = (table[table.overflow].str.strip_chars() != "").arg_true()
    if len(slipped):
        raise InputError(
            f"{table.where(slipped[0])}: the row has more cells than the header. "
            "Put quotation marks round any value that holds the separator."
        )


def fixtures(
    table: Table,
    reading: Reading,
    home: str,
    away: str,
    date: str,
    clock: str | None = None,
    *,
    zone: str | None = None,
    usual_order: str | None = None,
) -> pl.DataFrame:
    """One row for each that stays in the table. `zone` and `usual_order` are a publisher's own."""
    drop_padding(table, home, away, date=date)
    order = None if usual_order else reading.date_order
    kickoff, timed = instants(
        table, date, clock, zone=zone or reading.timezone, order=order, usual_order=usual_order
    )
    rows = table.rows(
        kickoff=kickoff, timed=timed, home=cells.labels(table, home), away=cells.labels(table, away)
    )
    declared = {name: header_key(name) for name in reading.features if table.has(header_key(name))}
    rows = rows.with_columns(
        cells.inferred(table, key).alias(FEATURE + name) for name, key in declared.items()
    )
    lacking = kickoff.is_null() | rows["home"].is_null() | rows["away"].is_null()
    if not table.forgiving:
        for key, column, kind in ((date, "kickoff", "date"), (home, "home", "team"), (away, "away", "team")):
            table.reject(rows[column].is_null(), key, kind)
        table.reject(rows["home"] == rows["away"], away, "opponent", "A team cannot play itself.")
        return rows
    lacking |= rows["home"] == rows["away"]
    table.skip(lacking, "match lacks a date or a team")
    return rows.filter(~lacking)


def scores(table: Table, home: str | None, away: str | None) -> dict[str, pl.Series]:
    """Both sides' scores, or neither."""
    ours, theirs = cells.counts(table, home), cells.counts(table, away)
    halved = ours.is_null() != theirs.is_null()
    if halved.any():
        for key in (home, away):
            table.reject(
                halved & cells.is_blank(cells.as_text(table, key)),
                key,
                "score",
                "Give both scores or neither.",
            )
        ours, theirs = ours.set(halved, None), theirs.set(halved, None)
    return {"home_score": ours, "away_score": theirs}
