"""openfootball's JSON files: results at 90 minutes, with stages and local times."""

import re
from operator import sub
from typing import Any

import polars as pl

from odds_data import cells
from odds_data.editions import edition_titled
from odds_data.part import Authority, Part
from odds_data.reading import Reading
from odds_data.schema import AWAY, HOME, MATCHES
from odds_data.sources.fixtures import fixtures, scores
from odds_data.sources.international_results import AFTER_EXTRA_TIME, LATEST_STOPPAGE_MINUTE
from odds_data.sources.records import table_of_records
from odds_data.sports import FOOTBALL

_STAGES = {
    "round of 32": "round-of-32",
    "round of 16": "round-of-16",
    "quarter": "quarter-final",
    "semi": "semi-final",
    "third": "third-place",
    "^final": "final",
}
_HEADER = ("date", "time", "home", "away", "stage", "status", "advances", "ft1", "ft2", "et1", "et2")


def recognises(document: Any) -> bool:
    return (
        isinstance(document, dict) and "name" in document and ("matches" in document or "rounds" in document)
    )


def read(name: str, document: Any, reading: Reading) -> Part:
    title = str(document["name"])
    edition = edition_titled(title)
    rounds = document.get("rounds") or [{"matches": document["matches"]}]
    listed = [
        (match, str(match.get("round") or one.get("name") or "").lower())
        for one in rounds
        for match in one["matches"]
    ]
    pairings = {(written, *_teams(match)) for match, written in listed}
    records = [
        _record(match, written, "leg" in written or (written, *_teams(match)[::-1]) in pairings)
        for match, written in listed
    ]
    table = table_of_records(name, _HEADER, records)
    zone = edition.zone if edition else reading.timezone
    notes: tuple[str, ...] = ()
    if zone is None and table["time"].count() and not table["time"].str.contains("UTC").all():
        # A local time taken for UTC could offer in-play prices, or a result before it was known.
        table.frame = table.frame.with_columns(time=pl.when(pl.col("time").str.contains("UTC")).then("time"))
        notes = (f"{name} has local times in an unknown zone, so only its dates are used. Add --timezone.",)
    matches = fixtures(table, reading, "home", "away", "date", "time", zone=zone, usual_order="dmy")
    stage, final = cells.labels(table, "stage"), scores(table, "et1", "et2")
    matches = matches.with_columns(
        competition=pl.lit(edition.competition if edition else title),
        stage=stage,
        status=table["status"].cast(MATCHES["status"]),
        extra_time_possible=(stage != "group").fill_null(False),
        advances=table["advances"].cast(pl.Int8),
        **scores(table, "ft1", "ft2"),
        **{column: final[score] for column, score in AFTER_EXTRA_TIME.items()},
    )
    national = edition is not None or re.match(r"(World Cup|Euro|Copa Am.rica) \d{4}", title)
    part = Part(
        matches,
        set_aside=table.set_aside,
        authority=Authority.SCORES,
        sport=FOOTBALL,
        domain="international" if national else "club",
        notes=notes,
    )
    if edition:
        return edition.with_hosts_at_home(part)
    return part.with_columns(neutral=pl.lit(bool(national)))


def _teams(match: Any) -> list[Any]:
    return [team["name"] if isinstance(team, dict) else team for team in (match["team1"], match["team2"])]


def _record(match: Any, written: str, two_legs: bool) -> tuple[Any, ...]:
    """`written` is the name of its round."""
    stage = (
        "group"
        if match.get("group")
        else next((s for words, s in _STAGES.items() if re.search(words, written)), None)
    )
    score = match.get("score") or {}
    if isinstance(score, list):
        score = {"ft": score}
    if "et" not in score and stage not in ("group", None):
        score = _with_extra_time_apart(score, [match.get(key) or () for key in ("goals1", "goals2")])
    (home, away), (home_after, away_after) = (score.get(key) or (None, None) for key in ("ft", "et"))
    on_the_pitch = score.get("et") or score.get("ft")
    if two_legs:  # Only its extra time counts, which starts level on aggregate.
        on_the_pitch = list(map(sub, score.get("et") or (), score.get("ft") or ()))
    deciding = score.get("p") or on_the_pitch
    advances = None
    if stage not in ("group", None) and deciding and deciding[0] != deciding[1]:
        advances = HOME if deciding[0] > deciding[1] else AWAY
    status = {
        "awarded": "awarded",
        "cancelled": "void",
        "canceled": "void",
        "abandoned": "void",
        "postponed": "void",
    }.get(str(match.get("status")))
    return (
        match["date"],
        match.get("time"),
        *_teams(match),
        stage,
        status,
        advances,
        home,
        away,
        home_after,
        away_after,
    )


def _with_extra_time_apart(score: Any, goals: list[Any]) -> Any:
    """A few matches have their extra time folded into `ft`."""
    minutes = [[int(str(goal.get("minute") or 0).partition("+")[0]) for goal in side] for side in goals]
    # Minute 92 is stoppage time, unless the match writes that as `90+2`, or as minute 90 with an offset.
    marked = any(goal.get("offset") or "+" in str(goal.get("minute")) for side in goals for goal in side)
    if max(minutes[0] + minutes[1], default=0) <= (90 if marked else LATEST_STOPPAGE_MINUTE):
        return score
    home, away = (
        total - sum(at > 90 for at in side) for total, side in zip(score["ft"], minutes, strict=True)
    )
    return {**score, "et": score["ft"], "ft": [home, away]} if home == away else score
