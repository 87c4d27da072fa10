"""Play a tournament many times, compiled. Teams are numbered group by group."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from backtester.compiled import lean
from backtester.markets.grids import GRID_SIZE
from backtester.models.feed import Floats, Integers
from backtester.tournaments.sampling import (
    EXTRA_TIME,
    FIXED,
    GOALS,
    Belief,
    bits,
    draw_goals,
    draw_outcome,
    draw_score,
    draw_strengths,
    uniform,
)
from backtester.tournaments.standings import POINTS_SHIFT, TEAM, Scoring, break_ties, draw_lots, sort_records
from odds_data.schema import DRAW, HOME

FROM_STRENGTHS = -1.0
"""In place of a chance to go through: play the tie from the run's strengths."""
MOST_ATTEMPTS = 10_000
MOST_REPLAYS = 100
_KNOCKOUT_COUNTER = 2**32


class Groups(NamedTuple):
    starts: Integers
    """The first team of each group, and then the end of the last."""
    home: NDArray[np.uint8]
    """One entry for each match whose score is open."""
    away: NDArray[np.uint8]
    at_home: NDArray[np.bool_]
    from_strengths: NDArray[np.bool_]
    score_tables: NDArray[np.uint32]
    """A row for each match. Where strengths decide outcomes, then a row for each outcome of each match."""


class Bracket(NamedTuple):
    seats: Integers
    """Where each first-round slot finds its team: in the groups' tables or, after those, among the thirds."""
    thirds: int
    group_bits: Integers
    thirds_table: NDArray[np.uint8]
    """For a bit set of groups, the group that fills each thirds slot. No rows where they go by rank."""
    opponents: Integers
    """Each team's real first-round opponent, or -1 until they have played."""
    chances: Floats
    """`chances[tie, a, b]`: that a goes through against b. Ties are numbered round by round."""
    after_draw: Floats
    """The same once an outcome drawn from strengths is a draw, or FROM_STRENGTHS to draw it again."""
    venues: NDArray[np.int8]
    """`venues[tie, a, b]`: 1 where a is at home, -1 where b is, else 0."""
    extra_time: NDArray[np.bool_]
    shoot_out: bool


class Counts(NamedTuple):
    positions: Integers
    """By team and position in its group."""
    points: Integers
    meetings: Integers
    """By round, the team seated first and the team seated second."""
    titles: Integers


class Scratch(NamedTuple):
    strengths: Floats
    scores: NDArray[np.uint8]
    records: Integers
    table: Integers
    marks: Integers
    alive: Integers


@lean
def play(
    groups: Groups,
    scoring: Scoring,
    bracket: Bracket,
    belief: Belief,
    normals: Floats,
    seed: int,
    work: Scratch,
    counts: Counts,
) -> bool:
    """Add one run for each row of `normals`. False if no run can reach the ties that were really played."""
    for run in range(len(normals)):
        if belief.decides != FIXED:
            draw_strengths(belief, normals[run], work.strengths)
        # A tie that was really played tells how lots fell, so a run that misses it starts again.
        attempt, seated = 0, False
        while not seated:
            if attempt == MOST_ATTEMPTS:
                return False
            stream = bits(seed, run * MOST_ATTEMPTS + attempt)
            _play_groups(groups, scoring, belief, work, stream)
            seated = _seat(groups.starts, scoring.lots, bracket, work, stream)
            attempt += 1
        for group in range(len(groups.starts) - 1):
            start = groups.starts[group]
            for place in range(np.uint64(groups.starts[group + 1] - start)):
                record = work.table[np.uint64(start + place)]
                counts.positions[record & TEAM, place] += 1
                counts.points[record & TEAM] += record >> POINTS_SHIFT
        if len(bracket.seats):
            _play_knockout(bracket, belief, work, counts, stream)
        counts.titles[work.alive[0] if len(bracket.seats) else work.table[0] & TEAM] += 1
    return True


@lean
def _play_groups(groups: Groups, scoring: Scoring, belief: Belief, work: Scratch, stream: int) -> None:
    records, table, scores, strengths = work.records, work.table, work.scores, work.strengths
    if belief.decides == FIXED:
        for match in range(len(scores)):
            scores[match] = draw_score(groups.score_tables, match, bits(stream, match))
    else:
        boost = math.exp(belief.home_advantage)
        for match in range(len(scores)):
            home, away, counter = groups.home[match], groups.away[match], len(scores) + 2 * match
            if not groups.from_strengths[match]:
                scores[match] = draw_score(groups.score_tables, match, bits(stream, match))
            elif belief.decides == GOALS:
                rate = strengths[2 * home] * strengths[2 * away + 1] * (boost if groups.at_home[match] else 1)
                conceded = draw_goals(strengths[2 * away] * strengths[2 * home + 1], uniform(stream, counter))
                scores[match] = draw_goals(rate, uniform(stream, counter + 1)) * GRID_SIZE + conceded
            else:
                at_home = 1 * groups.at_home[match]
                outcome = draw_outcome(belief, strengths, home, away, at_home, uniform(stream, counter))
                row = len(scores) + 3 * match + outcome
                scores[match] = draw_score(groups.score_tables, row, bits(stream, match))
    for team in range(len(scoring.records)):
        records[team] = table[team] = scoring.records[team]
    for match in range(len(scores)):
        records[groups.home[match]] += scoring.gains[scores[match], 0]
        records[groups.away[match]] += scoring.gains[scores[match], 1]
    for group in range(len(groups.starts) - 1):
        start, end = groups.starts[group], groups.starts[group + 1]
        sort_records(records, start, end, table)
        while start < end - 1:
            stop = start + 1
            while stop < end and (table[start] ^ table[stop]) >> scoring.level_shift == 0:
                stop += 1
            if stop - start > 1:
                break_ties(scoring, scores, table, start, stop, work.marks, stream)
            start = stop


@lean
def _seat(starts: Integers, lots: Integers, bracket: Bracket, work: Scratch, stream: int) -> bool:
    """Fill the first round, and say whether it has the ties that were really played."""
    table, alive, teams, groups = work.table, work.alive, len(lots), len(starts) - 1
    if bracket.thirds:
        for group in range(groups):
            work.records[teams + group] = table[starts[group] + 2]
        sort_records(work.records, teams, teams + groups, table)
        # These lots are new ones: a third that lost a draw in its group is no less lucky for it.
        draw_lots(lots, table, teams, teams + groups, bits(stream, -_KNOCKOUT_COUNTER))
    if len(bracket.thirds_table):
        through = 0
        for rank in range(bracket.thirds):
            through |= bracket.group_bits[table[teams + rank] & TEAM]
        for slot in range(bracket.thirds):
            table[teams + slot] = table[starts[bracket.thirds_table[through, slot]] + 2]
    possible = True
    for seat in range(len(alive)):
        alive[seat] = table[bracket.seats[seat]] & TEAM
    for seat in range(len(alive)):
        opponent = bracket.opponents[alive[seat]]
        possible &= (opponent < 0) | (opponent == alive[seat ^ 1])
    return possible


@lean
def _play_knockout(bracket: Bracket, belief: Belief, work: Scratch, counts: Counts, stream: int) -> None:
    alive, tie = work.alive, 0
    for stage in range(len(counts.meetings)):
        for seat in range(len(alive) >> (stage + 1)):
            first, second = np.uint64(alive[2 * seat]), np.uint64(alive[2 * seat + 1])
            counts.meetings[stage, first, second] += 1
            chance = bracket.chances[tie, first, second]
            if chance == FROM_STRENGTHS:
                venue, own = bracket.venues[tie, first, second], bits(stream, 2 * _KNOCKOUT_COUNTER + tie)
                rules = bracket.extra_time[tie], bracket.shoot_out, bracket.after_draw[tie, first, second]
                chance = _play_tie(
                    belief, work.strengths, alive[2 * seat], alive[2 * seat + 1], venue, rules, own
                )
            alive[seat] = alive[2 * seat + (uniform(stream, _KNOCKOUT_COUNTER + tie) >= chance)]
            tie += 1


@lean
def _play_tie(
    belief: Belief,
    strengths: Floats,
    first: int,
    second: int,
    venue: int,
    rules: tuple[bool, bool, float],
    stream: int,
) -> float:
    """1 if the first team wins, 0 if it loses, and its chance where the tie is left level."""
    extra_time, shoot_out, after_draw = rules
    for period in range(2 * MOST_REPLAYS):
        if period % 2 and not extra_time:
            if shoot_out:
                break
            continue
        if belief.decides == GOALS:
            length = EXTRA_TIME if period % 2 else 1.0
            scores = length * strengths[2 * first] * strengths[2 * second + 1]
            concedes = length * strengths[2 * second] * strengths[2 * first + 1]
            if venue:
                scores *= math.exp(belief.home_advantage * (venue > 0))
                concedes *= math.exp(belief.home_advantage * (venue < 0))
            margin = draw_goals(scores, uniform(stream, 2 * period))
            margin -= draw_goals(concedes, uniform(stream, 2 * period + 1))
            if margin:
                return 1.0 if margin > 0 else 0.0
            if period % 2 and shoot_out:
                break
        else:
            home, away = (second, first) if venue < 0 else (first, second)
            outcome = draw_outcome(belief, strengths, home, away, 1 * (venue != 0), uniform(stream, period))
            if outcome != DRAW:
                return 1.0 if (outcome == HOME) == (home == first) else 0.0
            if after_draw != FROM_STRENGTHS:
                return after_draw
    return 0.5
