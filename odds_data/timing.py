"""When each fact about a match became known."""

from datetime import timedelta

import polars as pl

from odds_data.sports import Sport

JUST_BEFORE = timedelta(seconds=1)
"""The gap that puts a result before a decision, since at one instant decisions come first."""
NOON = timedelta(hours=12)
_EARLIEST_ZONE = timedelta(hours=14)


def noon_utc(date: pl.Expr) -> pl.Expr:
    """The nominal kick-off of a match that has only a date."""
    return (date.cast(pl.Date).cast(pl.Datetime("us")) + NOON).dt.replace_time_zone("UTC")


def result_time(sport: Sport) -> pl.Expr:
    """When a result is safely known, for a source that does not say."""
    delay = (
        pl.when(~pl.col("timed"))
        .then(timedelta(days=1) - JUST_BEFORE)
        .when("extra_time_possible")
        .then(sport.extra_time_delay)
        .otherwise(sport.result_delay)
    )
    return pl.col("kickoff") + delay


def last_pre_match_stamp() -> pl.Expr:
    """The latest stamp on a quote that is sure to be from before the match."""
    kickoff = pl.col("kickoff")
    return pl.when("timed").then(kickoff).otherwise(kickoff - (NOON + _EARLIEST_ZONE))


def safe_snapshots(matches: pl.DataFrame, inferred: pl.Expr, sport: Sport) -> pl.Series:
    """No snapshot is after kick-off, and no inferred one is before either team's previous result.

    A price that may have been taken after that result must not be offered before it.
    """
    stated = pl.col("result_time") if "result_time" in matches else pl.lit(None)
    rows = matches.with_row_index("match").with_columns(known=pl.coalesce(stated, result_time(sport)))
    sides = [rows.select("match", "kickoff", "known", team=pl.col(side).hash()) for side in ("home", "away")]
    games = pl.concat(sides).sort("team", "kickoff", "known")
    team, kickoff, known = pl.col("team"), pl.col("kickoff"), pl.col("known")
    # Of two matches that share a kick-off, as those with only a date do, either may be the later.
    shared = (team == team.shift(-1)) & (kickoff == kickoff.shift(-1))
    previous = pl.when(shared).then(known.shift(-1)).when(team == team.shift()).then(known.shift())
    latest = (
        games.with_columns(previous=previous).group_by("match").agg(pl.col("previous").max()).sort("match")
    )
    snapshot = pl.col("snapshot")
    earliest = pl.when(inferred).then(pl.lit(latest["previous"]) + JUST_BEFORE)
    safe = pl.min_horizontal(pl.max_horizontal(snapshot, earliest), "kickoff")
    return matches.select(pl.when(snapshot.is_not_null()).then(safe).alias("snapshot")).to_series()
