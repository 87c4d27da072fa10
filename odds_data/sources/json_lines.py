"""A line of JSON read into a table of numbers, for compiled code.

A decoder makes a Python object of every value, which alone costs more than a whole compiled reader.

Each object, array and string that the layout names becomes a record: a row of `Tape.links`. Its members
fill the slots from `FIRST` on, in the layout's order, whatever their order in the text. A slot holds a
number (read it from `Tape.numbers`), 1 or 0 for a boolean, or the row of another record. The items of a
list hang from it in a chain, through `NEXT`. What is missing or null is `ABSENT`, and NaN as a number.
"""

import io
import re
from collections.abc import Collection
from functools import reduce
from typing import Any, NamedTuple

import msgspec
import numba
import numpy as np
from numpy.typing import NDArray

from odds_data.compiled import int64, lean

NEXT, START, END, FIRST = range(4)
"""The slots of a record. `START` and `END` bound its text. A string's `FIRST` is its hash."""
ABSENT = -1
_SPARE, ROOT = 0, 1
"""The records for what the layout does not name, and for the line's own value."""
_ANYTHING, _LINE = 0, 1
"""Their nodes in the layout."""
MALFORMED, FULL = -1, -2
_WIDTH, _MAX_DEPTH = 13, 1000

_OBJECT, _ARRAY, _STRING, _NUMBER, _BOOLEAN, _NULL = (1 << bit for bit in range(6))
_OPENINGS = {
    _OBJECT: b"{",
    _ARRAY: b"[",
    _STRING: b'"',
    _NUMBER: b"-0123456789",
    _BOOLEAN: b"tf",
    _NULL: b"n",
}
_KINDS = np.array([sum(kind for kind in _OPENINGS if byte in _OPENINGS[kind]) for byte in range(256)])
_TYPES = {dict: _OBJECT, list: _ARRAY, tuple: _ARRAY, str: _STRING, float: _NUMBER, bool: _BOOLEAN}
_WORDS = np.frombuffer(b"null true false ", np.uint8)
_TAB, _NEWLINE, _RETURN, _SPACE, _QUOTE, _COMMA, _COLON = b'\t\n\r ",:'
_PLUS, _MINUS, _POINT, _ZERO, _NINE, _SMALL_E, _BIG_E, _TRUE, _END_OBJECT, _END_ARRAY = b"+-.09eEt}]"
_QUOTED = re.compile(rb'"(?:[^"\\\n]++|\\.)*+"?')
_BASE = 6364136223846793005
"""Of the polynomial that hashes a string to 64 bits: the multiplier of Knuth's MMIX generator."""
_EXACT_DIGITS = 15
"""Floats hold so many digits and their power of ten exactly, so the quotient is rounded only once."""
_POWERS = np.array([float(10**power) for power in range(_EXACT_DIGITS + 1)])
_python_float = numba.types.ExternalFunction(
    "PyOS_string_to_double", numba.float64(numba.uintp, numba.uintp, numba.uintp)
)

_Text = Any
"""An array's `flat`, which spares every byte the check for a negative index."""
_NODE = np.dtype([(name, np.int64) for name in ("kinds", "key", "first", "members", "required", "is_list")])
_FRAME = np.dtype([(name, np.int64) for name in ("node", "record", "last", "count", "closer")])


class Tape(NamedTuple):
    layout: NDArray[Any]
    """The nodes of the shape. The members of a node are side by side."""
    links: NDArray[np.int64]
    numbers: NDArray[np.float64]
    """The same memory as `links`."""
    stack: NDArray[Any]

    @classmethod
    def of(cls, layout: NDArray[Any], records: int) -> "Tape":
        links = np.empty((records, _WIDTH), np.int64)
        return cls(layout, links, links.view(np.float64), np.empty(_MAX_DEPTH, _FRAME))


def layout_of(shape: Any, required: Collection[str]) -> NDArray[Any]:
    """A shape is `float`, `bool`, `str`, a dict or tuple of shapes, or a list of one dict or tuple.

    Other keys are passed over, so `{}` takes any object. Required keys come first in their dict.
    """
    nodes, queue = [(~0, 0, 0, 0, 0, False)], [("", shape)]
    for key, one in queue:
        members = [*one.items()] if isinstance(one, dict) else []
        members += [("", item) for item in one] if isinstance(one, list | tuple) else []
        assert FIRST + len(members) <= _WIDTH
        kinds = _TYPES[one if isinstance(one, type) else type(one)]
        kinds |= _NULL if key and key not in required else 0
        needed = sum(isinstance(one, tuple) or name in required for name, _ in members)
        hashed = reduce(lambda total, byte: total * _BASE + byte, key.encode(), 1)
        signed = (hashed + 2**63) % 2**64 - 2**63
        nodes.append((kinds, signed, len(queue) + 1, len(members), needed, isinstance(one, list)))
        queue += members
    return np.array(nodes, _NODE)


def scannable(text: bytes) -> bytes:
    """The text as `scan` needs it: ending in a newline, with sound escapes, and no quote inside a string."""
    if b"\\" in text:
        text = b"".join(_respelled(line) if b"\\" in line else line for line in io.BytesIO(text))
    return text if text.endswith(b"\n") else text + b"\n"


def _respelled(line: bytes) -> bytes:
    def usual(string: re.Match[bytes]) -> bytes:
        inside = msgspec.json.encode(msgspec.json.decode(string[0]))[1:-1]
        return b'"%s"' % inside.replace(rb"\"", rb"\u0022")

    try:
        return _QUOTED.sub(usual, line)
    except msgspec.DecodeError:
        return b"\0" + line


@lean
def first_item(tape: Tape, record: int, slot: int) -> int:
    """Of the list in a slot."""
    items = tape.links[record, slot]
    return ABSENT if items == ABSENT else tape.links[items, NEXT]


@lean
def skip_line(text: NDArray[np.uint8], at: int) -> tuple[int, bool]:
    """Where the next line starts, and whether this one is blank."""
    blank = True
    while text[at] != _NEWLINE:
        blank &= text[at] == _SPACE or _TAB <= text[at] <= _RETURN
        at += 1
    return at + 1, blank


@lean
def _after_space(text: _Text, at: int) -> int:
    while text[at] <= _SPACE and (text[at] == _SPACE or text[at] == _TAB or text[at] == _RETURN):
        at += 1
    return at


@lean
def _string(text: _Text, at: int) -> tuple[int, int]:
    """Where it ends, and its hash."""
    hashed = 1
    at += 1
    while text[at] != _QUOTE:
        if text[at] < _SPACE:
            return MALFORMED, 0
        hashed = hashed * _BASE + text[at]
        at += 1
    return at + 1, hashed


@lean
def _digits(text: _Text, at: int, value: int) -> tuple[int, int]:
    while _ZERO <= text[at] <= _NINE:
        value = value * 10 + (text[at] - _ZERO)
        at += 1
    return at, value


@lean
def _number(text: _Text, start: int, address: int, spare: int) -> tuple[int, float]:
    """Where it ends, and its value. Python's parser reads a long one, and notes its end at `spare`."""
    first = start + (text[start] == _MINUS)
    at, digits = _digits(text, first, int64(0))
    sound = at == first + 1 or (at > first and text[first] != _ZERO)
    count, decimals = at - first, 0
    if text[at] == _POINT:
        point = at + 1
        at, digits = _digits(text, point, digits)
        decimals = at - point
        sound &= decimals > 0
    if text[at] == _SMALL_E or text[at] == _BIG_E:
        exponent = at + 1 + (text[at + 1] == _PLUS or text[at + 1] == _MINUS)
        at, _ = _digits(text, exponent, digits)
        sound &= at > exponent
    elif sound and count + decimals <= _EXACT_DIGITS:
        return at, (-digits if first > start else digits) / _POWERS[decimals]
    if not sound:
        return MALFORMED, 0.0
    return at, _python_float(address + start, spare, 0)


@lean
def _after_word(text: _Text, at: int) -> int:
    letter = 0
    while _WORDS[letter] != text[at]:
        letter += 5
    while _WORDS[letter] == text[at] != _SPACE:
        letter += 1
        at += 1
    return at if _WORDS[letter] == _SPACE else MALFORMED


@lean
def scan(codes: NDArray[np.uint8], at: int, tape: Tape, room: int) -> tuple[int, int]:
    """Read the line at `at` into at most `room` records. The caller must hold the GIL.

    Returns where the next line starts, or `MALFORMED` or `FULL`, and how many records it took.
    """
    layout, links, numbers, stack = tape
    text = codes.flat
    node, record, slot, depth, used = _LINE, _SPARE, NEXT, 0, ROOT
    while True:
        # A value of the shape `node` is due, and goes to `slot` of `record`.
        at = _after_space(text, at)
        kind, own = _KINDS[text[at]], _SPARE
        if not kind & layout[node]["kinds"] or depth == _MAX_DEPTH:
            return MALFORMED, used
        if node != _ANYTHING and kind <= _STRING:
            if used >= room:
                return FULL, used
            own = links[record, slot] = used
            used += 1
            for column in range(_WIDTH):
                links[own, column] = ABSENT
            links[own, START] = at
        if kind == _NUMBER:
            at, number = _number(text, at, codes.ctypes.data, links.ctypes.data)
            numbers[record, slot] = number
            if node != _ANYTHING and np.isinf(number):
                return MALFORMED, used
        elif kind == _STRING:
            at, links[own, FIRST] = _string(text, at)
            links[own, END] = at
        elif kind <= _ARRAY:
            frame = stack[depth]
            frame["node"], frame["record"], frame["last"], frame["count"] = node, own, own, 0
            frame["closer"] = _END_OBJECT if kind == _OBJECT else _END_ARRAY
            depth += 1
            at += 1
        else:
            links[record, slot] = ABSENT if kind == _NULL else text[at] == _TRUE
            at = _after_word(text, at)
        if at == MALFORMED:
            return MALFORMED, used

        # Close what ends here.
        while True:
            at = _after_space(text, at)
            if not depth:
                return (at + 1 if text[at] == _NEWLINE else MALFORMED), used
            frame = stack[depth - 1]
            shape, record = layout[frame["node"]], frame["record"]
            if text[at] != frame["closer"]:
                break
            for member in range(shape["required"]):
                if links[record, FIRST + member] == ABSENT:
                    return MALFORMED, used
            at += 1
            depth -= 1
            links[record, END] = at

        # Find which member comes next.
        member = frame["count"]
        frame["count"] += 1
        if member:
            if text[at] != _COMMA:
                return MALFORMED, used
            at = _after_space(text, at + 1)
        if frame["closer"] == _END_OBJECT:
            if text[at] != _QUOTE:
                return MALFORMED, used
            at, key = _string(text, at)
            if at == MALFORMED:
                return MALFORMED, used
            at = _after_space(text, at)
            if text[at] != _COLON:
                return MALFORMED, used
            at += 1
            member = 0
            while member < shape["members"] and layout[shape["first"] + member]["key"] != key:
                member += 1
        elif member == shape["required"] > 0:
            return MALFORMED, used
        if shape["is_list"]:
            node, slot = shape["first"], NEXT
            record = frame["last"]
            frame["last"] = used
        elif member < shape["members"]:
            node, slot = shape["first"] + member, FIRST + member
        else:
            node, record = _ANYTHING, _SPARE
