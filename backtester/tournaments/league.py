"""A league season's format, completed from the data."""

import re
from datetime import datetime, timedelta

import polars as pl

from backtester.tournaments.formats import Format, TieBreak
from backtester.tournaments.state import within_dates
from odds_data import Dataset
from odds_data.errors import InputError, unknown_name

_TIE_BREAKS: dict[str, list[TieBreak]] = {
    r"SP[12]|I[12]|P1|T1|G1": ["head-to-head-difference", "goal-difference", "goals"],
    r"B1|Brazil .*": ["wins", "goal-difference", "goals", "head-to-head"],
}
"""The competitions, by football-data.co.uk's names, that do not look at goal difference first."""
_NO_ROUND_ROBIN = {"nfl": "the NFL", "tennis": "tennis"}
_LONGEST_SEASON = timedelta(days=450)


def league_season(rules: Format, dataset: Dataset, season: str | None, moment: datetime | None) -> Format:
    """Give a format without teams those of one season. It reads the fixture list, and no result."""
    if dataset.domain in _NO_ROUND_ROBIN and "legs" not in rules.model_fields_set:
        raise InputError(
            f"{dataset.name}: in {_NO_ROUND_ROBIN[dataset.domain]} not everyone meets everyone, so this is "
            "no league. Give the draw or the play-offs as a format, with --rules."
        )
    if dataset.domain == "international" and rules.competition is None:
        raise InputError(
            f"{dataset.name} is neither a built-in tournament nor a league. Give a format with --rules."
        )
    matches = dataset.matches.filter("in_scope").with_columns(pl.col("season").fill_null(""))
    competitions = matches["competition"].unique().sort().to_list()
    if rules.competition is None and len(competitions) != 1:
        raise InputError(
            f"{dataset.name}: choose one league with --competition: {', '.join(competitions[:40])}."
        )
    competition = competitions[0] if rules.competition is None else rules.competition
    if competition not in competitions:
        raise unknown_name("competition", competition, competitions)
    matches = matches.filter(competition=competition)
    if rules.start or rules.end:
        matches = matches.filter(within_dates(rules))
        if matches.is_empty():
            raise InputError(f"{rules.name}: start, end: {dataset.name} has no match between these dates.")
    season = _chosen_season(matches, season, moment)
    matches = matches.filter(season=season)
    name = f"{competition} {season}".strip() or dataset.name
    first, last = matches["kickoff"][0], matches["kickoff"][-1]
    if last - first > _LONGEST_SEASON:
        raise InputError(
            f"{name}: its matches run from {first:%Y-%m-%d} to {last:%Y-%m-%d}, too long for one season. "
            "Add a season column, or give --rules a format with its start and end."
        )
    teams = sorted({*matches["home"], *matches["away"]})
    found = {"name": name, "competition": competition, "start": first.date(), "end": last.date()}
    found["groups"] = {"League": teams}
    if "legs" not in rules.model_fields_set:
        found["legs"] = _legs(matches, len(teams), name)
    if "tie_breaks" not in rules.model_fields_set:
        orders = (order for codes, order in _TIE_BREAKS.items() if re.fullmatch(codes, competition))
        found["tie_breaks"] = next(orders, rules.tie_breaks)
    if "places" not in rules.model_fields_set and len(teams) > 7:
        found["places"] = {"top_4": (1, 4), "bottom_3": (-3, -1)}
    return rules.model_copy(update=found)


def _chosen_season(matches: pl.DataFrame, season: str | None, moment: datetime | None) -> str:
    """The one named, else the one nearest to the moment, else the latest."""
    spans = matches.group_by("season").agg(first=pl.min("kickoff"), last=pl.max("kickoff")).sort("first")
    if season is not None:
        if season not in spans["season"]:
            raise unknown_name("season", season, spans["season"])
        return season
    if moment is None:
        return spans["season"][-1]
    distance = pl.max_horizontal(pl.col("first") - moment, moment - pl.col("last"))
    return spans.select(pl.col("season").get(distance.arg_min())).item()


def _legs(matches: pl.DataFrame, teams: int, name: str) -> int:
    meetings = matches.filter(pl.col("status") != "void").group_by("home", "away").len()
    if (most := max(meetings["len"], default=1)) > 1 and meetings["len"].sum() != most * teams * (teams - 1):
        home, away, _ = meetings.sort("len", "home", "away").row(-1)
        raise InputError(
            f"{name}: {home} v {away} is listed {most} times, and others less often. If all teams meet "
            f"equally often, say how often with --legs {2 * most}. A split or play-offs "
            "cannot be simulated as a league. If these are two seasons, add a season column."
        )
    return 2 * most
