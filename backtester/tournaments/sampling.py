"""Random numbers, and scores drawn from a grid or from strengths."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from backtester.compiled import lean
from backtester.markets.grids import GRID_SIZE, Floats

CELLS = GRID_SIZE**2
"""A score is coded as its cell of the grid: home goals * GRID_SIZE + away goals. It fits a byte."""
EXTRA_TIME = 1 / 3
"""Its length, as a share of a match."""
FIXED, OUTCOMES, GOALS = range(3)
"""What a run's strengths decide: nothing, outcomes or goals."""
_USUAL_GOALS = 5
_WIDEST_LEAD, _STEPS_A_UNIT = 20, 64
_THRESHOLD_BITS = 24


class Belief(NamedTuple):
    """`Strengths` as the compiled code takes them. A run's strengths are mean + normals @ factor."""

    decides: int
    curve: Floats
    mean: Floats
    factor: Floats
    cuts: Floats
    """`cuts[at home, a, b]`: added to a's lead, they put its chances to win and not to lose on the curve."""
    home_advantage: float
    base_rate: float


@lean
def bits(stream: int, counter: int) -> int:
    """The counter's 63 random bits in a stream: SplitMix64 (Steele, Lea and Flood, 2014)."""
    state = np.uint64(stream) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((state ^ (state >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


@lean
def uniform(stream: int, counter: int) -> float:
    return (bits(stream, counter) >> 10) * 2.0**-53


def alias_tables(grids: Floats) -> NDArray[np.uint32]:
    """Walker's tables, which give a score for one look-up. An entry is a threshold and then an alias."""
    weights = grids.reshape(-1, CELLS)
    weights = CELLS * weights / weights.sum(axis=1, keepdims=True)
    tables = np.empty(weights.shape, dtype=np.uint32)
    _fill_aliases(weights, np.argsort(weights, axis=1, kind="stable"), tables)
    return tables


@lean
def _fill_aliases(weights: Floats, rising: NDArray[np.int64], tables: NDArray[np.uint32]) -> None:
    """Top up each light cell from the heaviest one left, which may itself turn light."""
    for row in range(len(weights)):
        low, high = 0, CELLS - 1
        while low < high:
            if weights[row, rising[row, high]] < 1:
                light = rising[row, high]
                high -= 1
            else:
                light = rising[row, low]
                low += 1
            heavy = rising[row, high]
            threshold = min(int(weights[row, light] * 2**_THRESHOLD_BITS), 2**_THRESHOLD_BITS - 1)
            tables[row, light] = threshold * CELLS + heavy
            weights[row, heavy] -= 1 - weights[row, light]
        tables[row, rising[row, high]] = rising[row, high]


@lean
def draw_score(tables: NDArray[np.uint32], row: int, random: int) -> int:
    cell = random & (CELLS - 1)
    entry = np.int64(tables[np.uint64(row), np.uint64(cell)])
    return cell if random >> (63 - _THRESHOLD_BITS) < entry >> 8 else entry & (CELLS - 1)  # type: ignore[return-value]


@lean
def draw_strengths(belief: Belief, normals: Floats, strengths: Floats) -> None:
    """For goals, each team gets exp(attack) and exp(-defence), so that a rate is a product."""
    for item in range(len(strengths)):
        strengths[item] = belief.mean[item]
    for source in range(len(normals)):
        normal, loadings = normals[source], belief.factor[source]
        for item in range(len(strengths)):
            strengths[item] += normal * loadings[item]
    if belief.decides == GOALS:
        for team in range(len(strengths) // 2):
            strengths[2 * team] = math.exp(belief.base_rate + strengths[2 * team])
            strengths[2 * team + 1] = math.exp(-strengths[2 * team + 1])


@lean
def draw_goals(rate: float, chance: float) -> int:
    """Invert Poisson's distribution. The usual few goals are counted without a branch to mispredict."""
    goals, term = 0, math.exp(-rate)
    for step in range(1, _USUAL_GOALS + 1):
        chance -= term
        goals += chance >= 0
        term *= rate * (1 / step)
    while chance >= term and goals < GRID_SIZE - 1:
        chance -= term
        goals += 1
        term *= rate / goals
    return goals


def link_curve(link: str) -> Floats:
    """The link's distribution at even steps. Lines between them are within 0.00001 of it."""
    leads = np.linspace(-_WIDEST_LEAD, _WIDEST_LEAD, 2 * _WIDEST_LEAD * _STEPS_A_UNIT + 1)
    if link == "logit":
        return 1 / (1 + np.exp(-leads))
    return np.array([math.erfc(-lead * math.sqrt(0.5)) / 2 for lead in leads])


@lean
def draw_outcome(belief: Belief, strengths: Floats, home: int, away: int, at_home: int, chance: float) -> int:
    """HOME, DRAW or AWAY, which are 0, 1 and 2."""
    lead = strengths[home] - strengths[away]
    not_won = chance >= _on_curve(belief.curve, lead + belief.cuts[at_home, home, away, 0])
    return not_won + (chance >= _on_curve(belief.curve, lead + belief.cuts[at_home, home, away, 1]))


@lean
def _on_curve(curve: Floats, lead: float) -> float:
    place = min(max(0.0, (lead + _WIDEST_LEAD) * _STEPS_A_UNIT), len(curve) - 1.5)
    step = int(place)
    return curve[step] + (place - step) * (curve[step + 1] - curve[step])
