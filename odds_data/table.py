"""A table as a source wrote it, which knows the file and row of every cell."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import polars as pl

from odds_data.errors import InputError
from odds_data.part import ROW, SOURCE, aside


@cache
def header_key(title: str) -> str:
    """The same key for `Home Team`, `home_team` and `HomeTeam`."""
    return re.sub(r"[^\w<>.]|_|(?<!\d)\.|\.(?!\d)", "", re.sub(r"(?<=\d),(?=\d)", ".", title.casefold()))


@dataclass
class Table:
    name: str
    frame: pl.DataFrame
    """Columns by `header_key`, and `SOURCE` and `ROW`."""
    titles: dict[str, str]
    """The header as written, by key. A repeated key ends in `#2`."""
    path: Path | None = None
    decimal_comma: bool = False
    """Whether `1,250` is known to be one and a quarter."""
    overflow: str | None = None
    """The key of a column beyond the header's last, which is empty unless a row's cells have slipped."""
    short_rows: Callable[[], set[int]] = set
    """Finds the rows that were written with fewer cells than the header."""
    from_workbook: bool = False
    metadata: dict[str, str] = field(default_factory=dict)
    forgiving: bool = False
    """A publisher's bad cell is set aside, since the user cannot mend it. Their own is an error."""
    set_aside: list[pl.DataFrame] = field(default_factory=list)

    @classmethod
    def of(cls, name: str, frame: pl.DataFrame, header: Sequence[str], first_row: int = 1) -> Table:
        titles: dict[str, str] = {}
        for position, title in enumerate(header):
            key, repeat = header_key(title) or f"#{position}", 1
            while key in titles:
                repeat += 1
                key = f"{header_key(title)}#{repeat}"
            titles[key] = title.strip()
        frame = frame.clone()
        frame.columns = list(titles)
        frame = frame.with_row_index(ROW, first_row).with_columns(pl.lit(name, pl.Categorical).alias(SOURCE))
        return cls(name, frame, titles)

    @classmethod
    def stack(cls, tables: Sequence[Table]) -> Table:
        """A publisher's files as one forgiving table, so that each column is parsed once."""
        frame = pl.concat([table.frame for table in tables], how="diagonal_relaxed")
        return replace(
            tables[0],
            frame=frame.rechunk(),
            titles={key: title for table in tables for key, title in table.titles.items()},
            decimal_comma=any(table.decimal_comma for table in tables),
            forgiving=True,
            set_aside=[frame for table in tables for frame in table.set_aside],
        )

    def has(self, *keys: str) -> bool:
        return all(key in self.titles for key in keys)

    def first(self, *keys: str) -> str | None:
        return next((key for key in keys if key in self.titles), None)

    def __getitem__(self, key: str | None) -> pl.Series:
        """A column, which is empty where the table lacks it."""
        if key is not None and key in self.frame:
            return self.frame[key]
        return pl.repeat(None, self.frame.height, dtype=pl.String, eager=True)

    def rows(self, **columns: pl.Series | pl.Expr) -> pl.DataFrame:
        """The given columns, with the file and row that they came from."""
        return self.frame[[SOURCE, ROW]].with_columns(**columns)

    def count(self, rows: pl.Series, reason: str, detail: pl.Series | None = None) -> None:
        """List rows as set aside."""
        if rows.any():
            listed = self.rows(detail=self[None] if detail is None else detail).filter(rows)
            self.set_aside.append(aside(listed, reason, pl.col("detail")))

    def skip(self, rows: pl.Series, reason: str | None, detail: pl.Series | None = None) -> None:
        """Drop rows, counting them if there is a `reason`."""
        if rows.any():
            if reason:
                self.count(rows, reason, detail)
            self.frame = self.frame.filter(~rows.fill_null(False))

    def reject(self, rows: pl.Series, key: str | None, kind: str, cure: str = "") -> None:
        """Report the cells of a column that are no `kind`, such as `price`."""
        if not rows.any():
            return
        title = self.titles.get(key or "", key)
        cells = self.rows(value=self[key]).filter(rows)
        if self.forgiving:
            detail = pl.format("{}: {}", pl.lit(title), pl.col("value").cast(pl.String).fill_null(""))
            self.set_aside.append(aside(cells, f"unreadable {kind}", detail))
            return
        source, row, value = cells.row(0)
        written = " ".join(str(value)[:60].split())
        cause = f"the {kind} is missing" if value is None else f"'{written}' is not a valid {kind}"
        others = f" {cells.height - 1:,} more rows are like it." if cells.height > 1 else ""
        raise InputError(f"{source}, row {row}, column '{title}': {cause}. {cure}".strip() + others)

    def refuse_repeated(self, keys: Iterable[str]) -> None:
        for key in keys:
            if self.has(key.partition("#")[0] + "#2"):
                raise InputError(f"{self.name}: two columns are called '{self.titles[key]}'. Rename one.")

    def where(self, position: int) -> str:
        return f"{self.frame[SOURCE][position]}, row {self.frame[ROW][position]}"
