"""Tables that hold no matches: rankings, squads and outright prices."""

import re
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
from odds_data.table import Table, header_key
from odds_data.teams import usual_name

Location = str | PathLike[str] | None
TITLE = "outright"
_TITLE_MARKET = re.compile(
    r"(fifa|uefa)?"
    r"((?P<event>worldcup|euro|copaamerica|(premier|champions)league)|league|tournament|competition|overall)?"
    r"(outrights?|(outright|title)?winner|title|champions?|(to)?win(outright)?|to(win|lift)the(title|trophy|cup))"
    r"(lay)?"
)
"""Among several markets only these, since a list of the others would never be whole."""
_TITLE_WORD = re.compile(r"(?i)winner|outright|champion|futures")
_OTHER_PRIZE = (
    r"(?i)group|pool|section|division|conference|region|stage|round|quarter|half|match|game|final|reach|qualif"
    r"|top|bottom|without|w/o|scorer|golden|player|award|relegat|promot|place|each.?way"
)
_YEAR = re.compile(r"(?<!\d)(?:19|20)?(\d\d)(?!\d)")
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
    market = named.get("market") or max(markets, key=lambda key: _fineness(table, key), default=None)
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
        others["market"], lays = _title_markets(table, market)
        if lays.any():
            others["side"] = others.get("side", table[None].cast(QUOTES["side"])).set(lays, "lay")
    frame = pl.concat(
        pl.DataFrame({"bookmaker": bookmaker, "team": teams, "price": prices, **dated, **others})
        for teams, prices in quotes
    )
    return frame.filter(pl.any_horizontal(pl.col("price", *dated).is_not_null()))


def _fineness(table: Table, key: str) -> tuple[int, bool]:
    """Of a market's type and its name, the finer tells a group's winner from the tournament's."""
    names = cells.as_text(table, key).unique()
    return len(names), names.str.contains(_OTHER_PRIZE).any()


def _title_markets(table: Table, key: str) -> tuple[pl.Series, pl.Series]:
    """Each row's market, and whether its name makes the price a lay, as `outrights_lay` does."""
    names = cells.labels(table, key)
    table.reject(names.is_null(), key, "market")
    markets, where = names.unique().sort().to_list(), f"{table.name}, column '{table.titles[key]}'"
    found = {name: _TITLE_MARKET.fullmatch(re.sub(r"\d", "", header_key(name))) for name in markets}
    known = {name: title for name, title in found.items() if title}
    alone = len(markets) == 1 and _TITLE_WORD.search(markets[0]) and not re.search(_OTHER_PRIZE, markets[0])
    titles = markets if alone else list(known)
    if not titles:
        raise InputError(
            f"{where}: no market is the title's: {', '.join(markets)[:200]}. "
            "Write winner on the rows of title prices."
        )
    events = {title["event"] for title in known.values() if title["event"]}
    if len(events) > 1 or len({year[1] for year in map(_YEAR.search, titles) if year}) > 1:
        raise InputError(
            f"{where}: these are the titles of several tournaments: {', '.join(titles)[:200]}. Keep one."
        )
    lays = [name for name in titles if header_key(name).endswith("lay")]
    return names.replace(titles, TITLE), names.is_in(lays)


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
