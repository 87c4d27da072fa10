"""Tables that hold no matches: rankings, squads and outright prices."""

from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from typing import Any

import polars as pl

from odds_data import catalogue, cells
from odds_data.bookmakers import UNNAMED
from odds_data.dates import instants, stamps
from odds_data.errors import InputError
from odds_data.files import File, files_under
from odds_data.loading import located
from odds_data.prices import decimal_prices
from odds_data.reading import Reading
from odds_data.schema import QUOTES, SIDES
from odds_data.sources.fixtures import drop_padding
from odds_data.sources.own_columns import mapped_columns, spellings_of
from odds_data.sources.own_quotes import size_and_commission
from odds_data.sources.own_times import refuse_unread_stamps
from odds_data.sources.records import shaped_like, table_of_records
from odds_data.spreadsheets import first_table, table_of_frame
from odds_data.table import Table
from odds_data.teams import usual_name
from odds_data.title_markets import fineness, title_markets

Location = str | PathLike[str] | None
_SQUAD_FILES = {"czech": "Czech Republic", "german": "Germany", "swiss": "Switzerland"}
_PLAYER = {
    "name": "player",
    "position": "position",
    "club": "club",
    "league": "league",
    "caps": "caps",
    "goals for country": "goals",
    "date of birth": "born",
}
_TEAM_CODES = {
    "ALB": "Albania",
    "AUT": "Austria",
    "BEL": "Belgium",
    "CRO": "Croatia",
    "CZE": "Czech Republic",
    "ENG": "England",
    "ESP": "Spain",
    "FRA": "France",
    "GER": "Germany",
    "HUN": "Hungary",
    "IRL": "Republic of Ireland",
    "ISL": "Iceland",
    "ITA": "Italy",
    "NIR": "Northern Ireland",
    "POL": "Poland",
    "POR": "Portugal",
    "ROU": "Romania",
    "RUS": "Russia",
    "SUI": "Switzerland",
    "SVK": "Slovakia",
    "SWE": "Sweden",
    "TUR": "Turkey",
    "UKR": "Ukraine",
    "WAL": "Wales",
}


def load_rankings(path: Location | pl.DataFrame = None) -> pl.DataFrame:
    """FIFA's ranking releases: `team`, `time`, `points` and `rank`. Each is known once its day is over."""
    table = _table(path, catalogue.RANKINGS)
    team, date = _column(table, "team", "countryfull", "country"), _column(table, "date", "rankdate", "time")
    _keep_rows(table, team, date)
    points = table.first("totalpoints", "points")
    frame = pl.DataFrame(
        {"team": _teams(table, team), "time": stamps(table, date), "points": cells.numbers(table, points)}
    )
    table.reject(frame["time"].is_null(), date, "date")
    if points is None or table.has("rank"):
        frame = frame.with_columns(rank=cells.counts(table, _column(table, "rank", "points"), "rank"))
    else:
        frame = frame.filter(~pl.col("team").str.ends_with("(unranked)"))
        frame = frame.with_columns(
            rank=pl.col("points").rank("min", descending=True).over("time").cast(pl.Int32)
        )
    return (
        frame.drop_nulls("rank")
        .sort("time", "rank", "team")
        .unique(["time", "team"], keep="first", maintain_order=True)
    )


def load_outrights(
    path: Location | pl.DataFrame = None,
    odds_format: str | None = None,
    *,
    timezone: str | None = None,
    date_order: str | None = None,
    columns: str | Mapping[str, str] | None = None,
) -> pl.DataFrame:
    """Prices to win a tournament: `bookmaker`, `team` and `price`, and any `time`, `side`,
    `size`, `commission` and `market`.

    The source has those columns, or a row for each bookmaker and a column for each team.
    Where there are times, an empty price withdraws the quote, and is kept as null.
    The title's `market` is `outright`, and any other keeps its name.
    """
    built_in = isinstance(path, str) and path in ("euro-2016", "euro-2016-outrights")
    table = _table(None if built_in else path, catalogue.OUTRIGHTS)
    reading = Reading.of({"timezone": timezone, "date_order": date_order, "columns": columns})
    named = mapped_columns(table, reading)

    def column(role: str, *keys: str) -> str | None:
        return named.get(role) or table.first(*keys)

    team, price = column("selection", "team", "selection"), column("price", *spellings_of("price"))
    time, book = (
        column("time", *spellings_of("time"), "date"),
        column("bookmaker", *spellings_of("bookmaker")),
    )
    terms = {
        role: key for role in ("side", "size", "commission") if (key := column(role, *spellings_of(role)))
    }
    markets = [key for key in spellings_of("market") if table[key].count()]
    market = named.get("market") or max(markets, key=lambda key: fineness(table, key), default=None)
    if team and price:
        _keep_rows(table, team)
        if not time:
            refuse_unread_stamps(table, table.titles)
        quotes = [(_teams(table, team), decimal_prices(table, [price], odds_format)[price])]
    else:
        free = [key for key in table.titles if key not in (time, market, *markets, *terms.values())]
        book = book or next(iter(free), None)
        titles = {key: table.titles[key] for key in free if table.titles[key] and key != book}
        if len(titles) < 2:
            raise InputError(
                f"{table.name}: outright prices need the columns team and price, or a column for each team."
            )
        _keep_rows(table, *titles, *filter(None, [time]))
        quotes = [
            (table[None].fill_null(_TEAM_CODES.get(titles[key], usual_name(titles[key]))), prices)
            for key, prices in decimal_prices(table, list(titles), odds_format).items()
        ]
    bookmaker = cells.labels(table, book).fill_null(UNNAMED)
    dated = {"time": stamps(table, time, zone=reading.timezone, order=reading.date_order)} if time else {}
    others = size_and_commission(table, terms)
    if "side" in terms:
        others["side"] = cells.words(
            table, terms["side"], {word: word for word in SIDES}, QUOTES["side"], "side"
        )
    if market:
        others["market"], lays = title_markets(table, market)
        if lays.any():
            others["side"] = others.get("side", table[None].cast(QUOTES["side"])).set(lays, "lay")
    frame = pl.concat(
        pl.DataFrame({"bookmaker": bookmaker, "team": teams, "price": prices, **dated, **others})
        for teams, prices in quotes
    )
    return frame.filter(pl.any_horizontal(pl.col("price", *dated).is_not_null()))


def load_squads(path: Location = None) -> pl.DataFrame:
    """One row a player: `team`, `player`, `position`, `club`, `league`, `caps`, `goals` and `born`.

    The files' match ratings were given during the tournament, and are left out.
    """
    files: Iterable[File]
    if path is None:
        files = map(catalogue.opened, catalogue.collections()[catalogue.SQUADS])
    else:
        place = located(path)
        files = files_under(place) if place.is_dir() else [File.at(place)]
    records = [player for file in files if file.name.endswith("-players.json") for player in _players(file)]
    if not records:
        raise InputError(f"{path}: there is no squad file in it. They are named like wales-players.json.")
    table = table_of_records("squads", ["team", *_PLAYER.values()], records)
    table.forgiving = True
    return pl.DataFrame(
        {
            **{key: cells.labels(table, key) for key in ("team", "player", "position", "club", "league")},
            **{
                key: table[key].str.extract(r"^\s*(\d{1,3})\b").cast(pl.Int32, strict=False)
                for key in ("caps", "goals")
            },
            "born": instants(table, "born", usual_order="dmy").time.dt.date(),
        }
    ).drop_nulls("player")


def _players(file: File) -> Iterator[list[Any]]:
    stem = file.name.rpartition("/")[2].removesuffix("-players.json")
    team = _SQUAD_FILES.get(stem) or usual_name(stem.replace("-", " ").title())
    with shaped_like(file.name, "squad"):
        yield from ([team, *map(player.get, _PLAYER)] for player in file.json()["sheets"]["Players"])


def _table(source: Any, default: str) -> Table:
    if source is None or isinstance(source, str | PathLike):
        return first_table(catalogue.catalogue_file(default) if source is None else located(source), {})
    return table_of_frame(source, "frame")


def _keep_rows(table: Table, *keys: str) -> None:
    drop_padding(table, *keys)
    if table.frame.is_empty():
        raise InputError(f"{table.name}: there is nothing under '{table.titles[keys[0]]}'.")


def _column(table: Table, *keys: str) -> str:
    if key := table.first(*keys):
        return key
    raise InputError(f"{table.name}: missing column {' or '.join(keys)}.")


def _teams(table: Table, key: str) -> pl.Series:
    names = cells.labels(table, key)
    table.reject(names.is_null(), key, "team")
    return cells.by_value(names, lambda values: pl.Series(map(usual_name, values), dtype=pl.String))
