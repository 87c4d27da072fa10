"""Betfair's historic stream of deltas, played through to each market's best prices before the off."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from odds_data.errors import InputError
from odds_data.files import File
from odds_data.sources.betfair_ladders import BACK, HIDDEN, LAY, TRADED, Ladder, RunnerChange

_NOT_PRE_MATCH = "update outside pre-match betting"
_DEFINITION = b'"marketDefinition"'
_STAMP, _MARKET_ID = re.compile(rb'"pt"\s*:\s*(\d{1,15})'), re.compile(rb'"id"\s*:\s*"([\d.]+)"')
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
            if ladder.log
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
            for _, ladder in self.ladders():
                ladder.pause(self.suspended, time)
            self.suspended = None

    def withdraw(self, time: float) -> None:
        for _, ladder in self.ladders():
            ladder.show(time)

    def empty(self, time: float) -> None:
        for _, ladder in self.ladders():
            ladder.empty()
            ladder.show(time)


class Player:
    """Plays one file after another, since a market may go on from one to the next."""

    def __init__(self) -> None:
        self.markets: dict[str, Market] = {}
        self._before_the_off: dict[str, Market] = {}
        self._pieces: dict[bytes, dict[int, str]] = defaultdict(dict)
        """For each market, the files that open with it, by their first stamps."""

    def play(self, file: File) -> Counter[str]:
        """Apply a file's messages to the markets, and count what is passed over."""
        self._refuse_out_of_turn(file)
        lines = _Lines(file)
        messages = map(msgspec.json.Decoder(_Message).decode, lines)
        while True:
            try:
                self._play(messages, lines)
                return +lines.skipped
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError, msgspec.DecodeError):
                lines.skipped["unreadable line"] += bool(lines.latest().strip())
                self._doubt(lines.latest())

    def _refuse_out_of_turn(self, file: File) -> None:
        """Deltas that are played in the wrong order leave prices standing that had been taken."""
        text = file.utf8
        market, first = _MARKET_ID.search(text), _STAMP.search(text)
        if market and first and (last := _STAMP.match(text, text.rfind(b'"pt"'))):
            pieces, start = self._pieces[market[1]], int(first[1])
            if start not in pieces and (latest := max(pieces, default=0)) > max(start, int(last[1])):
                raise InputError(
                    f"{file.name}: market {market[1].decode()} goes on in {pieces[latest]}, which was read "
                    "first. List a market's files in time order, or number them so in one folder."
                )
            pieces[start] = file.name

    def _doubt(self, line: bytes) -> None:
        """A definition that is lost may have been the off, so its market is suspended until the next."""
        for market in self._before_the_off.values() if _DEFINITION in line else ():
            if f'"{market.id}"'.encode() in line:
                market.suspended = market.suspended or int(market.time)

    def _play(self, messages: Iterator[_Message], lines: "_Lines") -> None:
        pre_match = self._before_the_off
        for message in messages:
            time: Any = message.pt
            for change in message.mc or ():
                market = pre_match.get(change.id)
                if market is None or change.definition or change.img or time < market.time:
                    market = self._admit(change, time, lines)
                    if market is None:
                        continue
                market.time = time
                shown_at = HIDDEN if market.suspended else time
                for update in change.rc or ():
                    book = market.books.get((update.id, update.hc) if update.hc else update.id)
                    if book is None:
                        lines.skipped["update for an undefined runner"] += 1
                        continue
                    if update.atb or update.batb or update.bdatb:
                        book[0].apply(update, shown_at)
                    if update.atl or update.batl or update.bdatl:
                        book[1].apply(update, shown_at)
                    if update.ltp and not book[0].log:  # Trades count only where there are no offers.
                        book[2].show(shown_at, update.ltp)
            if not pre_match:
                lines.pass_to_next_definition()

    def _admit(self, change: _MarketChange, time: float, lines: "_Lines") -> Market | None:
        """Take in all but a change's prices. Returns its market if those are to be applied."""
        market = self.markets.get(change.id)
        if market and time < market.time:
            lines.skipped["update is repeated or out of order"] += 1
            return None
        if change.definition:
            market = market or Market(change.id, change.definition, lines.name, lines.row())
            market.define(change.definition, int(time))
            self.markets[market.id] = market
        if market is None:
            lines.skipped["update for an undefined market"] += 1
            return None
        market.time = time
        if market.off is not None:
            self._before_the_off.pop(market.id, None)
            lines.skipped[_NOT_PRE_MATCH] += not change.definition
            return None
        self._before_the_off[market.id] = market
        if change.img:
            market.empty(HIDDEN if market.suspended else time)
        return market


class _Lines(io.BytesIO):
    """A file's lines, and a count of what is passed over in them."""

    def __init__(self, file: File) -> None:
        super().__init__(file.utf8)
        self.name, self._text, self.skipped = file.name, file.utf8, Counter[str]()
        self._counted = self._breaks = 0

    def latest(self) -> bytes:
        return self._text[self._text.rfind(b"\n", 0, self.tell() - 1) + 1 : self.tell()]

    def row(self) -> int:
        """The latest line's number."""
        self._breaks += self._text.count(b"\n", self._counted, self.tell() - 1)
        self._counted = self.tell() - 1
        return self._breaks + 1

    def pass_to_next_definition(self) -> None:
        """In-play prices are never offered, so they need not be parsed."""
        text, start = self._text, self.tell()
        found = text.find(_DEFINITION, start)
        ahead = self.seek(max(start, text.rfind(b"\n", start, found) + 1) if found >= 0 else len(text))
        if ahead > start:
            breaks = np.flatnonzero(np.frombuffer(text, np.uint8)[start : ahead - 1] == ord("\n"))
            lengths = np.diff(breaks, prepend=-1, append=ahead - start - 1)
            self.skipped[_NOT_PRE_MATCH] += int(np.count_nonzero(lengths > len("\r\n")))
