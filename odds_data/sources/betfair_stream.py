"""Betfair's historic stream of deltas, played through to each market's best prices before the off."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from odds_data.files import File
from odds_data.sources import betfair_updates as updates
from odds_data.sources.betfair_ladders import SIDES, Ladders, grown, show_all
from odds_data.sources.json_lines import ABSENT, END, FIRST, ROOT, START, Tape, scannable

_RECORDS = 1 << 14
"""Of the tape, until a line needs more."""
_BLOCK = 1 << 17
Runner = tuple[float, float]
"""A selection's id and handicap."""


class Market:
    """`first` is the earliest definition, whose order of runners knows nothing of the result."""

    def __init__(self, market_id: str, definition: Any, source: str, row: int, ladders: Ladders) -> None:
        self.id, self.source, self.row = market_id, source, row
        self.first = self.last = definition
        self.names: dict[float, str] = {}
        self.suspended: int | None = None
        self.off: int | None = None
        """When betting before the match ended."""
        self.closed: int | None = None
        self.chain = 0
        """The first of its ladders."""
        self._ladders = ladders
        self._books: dict[Runner, int] = {}

    @property
    def status(self) -> int:
        if self.off is not None:
            return updates.OFF
        return updates.SUSPENDED if self.suspended else updates.OPEN

    def ladders(self) -> Iterator[tuple[Runner, int, int]]:
        """The runner, the side and the row of each that holds a price, or once did."""
        for runner, first in self._books.items():
            for side in range(len(SIDES)):
                if self._ladders.was_priced(first + side):
                    yield runner, side, first + side

    def define(self, definition: Any, time: int) -> None:
        self.last = definition
        for runner in definition["runners"]:
            key = (runner["id"], runner.get("hc") or 0)
            if key not in self._books:
                self.chain = self._ladders.add_runner(_number(key[0]), _number(key[1]), self.chain)
                self._books[key] = self.chain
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
            show_all(self._ladders.reserve(0), self.chain, float(time), True)

    def withdraw(self, time: float) -> None:
        show_all(self._ladders.reserve(0), self.chain, float(time), False)


def _number(value: Any) -> float:
    """NaN, which matches no update, for what no float equals."""
    try:
        return float(value) if float(value) == value else np.nan
    except (TypeError, ValueError, OverflowError):
        return np.nan


class Player:
    """Drives the compiled loop through one file after another, and answers its questions."""

    def __init__(self) -> None:
        self.markets: dict[str, Market] = {}
        self.ladders = Ladders()
        self._rows: dict[str, int] = {}
        """Of the table of markets, for every id that was seen."""
        self._tape = Tape.of(updates.LAYOUT, _RECORDS)
        self._state = updates.State.empty()
        self._cursor = self._state.cursor[0]

    def play(self, file: File) -> dict[str, int]:
        """Apply a file's messages to the markets, and count what is passed over."""
        text, cursor = scannable(file.utf8), self._cursor
        codes = np.frombuffer(text, np.uint8)
        self._state.cursor[0] = (cursor["file"] + 1, 0, 0, ABSENT, updates.UNREAD, 0)
        self._state.skipped[:] = 0
        while True:
            # The line that it stopped in may fill the tape, as may those that follow.
            tables = self.ladders.reserve(2 * len(self._tape.links))
            stop = updates.advance(codes, self._tape, tables, self._state)
            if stop == updates.AT_END:
                counts = zip(updates.SKIPS, self._state.skipped.tolist(), strict=True)
                return {reason: count for reason, count in counts if count}
            if stop == updates.NEEDS_TAPE:
                self._tape = Tape.of(updates.LAYOUT, 2 * len(self._tape.links))
            elif stop == updates.NEEDS_MARKET:
                self._find_market(text)
            elif stop == updates.NEEDS_DEFINITION:
                cursor["definition"] = self._define(text, file.name)
            elif stop == updates.NONE_OPEN:
                self._pass_to_next_definition(text, file)

    def _member(self, text: bytes, slot: int) -> Any:
        """Of the change that is due."""
        links = self._tape.links
        record = links.item(self._cursor["change"], slot)
        return msgspec.json.decode(text[links.item(record, START) : links.item(record, END)])

    def _find_market(self, text: bytes) -> None:
        known, links = len(self._rows), self._tape.links
        row = self._rows.setdefault(self._member(text, updates.ID), known)
        if row == len(self._state.markets):
            self._state = self._state._replace(markets=grown(self._state.markets, row, 1))
        if row == known:
            self._state.markets[row] = (updates.UNDEFINED, -np.inf, 0, 0)
        hashed = links.item(links.item(self._cursor["change"], updates.ID), FIRST)
        self._state.recent[hashed % len(self._state.recent)] = (hashed, row)

    def _define(self, text: bytes, source: str) -> int:
        market_id = self._member(text, updates.ID)
        try:
            if not (definition := self._member(text, updates.DEFINITION)):
                return updates.EMPTY
            line = int(self._cursor["row"])
            market = self.markets.get(market_id) or Market(market_id, definition, source, line, self.ladders)
            market.define(definition, int(self._tape.numbers[ROOT, updates.TIME]))
            self.markets[market_id] = market
            verdict = updates.APPLIED
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, msgspec.DecodeError):
            verdict = updates.UNSOUND
        if known := self.markets.get(market_id):
            row = self._state.markets[self._rows[market_id]]
            row["status"], row["chain"] = known.status, known.chain
        return verdict

    def _pass_to_next_definition(self, text: bytes, file: File) -> None:
        """In-play prices are never offered, so they need not be parsed."""
        start = self._cursor["at"]
        found = text.find(b'"marketDefinition"', start)
        ahead = max(start, text.rfind(b"\n", start, found) + 1) if found >= 0 else len(text)
        # A newline that `scannable` supplied is not one of the file's.
        whole = ahead - (ahead == len(text) and not file.utf8.endswith(b"\n"))
        passed = _newlines(np.frombuffer(text, np.uint8)[start:whole])
        self._cursor["at"] = ahead
        self._cursor["row"] += passed
        self._state.skipped[updates.NOT_PRE_MATCH] += passed


def _newlines(codes: NDArray[np.uint8]) -> int:
    """Several times quicker than `bytes.count`, in blocks that stay in the cache."""
    return sum(
        int(np.count_nonzero(codes[at : at + _BLOCK] == ord("\n"))) for at in range(0, len(codes), _BLOCK)
    )
