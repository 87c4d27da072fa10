"""Where a tournament stands at a moment: what has been played, and what the user has fixed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, time, timedelta
from itertools import combinations, permutations
from typing import Any

import polars as pl

from backtester.tournaments.formats import Format
from odds_data import Dataset
from odds_data.errors import InputError, unknown_name
from odds_data.schema import AWAY, DRAW, HOME

_LAST_KICKOFF = timedelta(days=1, hours=8)
"""An evening match in the Americas starts on the next day in UTC."""
_WHAT_IF = re.compile(r"(knockout:\s*)?(.+?)\s(?:(\d{1,2})[-–:](\d{1,2})|(beats|draws)(?: with)?)\s(.+)")


@dataclass
class GroupMatch:
    home: str
    away: str
    neutral: bool
    outcome: int | None = None
    score: tuple[int, int] | None = None
    played: bool = False
    """Whether the result is real, and not a what-if."""

    def settle(self, first: str, outcome: int, score: tuple[int, int] | None) -> None:
        """Take a result that is told from the side of `first`."""
        self.outcome = outcome if first == self.home else AWAY - outcome
        self.score = score if score is None or first == self.home else (score[1], score[0])


@dataclass
class State:
    group_matches: list[GroupMatch]
    ties: list[tuple[str, str]] = field(default_factory=list)
    """The knockout ties that have been played, in order, without any match for third place."""
    winners: dict[frozenset[str], str] = field(default_factory=dict)
    """Who goes through when two teams meet. No pair can meet twice in one bracket."""

    @property
    def played(self) -> int:
        return sum(match.played for match in self.group_matches) + len(self.ties)

    def matches(self, rules: Format) -> int:
        return len(self.group_matches) + sum(rules.rounds.values())


def host_of(first: str, second: str, hosts: Sequence[str]) -> str | None:
    return next((host for host in hosts if host in (first, second)), None)


def schedule(rules: Format) -> list[GroupMatch]:
    """Every group match. It comes from the rules alone, so the data's later rows cannot shape it."""
    matches = []
    for teams in rules.groups.values():
        if rules.legs > 1:
            pairs = list(permutations(teams, 2)) * (rules.legs // 2)
            matches += [GroupMatch(home, away, neutral=False) for home, away in pairs]
            continue
        for first, second in combinations(teams, 2):
            host = host_of(first, second, rules.hosts)
            sides = (second, first) if host == second else (first, second)
            matches.append(GroupMatch(*sides, neutral=host is None))
    return matches


def within_dates(rules: Format) -> pl.Expr:
    if rules.start is None or rules.end is None:
        raise InputError(f"{rules.name}: start, end: give both dates, in order, or neither.")
    first, last = (datetime.combine(day, time(), UTC) for day in (rules.start, rules.end))
    return pl.col("kickoff").is_between(first, last + _LAST_KICKOFF)


def fixtures_of(rules: Format, dataset: Dataset) -> pl.DataFrame:
    """The tournament's matches that the data lists, played or not, in kick-off order."""
    if rules.start is None or rules.end is None:
        return dataset.matches.clear()
    return dataset.matches.filter(
        within_dates(rules),
        pl.col("home").is_in(rules.teams) & pl.col("away").is_in(rules.teams),
        pl.lit(True) if rules.competition is None else pl.col("competition") == rules.competition,
    )


def results_of(rules: Format, dataset: Dataset) -> pl.DataFrame:
    """Those that are decided. An awarded result counts in a table."""
    return fixtures_of(rules, dataset).filter(
        pl.col("status").is_in(["played", "awarded"]) & pl.col("outcome").is_not_null()
    )


def state_at(rules: Format, results: pl.DataFrame, moment: datetime, what_ifs: Iterable[str] = ()) -> State:
    state = State(schedule(rules))
    waiting: defaultdict[tuple[str, str], list[GroupMatch]] = defaultdict(list)
    for match in state.group_matches:
        waiting[match.home, match.away].append(match)
        if rules.legs == 1:
            waiting[match.away, match.home] = waiting[match.home, match.away]
    for row in results.filter(pl.col("result_time") < moment).iter_rows(named=True):
        if meetings := waiting.get((row["home"], row["away"])):
            match = meetings.pop()
            score = None if row["home_score"] is None else (row["home_score"], row["away_score"])
            match.settle(row["home"], row["outcome"], score)
            match.played = True
        else:
            _add_tie(state, rules, row)
    for text in what_ifs:
        _fix(state, rules, waiting, text)
    for home, away in state.ties:
        if frozenset((home, away)) not in state.winners:
            raise InputError(
                f"{home} v {away} ended level, and the data does not say who went through. "
                f"Say it with --fix 'knockout: {home} beats {away}', or the other way round."
            )
    return state


def _add_tie(state: State, rules: Format, row: dict[str, Any]) -> None:
    sides = (row["home"], row["away"])
    pair = frozenset(sides)
    if rules.knockout is None or pair in state.winners:
        raise InputError(
            f"{rules.name}: the format has no place for match '{row['match_id']}', since its teams have "
            "already met. Check the format's legs, competition, start and end."
        )
    beaten = {team for tie, winner in state.winners.items() for team in tie - {winner}}
    if pair & beaten and len(state.ties) >= len(rules.slots) - 2:
        return  # The match for third place.
    if pair not in map(frozenset, state.ties):
        state.ties.append(sides)
    side = row["outcome"] if row["advances"] is None else row["advances"]
    if side != DRAW:
        state.winners[pair] = sides[side == AWAY]


def _fix(state: State, rules: Format, waiting: dict[tuple[str, str], list[GroupMatch]], text: str) -> None:
    found = _WHAT_IF.fullmatch(" ".join(text.split())[:300])
    if not found:
        raise InputError(
            f"--fix '{text}': write it like 'Spain 2-1 Italy', 'Spain beats Italy' or 'A draws B'."
        )
    in_knockout, first, for_first, for_second, verb, second = found.groups()
    for team in (first, second):
        if team not in rules.teams:
            raise InputError(f"--fix '{text}': {unknown_name('team', team, rules.teams)}")
    score = None if verb else (int(for_first), int(for_second))
    lead = score[0] - score[1] if score else verb == "beats"
    outcome = HOME if lead > 0 else AWAY if lead < 0 else DRAW
    pair = frozenset((first, second))
    if (first, second) in waiting and not in_knockout:
        # A score is written home side first. Words name no venue, so they may mean the return match.
        meetings = waiting[first, second] or (waiting[second, first] if verb else [])
        if not meetings:
            again = " For a later meeting, start with 'knockout:'." if rules.knockout else ""
            raise InputError(f"--fix '{text}': that match has a result. Choose an earlier --as-of.{again}")
        meetings.pop().settle(first, outcome, score)
    elif rules.knockout is None or first == second:
        raise InputError(f"--fix '{text}': the format has no such match.")
    elif pair in state.winners:
        raise InputError(f"--fix '{text}': that tie has a result. Choose an earlier --as-of.")
    elif outcome == DRAW:
        raise InputError(f"--fix '{text}': a knockout tie needs a winner, like '{first} beats {second}'.")
    else:
        state.winners[pair] = first if outcome == HOME else second
