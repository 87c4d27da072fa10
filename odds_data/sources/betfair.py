"""Betfair's markets as matches and quotes: one match for each event."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import polars as pl

from odds_data.files import File
from odds_data.part import ROW, SOURCE, Authority, Part, aside_entry
from odds_data.reading import Reading
from odds_data.schema import MARKET_SELECTIONS, MATCHES, OUTCOMES, QUOTES, TIME
from odds_data.sources.betfair_ladders import BACK, TRADED, quotes_of
from odds_data.sources.betfair_stream import Market, Player, Runner
from odds_data.sources.records import one_sport, shaped_like
from odds_data.sports import FOOTBALL, NFL, TENNIS, TWO_WAY, Sport

BOOKMAKER = "Betfair Exchange"
LAST_TRADED = (
    "Betfair's free files hold last traded prices, which nobody was offering. "
    "Bets at them may not have been matched, and their size is not limited."
)
_THE_DRAW = 58805
_MOMENT = 60_000
"""Milliseconds within which an event's markets all stop for the start."""
_SPORTS = {"1": FOOTBALL, "2": TENNIS, "6423": NFL}
_MARKETS = {
    "MATCH_ODDS": "1x2",
    "ASIAN_HANDICAP": "handicap",
    "BOTH_TEAMS_TO_SCORE": "both-to-score",
    "CORRECT_SCORE": "correct-score",
    "DOUBLE_CHANCE": "double-chance",
    "DRAW_NO_BET": "draw-no-bet",
    "TO_QUALIFY": "to-qualify",
}
# The order of these selections is fixed, which serves where a file has no names.
_BY_ORDER = {"total": ("under", "over"), "both-to-score": ("yes", "no")}
_MATCH = {SOURCE: pl.Categorical(), ROW: pl.UInt32(), "kickoff": pl.Int64(), "result_time": pl.Int64()} | {
    name: MATCHES[name]
    for name in ("match_id", "home", "away", "status", "outcome", "advances", "home_score", "away_score")
}
_LABELS = pl.Schema(
    {name: QUOTES[name] for name in ("match", "market", "line", "selection", "side", "commission")}
)


class Streams:
    """Takes the files one at a time, since an event's markets may be spread over many."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._player = Player()
        self._set_aside: list[pl.DataFrame] = []
        self._name = ""

    def add(self, file: File) -> None:
        self._name = self._name or file.name
        for reason, count in self._player.play(file).items():
            self._set_aside.append(aside_entry(reason, file.name, None, f"{count:,} in all"))

    def part(self) -> Part:
        with shaped_like(self._name, "Betfair"):
            return self._part()

    def _part(self) -> Part:
        records: list[dict[str, Any]] = []
        sports: list[Sport] = []
        labels, ladders = [], []
        for event_id, markets in self._events().items():
            event = _Event(markets)
            if not event.teams:
                self._skip(next(iter(markets.values())), "event has no two sides")
                continue
            for (kind, line), market in markets.items():
                for label, ladder in event.ladders(kind, line, market):
                    labels.append((len(records), *label))
                    ladders.append(ladder)
            records.append(event.record(event_id))
            sports.append(_SPORTS.get(str(event.main.last.get("eventTypeId", 1)), TWO_WAY))
        matches = pl.DataFrame(records, schema=_MATCH).with_columns(
            (pl.col("kickoff", "result_time") * 1000).cast(TIME), timed=True
        )
        changes = quotes_of(ladders)
        quotes = pl.DataFrame(labels, schema=_LABELS, orient="row")[changes["ladder"]].with_columns(
            *changes[["time", "price", "size"]], bookmaker=pl.lit(BOOKMAKER, QUOTES["bookmaker"])
        )
        part = Part(
            matches,
            quotes,
            set_aside=self._set_aside,
            authority=Authority.OUTCOMES if matches["outcome"].count() else Authority.PRICES,
            notes=(LAST_TRADED,) if any(ladder.side == TRADED for ladder in ladders) else (),
        )
        return one_sport(part, sports, self._reading)

    def _events(self) -> dict[str, dict[tuple[str, float | None], Market]]:
        """Each event's markets, by kind and line."""
        events: dict[str, dict[tuple[str, float | None], Market]] = defaultdict(dict)
        # An "unmanaged" market is a thin copy of the main one.
        for market in sorted(
            self._player.markets.values(),
            key=lambda m: ("unmanaged" in str(m.last.get("name")).lower(), m.id),
        ):
            written = str(market.first.get("marketType") or market.last.get("marketType"))
            goals = re.fullmatch(r"OVER_UNDER_(\d)5", written)
            kind = ("total", int(goals[1]) + 0.5) if goals else (_MARKETS.get(written, ""), None)
            event = str(market.first.get("eventId") or market.id)
            if not kind[0]:
                self._skip(market, "market is not supported")
            elif events[event].setdefault(kind, market) is not market:
                self._skip(market, "second market of its kind")
        return events

    def _skip(self, market: Market, reason: str) -> None:
        detail = f"{market.id} {market.first.get('marketType')}"
        self._set_aside.append(aside_entry(reason, market.source, market.row, detail))


class _Event:
    def __init__(self, markets: dict[tuple[str, float | None], Market]) -> None:
        self.markets = markets
        self.main = markets.get(("1x2", None)) or next(iter(markets.values()))
        title = " ".join(str(self.main.last.get("eventName") or self.main.first.get("eventName")).split())
        self.sides: dict[float, str] = {}
        self.teams = re.split(r" (?:v|vs|@) ", title)
        if ("1x2", None) in markets:
            runners = [runner for runner, _ in _in_order(self.main)]
            draws = [r for r in runners if r == _THE_DRAW or self.main.names.get(r) in ("The Draw", "Draw")]
            runners = [runner for runner in runners if runner not in draws]
            names = [self.main.names.get(runner) for runner in runners]
            if names[::-1] == self.teams:
                runners.reverse()
            if all(names) or len(self.teams) != len(runners):
                self.teams = [
                    self.main.names.get(runner, f"Runner {runner}".removesuffix(".0")) for runner in runners
                ]
            self.sides = dict(
                zip(runners, ("away", "home") if " @ " in title else ("home", "away"), strict=False)
            )
            self.sides |= dict.fromkeys(draws, "draw")
        self.teams = (
            self.teams[:: -1 if " @ " in title else 1] if len(set(self.teams)) == len(self.teams) == 2 else []
        )
        scheduled = round(datetime.fromisoformat(self.main.last["marketTime"]).timestamp() * 1000)
        # Matches start late, and the close is the last state before the real start.
        self.kickoff = self.main.off if self.main.off and self.main.last.get("inPlay") else scheduled

    def selection(self, kind: str, market: Market, runner: Runner) -> str | None:
        name = market.names.get(runner[0])
        if name is None and kind in _BY_ORDER:
            return dict(zip(_in_order(market), _BY_ORDER[kind], strict=False)).get(runner)
        words = (name or "").lower().replace(" or ", "-").replace(" - ", "-").partition(" ")[0]
        by_name = dict(zip(self.teams, ("home", "away"), strict=True))
        found = (
            by_name.get(name or "")
            or (self.sides.get(runner[0]) if "home" in MARKET_SELECTIONS[kind] else None)
            or words
        )
        return found if found in MARKET_SELECTIONS[kind] else None

    def ladders(self, kind: str, line: float | None, market: Market) -> Iterator[tuple[tuple[Any, ...], Any]]:
        if market.off is not None and market.off < self.kickoff - _MOMENT:
            market.withdraw(market.off)
        elif market.off is None and market.suspended:
            market.withdraw(market.suspended)
        offered = any(ladder.side != TRADED for _, ladder in market.ladders())
        rate = market.first.get("marketBaseRate")
        name = "moneyline" if kind == "1x2" and "draw" not in self.sides.values() else kind
        commission = None if rate is None else rate / 100
        for runner, ladder in market.ladders():
            selection = self.selection(kind, market, runner)
            if selection and offered != (ladder.side == TRADED):
                if kind == "handicap":
                    line = runner[1] if selection == "home" else 0 - runner[1]
                yield (name, line, selection, ladder.side if offered else BACK, commission), ladder

    def winner(self, kind: str) -> str | None:
        market = self.markets.get((kind, None))
        if market is None or market.closed is None:
            return None
        winners = [runner["id"] for runner in market.last["runners"] if runner.get("status") == "WINNER"]
        return self.selection(kind, market, (winners[0], 0)) if len(winners) == 1 else None

    def record(self, event_id: str) -> dict[str, Any]:
        outcome, advances, score = self.winner("1x2"), self.winner("to-qualify"), self.winner("correct-score")
        deciding = [
            self.markets[kind, None].closed
            for kind in ("1x2", "to-qualify", "correct-score")
            if (kind, None) in self.markets
        ]
        settled = ("1x2", None) in self.markets and self.main.closed is not None
        home_score, away_score = map(int, score.split("-")) if score else (None, None)
        return {
            SOURCE: self.main.source,
            ROW: self.main.row,
            "match_id": event_id,
            "kickoff": self.kickoff,
            "result_time": max(self.kickoff, *filter(None, deciding)) if settled or score else None,
            "home": self.teams[0],
            "away": self.teams[1],
            "status": "void" if settled and not outcome else None,
            "outcome": OUTCOMES.index(outcome) if outcome else None,
            "advances": OUTCOMES.index(advances) if advances else None,
            "home_score": home_score,
            "away_score": away_score,
        }


def _in_order(market: Market) -> list[Runner]:
    """A definition from after the match has the winner first, so then the ids decide."""
    key = "id" if market.first.get("status") == "CLOSED" else "sortPriority"
    return [
        (one["id"], one.get("hc") or 0)
        for one in sorted(market.first["runners"], key=lambda one: one.get(key, 0))
    ]
