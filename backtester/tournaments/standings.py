"""Order a table by points and tie-breaks.

A team's record is one integer, with a field for each criterion in the format's order, so adding a
result is one addition and comparing two teams is one comparison. The lowest byte is the team's number.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from backtester.compiled import lean
from backtester.markets.grids import GRID_SIZE
from backtester.models.feed import Integers
from backtester.tournaments.formats import Format
from backtester.tournaments.sampling import CELLS, bits
from backtester.tournaments.state import State
from odds_data.errors import InputError

TEAM_BITS = 8
TEAM = 2**TEAM_BITS - 1
_WIDTHS = {"points": 13, "goal-difference": 16, "goals": 16, "wins": 9}
POINTS_SHIFT = TEAM_BITS + sum(_WIDTHS.values()) - _WIDTHS["points"]
_MOST_GOALS = 2 ** (_WIDTHS["goal-difference"] - 2)
_HEAD_TO_HEAD = {
    "head-to-head": ["points", "goal-difference", "goals"],
    "head-to-head-difference": ["points", "goal-difference"],
}


class Scoring(NamedTuple):
    records: Integers
    """Each team's record from the matches whose scores are known."""
    gains: Integers
    """What a score adds to the records of the home side and the away side."""
    level_shift: int
    """Teams whose records agree above this bit go to head-to-head."""
    duels: Integers
    """`duels[a, b]` is a's head-to-head record from the known scores against b."""
    duel_gains: Integers
    meetings: NDArray[np.int32]
    """`meetings[a, b]` lists the open matches that have a as the home side, and then -1."""
    lots: Integers
    """For each team, the lot that it draws, and its rank among teams that share that lot."""


def scoring_of(rules: Format, state: State, count_goals: bool) -> Scoring:
    """Without goals, teams level on points go to head-to-head points and then to lots."""
    number = {team: index for index, team in enumerate(rules.teams)}
    criteria = ["points", *(rules.tie_breaks if count_goals else [])]
    mutual = next((name for name in criteria if name in _HEAD_TO_HEAD), None)
    overall = _shifts([name for name in criteria if name != mutual])
    between = _shifts(_HEAD_TO_HEAD[mutual] if mutual else [] if count_goals else ["points"])
    last_before = criteria[criteria.index(mutual) - 1] if mutual else criteria[-1]

    def gain(shifts: Mapping[str, int], scored: Any, conceded: Any) -> Any:
        win, draw, loss = rules.points
        values = {
            "points": win * (scored > conceded) + draw * (scored == conceded) + loss * (scored < conceded),
            "goal-difference": scored - conceded,
            "goals": scored,
            "wins": scored > conceded,
        }
        return sum((values[name] * 2**shift for name, shift in shifts.items()), start=0 * scored)

    def gains(shifts: Mapping[str, int]) -> Integers:
        home, away = np.divmod(np.arange(CELLS), GRID_SIZE)
        return np.column_stack([gain(shifts, home, away), gain(shifts, away, home)])

    # A goal difference starts in the middle of its field, so that it never borrows from the next.
    start = 2 * _MOST_GOALS << overall["goal-difference"] if "goal-difference" in overall else 0
    records = np.array(
        [start + number[team] - (rules.deductions.get(team, 0) << POINTS_SHIFT) for team in number]
    )
    duels = np.zeros((len(number), len(number)), dtype=np.int64)
    meetings = np.full((len(number), len(number), (rules.legs + 1) // 2), -1, dtype=np.int32)
    for row, match in enumerate(match for match in state.group_matches if match.score is None):
        listed = meetings[number[match.home], number[match.away]]
        listed[listed.argmin()] = row
    goals = dict.fromkeys(number, 0)
    for match in state.group_matches:
        if match.score is not None:
            for team, other, score in (
                (match.home, match.away, match.score),
                (match.away, match.home, match.score[::-1]),
            ):
                goals[team] += max(score)
                if goals[team] > _MOST_GOALS:
                    raise InputError(
                        f"{team}'s matches have over {_MOST_GOALS:,} goals, too many for a table."
                    )
                records[number[team]] += gain(overall, *score)
                duels[number[team], number[other]] += gain(between, *score)
    lots = _lots(rules, state, number)
    return Scoring(records, gains(overall), overall[last_before], duels, gains(between), meetings, lots)


def _shifts(criteria: list[str]) -> dict[str, int]:
    shifts, shift = {}, POINTS_SHIFT + _WIDTHS["points"]
    for name in criteria:
        shifts[name] = shift = shift - _WIDTHS[name]
    return shifts


def _lots(rules: Format, state: State, number: Mapping[str, int]) -> Integers:
    """The real order of level teams counts only once their groups have really ended."""
    lots = np.column_stack([np.arange(len(number)), np.zeros(len(number), dtype=np.int64)])
    playing = {team for match in state.group_matches if not match.played for team in (match.home, match.away)}
    undecided = {team for teams in rules.groups.values() if playing.intersection(teams) for team in teams}
    for order in rules.lots:
        if undecided.isdisjoint(order):
            for rank, team in enumerate(order):
                lots[number[team]] = number[order[0]], rank
    return lots


@lean
def sort_records(records: Integers, start: int, end: int, table: Integers) -> None:
    """Best first. Counting has no branch to mispredict, which beats a sort at these sizes."""
    for row in range(np.uint64(start), np.uint64(end)):
        record, place = records[row], start
        for other in range(np.uint64(start), np.uint64(end)):
            place += records[other] > record
        table[np.uint64(place)] = record


@lean
def break_ties(
    scoring: Scoring,
    scores: NDArray[np.uint8],
    table: Integers,
    start: int,
    end: int,
    marks: Integers,
    stream: int,
) -> None:
    """Order level teams by head-to-head, again for any still level, then by record, then by lot.

    `marks` is scratch space, with two numbers a team.
    """
    mutual, block_ends = marks[0], marks[1]
    block_ends[start] = end
    while start < end - 1:
        stop = block_ends[start]
        if stop - start > 1:
            _sort_by_head_to_head(scoring, scores, table, start, stop, mutual)
        block = start
        for row in range(start + 1, stop):
            if mutual[table[row] & TEAM] != mutual[table[block] & TEAM]:
                block_ends[block] = row
                block = row
        block_ends[block] = stop
        if block == start:
            draw_lots(scoring.lots, table, start, stop, stream)
            start = stop


@lean
def _sort_by_head_to_head(
    scoring: Scoring, scores: NDArray[np.uint8], table: Integers, start: int, end: int, mutual: Integers
) -> None:
    """The sort is stable, so teams that it cannot part stay in the order of their records."""
    for row in range(start, end):
        mutual[table[row] & TEAM] = 0
    for row in range(start, end):
        home = table[row] & TEAM
        for other in range(start, end):
            away = table[other] & TEAM
            mutual[home] += scoring.duels[home, away]
            for leg in range(scoring.meetings.shape[2]):
                match = scoring.meetings[home, away, leg]
                if match < 0:
                    break
                mutual[home] += scoring.duel_gains[scores[match], 0]
                mutual[away] += scoring.duel_gains[scores[match], 1]
    for row in range(start + 1, end):
        record = table[row]
        while row > start and mutual[table[row - 1] & TEAM] < mutual[record & TEAM]:
            table[row] = table[row - 1]
            row -= 1
        table[row] = record


@lean
def draw_lots(lots: Integers, table: Integers, start: int, end: int, stream: int) -> None:
    """Order by lot any neighbours whose records are the same."""
    for row in range(start + 1, end):
        record = table[row]
        while row > start and table[row - 1] >> TEAM_BITS == record >> TEAM_BITS:
            if _lot(lots, table[row - 1] & TEAM, stream) < _lot(lots, record & TEAM, stream):
                break
            table[row] = table[row - 1]
            row -= 1
        table[row] = record


@lean
def _lot(lots: Integers, team: int, stream: int) -> int:
    return bits(stream, -1 - lots[team, 0]) & ~TEAM | lots[team, 1]
