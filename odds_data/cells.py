"""Columns of a table as names, numbers, flags and words from a list."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any
from unicodedata import normalize

import polars as pl

from odds_data.errors import InputError
from odds_data.schema import distinct
from odds_data.table import Table, header_key

BLANKS = ("", "-", "--", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none", "nat")
_NO_LABEL = {"", "#N/A", "#REF!", "#VALUE!", "#NAME?", "nan", "NaN", "<NA>"}
"""What a failed lookup leaves. Other blanks, such as `NA`, can be names."""
_MOST_COUNTED = 1e6
_NEGATIVE = re.compile(r"\s*[-−–]\d")
_FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1", "-1", "neutral", "wahr", "vrai"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0", "home", "falsch", "faux"), False
)


def by_value(column: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Convert each distinct value once."""
    values = distinct(column)
    converted = convert(values)
    if converted.equals(values, check_dtypes=True):
        return column
    return column.replace_strict(values, converted, default=None, return_dtype=converted.dtype)


def as_text(table: Table, key: str | None) -> pl.Series:
    column = table[key]
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        raise InputError(f"{table.name}: column '{table.titles[column.name]}' holds {column.dtype} values.")
    return column.cast(pl.String)


def is_blank(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().str.to_lowercase().is_in(BLANKS).fill_null(True)


def labels(table: Table, key: str | None) -> pl.Series:
    """Text that repeats, such as teams, with tidy spaces."""

    def tidy(values: pl.Series) -> pl.Series:
        visible = (value.replace("\u200b", "").replace("\ufeff", "") for value in values.to_list())
        tidied = (normalize("NFC", " ".join(each.split())) for each in visible)
        return pl.Series([None if each in _NO_LABEL else each for each in tidied], dtype=pl.String)

    return by_value(as_text(table, key), tidy)


def seasons(table: Table, key: str | None) -> pl.Series:
    """`2023/24` or `2023`, however a spreadsheet or a publisher has written it."""

    def tidy(values: pl.Series) -> pl.Series:
        years = values.str.replace(r"^(\d)[,. ]?(\d{3})([.,]0+)?$", "$1$2")
        return years.str.replace(r"^(\d{4})/\d\d(\d\d)$", "$1/$2")

    return by_value(labels(table, key), tidy)


def identifiers(table: Table, key: str | None) -> pl.Series:
    """Text that is all but unique. A spreadsheet's 7.0 and a database's 7.00 are 7."""
    text = as_text(table, key)
    if table[key].dtype.is_float():
        return text.str.strip_suffix(".0").replace("NaN", None)
    if table[key].dtype.is_integer():
        return text
    text = text.str.strip_chars()
    if text.filter(text.str.ends_with("0")).str.contains(".0", literal=True).any():
        text = text.str.replace(r"^(\d+)\.0+$", "$1")
    return text.replace("", None) if (text == "").any() else text


def numbers(table: Table, key: str | None, kind: str = "number") -> pl.Series:
    column = table[key]
    typed = column.dtype.is_numeric()
    values = (column if typed else as_text(table, key)).cast(pl.Float64, strict=False)
    if values.null_count() == column.null_count() and math.isfinite(values.sum()):
        return values
    text = as_text(table, key)
    if not typed:
        values = by_value(text, lambda written: _written_numbers(table, text, written))
    values = values.set(~values.is_finite().fill_null(True), None)
    table.reject(values.is_null() & ~by_value(text, is_blank).fill_null(True), key, kind)
    return values


def _written_numbers(table: Table, column: pl.Series, written: pl.Series) -> pl.Series:
    text = written.str.strip_chars().str.replace_all(r"[−–]", "-").str.replace(r"^['£$€]\s*|\s*[£$€]$", "")
    text = text.str.replace_all(r"(\d)[\s'\u2019](\d{3})", "$1$2")
    grouped = text.str.contains(r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$")
    with_comma = text.str.contains(r"^[+-]?(\d*|\d{1,3}(\.\d{3})+),\d+$")
    if table.decimal_comma or (with_comma & ~grouped).any():
        text = text.str.replace_all(".", "", literal=True).str.replace(",", ".").zip_with(with_comma, text)
    elif (grouped & with_comma).any() and not text.str.contains(r"\.|^[+-]?\d{3}$").any():
        value = written.filter(grouped & with_comma).sort()[0]
        raise InputError(
            f"{table.where(column.index_of(value) or 0)}: the comma in '{value}' may mark decimals or "
            "thousands. Write the column with decimal points."
        )
    return text.str.replace_all(",", "").zip_with(grouped, text).cast(pl.Float64, strict=False)


def counts(table: Table, key: str | None, kind: str = "score") -> pl.Series:
    column: Any = table[key]
    if column.dtype.is_integer() and 0 <= (column.min() or 0) <= (column.max() or 0) <= _MOST_COUNTED:
        return table[key].cast(pl.Int32)
    values = numbers(table, key, kind)
    odd = ~values.is_between(0, _MOST_COUNTED) | (values != values.floor())
    table.reject(odd, key, kind, "It must be a whole number, 0 or more.")
    return (values.set(odd.fill_null(False), None) if odd.any() else values).cast(pl.Int32)


def _word_key(text: str) -> str:
    """A header's key has no punctuation, but a result of -1 is not 1. A result of 1.0 is."""
    return ("-" if _NEGATIVE.match(text) else "") + header_key(text).removesuffix(".0")


def words(
    table: Table, key: str | None, meanings: Mapping[str, Any], dtype: pl.DataType, kind: str | None
) -> pl.Series:
    """What each cell means, looked up by `header_key`. With no `kind`, other words are left empty."""
    text = as_text(table, key)

    def look_up(values: pl.Series) -> pl.Series:
        return pl.Series([meanings.get(_word_key(value)) for value in values], dtype=dtype)

    found = by_value(text, look_up)
    if kind and found.null_count() > text.null_count():
        known = list(dict.fromkeys(str(meaning).lower() for meaning in meanings.values()))
        cure = f"Use one of: {', '.join(known[:12])}."
        table.reject(found.is_null() & ~is_blank(text), key, kind, cure)
    return found


def flags(table: Table, key: str | None) -> pl.Series:
    if table[key].dtype == pl.Boolean:
        return table[key]
    return words(table, key, _FLAGS, pl.Boolean(), "flag")


def inferred(table: Table, key: str) -> pl.Series:
    """A column of unknown meaning: numbers if all of it is numbers, else as it stands."""
    column = table[key]
    if column.dtype != pl.String:
        return column
    try:
        return numbers(Table(table.name, table.frame, table.titles, None, table.decimal_comma), key)
    except InputError:
        return column
