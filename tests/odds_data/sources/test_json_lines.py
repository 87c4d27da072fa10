"""The compiled scanner against msgspec: the same lines are refused, and the rest give the same values."""

import math

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from odds_data.compiled import compiled
from odds_data.sources.json_lines import (
    ABSENT,
    END,
    FIRST,
    FULL,
    MALFORMED,
    NEXT,
    ROOT,
    START,
    Tape,
    layout_of,
    scan,
    scannable,
)


class Item(msgspec.Struct):
    id: float
    name: str | None = None
    pairs: list[tuple[float, float]] | None = None


class Line(msgspec.Struct):
    number: float | None = None
    flag: bool | None = None
    items: list[Item] | None = None


SHAPE = {"number": float, "flag": bool, "items": [{"id": float, "name": str, "pairs": [(float, float)]}]}
LAYOUT = layout_of(SHAPE, required={"id"})
SOUND = (
    rb'{"other":[1e999,{"number":"x"},null],"flag":true,"number":-1.5e2,'
    rb'"items":[{"pairs":[[1.01,20],[0,3]],"id":7},{"id":0.5,"name":"a\"\\\u00e9"}]}'
)
PIECES = [
    *(bytes([byte]) for byte in b'{}[]",:\\ \t\r\x0c\x00019-+.eE'),
    *(b"", b"null", b"true", b"false", b"nul", b"NaN", b"[]", b"{}", b"1e999", rb"\ud800", rb"\u0069"),
    *(b'"id":null,', b'"flag":false,', b'"items":null,', b',"number":2', b',"pairs":[]'),
]


@compiled(_nrt=False, nogil=False)
def scan_first_line(text, tape):
    return scan(text, 0, tape, len(tape.links))[0]


def value_at(tape, text, record, slot, shape):
    link = tape.links[record, slot]
    if link == ABSENT:
        return None
    if shape is float:
        return float(tape.numbers[record, slot])
    return bool(link) if shape is bool else record_at(tape, text, link, shape)


def record_at(tape, text, record, shape):
    if shape is str:
        return msgspec.json.decode(text[tape.links[record, START] : tape.links[record, END]])
    if isinstance(shape, list):
        items = []
        while (record := tape.links[record, NEXT]) != ABSENT:
            items.append(record_at(tape, text, record, shape[0]))
        return items
    members = shape.values() if isinstance(shape, dict) else shape
    values = [value_at(tape, text, record, slot, one) for slot, one in enumerate(members, FIRST)]
    return dict(zip(shape, values, strict=True)) if isinstance(shape, dict) else tuple(values)


def scanned(line, records=100):
    text, tape = scannable(line), Tape.of(LAYOUT, records)
    end = scan_first_line(np.frombuffer(text, np.uint8), tape)
    return record_at(tape, text, ROOT, SHAPE) if end == len(text) else end


def decoded(line):
    try:
        return msgspec.to_builtins(msgspec.json.decode(line, type=Line))
    except msgspec.DecodeError:
        return MALFORMED


def test_members_are_found_by_key_and_others_are_passed_over():
    items = [
        {"id": 7, "name": None, "pairs": [(1.01, 20), (0, 3)]},
        {"id": 0.5, "name": 'a"\\é', "pairs": None},
    ]
    assert scanned(SOUND) == {"number": -150, "flag": True, "items": items}


@pytest.mark.parametrize("lost", [0, 1, 4, len(SOUND)])
def test_any_one_splice(lost):
    lines = [SOUND[:at] + piece + SOUND[at + lost :] for at in range(len(SOUND) + 1) for piece in PIECES]
    assert [line for line in lines if scanned(line) != decoded(line)] == []


@settings(max_examples=200, deadline=None)
@given(st.from_regex(r"-?(0|[1-9][0-9]{0,20})(\.[0-9]{1,20})?([eE][-+]?[0-9]{1,3})?", fullmatch=True))
def test_a_number_is_the_nearest_float(written):
    expected = {"number": float(written), "flag": None, "items": None}
    assert scanned(b'{"number":%s}' % written.encode()) == (
        MALFORMED if math.isinf(float(written)) else expected
    )


def test_a_line_that_needs_more_records_says_so():
    line = b'{"items":[{"id":1},{"id":2}]}'
    assert scanned(line, records=4) == FULL
    assert scanned(line, records=5) == decoded(line)
