"""The project's own format, and any table of a user's that can be read as it."""

import re
from dataclasses import replace
from datetime import timedelta
from pathlib import PurePosixPath

import numpy as np
import polars as pl

from odds_data import cells
from odds_data.converted import described, is_converted
from odds_data.dates import stamps
from odds_data.duplicates import distinct_forecasts, each_quote_once
from odds_data.errors import InputError
from odds_data.part import INFERRED_SNAPSHOT, ROW, SOURCE, Authority, Part, column_of, describe, stacked
from odds_data.reading import Reading
from odds_data.schema import FEATURE, STATISTIC
from odds_data.sources.fixtures import drop_padding, fixtures, refuse_as_features
from odds_data.sources.own_columns import Roles
from odds_data.sources.own_quotes import (
    long_quotes,
    refuse_lines_of_each_side,
    wide_columns,
    wide_quotes,
)
from odds_data.sources.own_results import results
from odds_data.sources.own_times import refuse_unread_stamps, refuse_unread_zones, settle_dates
from odds_data.sources.probabilities import forecasts_in
from odds_data.table import Table, header_key
from odds_data.teams import spellings, teams_in
from odds_data.timing import noon_utc

_IDENTITY = ("match_id", "kickoff", "home", "away", "home_score", "away_score", "outcome", "status")
_RESULT_ROLES = ("home_score", "away_score", "score", "outcome", "advances", "status")
_EARLY_PRICES = (
    "{}: its earlier prices have no time. They are taken to be from a day before kick-off, "
    "but not from before either team's previous result."
)


def is_keyed(table: Table, roles: Roles, reading: Reading) -> bool:
    """Whether the table only adds prices or forecasts to matches that it knows by their ids."""
    has_results = "home_score" in roles or ("home" in roles and ("score" in roles or "outcome" in roles))
    if (
        "match_id" not in roles
        or has_results
        or ("kickoff" in roles and ("home" in roles or "away" in roles))
    ):
        return False
    return "price" in roles or "p_home" in roles or bool(wide_columns(table, roles, reading))


def read(table: Table, roles: Roles, reading: Reading) -> Part:
    signs = (("kickoff",), ("home", "away"), ("home_score", "score", "home_odds"))
    recognised = sum(any(role in roles for role in sign) for sign in signs) > 1
    roles.require(("kickoff", "home", "away"), recognised=recognised)
    matches = fixtures(
        table, reading, roles["home"], roles["away"], roles["kickoff"], roles.get("kickoff_time")
    )
    refuse_unread_zones(table, roles, reading)
    matches = matches.with_columns(**results(table, roles, matches), **_descriptions(table, roles, reading))
    if "extra_time_possible" not in roles and ("advances" in matches or "score_unchecked" in matches):
        tie = column_of(matches, "advances").is_not_null() | column_of(matches, "score_unchecked")
        matches = matches.with_columns(extra_time_possible=tie)
    if "timed" in roles:
        matches = matches.with_columns(
            kickoff=pl.when(~pl.col("timed")).then(noon_utc(pl.col("kickoff"))).otherwise("kickoff")
        )
    columns = [] if roles.is_long else wide_columns(table, roles, reading)
    used = {*roles.values(), *(column.key for column in columns), *map(header_key, reading.features)}
    refuse_as_features(table, reading, {*map(roles.get, _RESULT_ROLES)})
    part = Part(matches.with_columns(_other_columns(table, used)), authority=_authority(matches))
    part = _with_prices_and_forecasts(part, table, roles, reading, None)
    if (
        any(column.timing == "snapshot" for column in columns)
        and "snapshot" not in roles
        and "time" not in roles
    ):
        part = part.with_columns(
            pl.lit(True).alias(INFERRED_SNAPSHOT), snapshot=pl.col("kickoff") - timedelta(days=1)
        )
        part = replace(part, notes=(_EARLY_PRICES.format(table.name),))
    if roles.is_long or "bookmaker" in roles or "time" in roles:
        part = _one_row_a_match(part, table, roles)
    return described(replace(part, set_aside=[*table.set_aside, *part.set_aside]), table)


def attach(part: Part, ids: pl.Series, table: Table, roles: Roles, reading: Reading) -> tuple[Part, Table]:
    """Add a keyed table's rows to the matches with those `ids`, and hand back the rows that are left."""
    match = rows_by_id(table, roles, ids)
    found = match.is_not_null()
    rest = replace(table, frame=table.frame.filter(~found))
    if found.any():
        mine = replace(table, frame=table.frame.filter(found)) if rest.frame.height else table
        match = match.drop_nulls()
        _refuse_other_teams(mine, roles, part.matches, match)
        settle_dates(mine, roles, reading, part.matches["kickoff"].gather(match))
        if "p_home" not in roles:
            prices = [] if roles.is_long else wide_columns(mine, roles, reading)
            part = _noting_unread(part, mine, roles, roles.unread(*(column.key for column in prices)))
        part = each_quote_once(_with_prices_and_forecasts(part, mine, roles, reading, match))
        forecasts = {
            name: distinct_forecasts(frame, part.matches, table.name)
            for name, frame in part.forecasts.items()
        }
        part = replace(part, forecasts=forecasts)
    return part, rest


def refuse_shared_ids(table: Table, roles: Roles, candidates: list[pl.DataFrame]) -> None:
    """Files that each number their matches from 1 leave it open which match an id means."""
    named = [matches for matches in candidates if "match_id" in matches]
    if len(named) < 2:
        return
    wanted = pl.col("match_id").is_in(cells.identifiers(table, roles["match_id"]).unique().implode())
    rows = pl.concat(matches.filter(wanted).select("match_id", SOURCE, told=describe()) for matches in named)
    shared = rows.filter(pl.col("told").n_unique().over("match_id") > 1).sort("match_id", "told")
    if shared.height:
        (match_id, one, _), (_, other, _) = shared.unique(["match_id", "told"], maintain_order=True)[
            :2
        ].rows()
        raise InputError(
            f"{table.name}: the match_id '{match_id}' is one match in {one} and another in {other}. "
            "Give each match its own id, or put each pair of files in a folder of its own."
        )


def _refuse_other_teams(table: Table, roles: Roles, matches: pl.DataFrame, match: pl.Series) -> None:
    for side in filter(roles.__contains__, ("home", "away")):
        written, teams = cells.labels(table, roles[side]), teams_in(matches)
        written = written.replace(spellings(written.unique().drop_nulls(), teams))
        other = written.is_in(teams) & (written != matches[side].gather(match))
        table.reject(other, roles[side], "team", f"The match with this id has another {side} side.")


def _noting_unread(part: Part, table: Table, roles: Roles, unread: list[str]) -> Part:
    """A column of quotes that is passed over may be what tells a first-half price from the match's."""
    if not unread or is_converted(table):
        return part
    if "time" not in roles:
        refuse_unread_stamps(table, unread)
    titles = ", ".join(table.titles[key] for key in unread[:8])
    note = (
        f"{table.name}: these columns were not read: {titles}. If one gives a price's bookmaker, market, "
        "line or side, name it in --columns. Every price is taken to be for the whole match."
    )
    return replace(part, notes=(*part.notes, note))


def rows_by_id(table: Table, roles: Roles, ids: pl.Series) -> pl.Series:
    """For each row of the table, the position of its id among `ids`."""
    written, rows = table[roles["match_id"]], pl.int_range(len(ids), dtype=pl.UInt32, eager=True)
    if not table.overflow and written.equals(ids, check_dtypes=True):
        return rows
    drop_padding(table, roles["match_id"])
    wanted = cells.identifiers(table, roles["match_id"])
    return (
        rows if wanted.equals(ids) else wanted.replace_strict(ids, rows, default=None, return_dtype=pl.UInt32)
    )


def _with_prices_and_forecasts(
    part: Part, table: Table, roles: Roles, reading: Reading, match: pl.Series | None
) -> Part:
    """`match` is each row's match, unless that is the row itself."""

    def placed(frame: pl.DataFrame) -> pl.DataFrame:
        return frame if match is None else frame.with_columns(match=match.gather(frame["match"]))

    if roles.is_long:
        home, away = (part.matches[side].cast(pl.Categorical) for side in ("home", "away"))
        if match is not None:
            home, away = home.gather(match), away.gather(match)
        quotes = long_quotes(table, roles, reading, home, away).with_row_index("match")
        quotes = placed(quotes)
        if not is_converted(table):
            refuse_lines_of_each_side(table, quotes if match is not None else _by_fixture(quotes, part))
        part = replace(part, quotes=stacked(part.quotes, quotes))
    elif columns := wide_columns(table, roles, reading):
        part = replace(part, quotes=stacked(part.quotes, placed(wide_quotes(table, roles, columns, reading))))
    if "p_home" in roles and "p_away" in roles:
        named = re.fullmatch(r"forecasts-(.+)", PurePosixPath(table.name).stem)
        name, forecasts = named[1] if named else "own", placed(forecasts_in(table, roles, reading))
        part = replace(part, forecasts={**part.forecasts, name: stacked(part.forecasts.get(name), forecasts)})
    return part


def _by_fixture(quotes: pl.DataFrame, part: Part) -> pl.DataFrame:
    """In one long table, each row is still a match of its own."""
    if not quotes["line"].count():
        return quotes
    return quotes.with_columns(match=part.matches.select("kickoff", "home", "away").hash_rows())


def _descriptions(table: Table, roles: Roles, reading: Reading) -> dict[str, pl.Series]:
    columns = {role: cells.labels(table, roles[role]) for role in ("competition", "stage") if role in roles}
    if "season" in roles:
        columns["season"] = cells.seasons(table, roles["season"])
    flags = ("neutral", "timed", "in_scope", "extra_time_possible", "score_unchecked")
    columns |= {role: cells.flags(table, roles[role]) for role in flags if role in roles}
    for role in ("result_time", "snapshot"):
        if role in roles:
            columns[role] = stamps(table, roles[role], zone=reading.timezone, order=reading.date_order)
    if "match_id" in roles and table[roles["match_id"]].count():
        columns["match_id"] = cells.identifiers(table, roles["match_id"])
        table.reject(columns["match_id"].is_null(), roles["match_id"], "match id")
    return columns


def _other_columns(table: Table, used: set[str]) -> list[pl.Series]:
    """What is not known to be pre-match stays hidden until the result."""
    columns: dict[str, pl.Series] = {}
    for key, title in table.titles.items():
        if title and key not in used and table[key].dtype != pl.Object:
            name = title if title.startswith((FEATURE, STATISTIC)) else STATISTIC + title
            column = table[key] if is_converted(table) else cells.inferred(table, key)
            columns.setdefault(name, column.alias(name))
    return list(columns.values())


def _authority(matches: pl.DataFrame) -> Authority:
    if "home_score" in matches and matches["home_score"].count():
        return Authority.SCORES
    return Authority.OUTCOMES if "outcome" in matches and matches["outcome"].count() else Authority.PRICES


def _one_row_a_match(part: Part, table: Table, roles: Roles) -> Part:
    """A table of quotes repeats its matches. Columns that vary within one are not the match's."""
    matches = part.matches
    identity = [name for name in _IDENTITY if name in matches]
    first = matches.with_row_index("_at").select(pl.col("_at").first().over(identity)).to_series()
    is_first = first.to_numpy() == np.arange(len(first))
    others = [name for name in matches.columns if name not in (*identity, SOURCE, ROW)]
    varying = [name for name in others if not matches[name].equals(matches[name].gather(first))]
    for name in varying:
        if not name.startswith(STATISTIC):
            row = matches.filter(matches[name].ne_missing(matches[name].gather(first))).row(0, named=True)
            raise InputError(
                f"{row[SOURCE]}, row {row[ROW]}: '{name.removeprefix(FEATURE)}' differs from an earlier row "
                "of the same match. Give each match one value."
            )
    unread = [key for key, title in table.titles.items() if STATISTIC + title in varying]
    part = _noting_unread(part, table, roles, unread)
    part = part.moved((np.cumsum(is_first) - 1)[first.to_numpy()], matches.drop(varying).filter(is_first))
    forecasts = {name: distinct_forecasts(frame, part.matches) for name, frame in part.forecasts.items()}
    return each_quote_once(replace(part, forecasts=forecasts))
