"""The prices in a user's table: long, with one price a row, or wide, with one column a selection."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from odds_data import cells
from odds_data.bookmakers import UNNAMED, is_known_bookmaker
from odds_data.errors import InputError
from odds_data.part import ROW
from odds_data.prices import PriceColumn, decimal_prices, quotes_of
from odds_data.reading import Reading
from odds_data.schema import (
    FEATURE,
    MARKET_SELECTIONS,
    MARKETS,
    MARKETS_WITH_LINES,
    OUTCOMES,
    QUOTES,
    SELECTIONS,
    SIDES,
    STATISTIC,
    TIMINGS,
)
from odds_data.sources.own_columns import SPELLINGS, Roles, spellings_of
from odds_data.sources.own_times import known_at
from odds_data.table import Table, header_key
from odds_data.teams import team_key

SIDE_WORDS = {
    "home": "home",
    "h": "home",
    "1": "home",
    "draw": "draw",
    "d": "draw",
    "x": "draw",
    "tie": "draw",
}
SIDE_WORDS |= {"away": "away", "a": "away", "2": "away"}
_SELECTIONS = {header_key(name): name for name in SELECTIONS} | SIDE_WORDS
_SELECTIONS |= {"thedraw": "draw", "o": "over", "u": "under", "1x": "home-draw", "x2": "draw-away"}
_MARKETS = {header_key(name): name for name in MARKETS} | {
    word: market
    for market, words in {
        "1x2": "matchresult fulltimeresult 3way",
        "moneyline": "ml 2way",
        "total": "totals overunder ou totalgoals",
        "handicap": "ah asianhandicap spread spreads",
        "draw-no-bet": "dnb",
        "both-to-score": "btts bothteamstoscore",
    }.items()
    for word in words.split()
}
_MATCH_ODDS = ("h2h", "matchodds", "matchwinner", "winner")
"""These have a draw in one sport and none in another."""
_PRICE_WORDS = {"odds", "odd", "price", "moneyline", "ml"}
_PHASES = {"close": "close", "closing": "close", "open": "open", "opening": "open"}
_NOT_MATCH_ODDS = re.compile(
    r"prob|implied|fair|pred|model|ah|handicap|spread|dnb|half|ht|lay|size|p|pct|live|play|inplay"
    r"|my|our|own|true|novig|vig|devig\w*|elo|est|estimated|predicted|forecast|expected"
    r"|[12]h|h[12]|fh|1st|2nd|halftime|qualif\w*|advance\w*|corners|cards"
)
_MERGED = re.compile(r"(.+)_(?:(?<!1_)x|y|left|right)")
"""The suffixes of pandas and polars. `1_x` is a double chance."""
_PRICE_KEYS = {key for role in SPELLINGS if role.endswith(("odds", "price")) for key in spellings_of(role)}


class _Header(NamedTuple):
    bookmaker: str
    phase: str
    side: str
    surely_prices: bool


def wide_columns(table: Table, roles: Roles, reading: Reading) -> list[PriceColumn]:
    books = _books(table, roles, reading)
    columns = []
    closing = any(phase == "close" for _, phase in books)
    for (bookmaker, phase), keys in books.items():
        if phase == "open" and (bookmaker, "") in books:
            continue
        timing = "snapshot" if phase == "open" or (closing and not phase and "time" not in roles) else "close"
        market, sides = "1x2", MARKET_SELECTIONS["1x2"]
        if not table[keys.get("draw")].count():
            sides = MARKET_SELECTIONS["moneyline"]
            prices = decimal_prices(table, [keys[side] for side in sides], reading.odds_format)
            market = "moneyline" if _is_two_way(reading, *prices.values()) else "1x2"
        # Beside bookmakers, the best of them is no bookmaker, and would pull their median up.
        name = "Max" if bookmaker == "best" and any(other != "best" for other, _ in books) else bookmaker
        columns += [PriceColumn(keys[side], name, market, side, timing) for side in sides]
    for market, prefix in (("total", ""), ("handicap", "handicap_")):
        names = {side: f"{prefix}{side}_odds" for side in MARKET_SELECTIONS[market]}
        if any(name in roles for name in names.values()):
            roles.require([*names.values(), f"{market}_line"])
            line = _lines(table, roles[f"{market}_line"])
            columns += [
                PriceColumn(roles[name], UNNAMED, market, side, line=line) for side, name in names.items()
            ]
    for key in table.titles:
        found = re.fullmatch(r"(?:odds)?(over|under)(\d)\.?5(?:odds|price)?", key)
        if found and (_holds_prices(table, key)):
            columns.append(PriceColumn(key, UNNAMED, "total", found[1], line=int(found[2]) + 0.5))
    return columns


def _is_two_way(reading: Reading, home: pl.Series, away: pl.Series) -> bool:
    """With no price for the draw, whether the others leave no room for one. If they do, a draw loses."""
    if reading.sport and not reading.sport.draws:
        return True
    chances = [1 / prices.filter(prices > 1) for prices in (home, away)]
    return all(map(len, chances)) and sum(side.sum() / len(side) for side in chances) > 0.9


def _holds_prices(table: Table, key: str) -> bool:
    """A column called `over25` may as well hold a probability, or whether the total went over."""
    column = cells.inferred(table, key)
    if column.dtype.is_numeric():
        return (column.abs() > 1).any()
    return cells.as_text(table, key).str.contains(r"\d").any()


def _books(table: Table, roles: Roles, reading: Reading) -> dict[tuple[str, str], dict[str, str]]:
    """Match-odds columns by bookmaker and phase, from headers such as `pinnacle_home` or `B365H`."""
    found: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    unsure: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    taken = {*roles.values(), *map(header_key, reading.features)}
    for key, title in table.titles.items():
        if key not in taken and (header := _header(title, key)):
            (found if header.surely_prices else unsure)[header.bookmaker, header.phase][header.side] = key
    found |= {book: keys for book, keys in unsure.items() if book not in found and _is_book(table, keys)}
    refuse_merged_prices(
        table, reading, roles.values(), [key for keys in found.values() for key in keys.values()]
    )
    if any(f"{side}_odds" in roles for side in OUTCOMES):
        roles.require(["home_odds", "away_odds"])
        found[UNNAMED, ""] |= {side: roles[f"{side}_odds"] for side in OUTCOMES if f"{side}_odds" in roles}
    books = {book: keys for book, keys in found.items() if "home" in keys and "away" in keys}
    table.refuse_repeated(key for keys in books.values() for key in keys.values())
    return books


def _header(title: str, key: str) -> _Header | None:
    """What a column would hold, if it holds match odds."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title)
    if key.endswith(("h", "d", "a")) and is_known_bookmaker(key[:-1]):
        spaced = f"{title[:-1]} {title[-1]}"
    elif key[-2:] in ("ch", "cd", "ca") and is_known_bookmaker(key[:-2]):
        spaced = f"{key[:-2]} close {key[-1]}"
    words = [word.lower() for word in re.findall(r"[^\W_]+", spaced)]
    sides = [word for word in words if word in SIDE_WORDS]
    if (
        title.startswith((FEATURE, STATISTIC))
        or len(sides) != 1
        or any(map(_NOT_MATCH_ODDS.fullmatch, words))
    ):
        return None
    name = " ".join(word for word in words if word not in (*sides, *_PRICE_WORDS, *_PHASES, "win", "1x2"))
    phase = next((_PHASES[word] for word in words if word in _PHASES), "")
    sure = is_known_bookmaker(name) or (phase and not name) or _PRICE_WORDS & set(words)
    return _Header(name or UNNAMED, phase, SIDE_WORDS[sides[0]], bool(sure))


def refuse_merged_prices(
    table: Table, reading: Reading, taken: Collection[str] = (), prices: Collection[str] = ()
) -> None:
    """Only the user knows which of the two tables' prices to bet at. `prices` are keys known to hold some."""
    stems = {key: found[1] for key, title in table.titles.items() if (found := _MERGED.fullmatch(title))}
    chosen, passed = {stems.get(key) for key in taken}, {*taken, *map(header_key, reading.features)}
    for key, stem in stems.items():
        title, plain = table.titles[key], header_key(stem)
        if key in passed:
            continue
        header = _header(stem, plain)
        if title.endswith("x") and (table.has(plain) or (not header and _header(title, key))):
            continue  # The draw, as in `price_x`. A merge leaves no plain name beside its `_x`.
        holds_prices = plain in _PRICE_KEYS or (header and header.surely_prices)
        if key in prices or (holds_prices and stem not in chosen):
            raise InputError(
                f"{table.name}: the column '{title}' looks left by a merge of two tables that both had "
                f"'{stem}'. Keep one set of prices under the plain names, or name each set after its "
                "bookmaker, like pinnacle_home."
            )


def _is_book(table: Table, keys: dict[str, str]) -> bool:
    """Whether columns such as `H`, `D` and `A` hold prices: their chances then sum to a little over 1."""
    columns = [cells.inferred(table, key) for key in keys.values()]
    if len(columns) < len(OUTCOMES) or not all(column.dtype.is_numeric() for column in columns):
        return False
    sums = (1 / columns[0] + 1 / columns[1] + 1 / columns[2]).drop_nulls()
    return sums.is_between(1.005, 1.25).sum() > 0.9 * len(sums)


def _refuse_slipped_prices(table: Table, columns: list[PriceColumn]) -> None:
    """A row that stops partway through a book has lost a cell, and its prices may be a column early."""
    order = list(table.titles)
    keys = sorted(columns, key=lambda column: order.index(column.key))
    partway = [
        table[one.key].is_not_null() & table[other.key].is_null()
        for one, other in pairwise(keys)
        if (one.bookmaker, one.market, one.timing) == (other.bookmaker, other.market, other.timing)
        and table[other.key].has_nulls()
    ]
    suspects = pl.select(pl.any_horizontal(False, *partway)).to_series().arg_true()
    if len(suspects) and len(slipped := suspects.filter(table[ROW][suspects].is_in(table.short_rows()))):
        raise InputError(
            f"{table.where(slipped[0])}: the row has fewer cells than the header, so its prices may be in "
            "the wrong columns. Write a separator for each empty cell."
        )


def wide_quotes(table: Table, roles: Roles, columns: list[PriceColumn], reading: Reading) -> pl.DataFrame:
    """The quotes of the columns. Their `match` is the position of their row."""
    if "time" in roles:
        # A column that is called closing holds the close, whenever its row was written.
        columns = [
            column if "clos" in column.key else column._replace(timing="stamped") for column in columns
        ]
    _refuse_slipped_prices(table, columns)
    quotes = quotes_of(table, columns, reading.odds_format, withdrawals="time" in roles)
    if "bookmaker" in roles:
        named = cells.labels(table, roles["bookmaker"]).cast(QUOTES["bookmaker"]).gather(quotes["match"])
        quotes = quotes.with_columns(
            bookmaker=pl.when(pl.col("bookmaker") == UNNAMED).then(named).otherwise("bookmaker")
        )
    if "time" in roles:
        time = known_at(table, roles, reading).gather(quotes["match"])
        quotes = quotes.with_columns(time=pl.when(pl.col("timing") == "stamped").then(time)).drop("timing")
    return quotes


def long_quotes(
    table: Table, roles: Roles, reading: Reading, home: pl.Series, away: pl.Series
) -> pl.DataFrame:
    """One quote for each row, without its `match`. `home` and `away` are each row's teams."""
    refuse_merged_prices(table, reading, roles.values())
    selection = _selections(table, roles["selection"], home, away)
    quotes = {
        "selection": selection,
        "price": decimal_prices(table, [roles["price"]], reading.odds_format)[roles["price"]],
    }
    line = quotes["line"] = _lines(table, roles["line"]) if "line" in roles else table[None].cast(pl.Float64)
    market, quotes["selection"] = _markets(table, roles, reading, selection, line, quotes["price"])
    quotes["market"] = market
    lined = market.is_in(MARKETS_WITH_LINES)
    table.reject(lined & line.is_null(), roles.get("line", "line"), "line")
    if line.count():
        table.reject(~lined & (line != 0), roles["line"], "line", "Only totals and handicaps have one.")
        quotes["line"] = line.set(~lined, None)
    if "time" in roles:
        quotes["time"] = known_at(table, roles, reading)
    if "bookmaker" in roles:
        quotes["bookmaker"] = cells.labels(table, roles["bookmaker"]).cast(QUOTES["bookmaker"])
    for role, choices in (("side", SIDES), ("timing", TIMINGS)):
        if role in roles:
            quotes[role] = cells.words(
                table, roles[role], {word: word for word in choices}, QUOTES[role], role
            )
    quotes |= size_and_commission(table, roles)
    if "suspect" in roles:
        quotes["suspect"] = cells.flags(table, roles["suspect"])
    return pl.DataFrame(quotes)


def size_and_commission(table: Table, keys: Mapping[str, str]) -> dict[str, pl.Series]:
    """Those of the two that `keys` has a column for."""
    columns = {}
    for role, most in (("size", float("inf")), ("commission", 1)):
        if role in keys:
            columns[role] = cells.numbers(table, keys[role], role)
            table.reject(~columns[role].is_between(0, most, "left"), keys[role], role)
    return columns


def refuse_lines_of_each_side(table: Table, quotes: pl.DataFrame) -> None:
    """Many feeds give the away side its own handicap. Read as the home side's, it would be another bet."""
    if "line" not in quotes or not quotes["line"].count():
        return
    rows = quotes.with_row_index("at").filter(pl.col("market") == "handicap", pl.col("line") != 0)
    home, away = (
        rows.filter(selection=side).unique(["match", "line"], keep="first", maintain_order=True)
        for side in ("home", "away")
    )
    alone = away.join(home, on=["match", "line"], how="anti")
    opposite = alone.with_columns(-pl.col("line")).join(home, on=["match", "line"])
    books = opposite.filter(1 / pl.col("price") + 1 / pl.col("price_right") > 1.005)
    if 2 * books.height > away.height:
        raise InputError(
            f"{table.where(books['at'].sort()[0])}: the away side's handicap is the opposite of the home "
            "side's. Write the home side's line on both rows: -0.5 for home -0.5 and for away +0.5."
        )


def _lines(table: Table, key: str) -> pl.Series:
    line = cells.numbers(table, key, "line")
    table.reject(line * 4 % 1 != 0, key, "line", "It must be a multiple of 0.25.")
    return line + 0.0


def _selections(table: Table, key: str, home: pl.Series, away: pl.Series) -> pl.Series:
    selection = cells.words(table, key, _SELECTIONS, QUOTES["selection"], None)
    if selection.has_nulls():
        names = (cells.labels(table, key), home, away)
        selection = _or_by_team(selection, *names)
    if selection.has_nulls():
        keys = (cells.by_value(column.cast(pl.String), _team_keys) for column in names)
        selection = selection.fill_null(_or_by_team(selection, *keys))
        table.reject(
            selection.is_null(), key, "selection", "Use home, draw, away, over, under or a team's name."
        )
    return selection


def _or_by_team(selection: pl.Series, written: pl.Series, home: pl.Series, away: pl.Series) -> pl.Series:
    by_team = pl.when(written == home).then(pl.lit("home")).when(written == away).then(pl.lit("away"))
    return pl.select(pl.coalesce(by_team.cast(QUOTES["selection"]), selection)).to_series()


def _team_keys(names: pl.Series) -> pl.Series:
    return pl.Series(map(team_key, names), dtype=pl.String)


def _markets(
    table: Table, roles: Roles, reading: Reading, selection: pl.Series, line: pl.Series, price: pl.Series
) -> tuple[pl.Series, pl.Series]:
    """Each row's market, and its selection as that market means it."""

    def member(name: str) -> pl.Expr:
        return pl.lit(name, QUOTES["market"])

    draws = selection == "draw"
    plain = line.fill_null(0) == 0
    two_way = not draws.any() and _is_two_way(
        reading, *(price.filter(plain & (selection == side)) for side in ("home", "away"))
    )
    match_odds = "moneyline" if two_way else "1x2"
    # A line of 0 beside a draw only fills the cell, and then it does so beside home and away too.
    lined = ~plain if (draws & (line == 0)).any() else line.is_not_null()
    chosen = pl.col("selection")
    implied = (
        pl.when(chosen.is_in(["over", "under"]))
        .then(member("total"))
        .when(lined & ~draws)
        .then(member("handicap"))
        .otherwise(member(match_odds))
    )
    frame = pl.DataFrame({"selection": selection, "line": line})
    if "market" in roles:
        meanings = _MARKETS | dict.fromkeys(_MATCH_ODDS, match_odds)
        stated = cells.words(table, roles["market"], meanings, QUOTES["market"], "market")
        # Some feeds call football's three-way market a moneyline.
        if ((stated == "moneyline") & draws).any():
            stated = stated.set((stated == "moneyline").fill_null(False), "1x2")
        implied = pl.coalesce(stated, implied)
    market = frame.select(implied).to_series()
    for name in market.unique():
        if name == "double-chance":  # Its `12` is spelt like a score.
            selection = selection.set((market == name) & (selection == "1-2"), "home-away")
        cure = f"The {name} market has {', '.join(MARKET_SELECTIONS[name][:4])}."
        table.reject(
            (market == name) & ~selection.is_in(MARKET_SELECTIONS[name]),
            roles["selection"],
            "selection",
            cure,
        )
    return market, selection
