"""Mart Jürisoo's international results, with scores taken back to 90 minutes where goal times allow."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from odds_data import cells
from odds_data.awarded import with_awards_marked
from odds_data.bookmakers import UNNAMED
from odds_data.duplicates import each_match_once
from odds_data.errors import UnrecognisedError
from odds_data.part import Authority, Part
from odds_data.prices import PriceColumn, quotes_of
from odds_data.reading import Reading
from odds_data.schema import AWAY, HOME, OUTCOMES, STATISTIC
from odds_data.sources.fixtures import fixtures, scores
from odds_data.sports import FOOTBALL
from odds_data.table import Table
from odds_data.validation import default_ids

COMPANIONS = ("goalscorers.csv", "shootouts.csv")
AFTER_EXTRA_TIME = {f"{STATISTIC}{side}_score_after_extra_time": f"{side}_score" for side in ("home", "away")}
_KEY = ("date", "hometeam", "awayteam")
_MATCH = ("kickoff", "home", "away")
LATEST_STOPPAGE_MINUTE = 95


def is_results(table: Table) -> bool:
    return table.has(*_KEY, "homescore", "awayscore", "tournament", "city", "country", "neutral")


def _is_goals(table: Table) -> bool:
    return table.has(*_KEY, "team", "scorer", "minute")


def _is_shootouts(table: Table) -> bool:
    return table.has(*_KEY, "winner", "firstshooter")


def recognises(table: Table) -> bool:
    return is_results(table) or _is_goals(table) or _is_shootouts(table)


def read(tables: Sequence[Table], reading: Reading) -> Part:
    def rows(kind: Sequence[Table]) -> tuple[Table, pl.DataFrame]:
        table = Table.stack(kind)
        return table, fixtures(table, reading, "hometeam", "awayteam", "date")

    results = list(filter(is_results, tables))
    if not results:
        raise UnrecognisedError(
            f"{tables[0].name}: this goes with results.csv. Name that file, or their folder."
        )
    table, matches = rows(results)
    matches = matches.with_columns(
        competition=cells.labels(table, "tournament"),
        neutral=cells.flags(table, "neutral"),
        season=pl.col("kickoff").dt.year().cast(pl.String),
        **scores(table, "homescore", "awayscore"),
    )
    part = Part(
        matches, set_aside=table.set_aside, authority=Authority.VENUES, sport=FOOTBALL, domain="international"
    )
    # A user may have added prices to the publisher's columns.
    prices = [
        PriceColumn(f"{side}odds", UNNAMED, "1x2", side) for side in OUTCOMES if table.has(f"{side}odds")
    ]
    if prices:
        part = replace(part, quotes=quotes_of(table, prices, reading.odds_format))
    part = each_match_once(part)
    # Named by their local dates, matches keep their ids whatever is joined to them.
    matches = with_awards_marked(part.matches).with_columns(default_ids(part.matches))
    goals, shootouts = (list(filter(kind, tables)) for kind in (_is_goals, _is_shootouts))
    matches = _with_goals(matches, *rows(goals)) if goals else _without_goals(matches)
    winner = pl.lit(None, pl.String)
    if shootouts:
        penalties, decided = rows(shootouts)
        decided = decided.select(*_MATCH, winner=cells.labels(penalties, "winner")).unique(
            _MATCH, keep="none"
        )
        winner = pl.lit(
            matches.select(_MATCH).join(decided, on=_MATCH, how="left", maintain_order="left")["winner"]
        )
    return replace(part, matches=_in_regulation_time(matches, winner))


_GOAL_COLUMNS = ("timed_goals", "last_minute", "home_late", "away_late")


def _without_goals(matches: pl.DataFrame) -> pl.DataFrame:
    return matches.with_columns(**dict.fromkeys(_GOAL_COLUMNS, pl.lit(0, pl.Int32)))


def _with_goals(matches: pl.DataFrame, table: Table, goals: pl.DataFrame) -> pl.DataFrame:
    minute = pl.col("minute")
    at_home = pl.col("team") == pl.col("home")
    tallies = (
        goals.with_columns(minute=cells.numbers(table, "minute"), team=cells.labels(table, "team"))
        .with_columns(home_late=(minute > 90) & at_home, away_late=(minute > 90) & ~at_home)
        .group_by(_MATCH)
        .agg(pl.col("home_late", "away_late").sum(), timed_goals=minute.count(), last_minute=minute.max())
    )
    joined = matches.join(tallies, on=_MATCH, how="left", maintain_order="left")
    return joined.with_columns(pl.col(_GOAL_COLUMNS).fill_null(0).cast(pl.Int32))


def _in_regulation_time(matches: pl.DataFrame, shootout_winner: pl.Expr) -> pl.DataFrame:
    home, away = pl.col("home_score"), pl.col("away_score")
    home_at_90, away_at_90 = home - pl.col("home_late"), away - pl.col("away_late")
    competitive = pl.col("competition") != "Friendly"
    complete = pl.col("timed_goals") == home + away
    # A goal in minutes 91 to 95 may be from stoppage time, but a level finals match went on.
    level_finals = (home_at_90 == away_at_90) & ~pl.col("competition").str.contains("qualification")
    went_on = (pl.col("last_minute") > LATEST_STOPPAGE_MINUTE) | level_finals | shootout_winner.is_not_null()
    extra_time = complete & (pl.col("last_minute") > 90) & went_on & (home_at_90 >= 0) & (away_at_90 >= 0)
    doubtful = ~complete | ((pl.col("last_minute") > 90) & ~extra_time & (home_at_90 == away_at_90))
    return matches.with_columns(
        home_score=pl.when(extra_time).then(home_at_90).otherwise(home),
        away_score=pl.when(extra_time).then(away_at_90).otherwise(away),
        score_unchecked=(doubtful & (competitive | shootout_winner.is_not_null())).fill_null(False),
        extra_time_possible=competitive,
        advances=pl.when(shootout_winner == pl.col("home"))
        .then(HOME)
        .when(shootout_winner == pl.col("away"))
        .then(AWAY)
        .cast(pl.Int8),
        **{name: pl.when(extra_time).then(score) for name, score in AFTER_EXTRA_TIME.items()},
    ).drop(_GOAL_COLUMNS)
