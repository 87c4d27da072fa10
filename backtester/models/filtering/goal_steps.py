"""The compiled replay of `dynamic-goals`.

A match has a supremacy S and a pace T: the sides score at rates exp(T + S) and exp(T - S). Channel 0 of
the filter adds up to S (a team's strength, a context's home advantage), and channel 1 to T.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from backtester.compiled import int64, lean
from backtester.models.feed import NO_SCORE, Fixtures, Floats, Integers, Results
from backtester.models.filtering.kernels import DAYS_A_YEAR, fused
from backtester.models.filtering.likelihoods import count_evidence, price_evidence, probit_evidence
from backtester.models.filtering.steps import (
    Filter,
    View,
    advance,
    approach,
    disturb,
    look,
    match_at,
    observe,
    project,
)

BREAK_DAYS, ABSENCE_DAYS = 50, 300
"""A team that has not played for this long has had a break between seasons, or has been away."""
SETTLED_DAYS = 200
"""A team that first appears in a context older than this is a newcomer, and not a founder."""
PROBIT_NOISE, PROBIT_MARGIN = 0.62, 0.2
"""An ordered probit on S that is close to Poisson scores at the usual pace."""
_LEVEL_RATE = 0.004
_GROUND_YEARS = 30.0
_MOST_VOLATILE = 3.0
_PRICE_S, _PRICE_T, _HOME_GOALS, _AWAY_GOALS, _OUTCOME = range(5)


class Rules(NamedTuple):
    """The parameters of `DynamicGoals` that the replay reads."""

    spread: float
    drift: float
    volatility: float
    defence: float
    season: float
    newcomer: float
    newcomer_variance: float
    anchor: float
    returning: float
    ground: float
    competition_ground: float
    damping: float
    friendly: float
    friendly_home: float
    price_noise: float
    pace_noise: float
    reaction: float
    outcome: float


class Memory(NamedTuple):
    """What is learned outside the joint filter."""

    grounds: Floats
    """Row 2t is team t's own part of home advantage, and 2c + 1 competition c's: mean, variance and day."""
    levels: Floats
    """A row a context: the usual strength of its teams, their appearances, and its first day."""
    loading: Floats
    """Working space."""


class Evidence(NamedTuple):
    """One row a result."""

    implied: Floats
    """S and T as the closing prices had them, then the variance of each."""
    goals: Floats
    """Each side's goals, mixed with what its chances were worth, and their weight."""


class _Match(NamedTuple):
    home: int
    away: int
    context: int
    competition: int
    day: float
    at_home: float
    scale: float
    """How much of the difference in strength shows."""
    offset: float


@lean
def replay(
    state: Filter,
    view: View,
    first: int,
    steps: Integers,
    fixtures: Fixtures,
    results: Results,
    contexts: Integers,
    friendly: NDArray[np.bool_],
    rules: Rules,
    memory: Memory,
    evidence: Evidence,
    moments: Floats,
) -> int:
    """Fill in each fixture's S, its variance and T. Stops early at a result whose teams must be linked."""
    for position in range(first, len(steps)):
        listed = match_at(steps[position], fixtures, results)
        row, played, home, away, kind, at_home, day = listed
        if not approach(state, view, listed, contexts[kind]):
            return position
        scale, offset = (rules.friendly, rules.friendly_home * at_home) if friendly[kind] else (1.0, 0.0)
        match = _Match(home, away, contexts[kind], kind, day, at_home, scale, offset)
        level = memory.levels[match.context]
        home_jump = jump(state, view, rules, level, day, int64(0))
        away_jump = jump(state, view, rules, level, day, int64(1))
        if not played:
            supremacy, variance = _belief(view, rules, memory, match, 1.0, 0.0)
            pace, pace_variance = _belief(view, rules, memory, match, 0.0, 1.0)
            moments[0, row] = supremacy + scale * (home_jump[0] - away_jump[0])
            moments[1, row] = max(variance + scale * scale * (home_jump[1] + away_jump[1]), 0.0)
            moments[2, row] = pace + pace_variance / 2 - rules.defence * (home_jump[0] + away_jump[0])
            continue
        advance(state, view, match.day)
        for side, (shift, variance) in enumerate((home_jump, away_jump)):
            disturb(state, view.items[side], shift, variance)
            level[1], level[2] = level[1] + 1, level[2] if level[1] else match.day
            level[0] += max(_LEVEL_RATE, 1 / level[1]) * (view.mean[2 * side] + shift - level[0])
        _learn(state, view, rules, memory, match, results, evidence, row)
    return len(steps)


@lean
def jump(
    state: Filter, view: View, rules: Rules, level: Floats, day: float, side: int
) -> tuple[float, float]:
    """The mean and variance of the change in a side's strength that its time away implies."""
    gap = day - state.last_day[view.items[side]]
    # The kernel has added the drift of a usual team. A weaker one changes faster.
    faster = math.exp(min(rules.volatility * (level[0] - view.mean[2 * side]), _MOST_VOLATILE))
    variance = rules.drift * view.elapsed[side] * (faster - 1)
    if gap <= ABSENCE_DAYS:
        return 0.0, variance + (rules.season if gap > BREAK_DAYS else 0.0)
    usual = rules.anchor * view.mean[2 - 2 * side] + (1 - rules.anchor) * level[0]
    if not level[1] or day - level[2] < SETTLED_DAYS:
        return rules.anchor * (usual - view.mean[2 * side]) * math.isnan(gap), variance
    shift = usual + rules.newcomer - view.mean[2 * side]
    if math.isnan(gap):
        return shift, rules.newcomer_variance - rules.spread
    return rules.returning * shift, variance + rules.returning * rules.newcomer_variance


@fused
def _ground(rules: Rules, memory: Memory, owner: int, day: float) -> tuple[float, float]:
    row, prior = memory.grounds[owner], rules.competition_ground if owner & 1 else rules.ground
    if not row[1]:
        return 0.0, prior
    kept = math.exp(-max(day - row[2], 0.0) / DAYS_A_YEAR / _GROUND_YEARS)
    return kept * row[0], prior + (row[1] - prior) * kept * kept


@fused
def _belief(
    view: View, rules: Rules, memory: Memory, match: _Match, of_supremacy: float, of_pace: float
) -> tuple[float, float]:
    """The mean and variance of a sum of S and T, whose loading is left in `memory`."""
    loading, of_home = memory.loading, of_supremacy * match.at_home
    of_gap, of_sum = of_supremacy * match.scale, -of_pace * rules.defence
    loading[0], loading[2], loading[4] = of_sum + of_gap, of_sum - of_gap, of_home
    loading[1] = loading[3] = loading[5] = of_pace
    mean, variance = project(view, loading)
    if of_home:
        for owner in (2 * match.home, 2 * match.away, 2 * match.competition + 1):
            own, doubt = _ground(rules, memory, owner, match.day)
            mean, variance = mean + of_home * own, variance + of_home * of_home * doubt
    return mean + of_supremacy * match.offset, variance


@fused
def _learn(
    state: Filter,
    view: View,
    rules: Rules,
    memory: Memory,
    match: _Match,
    results: Results,
    evidence: Evidence,
    row: int,
) -> None:
    """Observe the closing prices, then each side's goals, then the outcome, which alone may be known."""
    priced, scored = not math.isnan(evidence.implied[row, 0]), results.home_score[row] != NO_SCORE
    for part in range(_PRICE_S if priced else _HOME_GOALS, _OUTCOME + 1):
        weight = (rules.outcome if scored else 1.0) if part == _OUTCOME else scored * evidence.goals[row, 2]
        if part >= _HOME_GOALS and not weight:
            continue
        look(state, view)
        supremacy, _ = _belief(view, rules, memory, match, 1.0, 0.0)
        # A one-sided match is slower: T falls by damping * (root - 1/2), which is linearised at the mean.
        root = math.sqrt(supremacy * supremacy + 0.25)
        of_pace = 0.0 if part in (_PRICE_S, _OUTCOME) else 1.0
        bend = -of_pace * rules.damping * supremacy / root
        of_supremacy = bend + (-1.0 if part == _AWAY_GOALS else 0.0 if part == _PRICE_T else 1.0)
        mean, variance = _belief(view, rules, memory, match, of_supremacy, of_pace)
        mean -= bend * supremacy + of_pace * rules.damping * (root - 0.5)
        if part < _HOME_GOALS:
            noise = (rules.pace_noise if of_pace else rules.price_noise) ** 2 + evidence.implied[
                row, 2 + part
            ]
            slope, shrink = price_evidence(mean, variance, evidence.implied[row, part], noise)
        elif part == _OUTCOME:
            slope, shrink = probit_evidence(mean, variance, PROBIT_MARGIN, PROBIT_NOISE, results.outcome[row])
            slope, shrink = weight * slope, weight * shrink
        else:
            goals = evidence.goals[row, part - _HOME_GOALS]
            weight *= rules.reaction if priced else 1.0
            slope, shrink = count_evidence(mean, variance, goals, weight)
        observe(state, view.items, memory.loading, slope, shrink)
        if match.at_home:
            for owner in (2 * match.home, 2 * match.away, 2 * match.competition + 1):
                own, doubt = _ground(rules, memory, owner, match.day)
                gain, ground = of_supremacy * doubt, memory.grounds[owner]
                ground[0], ground[1], ground[2] = own + slope * gain, doubt - shrink * gain * gain, match.day
