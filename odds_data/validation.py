"""Fill in what a source leaves unsaid, and refuse frames that break the schema's rules."""

from datetime import UTC, datetime

import numpy as np
import polars as pl

from odds_data import timing
from odds_data.bookmakers import UNNAMED
from odds_data.errors import InputError
from odds_data.part import column_of, describe
from odds_data.schema import (
    DRAW,
    HOME,
    MARKET_SELECTIONS,
    MARKETS_WITH_LINES,
    MATCHES,
    QUOTES,
    conform,
)
from odds_data.sports import Sport

_YEARS = (datetime(1000, 1, 1, tzinfo=UTC), datetime(9001, 1, 1, tzinfo=UTC))
_BY_SCORE = DRAW + (HOME - DRAW) * (pl.col("home_score") - pl.col("away_score")).sign()
_MATCH_FAULTS = {
    "it lacks a kick-off or a team": pl.any_horizontal(pl.col("kickoff", "home", "away").is_null()),
    "its dates must be in the years 1000 to 9000": pl.any_horizontal(
        ~pl.col("kickoff", "result_time").is_between(*_YEARS)
    ),
    "a team cannot play itself": pl.col("home") == pl.col("away"),
    "a score cannot be negative": (pl.col("home_score") < 0) | (pl.col("away_score") < 0),
    "it has only one side's score": pl.col("home_score").is_null() != pl.col("away_score").is_null(),
    "its outcome does not follow from its score": pl.col("outcome") != _BY_SCORE,
    "its result is known before kick-off": pl.col("result_time") < pl.col("kickoff"),
    "its snapshot is after kick-off": pl.col("snapshot") > pl.col("kickoff"),
}


def default_ids(matches: pl.DataFrame) -> pl.Series:
    """`2021-06-11 Italy v Turkey`, in any order of rows. A second meeting that day ends in `(2)`."""
    ids = matches.select(match_id=describe()).to_series()
    if all_distinct(ids):
        return ids
    scores = [column_of(matches, name, pl.Int32) for name in ("home_score", "away_score")]
    repeats = matches.with_row_index("row").with_columns(ids).filter(ids.is_duplicated())
    meeting = pl.int_range(1, pl.len() + 1).over("match_id")
    later = (
        repeats.sort("kickoff", pl.struct(scores).hash())
        .with_columns(meeting=meeting)
        .filter(pl.col("meeting") > 1)
    )
    return ids.scatter(later["row"], later.select(pl.format("{} ({})", "match_id", "meeting")).to_series())


def complete_matches(matches: pl.DataFrame, sport: Sport, source: str) -> pl.DataFrame:
    _require(matches, ("kickoff", "home", "away"), source)
    if "match_id" not in matches:
        matches = matches.with_columns(default_ids(matches))
    elif matches["match_id"].has_nulls():
        matches = matches.with_columns(pl.col("match_id").fill_null(default_ids(matches)))
    no = pl.lit(False)
    matches = conform(
        matches,
        MATCHES,
        timed=pl.lit(True),
        competition=pl.lit(""),
        neutral=no,
        extra_time_possible=no,
        score_unchecked=no,
        in_scope=pl.lit(True),
    )
    matches = conform(matches, MATCHES, outcome=_BY_SCORE, result_time=timing.result_time(sport))
    played, unplayed = (pl.lit(status, MATCHES["status"]) for status in ("played", "unplayed"))
    status = pl.when(pl.col("outcome").is_null()).then(unplayed).otherwise(played)
    matches = matches.with_columns(
        status=pl.when(pl.col("status") != "played").then("status").otherwise(status)
    )
    if not all_distinct(matches["match_id"]):
        _refuse(matches, source, {"its match_id is used twice": pl.col("match_id").is_duplicated()})
    _refuse(matches, source, _MATCH_FAULTS)
    return matches


def complete_quotes(quotes: pl.DataFrame, matches: pl.DataFrame, source: str) -> pl.DataFrame:
    _require(quotes, ("match", "selection", "price"), source)

    def member(column: str, value: str) -> pl.Expr:
        return pl.lit(value, QUOTES[column])

    def of_match(column: str) -> pl.Expr:
        return pl.lit(matches[column]).gather(pl.col("match"))

    undated = pl.col("time").is_null() if "time" in quotes.columns else pl.lit(True)
    quotes = conform(
        quotes,
        QUOTES,
        timing=pl.when(undated).then(member("timing", "close")).otherwise(member("timing", "stamped")),
        bookmaker=pl.lit(UNNAMED),
        market=member("market", "1x2"),
        side=member("side", "back"),
        suspect=pl.lit(False),
    )
    # Unstamped quotes follow their match, whose times a join with another source may have changed.
    snapshot = pl.coalesce(of_match("snapshot"), of_match("kickoff"))
    quotes = quotes.with_columns(
        time=pl.when(pl.col("timing") == "stamped")
        .then("time")
        .when(pl.col("timing") == "snapshot")
        .then(snapshot)
        .otherwise(of_match("kickoff"))
    )
    market, line = pl.col("market"), pl.col("line")
    faults = {
        "a quote lacks its selection or its time": pl.col("selection").is_null() | pl.col("time").is_null(),
        "the size on offer cannot be negative": pl.col("size") < 0,
        "a commission must be a fraction from 0 to 1": ~pl.col("commission").is_between(0, 1, "left"),
    }
    for name in quotes["market"].unique().sort():
        selections = MARKET_SELECTIONS[name]
        listing = "scores from 0-0 to 9-9" if name == "correct-score" else ", ".join(selections)
        outside = ~pl.col("selection").is_in(selections)
        faults[f"the selections of the {name} market are {listing}"] = (market == name) & outside
        if name in MARKETS_WITH_LINES:
            uneven = line.is_null() | (line * 4 % 1 != 0)
            faults[f"a {name} quote needs a line that is a multiple of 0.25"] = (market == name) & uneven
        else:
            faults[f"a {name} quote has no line"] = (market == name) & line.is_not_null()
    _refuse(quotes, source, faults, matches)
    return quotes


def _require(frame: pl.DataFrame, columns: tuple[str, ...], source: str) -> None:
    if missing := [name for name in columns if name not in frame.columns]:
        raise InputError(f"{source}: missing column {', '.join(missing)}.")


def _refuse(
    frame: pl.DataFrame, source: str, faults: dict[str, pl.Expr], matches: pl.DataFrame | None = None
) -> None:
    found = frame.select(fault.any().alias(cause) for cause, fault in faults.items())
    for cause, present in found.row(0, named=True).items():
        if present:
            rows = frame.filter(faults[cause])
            match_id = rows["match_id"][0] if matches is None else matches["match_id"][rows["match"][0]]
            raise InputError(f"{source}: match '{match_id}': {cause}.")


def all_distinct(values: pl.Series) -> bool:
    """Sorting hashes is several times quicker than building a table of them."""
    ordered = (values if values.dtype.is_integer() else values.hash()).to_numpy()
    if (ordered[1:] > ordered[:-1]).all():
        return True
    ordered = np.sort(ordered)
    return not (ordered[1:] == ordered[:-1]).any() or values.n_unique() == len(values)
