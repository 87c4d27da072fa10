"""Which spellings name one bookmaker, and which names are no bookmaker at all."""

import re

import polars as pl

AVERAGE = "avg"
MAXIMUM = "max"
PINNACLE = "pinnacle"
UNNAMED = "book"
EXCHANGE_COMMISSION = 0.05

_ALIASES = {
    "1xb": "1xbet",
    "average": AVERAGE,
    "b365": "bet365",
    "bbav": AVERAGE,
    "bbmx": MAXIMUM,
    "betfairexch": "betfairexchange",
    "betfairexau": "betfairexchange",
    "betfairexeu": "betfairexchange",
    "betfairexuk": "betfairexchange",
    "bfe": "betfairexchange",
    "bf": "betfair",
    "bfd": "betfred",
    "bmgm": "betmgm",
    "bs": "bluesquare",
    "bv": "betvictor",
    "bw": "bwin",
    "cl": "coral",
    "ex": "expekt",
    "gb": "gamebookers",
    "iw": "interwetten",
    "lb": "ladbrokes",
    "maximum": MAXIMUM,
    "onexbet": "1xbet",
    "p": PINNACLE,
    "pinnaclesports": PINNACLE,
    "pinny": PINNACLE,
    "ps": PINNACLE,
    "sb": "sportingbet",
    "sj": "stanjames",
    "so": "sportingodds",
    "sport888": "888sport",
    "sy": "stanleybet",
    "ub": "unibet",
    "vc": "vcbet",
    "wh": "williamhill",
    "williamhillus": "caesars",
}
_OTHERS = {
    "betsson",
    "betway",
    "bovada",
    "caesars",
    "draftkings",
    "fanduel",
    "marathonbet",
    "paddypower",
    "sbobet",
    "skybet",
}
_EXCHANGES = ("betfairex", "betdaq", "matchbook", "smarkets")


def bookmaker_key(name: str) -> str:
    """The same key for every spelling of a bookmaker: `B365`, `bet365` and `Bet 365`."""
    plain = re.sub(r"[\W_]", "", name.casefold())
    return _ALIASES.get(plain, plain)


def is_exchange(name: str, offers_lays: bool = False) -> bool:
    """Any named venue that offers lays is one. Without them, plain Betfair is the sportsbook."""
    key = bookmaker_key(name)
    return key.startswith(_EXCHANGES) or (offers_lays and key != UNNAMED)


def with_exchange_rates(quotes: pl.DataFrame) -> pl.DataFrame:
    """Write in the commission of the venues that offer lays, for when those lays are about to be dropped."""
    laying = quotes.filter(side="lay")["bookmaker"].unique()
    exchanges = [bookmaker_key(name) for name in laying if is_exchange(name, offers_lays=True)]
    names = [name for name in quotes["bookmaker"].unique() if bookmaker_key(name) in exchanges]
    usual = pl.when(pl.col("bookmaker").is_in(names)).then(EXCHANGE_COMMISSION)
    return quotes.with_columns(pl.col("commission").fill_null(usual)) if names else quotes


def is_known_bookmaker(name: str) -> bool:
    """Whether a header that holds this word names a bookmaker. Two letters could be anything."""
    key = bookmaker_key(name)
    known = key in _ALIASES.values() or key in _OTHERS or is_exchange(name)
    return known and (len(name) > 2 or name.lower() in ("ps", "wh", "bw", "iw", "vc", "lb"))
