"""Tables out of delimited text, workbooks, Parquet files and frames."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from odds_data.archives import damage_reported, unpacked
from odds_data.errors import InputError, UnrecognisedError
from odds_data.files import MAX_EXPANSION, File
from odds_data.part import ROW, SOURCE, aside_entry
from odds_data.table import Table, header_key

MAX_COLUMNS = 5000
_HEADER_SEARCH = 30
_WORD = re.compile(r"\0\s*[^\W\d_]")
_SURELY_A_HEADER = 12
_MOST_HEADERS = 1000
_HEAD_BYTES = 1 << 17
_CELL = r""" r=["']([A-Z]{1,7})(\d{1,12})["'][^/>]*>"""
"""The address of a cell that holds something."""
_POLARS_FAULTS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def tables_in(file: File) -> list[Table]:
    """One table, or one for each sheet of a workbook."""
    try:
        if file.is_workbook:
            tables = list(_sheets(file))
        else:
            tables = [_parquet(file) if file.is_parquet else _delimited(file)]
    except _POLARS_FAULTS as error:
        cause = str(error).splitlines()[0][:80]
        cure = "Save it again." if file.is_parquet else "Look for a stray or unclosed quotation mark."
        raise InputError(f"{file.name}: the table is damaged ({cause}). {cure}") from None
    for table in tables:
        table.path, table.from_workbook = file.path, file.is_workbook
    return tables


def first_table(path: Path, inputs: dict[str, str]) -> Table:
    """The table in a file that should hold one. Its checksum goes into `inputs`."""
    file = File.at(path)
    inputs[file.name] = file.sha256
    contents = unpacked(file)
    for content in contents:
        if tables := tables_in(content):
            others = [table.name for table in tables[1:]] + [member.name for member in contents]
            tables[0].set_aside += [aside_entry("table after the first is not read", name) for name in others]
            return tables[0]
    raise InputError(f"{file.name}: there is nothing in it.")


def table_of_frame(frame: Any, name: str) -> Table:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    elif not isinstance(frame, pl.DataFrame):
        frame = _from_pandas(frame, name)
    table = Table.of(name, frame, frame.columns)
    if all(dtype == pl.String for dtype in frame.dtypes[1:]):  # A header among the rows makes them text.
        _refuse_other_headers(table)
    return table


def _from_pandas(frame: Any, name: str) -> pl.DataFrame:
    if not type(frame).__module__.startswith("pandas") or not hasattr(frame, "columns"):
        raise InputError(f"Cannot read data from a {type(frame).__name__}. Give a name, a path or a frame.")
    if levels := [level for level in frame.index.names if level and level not in frame.columns]:
        frame = frame.reset_index(levels, allow_duplicates=True)
    # Text among numbers, as a workbook gives, fits no one type. As text it is read like a file's.
    loose = ((key, column) for key, column in frame.items() if str(column.dtype) == "object")
    mixed = [key for key, column in loose if len(set(map(type, column.dropna().to_numpy()))) > 1]
    # Polars has no periods, and no offsets of half an hour.
    types = dict.fromkeys(mixed, "string")
    for key, dtype in frame.dtypes.items():
        if hasattr(dtype, "freq"):
            types[key] = "string"
        elif str(getattr(dtype, "tz", "")).startswith(("UTC+", "UTC-")):
            types[key] = f"datetime64[{dtype.unit}, UTC]"
    try:
        return pl.from_pandas(frame.astype(types) if types else frame)
    except (ImportError, TypeError, ValueError) as error:
        raise InputError(f"{name}: the pandas frame cannot be converted: {error}") from None


def _check_size(file: File, rows: int, columns: int) -> None:
    """An empty cell takes no room in a file, but does in memory."""
    if columns > MAX_COLUMNS:
        raise InputError(f"{file.name}: over the limit of {MAX_COLUMNS:,} columns. Delete the stray ones.")
    if rows * columns > file.allowance:
        raise InputError(
            f"{file.name}: {rows:,} rows of {columns:,} columns is over the limit of {file.allowance:,} "
            "cells for a file of its size. Delete the empty rows and columns."
        )


def _parquet(file: File) -> Table:
    scan = pl.scan_parquet(file.data)
    _check_size(file, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
    table = table_of_frame(pl.read_parquet(file.data), file.name)
    table.metadata = pl.read_parquet_metadata(io.BytesIO(file.data))
    return table


def _words(cells: Sequence[str | None]) -> int:
    return len(_WORD.findall("\0" + "\0".join(filter(None, cells))))


def _header_row(rows: Sequence[Sequence[str | None]]) -> int:
    """The first row that is about as wordy as any: a title has fewer cells, and data has numbers."""
    words = [_words(row) for row in rows]
    return next(position for position, count in enumerate(words) if count >= 0.7 * max(words))


def _delimited(file: File) -> Table:
    text = file.utf8
    if b"\n" not in text[:_HEAD_BYTES]:
        text = text.replace(b"\r", b"\n")
    head = text[:_HEAD_BYTES].decode(errors="ignore")
    if not head.strip() or "\0" in head:
        raise UnrecognisedError(f"{file.name}: the file is {'not text' if file.data.strip() else 'empty'}.")
    if head.lstrip().startswith("<"):
        raise UnrecognisedError(f"{file.name}: this is a web page, not data. Download the file again.")
    lines = [line.rstrip("\r") for line in head.split("\n", _HEADER_SEARCH)[:_HEADER_SEARCH]]
    separator, position, header = _layout(lines)
    _check_size(file, text.count(b"\n") if len(header) > MAX_EXPANSION else 0, len(header))
    header = [*header, ""]
    frame = pl.read_csv(
        text,
        has_header=False,
        separator=separator,
        skip_lines=position + 1,
        schema=dict.fromkeys(map(str, range(len(header))), pl.String),
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
        raise_if_empty=False,
    )
    table = Table.of(file.name, frame, header, first_row=position + 2)
    first = next(filter(None, table.titles.values()), "").encode()
    if text.find(first, text.find(first) + 1) > 0:
        _refuse_other_headers(table)
    table.decimal_comma = separator == ";"
    table.overflow = f"#{len(header) - 1}"

    def short_rows() -> set[int]:
        rows = csv.reader(io.StringIO(text.decode(), newline=""), delimiter=separator)
        width = max(place for place, title in enumerate(header, 1) if title.strip())
        try:
            return {number for number, cells in enumerate(rows, 1) if len(cells) < width}
        except csv.Error as error:
            raise InputError(f"{file.name}: the table is damaged ({error}).") from None

    table.short_rows = short_rows
    return table


def _refuse_other_headers(table: Table) -> None:
    """Files that were pasted end to end can be read only if their columns are in the same order."""
    frame = table.frame.drop(SOURCE, ROW)
    first = next(
        (key for key, title in table.titles.items() if title and frame[key].dtype == pl.String), None
    )
    if first is None:
        return
    ours = [header_key(title) for title in table.titles.values()]
    for at in frame[first].str.ends_with(table.titles[first]).arg_true()[:_MOST_HEADERS]:
        theirs = [header_key(cell) if isinstance(cell, str) else "" for cell in frame.row(at)]
        is_header = len({*ours} & {*theirs} - {""}) > 2
        differs = any(other and one != other for one, other in zip(ours, theirs, strict=True))
        if is_header and differs:
            raise InputError(
                f"{table.where(at)}: a second header has other columns than the first. "
                "Give the files separately, or their folder."
            )


def _layout(lines: list[str]) -> tuple[str, int, list[str]]:
    """The separator, the header's line and its cells."""
    best = (0, ",", 0, [""])
    for separator in ",;\t|":
        if any(separator in line for line in lines) and best[0] <= _SURELY_A_HEADER:
            rows = list(_split(lines, separator))
            position = _header_row(rows)
            best = max(best, (_words(rows[position]), separator, position, rows[position]))
    return best[1:]


def _split(lines: list[str], separator: str) -> Iterator[list[str]]:
    for line in lines:
        cells = next(csv.reader([line.replace("\r", " ")], delimiter=separator, skipinitialspace=True), [])
        yield cells
        if _words(cells) > _SURELY_A_HEADER:
            return


def _check_sheets(file: File) -> None:
    """The workbook reader makes room for every cell up to the farthest, and cannot survive a refusal."""
    with damage_reported(file), zipfile.ZipFile(io.BytesIO(file.data)) as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                cells = pl.Series([archive.read(name).decode(errors="ignore")]).str.extract_all(_CELL)[0]
                column, row = cells.str.extract_groups(_CELL).struct.unnest()
                last = max(column.unique(), key=lambda letters: (len(letters), letters), default="")
                width = sum((ord(letter) - 64) * 26**place for place, letter in enumerate(last[::-1]))
                _check_size(file, int(row.cast(pl.Int64).top_k(1).sum()), width)


def _sheets(file: File) -> Iterator[Table]:
    import fastexcel

    if file.data.startswith(b"PK"):
        _check_sheets(file)
    try:
        book = fastexcel.read_excel(file.data)
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in book.sheet_names
        }
    except fastexcel.FastExcelError as error:
        raise InputError(f"{file.name}: the workbook is damaged ({str(error).splitlines()[0]}).") from None
    for name, frame in sheets.items():
        if frame.height:
            position = _header_row(frame.head(_HEADER_SEARCH).rows())
            header = [cell or "" for cell in frame.row(position)]
            label = file.name if len(sheets) == 1 else f"{file.name}[{name}]"
            table = Table.of(label, frame[position + 1 :], header, first_row=position + 2)
            _refuse_other_headers(table)
            yield table
