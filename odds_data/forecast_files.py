"""A user's forecasts, joined to a dataset's matches."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, Unpack

import polars as pl

from odds_data import cells
from odds_data.aliases import user_aliases
from odds_data.dataset import Dataset
from odds_data.duplicates import distinct_forecasts
from odds_data.errors import InputError
from odds_data.joining import NAMES_DIFFER
from odds_data.loading import located
from odds_data.options import LoadOptions
from odds_data.pairing import alias_hint, likely_aliases, pair
from odds_data.part import describe
from odds_data.reading import Reading
from odds_data.schema import DRAW, FORECASTS, SET_ASIDE, conform
from odds_data.sources.fixtures import drop_padding, fixtures
from odds_data.sources.own_columns import Roles
from odds_data.sources.own_table import rows_by_id
from odds_data.sources.own_times import on_other_days, settle_dates
from odds_data.sources.probabilities import forecasts_in
from odds_data.spreadsheets import first_table, table_of_frame
from odds_data.table import Table
from odds_data.teams import one_spelling, renamed, spellings, teams_in

_FIXTURE = ("kickoff", "home", "away")
NO_MATCH = "forecast for no known match"


def read_forecasts(
    source: Any, dataset: Dataset, **options: Unpack[LoadOptions]
) -> tuple[pl.DataFrame, pl.DataFrame, dict[str, str]]:
    """The forecasts of a file or frame, the rows that were set aside, and the checksums of the files read."""
    reading, inputs = Reading.of(options), dict[str, str]()
    if isinstance(source, str | PathLike):
        table = first_table(located(source), inputs)
    else:
        table = table_of_frame(source, "forecasts")
    roles, aliases = Roles(table, reading, of_forecasts=True), user_aliases(reading.aliases, inputs)
    roles.require(["p_home", "p_away"])
    by_teams = "home" in roles and "away" in roles
    match = flipped = None
    if "match_id" in roles:
        match = rows_by_id(table, roles, dataset.matches["match_id"])
        if by_teams and not _same_teams(table, roles, dataset, match, aliases):
            match = None
        else:
            # With the same teams and id, a date that differs is only a match that was moved.
            if not by_teams and ("kickoff" in roles or "kickoff_time" in roles):
                kickoffs = dataset.matches["kickoff"].gather(match)
                settle_dates(table, roles, reading, kickoffs)
                match = match.set(on_other_days(table, roles, reading, kickoffs), None)
            table.count(match.is_null(), NO_MATCH, table[roles["match_id"]])
    if match is None:
        roles.require(["home", "away"] if "home" in roles or "away" in roles else ["match_id"])
        find = _rows_by_teams if "kickoff" in roles else _rows_by_teams_alone
        match, flipped = find(table, roles, dataset, aliases, reading)
    forecasts = forecasts_in(table, roles, reading)
    if forecasts.height < table.frame.height:
        empty = pl.repeat(True, table.frame.height, eager=True).scatter(forecasts["match"], False)
        table.count(empty, "forecast is empty")
    if flipped is not None:
        turned = pl.when(flipped.gather(forecasts["match"]))
        forecasts = forecasts.with_columns(
            p_home=turned.then("p_away").otherwise("p_home"), p_away=turned.then("p_home").otherwise("p_away")
        )
    forecasts = forecasts.with_columns(match=match.gather(forecasts["match"])).drop_nulls("match")
    set_aside = pl.concat([SET_ASIDE.to_frame(), *table.set_aside])
    if forecasts.is_empty():
        example = (
            f" Row {set_aside['row'][0]}: {set_aside['detail'][0] or set_aside['reason'][0]}."
            if set_aside.height
            else ""
        )
        raise InputError(f"{table.name}: none of its forecasts is for a match in {dataset.name}.{example}")
    forecasts = distinct_forecasts(forecasts, dataset.matches, table.name)
    if (
        dataset.sport.draws
        and "p_draw" not in roles
        and DRAW in dataset.matches["outcome"].gather(forecasts["match"])
    ):
        raise InputError(
            f"{table.name}: missing column p_draw, and some of its matches were drawn. "
            "Add it, or give --sport two-way if a draw returns the stake."
        )
    return conform(forecasts, FORECASTS), set_aside, inputs


def _same_teams(
    table: Table, roles: Roles, dataset: Dataset, match: pl.Series, aliases: Mapping[str, str]
) -> bool:
    """Ids from another numbering can be equal by chance. With dates, any doubt is settled by those."""
    found = match.is_not_null()
    rows = pl.DataFrame({side: cells.labels(table, roles[side]) for side in ("home", "away")})
    if "kickoff" not in roles and found.any():
        rows, match = _spelt_as_in(dataset, rows.filter(found), aliases), match.drop_nulls()
    return all(rows[side].equals(dataset.matches[side].gather(match)) for side in rows.columns)


def _rows_by_teams(
    table: Table, roles: Roles, dataset: Dataset, aliases: Mapping[str, str], reading: Reading
) -> tuple[pl.Series, pl.Series]:
    rows = fixtures(table, reading, roles["home"], roles["away"], roles["kickoff"], roles.get("kickoff_time"))
    rows = _spelt_as_in(dataset, rows, aliases)
    distinct = rows.select(*_FIXTURE, "timed").unique(_FIXTURE, keep="first", maintain_order=True)
    pairs = pair(dataset.matches, distinct)
    hint = (
        alias_hint(likely_aliases(dataset.matches, distinct, pairs))
        if pairs.height < distinct.height
        else pl.lit(None, pl.String)
    )
    found = distinct.with_row_index("other").with_columns(hint=hint).join(pairs, on="other", how="left")
    rows = rows.join(found, on=_FIXTURE, how="left", maintain_order="left")
    told = rows.select(pl.concat_str(describe(), "hint", separator=": ", ignore_nulls=True)).to_series()
    table.count(rows["hint"].is_not_null(), NAMES_DIFFER, told)
    table.count(rows["base"].is_null() & rows["hint"].is_null(), NO_MATCH, told)
    return rows["base"], rows["flipped"]


def _rows_by_teams_alone(
    table: Table, roles: Roles, dataset: Dataset, aliases: Mapping[str, str], _: Reading
) -> tuple[pl.Series, pl.Series]:
    """With no dates, as for one tournament or season, the teams must name one match among those in scope."""
    sides = ["home", "away"]
    drop_padding(table, *(roles[side] for side in sides))
    rows = _spelt_as_in(dataset, table.rows(**{s: cells.labels(table, roles[s]) for s in sides}), aliases)
    listed = dataset.matches.with_row_index("match").filter("in_scope").select("match", *sides, flipped=False)
    turned = listed.with_columns(home="away", away="home", flipped=True).join(listed, on=sides, how="anti")
    meetings = pl.concat([listed, turned]).group_by(sides).agg(pl.col("match", "flipped").first(), pl.len())
    rows = rows.join(meetings, on=sides, how="left", maintain_order="left")
    told = rows.select(pl.format("{} v {}", *sides)).to_series()
    for at in (rows["len"] > 1).arg_true()[:1]:
        raise InputError(
            f"{table.where(at)}: {told[at]} is played more than once. Add a kickoff or a match_id column."
        )
    table.count(rows["match"].is_null(), NO_MATCH, told)
    return rows["match"], rows["flipped"]


def _spelt_as_in(dataset: Dataset, rows: pl.DataFrame, aliases: Mapping[str, str]) -> pl.DataFrame:
    rows = renamed(rows, one_spelling(teams_in(rows), aliases))
    return renamed(rows, spellings(teams_in(rows), dataset.teams))
