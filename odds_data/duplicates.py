"""Matches and quotes that one source lists more than once."""

from dataclasses import replace

import numpy as np
import polars as pl

from odds_data.errors import InputError
from odds_data.part import ROW, SOURCE, Part, column_of, describe
from odds_data.schema import QUOTE_KEY
from odds_data.sides import mirrored
from odds_data.validation import all_distinct

RESCHEDULED = "match was rescheduled"
_RESULT = ("home_score", "away_score", "outcome")
_ALIKE = (
    "Some matches, such as {}, have the same date, teams and result under two ids. "
    "Each counts, as in a double-header. If they are one match, delete a row."
)


def each_match_once(part: Part) -> Part:
    """A match is known by its id, or else by its kick-off and teams. Its fullest, latest row is kept."""
    if "match_id" not in part.matches:
        part = _with_times_shared(part)
        return _once(part, _fixture_keys(part.matches))
    return _once(part, part.matches["match_id"])


def each_fixture_once(part: Part) -> Part:
    """Teams meet only once at one kick-off, whatever the ids say. On a date alone they may meet twice."""
    matches = part.matches
    if "match_id" not in matches or all_distinct(keys := _fixture_keys(matches)):
        return part
    dated = ~matches.select(column_of(matches, "timed").fill_null(True)).to_series()
    alike = pl.struct(keys, *(name for name in _RESULT if name in matches)).is_duplicated()
    if example := matches.filter(dated & alike).select(describe().min()).item():
        part = replace(part, notes=(*part.notes, _ALIKE.format(example)))
    return _once(part, keys.zip_with(~dated, matches["match_id"].hash()))


def _fixture_keys(matches: pl.DataFrame) -> pl.Series:
    return matches.select(key=_teams() ^ pl.col("kickoff").hash()).to_series()


def _teams() -> pl.Expr:
    """The same whichever is at home."""
    return pl.col("home").hash() ^ pl.col("away").hash()


def _once(part: Part, keys: pl.Series) -> Part:
    """One row for each of the keys, which are ids or else hashes."""
    if all_distinct(keys):
        return part
    repeated, by_id = keys.is_duplicated(), keys.name == "match_id"

    def repeats(source: Part) -> pl.DataFrame:
        return source.matches.with_columns(_key=keys, _teams=_teams()).with_row_index("_at").filter(repeated)

    results = [column_of(part.matches, name, pl.Int32) for name in _RESULT]
    finished = pl.any_horizontal(result.is_not_null() for result in results)
    content = pl.struct(pl.exclude("_at", SOURCE, ROW)).hash()
    latest = pl.col("kickoff").rank("dense", descending=True)
    # Other tables are likelier to know a match by its first id.
    ids = column_of(part.matches, "match_id", pl.String)
    order = repeats(part).sort(~finished, latest, ids.str.len_bytes(), ids, "home", content)
    part = mirrored(part, order.filter(pl.col("home") != pl.col("home").first().over("_key"))["_at"])
    rows = order.select("_at").join(repeats(part), on="_at", maintain_order="left")
    rows = rows.with_columns(_result=pl.when(finished).then(pl.struct(results).hash()))
    clash = pl.col("_result").drop_nulls().n_unique().over("_key") > 1
    if by_id:
        _refuse(rows.filter(clash | (pl.col("_teams").n_unique().over("_key") > 1)))
    # On a date without times, two results are two matches. At one kick-off, neither can be trusted.
    rows = rows.with_columns(
        _variant=pl.when(clash).then("_result"), _clash=clash & column_of(rows, "timed").fill_null(True)
    )
    rows = rows.with_columns(
        _kept=pl.col("_at").first().over("_key", "_variant"),
        _moved=pl.col("kickoff") != pl.col("kickoff").first().over("_key"),
    )
    return _merged(part, rows)


def _with_times_shared(part: Part) -> Part:
    """A row with only a date is the match that another row has on that day with a time."""
    matches = part.matches
    if "timed" not in matches or matches["timed"].all() or not matches["timed"].any():
        return part
    rows = matches.select(
        "kickoff",
        "timed",
        "home",
        "away",
        *(name for name in _RESULT if name in matches),
        day=pl.col("kickoff").dt.date(),
    ).with_row_index("at")
    dated = rows.filter(~pl.col("timed"), pl.col("day") >= pl.col("day").filter("timed").min())
    if dated.is_empty():
        return part
    same = [name for name in rows.columns if name not in ("at", "kickoff", "timed")]
    twins = (
        dated.join(rows.filter("timed"), on=same, nulls_equal=True)
        .sort("kickoff_right")
        .unique("at", keep="first")
    )
    if twins.is_empty():
        return part
    twins = twins.sort("at")
    return part.with_columns(
        matches["kickoff"].clone().scatter(twins["at"], twins["kickoff_right"]),
        matches["timed"].clone().scatter(twins["at"], True),
    )


def _merged(part: Part, rows: pl.DataFrame) -> Part:
    later = rows.filter(pl.col("_at") != pl.col("_kept"), ~pl.col("_clash"))
    part = part.noting(rows.filter("_clash"), "duplicates disagree on the score")
    part = part.noting(later.filter("_moved"), RESCHEDULED)
    part = part.noting(later.filter(~pl.col("_moved")), "duplicate match")
    kept = np.ones(part.matches.height, dtype=bool)
    kept[later["_at"].to_numpy()] = kept[rows.filter("_clash")["_at"].to_numpy()] = False
    new_row = np.where(kept, np.cumsum(kept) - 1, -1)
    # Undated prices for a date that was given up say nothing about the new one.
    heirs = later if "time" in part.quotes else later.filter(~pl.col("_moved"))
    new_row[heirs["_at"].to_numpy()] = new_row[heirs["_kept"].to_numpy()]
    part = part.moved(new_row, part.matches.filter(kept))
    forecasts = {name: distinct_forecasts(frame, part.matches) for name, frame in part.forecasts.items()}
    return each_quote_once(replace(part, forecasts=forecasts))


def _refuse(rows: pl.DataFrame) -> None:
    if rows.height:
        first, second = rows.filter(pl.col("_key") == rows["_key"][0]).sort(ROW).head(2).rows(named=True)
        raise InputError(
            f"{second[SOURCE]}, row {second[ROW]}: the match_id '{second['match_id']}' is also on row "
            f"{first[ROW]}, with other teams or another result. Give each match its own id."
        )


def each_quote_once(part: Part) -> Part:
    """Of two prices for one selection at one instant, the worse stands, whatever the order of the rows."""
    quotes = part.quotes
    key = [name for name in QUOTE_KEY if name in quotes]
    hashes = quotes.select(key).hash_rows()
    if all_distinct(hashes):
        return part
    repeated = hashes.is_duplicated()
    lay = column_of(quotes, "side").cast(pl.String) == "lay"
    worth = pl.when(lay).then(-pl.col("price")).otherwise("price")
    rows = quotes.filter(repeated).sort(worth, column_of(quotes, "size", pl.Float64).fill_null(np.inf))
    first = pl.struct(key).is_first_distinct()
    differing = rows.filter(~first & pl.col("price").ne_missing(pl.col("price").first().over(key)))
    part = part.noting(part.matches[differing["match"]], "two prices at one instant")
    return replace(part, quotes=pl.concat([quotes.filter(~repeated), rows.filter(first)]))


def distinct_forecasts(
    forecasts: pl.DataFrame, matches: pl.DataFrame, source: str | None = None
) -> pl.DataFrame:
    key = ["match", "time"] if "time" in forecasts else ["match"]
    if all_distinct(forecasts["match"]):
        return forecasts
    forecasts = forecasts.unique(maintain_order=True)
    twice = forecasts.filter(pl.struct(key).is_duplicated())
    if twice.height:
        match = matches.row(twice["match"][0], named=True)
        raise InputError(
            f"{source or match[SOURCE]}: {match['home']} v {match['away']} on {match['kickoff']:%Y-%m-%d} "
            "has two different forecasts. Keep one, or add a time column that says when each was made."
        )
    return forecasts
