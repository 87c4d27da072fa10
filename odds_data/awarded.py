"""Results that a federation awarded, which their publishers list as if they had been played."""

from functools import cache
from pathlib import Path

import polars as pl

from odds_data.part import column_of
from odds_data.schema import MATCHES


@cache
def _known() -> pl.DataFrame:
    """As the publishers spell them. With the score, so that a file with the one from the pitch stands."""
    schema = {"date": pl.Date()} | {
        name: MATCHES[name] for name in ("home", "away", "home_score", "away_score")
    }
    return pl.read_csv(Path(__file__).with_name("awarded_results.csv").read_bytes(), schema=schema)


def with_awards_marked(matches: pl.DataFrame) -> pl.DataFrame:
    """A status that the table itself gives comes first."""
    known = _known()
    rows = matches.select(*known.columns[1:], date=pl.col("kickoff").dt.date(), row=pl.row_index())
    found = rows.filter(pl.col("date").is_in(known["date"].implode())).join(known, on=known.columns)
    if found.is_empty():
        return matches
    awarded = pl.when(pl.row_index().is_in(found["row"].implode())).then(pl.lit("awarded", MATCHES["status"]))
    return matches.with_columns(status=column_of(matches, "status", MATCHES["status"]).fill_null(awarded))
