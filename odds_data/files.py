"""Files as bytes: folders walked, archives opened, and the limits on their size."""

import bz2
import codecs
import gzip
import hashlib
import io
import math
import posixpath
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any

from odds_data.errors import InputError

MAX_BYTES = 2 << 30
"""The most that one file may hold, unpacked."""
MAX_EXPANSION = 200
"""How many times its own size an archive may unpack to, beyond `FREE_EXPANSION`."""
FREE_EXPANSION = 64 << 20
MAX_ARCHIVE_DEPTH = 3

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "utf_16_le"]
_ZIP = b"PK\x03\x04"
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, tarfile.TarError, zipfile.BadZipFile)


@dataclass(frozen=True)
class File:
    name: str
    """What messages call it. It holds no folders above the one that the user named."""
    data: bytes
    path: Path | None = None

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
        if not self.data.startswith(_ZIP):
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
    """Every file in a fixed order, but for hidden ones and the ledgers of saved runs."""
    paths = sorted(folder.rglob("*"))
    ledgers = {file for path in paths if path.name == "summary.json" for file in _saved_with(path)}
    name, depth = folder.resolve().name, len(folder.parts)
    for path in paths:
        inner = path.parts[depth:]
        if not _hidden(inner) and path not in ledgers and path.is_file():
            yield File.at(path, posixpath.join(name, *inner))


def _saved_with(summary: Path) -> list[Path]:
    """A run's bets look like quotes, and its forecasts like results."""
    try:
        return [summary, *(summary.parent / name for name in File.at(summary).json()["files"])]
    except (InputError, LookupError, TypeError):
        return []


def _hidden(parts: Sequence[str]) -> bool:
    return any(part.startswith((".", "~$", "__MACOSX")) for part in parts)


def unpacked(file: File) -> Iterator[File]:
    """The file itself, or what it holds if it is a gzip, bz2, zip or tar archive, unpacked in memory."""
    return _Unpacker(file).files(file, 0)


class _Unpacker:
    """One allowance covers all levels, so that nesting cannot multiply it."""

    def __init__(self, outermost: File) -> None:
        self.name = outermost.name
        self.allowance = outermost.allowance

    def files(self, file: File, depth: int) -> Iterator[File]:
        members = self._members(file)
        if members is None:
            yield file
            return
        if depth == MAX_ARCHIVE_DEPTH:
            raise InputError(f"{self.name}: archives are nested over {MAX_ARCHIVE_DEPTH} deep. Unpack it.")
        while True:
            with damage_reported(file):
                member = next(members, None)
            if member is None:
                return
            yield from self.files(member, depth + 1)

    def _members(self, file: File) -> Iterator[File] | None:
        data = file.data
        if data.startswith(b"\x1f\x8b") or (data.startswith(b"BZh") and data[4:10] == b"1AY&SY"):
            return self._stream(file)
        if data[257:262] == b"ustar":
            return self._tar(file)
        if not data.startswith(_ZIP):
            return None
        with damage_reported(file):
            archive = zipfile.ZipFile(io.BytesIO(data))
            if not file.is_workbook:
                return self._zip(file, archive)
            for entry in archive.infolist():
                self._check(entry.file_size)
        return None

    def _stream(self, file: File) -> Iterator[File]:
        opener: Any = bz2.open if file.data.startswith(b"BZh") else gzip.open
        yield File(file.name, self._read(opener(io.BytesIO(file.data))), file.path)

    def _tar(self, file: File) -> Iterator[File]:
        with tarfile.open(fileobj=io.BytesIO(file.data), mode="r:") as archive:
            for entry in archive:
                if (
                    entry.isfile()
                    and not _hidden(PurePosixPath(entry.name).parts)
                    and (stream := archive.extractfile(entry))
                ):
                    yield File(f"{file.name}/{entry.name}", self._read(stream))

    def _zip(self, file: File, archive: zipfile.ZipFile) -> Iterator[File]:
        for entry in archive.infolist():
            if not entry.is_dir() and not _hidden(PurePosixPath(entry.filename).parts):
                yield File(f"{file.name}/{entry.filename}", self._read(archive.open(entry)))

    def _read(self, stream: IO[bytes]) -> bytes:
        data = stream.read(min(self.allowance, MAX_BYTES) + 1)
        self._check(len(data))
        return data

    def _check(self, size: int) -> None:
        self.allowance -= size
        if self.allowance < 0 or size > MAX_BYTES:
            raise InputError(
                f"{self.name}: unpacks past the limit of {MAX_EXPANSION} times its size, "
                f"or {MAX_BYTES >> 30} GiB a file. If it is sound, unpack it yourself."
            )


@contextmanager
def damage_reported(file: File) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{file.name}: the archive is damaged: {error}.") from None
