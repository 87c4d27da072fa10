"""Compressed files and archives, unpacked in memory within a limit."""

import bz2
import gzip
import io
import tarfile
import zipfile
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePosixPath
from typing import IO, Any

from odds_data.errors import InputError
from odds_data.files import MAX_BYTES, MAX_EXPANSION, ZIP, File, is_hidden

MAX_ARCHIVE_DEPTH = 3
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, tarfile.TarError, zipfile.BadZipFile)
_AHEAD = 2


def unpacked(file: File) -> Iterator[File]:
    """The file itself, or what it holds if it is a gzip, bz2, zip or tar archive, unpacked in memory."""
    return _Unpacker(file).files(file, 0)


def inflating_ahead(files: Iterable[File], allowance: int | None = None) -> Iterator[File]:
    """Decompress the next files on both cores, since that takes far longer than reading them."""
    waiting = deque[File]()
    with ThreadPoolExecutor(_AHEAD) as cores:
        for file in files:
            if _is_compressed(file):
                file = replace(file, inflating=cores.submit(_inflated, file, allowance or file.allowance))
            waiting.append(file)
            while len(waiting) > (_AHEAD if file.inflating else 0):
                yield waiting.popleft()
        yield from waiting


def _is_compressed(file: File) -> bool:
    return file.data.startswith(b"\x1f\x8b") or (
        file.data.startswith(b"BZh") and file.data[4:10] == b"1AY&SY"
    )


def _inflated(file: File, allowance: int) -> bytes:
    opener: Any = bz2.open if file.data.startswith(b"BZh") else gzip.open
    return _at_most(opener(io.BytesIO(file.data)), allowance)


def _at_most(stream: IO[bytes], allowance: int) -> bytes:
    """One byte more shows that the limit is passed."""
    return stream.read(min(allowance, MAX_BYTES) + 1)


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
        if _is_compressed(file):
            return self._stream(file)
        if data[257:262] == b"ustar":
            return inflating_ahead(self._tar(file), self.allowance)
        if not data.startswith(ZIP):
            return None
        with damage_reported(file):
            archive = zipfile.ZipFile(io.BytesIO(data))
            if not file.is_workbook:
                return inflating_ahead(self._zip(file, archive), self.allowance)
            for entry in archive.infolist():
                self._check(entry.file_size)
        return None

    def _stream(self, file: File) -> Iterator[File]:
        data = file.inflating.result() if file.inflating else _inflated(file, self.allowance)
        self._check(len(data))
        yield File(file.name, data, file.path)

    def _tar(self, file: File) -> Iterator[File]:
        with tarfile.open(fileobj=io.BytesIO(file.data), mode="r:") as archive:
            for entry in archive:
                if (
                    entry.isfile()
                    and not is_hidden(PurePosixPath(entry.name).parts)
                    and (stream := archive.extractfile(entry))
                ):
                    yield File(f"{file.name}/{entry.name}", self._read(stream))

    def _zip(self, file: File, archive: zipfile.ZipFile) -> Iterator[File]:
        for entry in archive.infolist():
            if not entry.is_dir() and not is_hidden(PurePosixPath(entry.filename).parts):
                yield File(f"{file.name}/{entry.filename}", self._read(archive.open(entry)))

    def _read(self, stream: IO[bytes]) -> bytes:
        data = _at_most(stream, self.allowance)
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
