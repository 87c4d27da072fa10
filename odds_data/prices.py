"""Columns of prices, in any of the three notations, as quotes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from odds_data import cells
from odds_data.part import aside
from odds_data.schema import QUOTES
from odds_data.table import Table

_FRACTION = r"^\s*(\d+(?:\.\d+)?)\s*[/-]\s*(\d+)\s*$"
_EVENS = r"(?i)^\s*(evens?|evs?)\s*$"
_CURES = {
    "decimal": "The prices were read as decimal, like 2.50; --odds-format says otherwise.",
    "fractional": "The prices were read as fractional, like 6/4; --odds-format says otherwise.",
    "american": "The prices were read as American, like +150 or -200; --odds-format says otherwise.",
}


class PriceColumn(NamedTuple):
    """What the prices in one column of a table are for."""

    key: str
    bookmaker: str
    market: str
    selection: str
    timing: str = "close"
    line: pl.Series | float | None = None


def decimal_prices(table: Table, keys: Sequence[str], notation: str | None) -> dict[str, pl.Series]:
    """The columns as decimal prices. One notation holds for them all."""
    if notation is None and any(_has_fractions(table[key]) for key in keys):
        return {key: _fractional(table, key, whole_numbers=False) for key in keys}
    if notation == "fractional":
        return {key: _fractional(table, key, whole_numbers=True) for key in keys}
    numeric = _evens_as_hundred(table, keys, notation)
    values = {key: cells.numbers(numeric, key, "price") for key in keys}
    american = notation == "american" if notation else looks_american(list(values.values()))
    for key, column in values.items():
        unreal = column.abs() < 100 if american else column < 0
        if not american and table[key].dtype == pl.String and (column >= 100).any():
            unreal |= (column >= 100) & table[key].str.contains(r"^\s*\+")
        if unreal.any():
            table.reject(unreal, key, "price", _CURES["american" if american else "decimal"])
            values[key] = column.set(unreal.fill_null(False), None)
    return {key: from_american(column) for key, column in values.items()} if american else values


def looks_american(columns: Sequence[pl.Series]) -> bool:
    """No American price lies between -100 and 100, and most decimal prices do."""
    return sum((column.abs() >= 100).sum() for column in columns) > 0.9 * sum(map(pl.Series.count, columns))


def from_american(prices: pl.Series) -> pl.Series:
    return (1 + prices / 100).zip_with(prices > 0, 1 - 100 / prices)


def _has_fractions(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return False
    sample = column.drop_nulls().head(200)
    return sample.str.contains(_FRACTION).sum() > 0.2 * len(sample)


def _evens_as_hundred(table: Table, keys: Sequence[str], notation: str | None) -> Table:
    """American prices write +100 as `EVEN`."""
    written = [key for key in keys if table[key].dtype == pl.String] if notation != "decimal" else []
    if not notation and not any(table[key].head(200).str.contains(r"^\s*[+-]\d").any() for key in written):
        return table
    return replace(
        table, frame=table.frame.with_columns(table[key].str.replace(_EVENS, "100") for key in written)
    )


def _fractional(table: Table, key: str, whole_numbers: bool) -> pl.Series:
    def convert(values: pl.Series) -> pl.Series:
        values = values.str.replace(_EVENS, "1/1")
        if whole_numbers:
            values = values.str.replace(r"^\s*(\d+)\s*$", "$1/1")
        won, staked = (values.str.extract(_FRACTION, part).cast(pl.Float64, strict=False) for part in (1, 2))
        return (won + staked) / staked.replace(0, None)

    text = cells.as_text(table, key)
    prices = cells.by_value(text, convert)
    table.reject(prices.is_null() & ~cells.is_blank(text), key, "price", _CURES["fractional"])
    return prices


def quotes_of(
    table: Table,
    columns: Sequence[PriceColumn],
    notation: str | None = "decimal",
    *,
    withdrawals: bool = False,
) -> pl.DataFrame:
    """One quote for each price in the columns, or each cell if `withdrawals`. Its `match` is its row."""
    prices = decimal_prices(table, [column.key for column in columns], notation)
    rows, values, lines = [np.empty(0, np.uint32)], [np.empty(0)], [np.empty(0)]
    has_lines = any(column.line is not None for column in columns)
    for column in columns:
        price = prices[column.key].to_numpy()
        line = column.line.to_numpy() if isinstance(column.line, pl.Series) else column.line
        offered = ~np.isnan(price)
        if withdrawals:
            offered |= ~np.isnan(line) if isinstance(line, np.ndarray) else True
        if table.forgiving:
            offered = _without(table, column, offered, price == 0, "price of 0")
        if isinstance(line, np.ndarray):
            quarters = line * 4
            offered = _without(
                table, column, offered, quarters != np.rint(quarters), "price without a valid line"
            )
        row = np.flatnonzero(offered)
        rows.append(row.astype(np.uint32))
        values.append(price if len(row) == len(price) else price[row])
        if has_lines:
            lines.append(line[row] if isinstance(line, np.ndarray) else np.full(len(row), line, np.float64))
    origin = pl.Series(np.repeat(np.arange(len(columns), dtype=np.uint32), [len(row) for row in rows[1:]]))
    quotes = {
        "match": pl.Series(np.concatenate(rows)),
        "price": pl.Series(np.concatenate(values), nan_to_null=withdrawals),
    }
    if has_lines:
        quotes["line"] = pl.Series(np.concatenate(lines), nan_to_null=True)
    for name in ("bookmaker", "market", "selection", "timing"):
        words = [getattr(column, name) for column in columns]
        labels = pl.Series(words, dtype=QUOTES[name])
        quotes[name] = labels.new_from_index(0, len(origin)) if len(set(words)) == 1 else labels[origin]
    return pl.DataFrame(quotes)


def _without(
    table: Table, column: PriceColumn, offered: np.ndarray, faulty: np.ndarray, reason: str
) -> np.ndarray:
    dropped = offered & faulty
    if not dropped.any():
        return offered
    table.set_aside.append(aside(table.rows().filter(dropped), reason, pl.lit(table.titles[column.key])))
    return offered & ~faulty
