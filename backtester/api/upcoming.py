"""History and fixtures as one dataset, as it stands at the moment of a decision."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from difflib import get_close_matches

import polars as pl

from backtester.settings import Settings
from odds_data import Dataset, InputError
from odds_data.errors import unknown_name
from odds_data.pairing import TIMED_GAP, pair
from odds_data.part import Part
from odds_data.rewriting import cut_future
from odds_data.schema import FEATURE, QUOTES, TIME
from odds_data.sides import mirrored
from odds_data.tape import CLOSE
from odds_data.teams import one_spelling, renamed, spellings, teams_in
from odds_data.timing import JUST_BEFORE, NOON

_VERSUS = re.compile(r"\s+vs?\.?\s+", re.IGNORECASE)
_PRE_MATCH = ("match_id", "kickoff", "timed", "home", "away", "competition", "season", "stage", "neutral")
_CALLED_OFF = ("void", "awarded")
_REST = timedelta(days=2)
"""A team seldom has two fixtures this close."""
_MOST_NAMES = 8
_STALE_DAYS = 21


def as_moment(value: datetime | date | str | None) -> datetime | None:
    """A time in UTC. A date alone stands for 12:00, when the results of the day before are known."""
    if not isinstance(value, date | None):
        value = str(value)
        try:
            value = date.fromisoformat(value) if len(value) <= 10 else datetime.fromisoformat(value)
        except ValueError:
            raise InputError(f"Bad option at={value}: write it like 2024-08-16T17:00.") from None
    if value is None or isinstance(value, datetime):
        return value and value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)
    return datetime.combine(value, time(), UTC) + NOON


def named_matches(
    history: Dataset, names: Sequence[str], moment: datetime | None, aliases: Mapping[str, str]
) -> Dataset:
    """Fixtures written as `A v B`, with no prices, that kick off at the moment of the decision."""
    sides, teams = [], history.teams.to_list()
    for name in dict.fromkeys(names):
        written = _VERSUS.split(name.strip())
        if len(written) != 2:
            raise InputError(
                f"'{name}' does not name a match. Write it like 'Spain v Italy', home side first."
            )
        written = [one_spelling([team], aliases).get(team, team) for team in written]
        spelt = spellings(written, teams)
        for team in written:
            if team not in spelt and team not in teams:
                raise unknown_name("team", team, teams)
        sides.append([spelt.get(team, team) for team in written])
    frame = pl.DataFrame(sides, schema=["home", "away"], orient="row").unique(maintain_order=True)
    kickoff = pl.lit(moment or _after_results(history), TIME)
    return Dataset.build(frame.with_columns(kickoff=kickoff), sport=history.sport, name="--match")


def upcoming(
    history: Dataset,
    given: Dataset | None,
    settings: Settings,
    at: datetime | None,
    neutral: bool | None = None,
    competition: str | None = None,
) -> tuple[Dataset, datetime, list[str]]:
    """A dataset with only the fixtures in scope, the moment of the decision, and notes for the user."""
    history = cut_future(history, at) if at else history
    unplayed = pl.col("status") == "unplayed"
    fixtures = history.filter(unplayed & pl.col("in_scope")) if given is None else _aligned(given, history)
    day = pl.col("kickoff").dt.date()
    fixtures = fixtures.filter(day.is_between(settings.start or date.min, settings.end or date.max))
    history, notes = history.filter(~unplayed), list[str]()
    if called_off := fixtures.matches["status"].is_in(_CALLED_OFF).sum():
        fixtures = fixtures.filter(~pl.col("status").is_in(_CALLED_OFF))
        notes.append(f"Left out {called_off:,} fixture(s) marked as void, postponed or awarded.")
    moment = at or _moment(history, fixtures)
    ahead = fixtures.filter(pl.col("kickoff") >= moment)
    if ahead.matches.is_empty():
        cure = "Give --fixtures or --match, or an earlier --at."
        pre_match = pl.col("time") <= fixtures.matches["kickoff"].gather(fixtures.quotes["match"])
        if given is not None and (
            earlier := _prices_taken(replace(fixtures, quotes=fixtures.quotes.filter(pre_match)))
        ):
            cure = f"To price them with what was known then, give --at {earlier:%Y-%m-%dT%H:%M:%S}."
        raise InputError(f"{fixtures.name}: no fixture kicks off after {moment:%Y-%m-%d %H:%M} UTC. {cure}")
    if started := fixtures.matches.height - ahead.matches.height:
        notes.append(f"Left out {started:,} fixture(s) that kicked off before the decision.")
    fixtures = _with_venues(_with_known_teams(ahead, history, notes), history, neutral, competition)
    gap = (fixtures.matches["kickoff"][0] - _after_results(history)).days
    if gap > _STALE_DAYS:
        notes.append(f"The last result is {gap:,} days before the first fixture. Is the history up to date?")
    if history.domain == "international" and neutral is None and not fixtures.matches["neutral"].any():
        notes.append("Each first-named team is taken to be at home. For neutral ground, give --neutral.")
    dataset = _together(history, fixtures, moment, _prices_in_hand(fixtures, moment, at, settings))
    return _staked_once(dataset, notes) if fixtures.quotes.height else dataset, moment, notes


def _staked_once(dataset: Dataset, notes: list[str]) -> Dataset:
    """Without the prices of a fixture that may be an earlier one over again."""
    teams = pl.min_horizontal("home", "away").alias("first"), pl.max_horizontal("home", "away").alias("last")
    recent = pl.col("kickoff") >= pl.col("kickoff").filter("in_scope").min() - TIMED_GAP
    again = pl.col("in_scope") & (pl.col("kickoff").diff().over(teams) <= TIMED_GAP)
    repeated = dataset.matches.with_row_index("match").filter(recent).filter(again)
    if repeated.is_empty():
        return dataset
    names = repeated.select(pl.format("{} v {}", "home", "away")).to_series().to_list()
    notes.append(
        f"Listed again within hours of another listing or a result: {_some(names)}. Nothing is staked on "
        "the later listing. If it is the right one, or the teams do meet twice, give it without the earlier."
    )
    return replace(dataset, quotes=dataset.quotes.filter(~pl.col("match").is_in(repeated["match"].implode())))


def _after_results(history: Dataset) -> datetime:
    known = history.matches.filter(status="played")["result_time"]
    if known.is_empty():
        raise InputError(f"{history.name}: no results to learn from. Name the history, then --fixtures FILE.")
    return known.sort()[-1] + JUST_BEFORE


def _moment(history: Dataset, fixtures: Dataset) -> datetime:
    """Just after the last result, or when the fixtures' prices were taken if that is later."""
    moment = _after_results(history)
    return max(moment, _prices_taken(fixtures.filter(pl.col("kickoff") >= moment)) or moment)


def _prices_taken(fixtures: Dataset) -> datetime | None:
    """The time of the latest stamped quote, else of the first snapshot."""
    stamps = fixtures.quotes.filter(timing="stamped")["time"].sort()
    snapshots = fixtures.matches["snapshot"].drop_nulls().sort()
    return next(iter([*stamps[-1:], *snapshots[:1]]), None)


def _aligned(given: Dataset, history: Dataset) -> Dataset:
    """Fixtures in the history's spelling. Where it lists one too, it says who is at home."""
    matches = renamed(given.matches, spellings(teams_in(given.matches), history.teams.to_list()))
    pairs = pair(history.matches, matches)
    pairs = pairs.filter(history.matches["status"].gather(pairs["base"]) == "unplayed")
    part = mirrored(Part(matches, given.quotes), pairs.filter("flipped")["other"])
    venues = (
        part.matches[name].clone().scatter(pairs["other"], history.matches[name].gather(pairs["base"]))
        for name in ("neutral", "competition")
    )
    # A source that says nothing of the ground has it as not neutral, so either one's word for it counts.
    matches = part.matches.with_columns(venues).with_columns(pl.col("neutral") | part.matches["neutral"])
    return replace(given, matches=matches, quotes=part.quotes, forecasts={})


def _with_known_teams(fixtures: Dataset, history: Dataset, notes: list[str]) -> Dataset:
    """A team with no results is new or misspelt, and a misspelt one would show a large false edge."""
    known, playing = set(teams_in(history.matches.filter(status="played"))), set(fixtures.teams)
    kept = fixtures.filter(pl.col("home").is_in(known) | pl.col("away").is_in(known))
    if kept.matches.is_empty():
        raise InputError(
            f"{fixtures.name}: none of its teams ({_some(sorted(playing))}) has a result in {history.name}. "
            "Name their history too, or match the spellings with --aliases."
        )
    if strangers := fixtures.matches.height - kept.matches.height:
        names = _some(sorted(playing - set(kept.teams)))
        notes.append(f"Left out {strangers:,} fixture(s) between teams with no results: {names}.")
    new = sorted(set(kept.teams) - known)
    doubtful = {
        team: like[0] for team in new if (like := _alike(team, sorted(known - _busy(fixtures, team))))
    }
    if fresh := [team for team in new if team not in doubtful]:
        notes.append(f"No results for {_some(fresh)}: the model's prior for a new team is used.")
    for team, likely in doubtful.items():
        notes.append(
            f"Nothing is staked on {team}, which has no results. "
            f'If it is {likely}, add --aliases "{team}={likely}".'
        )
    withheld = kept.matches.select(
        pl.any_horizontal(pl.col("home", "away").is_in(list(doubtful)))
    ).to_series()
    return replace(kept, quotes=kept.quotes.filter(~withheld.gather(kept.quotes["match"])))


def _busy(fixtures: Dataset, team: str) -> set[str]:
    """Those who play at about the same time as the team, and so are not it under another name."""
    own = fixtures.matches.filter((pl.col("home") == team) | (pl.col("away") == team))["kickoff"]
    near = pl.any_horizontal((pl.col("kickoff") - kickoff).abs() <= _REST for kickoff in own)
    return set(teams_in(fixtures.matches.filter(near)))


def _alike(team: str, others: list[str]) -> list[str]:
    shorter = [other for other in others if other.casefold() in team.casefold()]
    longer = [other for other in others if f" {team.casefold()} " in f" {other.casefold()} "]
    return shorter or longer or get_close_matches(team, others, n=1, cutoff=0.75)


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more


def _with_venues(
    fixtures: Dataset, history: Dataset, neutral: bool | None, competition: str | None
) -> Dataset:
    matches, known = fixtures.matches, history.matches["competition"].unique().to_list()
    if competition is not None:
        if competition not in known:
            raise unknown_name("competition", competition, known)
        matches = matches.with_columns(competition=pl.lit(competition))
    elif history.domain != "international":
        # Home advantage is learned by competition, and a source of prices has names of its own for them.
        latest = [
            pl.col(side).replace_strict(
                dict(history.matches.select(side, "competition").iter_rows()), default=None
            )
            for side in ("home", "away")
        ]
        usual = pl.when(pl.col("competition").is_in(known)).then("competition")
        matches = matches.with_columns(competition=pl.coalesce(usual, *latest, "competition"))
    if neutral is None and history.matches["neutral"].all():
        neutral = True
    return replace(fixtures, matches=matches if neutral is None else matches.with_columns(neutral=neutral))


def _prices_in_hand(
    fixtures: Dataset, moment: datetime, at: datetime | None, settings: Settings
) -> pl.DataFrame:
    """A price with no stamp stands at the decision. Of a snapshot and a close, `bet_at` picks one."""
    quotes, timing = fixtures.quotes, pl.col("timing")
    preferred = timing == ("close" if settings.bet_at == CLOSE else "snapshot")
    quotes = quotes.filter((timing == "stamped") | preferred | ~preferred.any().over("match"))
    if at:
        quotes = quotes.filter((timing == "close") | (pl.col("time") <= at))
    return quotes.with_columns(
        time=pl.when(timing == "stamped").then("time").otherwise(moment),
        timing=pl.when(timing == "stamped").then(timing).otherwise(pl.lit("snapshot", QUOTES["timing"])),
    )


def _together(history: Dataset, fixtures: Dataset, moment: datetime, quotes: pl.DataFrame) -> Dataset:
    taken = pl.col("match_id").is_in(history.matches["match_id"].implode())
    ahead = fixtures.matches.select(*_PRE_MATCH, pl.selectors.starts_with(FEATURE)).with_columns(
        match_id=pl.when(taken).then("fixture " + pl.col("match_id")).otherwise("match_id"),
        snapshot=pl.lit(moment, TIME),
    )
    quotes = quotes.with_columns(pl.col("match") + history.matches.height)
    return Dataset.build(
        pl.concat([history.matches.with_columns(in_scope=False), ahead], how="diagonal_relaxed"),
        pl.concat([history.quotes, quotes]),
        set_aside=fixtures.set_aside,
        sport=history.sport,
        domain=history.domain,
        name=history.name,
        simulated=history.simulated or fixtures.simulated,
    )
