"""Betfair's historic stream of deltas, played through to each market's best prices before the off."""

import io
from collections import Counter
from typing import Any

import msgspec
import numpy as np

from odds_data.files import File
from odds_data.sources.betfair_ladders import ABSENT, BACK, LAY, NO_LEVEL, TRADED, Ladder, Level, RunnerChange

_NOT_PRE_MATCH = "update outside pre-match betting"
Runner = tuple[float, float]
"""A selection's id and handicap."""


class _MarketChange(msgspec.Struct, gc=False):
    id: str
    img: bool | None = None
    rc: list[RunnerChange] | None = None
    definition: dict[str, Any] | None = msgspec.field(default=None, name="marketDefinition")


class _Message(msgspec.Struct, gc=False):
    pt: float | None = None
    mc: list[_MarketChange] | None = None


class Market:
    """`first` is the earliest definition, whose order of runners knows nothing of the result."""

    def __init__(self, market_id: str, definition: Any, source: str, row: int) -> None:
        self.id, self.source, self.row = market_id, source, row
        self.first = self.last = definition
        self.names: dict[float, str] = {}
        self.books: dict[Runner | float, tuple[Ladder, Ladder, Ladder]] = {}
        """A runner with no handicap is filed under its id alone, which is quicker to look up."""
        self.time = 0.0
        self.suspended: int | None = None
        self.off: int | None = None
        """When betting before the match ended."""
        self.closed: int | None = None

    def ladders(self) -> list[tuple[Runner, Ladder]]:
        """Those that hold a price, or once did."""
        return [
            (key if isinstance(key, tuple) else (key, 0), ladder)
            for key, book in self.books.items()
            for ladder in book
            if ladder.log or ladder.top is not NO_LEVEL
        ]

    def define(self, definition: Any, time: int) -> None:
        self.last = definition
        for runner in definition["runners"]:
            key = (runner["id"], runner["hc"]) if runner.get("hc") else runner["id"]
            if key not in self.books:
                self.books[key] = Ladder(BACK), Ladder(LAY), Ladder(TRADED)
            if runner.get("name"):
                self.names[runner["id"]] = " ".join(runner["name"].split())
        status = definition.get("status")
        if status == "CLOSED":
            self.closed = time
        if self.off is not None:
            return
        if definition.get("inPlay") or status == "CLOSED":
            self.off = self.suspended or time
        elif status != "OPEN":
            self.suspended = self.suspended or time
        elif self.suspended:
            # Only now is it clear that the suspension was not the start of the match.
            self.withdraw(self.suspended)
            self.suspended = None
            for _, ladder in self.ladders():
                ladder.show(time, ladder.top)

    def withdraw(self, time: float) -> None:
        for _, ladder in self.ladders():
            ladder.withdraw(time)

    def empty(self, time: float | None) -> None:
        for _, ladder in self.ladders():
            ladder.empty()
            ladder.show(time, NO_LEVEL)


class Player:
    """Plays one file after another, since a market may go on from one to the next."""

    def __init__(self) -> None:
        self.markets: dict[str, Market] = {}
        self._before_the_off: set[str] = set()

    def play(self, file: File) -> Counter[str]:
        """Apply a file's messages to the markets, and count what is passed over."""
        decode = msgspec.json.Decoder(_Message).decode
        markets, before_the_off = self.markets, self._before_the_off
        lines, skipped, row = io.BytesIO(file.utf8), Counter[str](), 0
        for line in lines:
            row += 1
            try:
                message = decode(line)
                time: Any = message.pt
                for change in message.mc or ():
                    market = markets.get(change.id)
                    if market and time < market.time:
                        skipped["update is repeated or out of order"] += 1
                        continue
                    if change.definition:
                        market = market or Market(change.id, change.definition, file.name, row)
                        self._define(market, change.definition, int(time))
                    if market is None:
                        skipped["update for an undefined market"] += 1
                        continue
                    market.time = time
                    if market.off is not None:
                        skipped[_NOT_PRE_MATCH] += not change.definition
                        continue
                    shown_at = None if market.suspended else time
                    if change.img:
                        market.empty(shown_at)
                    for update in change.rc or ():
                        book = market.books.get((update.id, update.hc) if update.hc else update.id)
                        if book is None:
                            skipped["update for an undefined runner"] += 1
                            continue
                        if update.atb or update.batb or update.bdatb:
                            book[0].apply(update, shown_at)
                        if update.atl or update.batl or update.bdatl:
                            book[1].apply(update, shown_at)
                        if update.ltp:
                            book[2].show(shown_at, Level(update.ltp, ABSENT))
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError, msgspec.DecodeError):
                skipped["unreadable line"] += bool(line.strip())
            if not before_the_off:
                passed, blank = _pass_to_next_definition(lines, file.utf8)
                skipped[_NOT_PRE_MATCH] += passed - blank
                row += passed
        return +skipped

    def _define(self, market: Market, definition: Any, time: int) -> None:
        market.define(definition, time)
        self.markets[market.id] = market
        if market.off is None:
            self._before_the_off.add(market.id)
        else:
            self._before_the_off.discard(market.id)


def _pass_to_next_definition(lines: io.BytesIO, text: bytes) -> tuple[int, int]:
    """In-play prices are never offered, so they need not be parsed. Counts the lines, and the blank ones."""
    start = lines.tell()
    found = text.find(b'"marketDefinition"', start)
    ahead = lines.seek(max(start, text.rfind(b"\n", start, found) + 1) if found >= 0 else len(text))
    if ahead == start:
        return 0, 0
    breaks = np.flatnonzero(np.frombuffer(text, np.uint8)[start : ahead - 1] == ord("\n"))
    lengths = np.diff(breaks, prepend=-1, append=ahead - start - 1)
    return len(lengths), int(np.count_nonzero(lengths <= len("\r\n")))
