"""League files from football-data.co.uk: the main divisions, and the extra leagues under `new/`."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime
from functools import cache
from itertools import takewhile

import numpy as np
import polars as pl

from odds_data import cells
from odds_data.awarded import with_awards_marked
from odds_data.part import INFERRED_SNAPSHOT, ROW, SOURCE, Part
from odds_data.prices import PriceColumn, quotes_of
from odds_data.reading import Reading
from odds_data.schema import OUTCOMES, STATISTIC
from odds_data.sources.fixtures import CONTRADICTED, fixtures, refuse_as_features, scores
from odds_data.sources.handicap_lines import at_a_wrong_line
from odds_data.sources.own_columns import spellings_of
from odds_data.sources.own_quotes import refuse_merged_prices
from odds_data.sources.own_results import statuses
from odds_data.sports import FOOTBALL
from odds_data.table import Table

UK = "Europe/London"
PINNACLE_STALE_FROM = datetime(2025, 7, 23, tzinfo=UTC)
# A table, since no pattern tells VC Bet's home price (VCH) from a closing one, or BF's draw from Betfred.
_CODES = "1XB B365 BF BFD BFE BMGM BS BV BW CL GB IW LB PS SB SJ SO SY VC WH Max Avg"
_BOOKMAKERS = {code.lower(): code for code in _CODES.split()} | {"p": "PS", "bbmx": "Max", "bbav": "Avg"}
_STATISTICS = {
    "s": "shots",
    "st": "shots_on_target",
    "c": "corners",
    "f": "fouls",
    "y": "yellow_cards",
    "r": "red_cards",
    "xg": "xg",
}
_STATISTIC_NAMES = {
    f"{side[0]}{code}": f"{side}_{name}" for code, name in _STATISTICS.items() for side in ("home", "away")
} | {"hthg": "home_half_time_score", "htag": "away_half_time_score"}
_YEARS_LISTED = {"syh": range(2001, 2002), "soh": range(2002, 2004), "bwh": range(2004, 9999)}
"""Bookmakers that came or went while the files kept their width, and the seasons that the site has them."""
_FILE = "_file"
_UNTITLED, _OVERFLOW = "#untitled", "#overflow"
"""The column after the last title, and the one after the header's last cell, in files of any width."""
_SYNONYMS = {
    "hometeam": ("home", "ht"),
    "awayteam": ("away", "at"),
    "fthg": ("hg",),
    "ftag": ("ag",),
    "ftr": ("res",),
}


def recognises(table: Table) -> bool:
    if not table.has("date"):
        return False
    if table.first("homeodds", *(key for key in spellings_of("home_score") if key not in ("fthg", "hg"))):
        return False  # The user's own table, with some of the site's headers.
    if table.has("hometeam", "awayteam") or table.has("div", "ht", "at"):
        return table.has("div") or table.has("fthg", "ftag", "b365h")
    if table.has("country", "league", "home", "away"):
        return table.has("season", "hg", "ag") or table.has("maxh", "avgh")
    return False


def read(tables: Sequence[Table], reading: Reading) -> Part:
    table = Table.stack([_in_usual_words(_with_ends_named(table)) for table in tables])
    files = np.repeat(np.arange(len(tables)), [each.frame.height for each in tables])
    table.frame = table.frame.with_columns(pl.Series(_FILE, files))
    # Without these columns the table is the user's, with the site's headers.
    order = "mdy" if reading.date_order == "mdy" and not table.first("div", "country") else "dmy"
    matches = fixtures(table, reading, "hometeam", "awayteam", "date", "time", zone=UK, usual_order=order)
    _empty_slipped_rows(table, _pasted(table, tables, matches["kickoff"]))
    if table.has("status"):
        matches = matches.with_columns(status=statuses(table, "status"))
    if table.has("neutral"):
        matches = matches.with_columns(neutral=cells.flags(table, "neutral"))
    league = cells.by_value(
        cells.labels(table, "country") + " " + cells.labels(table, "league"), _unsponsored
    )
    matches = matches.with_columns(
        competition=cells.labels(table, "div").fill_null(league),
        season=pl.lit(cells.seasons(table, "season")).fill_null(_season()),
        **scores(table, "fthg", "ftag"),
        **statistics(table),
    )
    margin = (matches["home_score"] - matches["away_score"]).sign()
    stated = cells.words(table, "ftr", {"h": 1, "d": 0, "a": -1}, pl.Int32(), None)
    table.count(margin != stated, CONTRADICTED, table["ftr"])
    refuse_merged_prices(table, reading)
    columns = list(_price_columns(table))
    closing = (column.key for column in columns if column.timing == "close")
    refuse_as_features(table, reading, {"fthg", "ftag", "ftr", "htr", "ahch", *_STATISTIC_NAMES, *closing})
    quotes = quotes_of(table, columns)
    early = pl.repeat(False, matches.height, eager=True)
    for column in columns:
        if column.timing == "snapshot" and column.selection in ("home", "over"):
            early |= table[column.key].is_not_null()
    matches = matches.with_columns(
        early.alias(INFERRED_SNAPSHOT), snapshot=pl.when(early).then(_collection_time())
    )
    late = matches["kickoff"] >= PINNACLE_STALE_FROM
    suspect = at_a_wrong_line(quotes)
    if late.any():
        suspect |= late.gather(quotes["match"]) & (quotes["bookmaker"] == "PS")
    quotes = quotes.with_columns(suspect=suspect)
    return Part(with_awards_marked(matches), quotes, set_aside=table.set_aside, sport=FOOTBALL, domain="club")


def statistics(table: Table) -> dict[str, pl.Series]:
    return {
        STATISTIC + name: cells.numbers(table, key, "statistic")
        for key, name in _STATISTIC_NAMES.items()
        if table.has(key)
    }


def _pasted(table: Table, files: Sequence[Table], kickoff: pl.Series) -> pl.Series:
    """The rows of a file's further seasons or divisions, where most do not fit the header."""
    pasted = np.zeros(len(kickoff), dtype=bool)
    rows = table.rows(file=table[_FILE], div=table["div"], year=kickoff.dt.year() - (kickoff.dt.month() < 7))
    further = pl.any_horizontal(pl.col(key) != pl.col(key).first().over("file") for key in ("div", "year"))
    rows = rows.with_row_index("place").filter(further).drop_nulls("div")
    short_rows = cache(lambda at: files[at].short_rows())
    for (at, _, year), season in rows.group_by("file", "div", "year"):
        places, half = season["place"], season.height / 2
        last = [key for key, title in files[at].titles.items() if title][-1]
        wider = table[_UNTITLED][places].count() > half
        unfilled = table[last][places].null_count() > half
        narrower = unfilled and season[ROW].is_in(short_rows(at)).sum() > half
        # At the same width, prices stand under a bookmaker of other years, or under the count of bookmakers.
        misplaced = [
            *(table[key][places].count() for key, years in _YEARS_LISTED.items() if year not in years),
            (table["bb1x2"][places].cast(pl.Float64, strict=False) % 1 > 0).sum(),
        ]
        pasted[places] = wider or narrower or max(misplaced) > half
    return pl.Series(pasted)


def _empty_slipped_rows(table: Table, pasted: pl.Series) -> None:
    """A cell too many or too few puts every later number under another's header."""
    slipped = pasted | (table[_OVERFLOW].str.strip_chars() != "")
    if table.has("referee", "hs"):
        referee, shots = (cells.as_text(table, key) for key in ("referee", "hs"))
        worded = shots.cast(pl.Float64, strict=False).is_null() & shots.is_not_null()
        if worded.any():
            worded &= shots.str.contains(r"^\s*\p{L}") & ~cells.is_blank(shots)
        slipped |= worded | (referee.cast(pl.Float64, strict=False) > 0)
    slipped = slipped.fill_null(False)
    if slipped.any():
        table.count(slipped, "prices and statistics in the wrong columns")
        keys = [
            key for key in table.titles if key in _STATISTIC_NAMES or key.startswith(("ah", *_BOOKMAKERS))
        ]
        table.frame = table.frame.with_columns(pl.when(~slipped).then(pl.col(key)) for key in keys)


def _unsponsored(leagues: pl.Series) -> pl.Series:
    """`Serie A Betano` is the `Serie A` of earlier seasons."""
    names = leagues.to_list()
    plain = {name: name.rpartition(" ")[0] for name in names if name.rpartition(" ")[2].isalpha()}
    return leagues.replace({name: start for name, start in plain.items() if start in names})


def _with_ends_named(table: Table) -> Table:
    untitled = list(takewhile(lambda key: not table.titles[key], reversed(table.titles)))
    ends = {_UNTITLED: untitled[-1] if untitled else None, _OVERFLOW: table.overflow}
    if filled := {name: table[key] for name, key in ends.items() if key and table[key].count()}:
        table.frame = table.frame.with_columns(**filled)
    return table


def _in_usual_words(table: Table) -> Table:
    synonyms = _SYNONYMS
    if table.has("country", "hg"):
        # The extra leagues have closing prices only, which their older files do not mark with a C.
        synonyms = synonyms | {f"{code}c{end}": (code + end,) for code in _BOOKMAKERS for end in "hda"}
    for usual, others in synonyms.items():
        if not table.has(usual) and (key := table.first(*others)):
            table.frame = table.frame.rename({key: usual})
            table.titles[usual] = table.titles.pop(key)
    return table


def _price_columns(table: Table) -> Iterator[PriceColumn]:
    lines = {
        key: _own_line(table, key) for key in table.titles if key.endswith("ah") and key[:-2] in _BOOKMAKERS
    }
    shared = {key: cells.numbers(table, key, "line") for key in ("ahh", "bbahh", "ahch")}
    usual = {"": shared["ahh"].fill_null(shared["bbahh"]), "c": shared["ahch"]}
    for code, bookmaker in _BOOKMAKERS.items():
        for mark, timing in (("", "snapshot"), ("c", "close")):
            own = lines.get(f"{code}{mark}ah")
            line = usual[mark] if own is None else own.fill_null(usual[mark])
            endings = [(selection[0], "1x2", selection, None) for selection in OUTCOMES]
            for ending, market, selection, at in (
                *endings,
                (">2.5", "total", "over", 2.5),
                ("<2.5", "total", "under", 2.5),
                ("ahh", "handicap", "home", line),
                ("aha", "handicap", "away", line),
            ):
                if table.has(code + mark + ending):
                    yield PriceColumn(code + mark + ending, bookmaker, market, selection, timing, at)


def _own_line(table: Table, key: str) -> pl.Series:
    """A bookmaker's line. Where it has slipped into the column of a price, a price stands in its place."""
    slipped = table[f"{key}h"].cast(pl.Float64, strict=False) <= 1
    return cells.numbers(table, key, "line").set(slipped.fill_null(False), float("nan"))


def _season() -> pl.Expr:
    """`2023/24`. A file of one season is all that season, even where it ran on into the summer."""
    kickoff = pl.col("kickoff")
    first, last = kickoff.min().over(SOURCE), kickoff.max().over(SOURCE)
    day = pl.when(last - first < pl.duration(days=400)).then(first).otherwise(kickoff)
    year = day.dt.year() - (day.dt.month() < 7)
    return pl.format("{}/{}", year, ((year + 1) % 100).cast(pl.String).str.zfill(2))


def _collection_time() -> pl.Expr:
    """The site takes its prices on Friday for Friday to Monday, and on Tuesday for midweek."""
    day = pl.col("kickoff").dt.convert_time_zone(UK).dt.date()
    since_friday = (day.dt.weekday() + 2) % 7
    weekend = since_friday < 4
    hour = pl.when(weekend).then(17).when(day < date(2017, 7, 1)).then(15).otherwise(13)
    collected = day.cast(pl.Datetime("us")) + pl.duration(days=-(since_friday % 4), hours=hour)
    return collected.dt.replace_time_zone(UK).dt.convert_time_zone("UTC")
