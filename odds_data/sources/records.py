"""Helpers for readers of JSON."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import polars as pl

from odds_data.errors import InputError
from odds_data.part import SOURCE, Part
from odds_data.reading import Reading
from odds_data.sports import Sport
from odds_data.table import Table


@contextmanager
def shaped_like(name: str, format_name: str) -> Iterator[None]:
    """Report a document whose insides are not what its format promises."""
    try:
        yield
    except InputError:
        raise
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        OverflowError,
        pl.exceptions.PolarsError,
    ) as error:
        cause = (
            f"the key {error} is missing" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        )
        raise InputError(f"{name}: not sound {format_name} data: {cause}. Download it again.") from None


def table_of_records(name: str, header: Sequence[str], records: Sequence[Sequence[Any]]) -> Table:
    """Values as text, so that they get the same parsing and messages as the cells of any table."""
    columns: Mapping[str, list[str | None]] = {
        title: [None if record[position] is None else str(record[position]) for record in records]
        for position, title in enumerate(header)
    }
    return Table.of(name, pl.DataFrame(columns, schema=dict.fromkeys(header, pl.String)), header)


def one_sport(part: Part, sports: Sequence[Sport], reading: Reading) -> Part:
    """A feed can cover several sports, one for each match. `--sport` picks among them."""
    present = sorted(set(sports), key=lambda sport: sport.name)
    if len(present) > 1 and reading.sport not in present:
        choices = " or ".join(f"--sport {sport.name}" for sport in present)
        raise InputError(f"{part.matches[SOURCE][0]}: the data covers several sports. Add {choices}.")
    sport = reading.sport if len(present) != 1 else present[0]
    if len(present) > 1:
        part = part.without(pl.Series([one != sport for one in sports]), "another sport")
    return replace(part, sport=sport)
