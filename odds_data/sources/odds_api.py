"""Snapshots from The Odds API v4, live or historical. They have prices and no results."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

import polars as pl

from odds_data.duplicates import each_match_once, each_quote_once
from odds_data.errors import InputError
from odds_data.part import ROW, SOURCE, Authority, Part, aside, aside_entry, describe
from odds_data.prices import from_american, looks_american
from odds_data.reading import Reading
from odds_data.schema import MARKET_SELECTIONS, MARKETS_WITH_LINES, QUOTES, TIME
from odds_data.sources.records import one_sport
from odds_data.sports import FOOTBALL, NFL, TENNIS, TWO_WAY, Sport

OLDEST_PRICE = timedelta(days=1)
_MARKETS = {
    "h2h": "1x2",
    "h2h_3_way": "1x2",
    "spreads": "handicap",
    "alternate_spreads": "handicap",
    "totals": "total",
    "alternate_totals": "total",
    "draw_no_bet": "draw-no-bet",
    "btts": "both-to-score",
    "to_qualify": "to-qualify",
}
_SPORTS = {"soccer": FOOTBALL, "americanfootball": NFL, "tennis": TENNIS}
_NATIONAL = re.compile(r"fifa_world_cup|european_championship|euro_qual|nations|copa_america|gold_cup")
_STAMP_IN_NAME = re.compile(r"(20\d\d)-?(\d\d)-?(\d\d)[T_ -]?(\d\d)[-:_]?(\d\d)(?:[-:_]?(\d\d))?")
_WORDS = {word.title(): word for word in ("draw", "over", "under", "yes", "no")}
_EVENTS = pl.Schema(
    {"match_id": pl.String(), SOURCE: pl.Categorical(), ROW: pl.UInt32(), "kickoff": TIME}
    | dict.fromkeys(("home", "away", "competition", "sport_key"), pl.String())
)
_OFFERS = pl.Schema(
    {
        name: QUOTES[name]
        for name in ("match", "bookmaker", "market", "side", "selection", "line", "price", "size")
    }
    | {"updated": pl.Int64()}
)
_SERIES = ("match", "bookmaker", "market", "side", "selection", "line")
_FEED = ("sport_key", "bookmaker", "market")


def recognises(document: Any) -> bool:
    if isinstance(document, dict) and "data" in document and "timestamp" in document:
        return True
    events = document if isinstance(document, list) else [document]
    return not events or (isinstance(events[0], dict) and "commence_time" in events[0])


@lru_cache(maxsize=4096)
def _ticks(text: str) -> int:
    moment = datetime.fromisoformat(text)
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1e6)


class Snapshots:
    """Takes the snapshots one at a time, in any order."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._events: list[tuple[Any, ...]] = []
        self._rows: dict[str, int] = {}
        self._latest: list[int] = []
        self._quotes: list[pl.DataFrame] = []
        self._set_aside: list[pl.DataFrame] = []

    def add(self, name: str, document: Any) -> None:
        wrapped = isinstance(document, dict) and "data" in document
        events = document["data"] if wrapped else document
        alone = isinstance(events, dict)
        events = list(enumerate([events] if alone else events, 1))
        skipped = [(row, "event is not a match", None) for row, event in events if not event.get("home_team")]
        events = [(row, event) for row, event in events if event.get("home_team")]
        offers = [
            offer for at, (row, event) in enumerate(events) for offer in _offers(at, row, event, skipped)
        ]
        quotes = pl.DataFrame(offers, schema=_OFFERS, orient="row")
        stamps = [_ticks(document["timestamp"]) if wrapped else _time_in_name(name), quotes["updated"].max()]
        if offers and stamps == [None, None]:
            raise InputError(
                f"{name}: nothing says when its prices were taken. Name it like 20240614T120000Z.json."
            )
        taken = max((stamp for stamp in stamps if isinstance(stamp, int)), default=0)
        listed = pl.DataFrame(
            [
                (self._row(name, row, event, taken), _ticks(event["commence_time"]), event["home_team"], row)
                for row, event in events
            ],
            schema={"match": pl.UInt32, "starts": TIME, "listed_home": pl.Categorical, ROW: pl.UInt32},
            orient="row",
        )
        notation = self._reading.odds_format or (
            "american" if looks_american([quotes["price"]]) else "decimal"
        )
        price = from_american(quotes["price"]) if notation == "american" else quotes["price"]
        quotes = quotes.with_columns(
            *listed[quotes["match"]],
            pl.lit(name, pl.Categorical).alias(SOURCE),
            time=pl.lit(taken).cast(TIME),
            alone=alone,
            price=price,
            unreal=pl.col("price").abs() < 100 if notation == "american" else pl.col("price") < 0,
        )
        self._quotes.append(quotes)
        self._set_aside += [aside_entry(reason, name, row, detail) for row, reason, detail in skipped]

    def _row(self, name: str, row: int, event: Any, taken: int) -> int:
        """The event's row among the matches. Its latest listing describes it, since kick-offs move."""
        key = str(event.get("sport_key") or "soccer")
        teams = (" ".join(event[side].split()) for side in ("home_team", "away_team"))
        record = (
            str(event["id"]),
            name,
            row,
            _ticks(event["commence_time"]),
            *teams,
            str(event.get("sport_title") or ""),
            key,
        )
        at = self._rows.setdefault(str(event["id"]), len(self._events))
        if at == len(self._events):
            self._events.append(record)
            self._latest.append(taken)
        elif taken > self._latest[at]:
            self._events[at], self._latest[at] = record, taken
        return at

    def part(self) -> Part | None:
        if not self._quotes:
            return None
        matches = pl.DataFrame(self._events, schema=_EVENTS, orient="row").with_columns(timed=True)
        quotes = self._sound(pl.concat(self._quotes), matches)
        part = Part(matches, quotes, set_aside=self._set_aside, authority=Authority.PRICES)
        keys = matches["sport_key"]
        part = one_sport(part, [_sport(key) for key in keys], self._reading)
        if part.sport == FOOTBALL:
            part = replace(part, domain="international" if all(map(_NATIONAL.search, keys)) else "club")
        # The feed sometimes lists one match under two ids.
        unnamed = replace(part, matches=part.matches.drop("sport_key").rename({"match_id": "_id"}))
        part = each_quote_once(each_match_once(unnamed))
        return replace(part, matches=part.matches.rename({"_id": "match_id"}))

    def _sound(self, quotes: pl.DataFrame, matches: pl.DataFrame) -> pl.DataFrame:
        def of_match(column: str) -> pl.Expr:
            return pl.lit(matches[column]).gather(pl.col("match"))

        quotes = quotes.with_columns(sport_key=of_match("sport_key").cast(pl.Categorical))
        seen = quotes.select(*_FEED, "match", "time", "alone").unique()
        swapped = pl.col("listed_home") == of_match("away")
        told = pl.format(
            "{}: {}", pl.lit(matches.select(describe()).to_series()).gather(pl.col("match")), "bookmaker"
        )
        for reason, fault in {
            # Its own kick-off is the surer guide: a joined source may have only the scheduled one.
            "quote is in play": pl.col("time") > pl.min_horizontal("starts", of_match("kickoff")),
            "unreadable price": pl.col("unreal") | ~pl.col("price").is_finite() | (pl.col("size") < 0),
            "price not updated for a day": pl.col("time") - pl.col("updated").cast(TIME) > OLDEST_PRICE,
            "match was later listed the other way round": swapped,
        }.items():
            self._set_aside.append(aside(quotes.filter(fault), reason, told))
            quotes = quotes.remove(fault)
        gone = _withdrawals(quotes, seen).filter(pl.col("time") <= of_match("kickoff"))
        return pl.concat([quotes.select(*_SERIES, "time", "price", "size"), gone], how="diagonal")


def _withdrawals(quotes: pl.DataFrame, seen: pl.DataFrame) -> pl.DataFrame:
    """A price is gone once a snapshot has its bookmaker and market without it, as when a line moves.

    A response for one event `alone` says nothing of the others.
    """
    key = [*_FEED, "match", "time"]
    following = seen.select(key).unique().sort("time")
    for name, later, by in (("of_all", seen.remove("alone"), _FEED), ("own", seen, key[:-1])):
        following = following.join_asof(
            later.select(*by, pl.col("time").alias(name)).sort(name),
            left_on="time",
            right_on=name,
            by=by,
            strategy="forward",
            allow_exact_matches=False,
            check_sortedness=False,
        )
    expected = quotes.join(following, on=key, maintain_order="left")
    expected = expected.select(*_SERIES, time=pl.min_horizontal("of_all", "own"))
    return expected.drop_nulls("time").join(
        quotes, on=[*_SERIES, "time"], how="anti", nulls_equal=True, maintain_order="left"
    )


def _offers(at: int, row: int, event: Any, skipped: list[Any]) -> Iterator[tuple[Any, ...]]:
    selections = _WORDS | {event["home_team"]: "home", event["away_team"]: "away"}
    for book in event.get("bookmakers") or ():
        for listing in book["markets"]:
            key, outcomes = listing["key"], listing["outcomes"]
            market = _MARKETS.get(key.removesuffix("_lay"))
            if market is None:
                skipped.append((row, "market is not supported", key))
                continue
            if (
                market == "1x2"
                and _sport(event.get("sport_key") or "soccer") != FOOTBALL
                and len(outcomes) < 3
            ):
                market = "moneyline"
            updated = listing.get("last_update") or book.get("last_update")
            common = (at, book["key"], market, "lay" if key.endswith("_lay") else "back")
            for outcome in outcomes:
                selection = selections.get(outcome["name"])
                point = outcome.get("point")
                line = float(point) if market in MARKETS_WITH_LINES and point is not None else None
                if selection not in MARKET_SELECTIONS[market]:
                    skipped.append((row, "unknown selection", f"{key}: {outcome['name']}"))
                elif market in MARKETS_WITH_LINES and (line is None or line * 4 % 1):
                    skipped.append((row, "price without a valid line", f"{key}: {line}"))
                else:
                    line = 0 - line if line is not None and selection == "away" else line
                    limit = outcome.get("bet_limit")
                    yield (
                        *common,
                        selection,
                        line,
                        float(outcome["price"]),
                        limit and float(limit),
                        updated and _ticks(updated),
                    )


def _sport(key: str) -> Sport:
    return _SPORTS.get(key.partition("_")[0], TWO_WAY)


def _time_in_name(name: str) -> int | None:
    found = _STAMP_IN_NAME.search(PurePosixPath(name).name)
    try:
        return _ticks("{}-{}-{}T{}:{}:{}".format(*found.groups("00"))) if found else None
    except ValueError:
        return None
