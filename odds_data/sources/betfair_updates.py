"""The compiled loop over a Betfair stream. It applies prices, and stops to ask Python about all else."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from odds_data.compiled import compiled, lean
from odds_data.sources.betfair_ladders import NO_LIMIT, TRADED, Tables, set_level, show
from odds_data.sources.json_lines import (
    ABSENT,
    FIRST,
    FULL,
    MALFORMED,
    NEXT,
    ROOT,
    Tape,
    first_item,
    layout_of,
    scan,
    skip_line,
)

_BY_PRICE, _BY_LEVEL = [(float, float)], [(float, float, float)]
_UPDATE = {
    **{"id": float, "hc": float},
    **{"atb": _BY_PRICE, "batb": _BY_LEVEL, "bdatb": _BY_LEVEL},
    **{"atl": _BY_PRICE, "batl": _BY_LEVEL, "bdatl": _BY_LEVEL},
    "ltp": float,
}
_CHANGE = {"id": str, "marketDefinition": {}, "img": bool, "rc": [_UPDATE]}
LAYOUT = layout_of({"pt": float, "mc": [_CHANGE]}, required={"id"})
TIME, _CHANGES = range(FIRST, FIRST + 2)
ID, DEFINITION, _IMAGE, _UPDATES = range(FIRST, FIRST + 4)
_HANDICAP, _BACKS, _LAYS, _LAST_TRADED = (
    FIRST + [*_UPDATE].index(key) for key in ("hc", "atb", "atl", "ltp")
)
_FEEDS = _LAYS - _BACKS

UNDEFINED, OPEN, SUSPENDED, OFF = range(4)
MARKET = np.dtype(
    [
        ("status", np.int64),
        ("time", np.float64),  # of its latest change
        ("chain", np.int64),  # the first of its ladders
        ("open_in", np.int64),  # the latest file to find it open
    ]
)
RECENT = np.dtype([("hash", np.int64), ("market", np.int64)])
_RECENT_IDS = 16_381

SKIPS = (
    "unreadable line",
    "update is repeated or out of order",
    "update for an undefined market",
    "update for an undefined runner",
    "update outside pre-match betting",
)
_UNREADABLE, _OUT_OF_ORDER, _NO_MARKET, _NO_RUNNER, NOT_PRE_MATCH = range(len(SKIPS))
CURSOR = np.dtype(
    [
        ("file", np.int64),
        ("row", np.int64),  # how many lines have been begun
        ("at", np.int64),  # the start of the next line
        ("change", np.int64),  # the record of the change that is due, or ABSENT between lines
        ("definition", np.int64),  # what Python made of that change's definition
        ("open", np.int64),  # how many of this file's markets are before the off
    ]
)
UNREAD, EMPTY, APPLIED, UNSOUND = range(4)
AT_END, NONE_OPEN, NEEDS_MARKET, NEEDS_DEFINITION, NEEDS_ROOM, NEEDS_TAPE = range(6)
"""Why `advance` stopped."""


class State(NamedTuple):
    cursor: NDArray[Any]
    skipped: NDArray[np.int64]
    markets: NDArray[Any]
    recent: NDArray[Any]
    """A cache of the markets' rows, by the hash of the id."""

    @classmethod
    def empty(cls) -> "State":
        skipped = np.zeros(len(SKIPS), np.int64)
        return cls(np.zeros(1, CURSOR), skipped, np.zeros(0, MARKET), np.zeros(_RECENT_IDS, RECENT))


@lean
def _apply_update(tape: Tape, update: int, tables: Tables, row: int, side: int) -> bool:
    """Apply a runner's update to one of its ladders. Returns whether it touches the best price."""
    if side == TRADED:
        price = tape.numbers[update, _LAST_TRADED]
        traded = not np.isnan(price) and price != 0
        return traded and set_level(tables, row, 0.0, price, NO_LIMIT, traded)
    ladder, touched = tables.ladders[row], False
    for feed in range(_BACKS + side * _FEEDS, _LAYS + side * _FEEDS):
        delta = first_item(tape, update, feed)
        if delta == ABSENT or (ladder["feed"] and ladder["feed"] != feed):
            continue
        ladder["feed"] = feed
        price_at = FIRST + (feed != _BACKS and feed != _LAYS)
        while delta != ABSENT:
            # The best is the highest price to back, and otherwise the lowest price or level.
            key = tape.numbers[delta, FIRST] * (1 if feed == _BACKS else -1)
            price, size = tape.numbers[delta, price_at], tape.numbers[delta, price_at + 1]
            touched |= set_level(tables, row, key, price, size, size > 0)
            delta = tape.links[delta, NEXT]
    return touched


@lean
def _apply_change(tape: Tape, change: int, tables: Tables, market: Any) -> int:
    """Returns how many of its updates are for runners that the market lacks."""
    ladders, time, strays = tables.ladders, market["time"], 0
    is_open = market["status"] == OPEN and time != 0  # A time of 0 is none at all.
    row = market["chain"] if tape.links[change, _IMAGE] == 1 else 0
    while row:
        ladders[row]["depth"] = 0
        if is_open:
            show(tables, row, time, is_open)
        row = ladders[row]["next"]
    update = first_item(tape, change, _UPDATES)
    while update != ABSENT:
        runner = tape.numbers[update, ID]
        handicap = 0.0 if tape.links[update, _HANDICAP] == ABSENT else tape.numbers[update, _HANDICAP]
        row = market["chain"]
        while row and (ladders[row]["runner"] != runner or ladders[row]["handicap"] != handicap):
            row = ladders[row + TRADED]["next"]
        strays += not row
        for side in range(TRADED + 1 if row else 0):
            if _apply_update(tape, update, tables, row + side, side) and is_open:
                show(tables, row + side, time, is_open)
        update = tape.links[update, NEXT]
    return strays


# `scan` calls the interpreter's parser of floats, and so needs the GIL.
@compiled(_nrt=False, nogil=False)  # type: ignore[untyped-decorator]
def advance(text: NDArray[np.uint8], tape: Tape, tables: Tables, state: State) -> int:
    """Play on from the cursor, through no more records than the tape holds. Returns why it stopped."""
    cursor, skipped, room = state.cursor[0], state.skipped, len(tape.links)
    while True:
        if cursor["change"] == ABSENT:
            if cursor["at"] == len(text):
                return AT_END
            end, used = scan(text, cursor["at"], tape, room)
            if end == FULL:
                return NEEDS_ROOM if room < len(tape.links) else NEEDS_TAPE
            cursor["row"] += 1
            if end == MALFORMED:
                cursor["at"], blank = skip_line(text, cursor["at"])
                skipped[_UNREADABLE] += not blank
            else:
                cursor["at"], cursor["change"] = end, first_item(tape, ROOT, _CHANGES)
                room -= used
        while cursor["change"] != ABSENT:
            change, time = cursor["change"], tape.numbers[ROOT, TIME]
            hashed = tape.links[tape.links[change, ID], FIRST]
            recent = state.recent[hashed % _RECENT_IDS]
            if recent["hash"] != hashed:
                return NEEDS_MARKET
            market, following = state.markets[recent["market"]], tape.links[change, NEXT]
            if cursor["definition"] == UNSOUND or (market["status"] != UNDEFINED and np.isnan(time)):
                skipped[_UNREADABLE] += 1
                following = ABSENT
            elif time < market["time"]:
                skipped[_OUT_OF_ORDER] += 1
            elif tape.links[change, DEFINITION] != ABSENT and cursor["definition"] == UNREAD:
                return NEEDS_DEFINITION
            elif market["status"] == UNDEFINED:
                skipped[_NO_MARKET] += 1
            else:
                market["time"] = time
                cursor["open"] -= market["open_in"] == cursor["file"]
                if market["status"] == OFF:
                    market["open_in"] = 0
                    skipped[NOT_PRE_MATCH] += cursor["definition"] != APPLIED
                else:
                    market["open_in"] = cursor["file"]
                    cursor["open"] += 1
                    skipped[_NO_RUNNER] += _apply_change(tape, change, tables, market)
            cursor["change"], cursor["definition"] = following, UNREAD
        if not cursor["open"]:
            return NONE_OPEN
