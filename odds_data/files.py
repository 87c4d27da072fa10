"""Files as bytes: folders walked, and the limits on their size."""

import codecs
import hashlib
import math
import posixpath
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from odds_data.errors import InputError

MAX_BYTES = 2 << 30
"""The most that one file may hold, unpacked."""
MAX_EXPANSION = 200
"""How many times its own size an archive may unpack to, beyond `FREE_EXPANSION`."""
FREE_EXPANSION = 64 << 20

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "utf_16_le"]
ZIP = b"PK\x03\x04"
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class File:
    name: str
    """What messages call it. It holds no folders above the one that the user named."""
    data: bytes
    path: Path | None = None
    inflating: Future[bytes] | None = None
    """Its content, where that is being decompressed ahead of use."""

    @classmethod
    def at(cls, path: Path, name: str | None = None) -> "File":
        try:
            if path.stat().st_size > MAX_BYTES:
                raise InputError(f"{path}: larger than the limit of {MAX_BYTES >> 30} GiB. Split it.")
            return cls(name or path.name, path.read_bytes(), path)
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}.") from None

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    @property
    def allowance(self) -> int:
        """The most bytes, or cells of a table, that it may unpack to."""
        return FREE_EXPANSION + MAX_EXPANSION * len(self.data)

    @property
    def is_workbook(self) -> bool:
        if not self.data.startswith(ZIP):
            return self.data.startswith(_OLD_WORKBOOK)
        return b"xl/workbook." in self.data or b"opendocument.spreadsheet" in self.data[:100]

    @property
    def is_parquet(self) -> bool:
        return self.data.startswith(b"PAR1")

    @cached_property
    def utf8(self) -> bytes:
        """The text, without a byte-order mark."""
        if self.data.isascii() and b"\0" not in self.data[:4]:
            return self.data
        from charset_normalizer import from_bytes

        data = self.data.removeprefix(codecs.BOM_UTF8)
        readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
        # The library ranks by how much a text is like prose, which a list of teams is not.
        ranked = sorted(readings, key=lambda one: ("\0" in str(one)[:4], _rank(one.could_be_from_charset)))
        return str(ranked[0]).encode() if ranked else b""

    def json(self) -> Any:
        from pydantic_core import from_json

        try:
            return from_json(self.utf8)
        except ValueError as error:
            raise InputError(f"{self.name}: not valid JSON, or nested over 200 deep: {error}.") from None


def _rank(encodings: list[str]) -> int:
    return min(map(_ENCODINGS.index, encodings))


def files_under(folder: Path) -> Iterator[File]:
    """Every file in order of name, with 9 before 10, but for hidden ones and the ledgers of saved runs."""
    paths = sorted(folder.rglob("*"), key=lambda path: (re.sub(r"\d+", _padded, path.as_posix()), path))
    ledgers = {file for path in paths if path.name == "summary.json" for file in _saved_with(path)}
    name, depth = folder.resolve().name, len(folder.parts)
    for path in paths:
        inner = path.parts[depth:]
        if not is_hidden(inner) and path not in ledgers and path.is_file():
            yield File.at(path, posixpath.join(name, *inner))


def _padded(number: re.Match[str]) -> str:
    return number[0].zfill(20)


def _saved_with(summary: Path) -> list[Path]:
    """A run's bets look like quotes, and its forecasts like results."""
    try:
        return [summary, *(summary.parent / name for name in File.at(summary).json()["files"])]
    except (InputError, LookupError, TypeError):
        return []


def is_hidden(parts: Sequence[str]) -> bool:
    return any(part.startswith((".", "~$", "__MACOSX")) for part in parts)
