"""Growth-optimal stakes over independent matches at once (Whitrow, 2007), given the bets still open."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from backtester.compiled import compiled, lean
from backtester.markets.payoffs import Floats
from backtester.replay.quotes import Integers
from backtester.staking.optimiser import Problem, fill_wealth, maximise_growth

_CLOSE_ENOUGH = 4e-7
"""How far the caution may lie above the least that keeps the drawdown bound."""
_MOST_SECANTS, _MOST_TRIALS = 12, 60


class Position(NamedTuple):
    """One match. Stakes are shares of wealth, and there is one column of `profits` an offer."""

    probabilities: Floats
    profits: Floats
    risks: Sequence[float]
    caps: Sequence[float]
    held: Sequence[float]
    """The stakes that are already placed."""


def solve_slate(
    positions: Sequence[Position], budget: float, scenarios: int, seed: int, risk_power: float = 0.0
) -> list[list[float]]:
    """New stakes for each position, with at most `budget` more at risk.

    The sum over joint outcomes is exact where there are at most `scenarios` of them, and is otherwise
    over a seeded sample. With a `risk_power` λ, stakes also keep E[wealth^−λ] ≤ 1.
    """
    depths = [len(each.probabilities) for each in positions]
    widths = [len(each.risks) for each in positions]
    exact = math.prod(depths) <= scenarios
    draws = (
        np.empty((0, math.prod(depths))) if exact else _draws(1 << len(depths).bit_length(), scenarios, seed)
    )
    probabilities = np.concatenate([each.probabilities for each in positions])
    profits = np.concatenate([each.profits for each in positions], axis=None)
    risks, caps, held = (
        np.array([value for each in positions for value in each[part]]) for part in (2, 3, 4)
    )
    if not exact:
        # The sample may lack the outcome in which every bet loses, so keep back enough to survive it.
        budget = min(budget, 1 - float(held @ risks) - scenarios ** (-1 / max(1.0, risk_power)))
        if budget <= 0:
            return [[0.0] * width for width in widths]
    open_to_bet = caps > 0
    chances, joint, tilt = _scenarios(np.array(depths), np.array(widths), probabilities, profits, draws)
    base = 1 + held[held > 0] @ joint[held > 0]
    chosen = slice(None) if open_to_bet.all() else open_to_bet  # A slice makes no copy.
    problem = Problem(chances, joint[chosen], base, risks[chosen], caps[chosen], budget, tilt[chosen])
    best = np.zeros(len(problem.caps))
    if risk_power:
        _maximise_within_risk(problem, best, risk_power, float(tilt @ held))
    else:
        maximise_growth(problem, best, 0.0, 1.0)
    stakes = np.zeros(len(caps))
    stakes[chosen] = np.where(best > 1e-9, best, 0.0)
    in_order = iter(stakes.tolist())
    return [list(islice(in_order, width)) for width in widths]


@lru_cache(maxsize=16)
def _draws(matches: int, scenarios: int, seed: int) -> Floats:
    """A Latin hypercube: each match sees every quantile once, in an order of its own."""
    generator = np.random.default_rng(seed)
    return np.array([(generator.permutation(scenarios) + 0.5) / scenarios for _ in range(matches)])


@compiled
def _scenarios(
    depths: Integers, widths: Integers, probabilities: Floats, profits: Floats, draws: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each joint outcome's probability, each offer's profit in it, and the offers' tilts."""
    count, exact, offers = draws.shape[1], len(draws) == 0, 0
    for width in widths:
        offers += width
    chances, joint, tilt = np.empty(count), np.empty((offers, count)), np.zeros(offers)
    for scenario in range(count):
        chances[scenario] = 1.0 if exact else 1 / count
    states, drawn = np.empty(count, dtype=np.uint64), np.empty(len(probabilities))
    first_state = first_offer = first_profit = 0
    stride = 1
    for match in range(len(depths)):
        depth, width = depths[match], widths[match]
        if exact:
            for scenario in range(count):
                states[scenario] = state = scenario // stride % depth
                chances[scenario] *= probabilities[first_state + state]
        else:
            _sample(probabilities[first_state : first_state + depth], draws[match], states, drawn)
        for index in range(width):
            offer = first_offer + index
            own = profits[first_profit + index :: width]
            for scenario in range(count):
                joint[offer, scenario] = own[states[scenario]]
            for state in range(0 if exact else depth):
                tilt[offer] += (probabilities[first_state + state] - drawn[state] / count) * own[state]
        first_state, first_offer = first_state + depth, first_offer + width
        first_profit, stride = first_profit + depth * width, stride * depth
    return chances, joint, tilt


@lean
def _sample(probabilities: Floats, draws: Floats, states: NDArray[np.uint64], drawn: Floats) -> None:
    """Fill in the state at each of the quantiles `draws`, and how often each state is drawn."""
    for scenario in range(len(draws)):
        states[scenario] = 0
    below, drawn[0] = 0.0, len(draws)
    for state in range(1, len(probabilities)):
        below, beyond = below + probabilities[state - 1], 0
        for scenario in range(len(draws)):
            passed = draws[scenario] > below
            states[scenario] += np.uint64(passed)
            beyond += passed
        drawn[state - 1] -= beyond
        drawn[state] = beyond


@lean
def _risk(problem: Problem, stakes: Floats, power: float, held_tilt: float, wealth: Floats) -> float:
    """ln E[wealth^−power], which the drawdown bound of Busseti, Ryu and Boyd (2016) keeps at or under 0."""
    fill_wealth(problem, stakes, wealth)
    total, shortfall = 0.0, held_tilt
    for state in range(len(wealth)):
        total += problem.probabilities[state] * max(wealth[state], 1e-9) ** -power
    for offer in range(len(stakes)):
        shortfall += problem.tilt[offer] * stakes[offer]
    return min(math.log(total) - power * shortfall, 50.0)


@compiled
def _maximise_within_risk(problem: Problem, safe: Floats, power: float, held_tilt: float) -> None:
    """Find the least caution whose optimum keeps the bound, by secants inside a bracket.

    For small stakes, risk × aversion² is linear in the caution, and is 0 at the first guess.
    """
    wealth, trial = np.empty(len(problem.base)), np.zeros(len(safe))
    low, high = -1.0, 2.0  # An end outside 0 to 1 has not been tried.
    caution, last_caution, last_excess = max(0.0, (power - 1) / (2 * power)), 0.0, 0.0
    for attempt in range(_MOST_TRIALS):
        if last_caution == 0:  # Full Kelly comes so near ruin that a cautious utility would crawl from it.
            for offer in range(len(safe)):
                trial[offer] = safe[offer]
        maximise_growth(problem, trial, caution, power)
        risk = _risk(problem, trial, power, held_tilt, wealth)
        # Where the open bets alone break the bound, the most cautious stakes only lower the risk.
        if risk <= 0 or caution == 1:
            high = caution
            for offer in range(len(safe)):
                safe[offer] = trial[offer]
        if risk > 0:
            low = caution
        if high == 0 or high - low < 1e-9:
            return
        excess = risk * (1 + caution * power) ** 2
        if attempt == 0:
            guess = 1.0 if risk > 0 else 0.6 * caution
        else:
            guess = caution - excess * (caution - last_caution) / (excess - last_excess)
        if attempt and risk <= 0 and 0 <= caution - guess < _CLOSE_ENOUGH:
            return
        last_caution, last_excess = caution, excess
        caution = min(max(guess + _CLOSE_ENOUGH / 2, 0.0), 1.0)  # Aim just on the safe side.
        if not low < caution < high or attempt > _MOST_SECANTS:
            caution = 0.0 if low < 0 else 1.0 if high > 1 else (low + high) / 2
