"""Which markets in a table of outright prices are for the tournament's title."""

import re

import polars as pl

from odds_data import cells
from odds_data.errors import InputError
from odds_data.table import Table, header_key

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


def fineness(table: Table, key: str) -> tuple[int, bool]:
    """Of a market's type and its name, the finer tells a group's winner from the tournament's."""
    names = cells.as_text(table, key).unique()
    return len(names), names.str.contains(_OTHER_PRIZE).any()


def title_markets(table: Table, key: str) -> tuple[pl.Series, pl.Series]:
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
