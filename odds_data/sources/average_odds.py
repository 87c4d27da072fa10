"""Two published collections of market-average prices for internationals."""

from collections.abc import Sequence
from datetime import timedelta

import polars as pl

from odds_data import cells
from odds_data.part import Authority, Part
from odds_data.prices import PriceColumn, quotes_of
from odds_data.reading import Reading
from odds_data.schema import DRAW, MATCHES, OUTCOMES
from odds_data.sources.fixtures import fixtures, scores
from odds_data.sports import FOOTBALL
from odds_data.table import Table

_WITH_SCORES = ("avgoddswin1", "avgoddsdraw", "avgoddswin2")
_WITHOUT_SCORES = ("homeodds", "drawodds", "awayodds")
_COMPETITIONS = {"Euro": "UEFA Euro", "Copa America": "Copa América", "Friendly International": "Friendly"}


def has_scores(table: Table) -> bool:
    return table.has(*_WITH_SCORES, "matchdate", "team1", "team2", "league")


def has_prices_only(table: Table) -> bool:
    return table.has(*_WITHOUT_SCORES, "date", "hometeam", "awayteam", "bookmakerscount", "sourcetournament")


def read_with_scores(tables: Sequence[Table], reading: Reading) -> Part:
    table = Table.stack(tables)
    matches = fixtures(table, reading, "team1", "team2", "matchdate", zone="UTC", usual_order="mdy")
    note = cells.labels(table, "note").fill_null("")
    competition = cells.labels(table, "league").str.replace(r"^.*: ", "").replace(_COMPETITIONS)
    matches = matches.with_columns(**scores(table, "score1", "score2"), competition=competition)
    # A one-off match that was won in extra time was drawn at 90 minutes, by a score that is not given.
    drawn = note.str.ends_with("ET") & ~competition.str.ends_with("Qualification")
    drawn &= (matches["home_score"] != matches["away_score"]).fill_null(False)
    # Its times are New York's plus four hours: UTC in summer, and an hour early in winter.
    new_york = (pl.col("kickoff") - timedelta(hours=4)).dt.replace_time_zone(
        "America/New_York", ambiguous="latest", non_existent="null"
    )
    matches = matches.with_columns(
        pl.when(~drawn).then(pl.col("home_score", "away_score")),
        kickoff=pl.coalesce(pl.when("timed").then(new_york.dt.convert_time_zone("UTC")), "kickoff"),
        outcome=pl.when(drawn).then(pl.lit(DRAW, pl.Int8)),
        score_unchecked=note.str.contains("ET|pen") & ~drawn,
        extra_time_possible=competition != "Friendly",
        status=pl.when(note == "award.").then(pl.lit("awarded", MATCHES["status"])),
    )
    # A missing price mostly leaves no gap, so the later ones move up and the last cell is empty.
    home, draw, away = (~cells.is_blank(cells.as_text(table, key)) for key in _WITH_SCORES)
    slipped = (home | draw) & ~away
    table.count(slipped, "prices that may be in the wrong columns")
    table.frame = table.frame.with_columns(pl.when(~slipped).then(pl.col(_WITH_SCORES)))
    return _part(table, matches, _WITH_SCORES, Authority.SCORES)


def read_prices_only(tables: Sequence[Table], reading: Reading) -> Part:
    table = Table.stack(tables)
    matches = fixtures(table, reading, "hometeam", "awayteam", "date", usual_order="dmy")
    competition = cells.labels(table, "sourcetournament").str.replace(r" \d{4}$", "")
    return _part(table, matches.with_columns(competition=competition), _WITHOUT_SCORES, Authority.PRICES)


def _part(table: Table, matches: pl.DataFrame, keys: Sequence[str], authority: Authority) -> Part:
    quotes = quotes_of(
        table, [PriceColumn(key, "Avg", "1x2", side) for key, side in zip(keys, OUTCOMES, strict=True)]
    )
    return Part(
        matches,
        quotes,
        set_aside=table.set_aside,
        authority=authority,
        sport=FOOTBALL,
        domain="international",
    )
