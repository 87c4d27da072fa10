"""Growth-optimal stakes over independent matches at once (Whitrow, 2007), given the bets still open."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from backtester.markets.payoffs import Floats
from backtester.replay.quotes import Integers
from backtester.staking.optimiser import Problem, fill_wealth, maximise_growth
from odds_data.compiled import compiled, lean


class Position(NamedTuple):
    """One match. Stakes are shares of wealth, and there is one column of `profits` an offer."""

    probabilities: Floats
    profits: Floats
    risks: Floats
    caps: Floats
    held: Floats
    """The stakes that are already placed."""


def solve_slate(
    positions: Sequence[Position], budget: float, scenarios: int, seed: int, risk_power: float = 0.0
) -> list[Floats]:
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
    probabilities, risks, caps, held = (
        np.concatenate([each[part] for each in positions]) for part in (0, 2, 3, 4)
    )
    profits = np.concatenate([each.profits.ravel() for each in positions])
    chances, joint, tilt = _scenarios(np.array(depths), np.array(widths), probabilities, profits, draws)
    if not exact:
        # The sample may lack the outcome in which every bet loses, so keep back enough to survive it.
        budget = min(budget, 1 - float(held @ risks) - scenarios ** (-1 / max(1.0, risk_power)))
        if budget <= 0:
            return [np.zeros(width) for width in widths]
    open_to_bet = caps > 0
    base = 1 + held[held > 0] @ joint[held > 0]
    problem = Problem(
        chances, joint[open_to_bet], base, risks[open_to_bet], caps[open_to_bet], budget, tilt[open_to_bet]
    )
    chosen = np.zeros(len(problem.caps))
    if risk_power:
        _maximise_within_risk(problem, chosen, risk_power, float(tilt @ held))
    else:
        maximise_growth(problem, chosen, 0.0, 1.0)
    stakes = np.zeros(len(caps))
    stakes[open_to_bet] = np.where(chosen > 1e-9, chosen, 0.0)
    ends = np.cumsum(widths).tolist()
    return [stakes[end - width : end] for end, width in zip(ends, widths, strict=True)]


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
    states = np.empty(count, dtype=np.int64)
    first_state = first_offer = first_profit = 0
    stride = 1
    for match in range(len(depths)):
        depth, width = depths[match], widths[match]
        for scenario in range(count):
            states[scenario] = scenario // stride % depth if exact else 0
            chances[scenario] *= probabilities[first_state + states[scenario]] if exact else 1.0
        below = 0.0
        for state in range(0 if exact else depth - 1):
            below += probabilities[first_state + state]
            for scenario in range(count):
                states[scenario] += draws[match, scenario] > below
        for index in range(width):
            offer, sampled, expected = first_offer + index, 0.0, 0.0
            for scenario in range(count):
                joint[offer, scenario] = profits[first_profit + states[scenario] * width + index]
                sampled += joint[offer, scenario]
            for state in range(depth):
                expected += probabilities[first_state + state] * profits[first_profit + state * width + index]
            tilt[offer] = 0.0 if exact else expected - sampled / count
        first_state, first_offer = first_state + depth, first_offer + width
        first_profit, stride = first_profit + depth * width, stride * depth
    return chances, joint, tilt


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
    """Find, by the Illinois method, the least caution whose optimum keeps the bound."""
    wealth, trial = np.empty(len(problem.base)), np.zeros(len(safe))
    maximise_growth(problem, safe, 1.0, power)
    high, high_risk = 1.0, _risk(problem, safe, power, held_tilt, wealth)
    least_risk = high_risk
    if high_risk >= 0:
        return  # The open bets alone break the bound, so these stakes only lower the risk.
    low, low_risk, caution, last_side = 0.0, 0.0, 0.0, 0
    for _ in range(60):
        for offer in range(len(safe) if low == 0 else 0):  # After that, the last trial is the nearer start.
            trial[offer] = safe[offer]
        maximise_growth(problem, trial, caution, power)
        risk = _risk(problem, trial, power, held_tilt, wealth)
        if risk <= 0:
            for offer in range(len(safe)):
                safe[offer] = trial[offer]
            if caution == 0 or risk > 1e-6 * least_risk:
                return
            high, high_risk, low_risk = caution, risk, low_risk / 2 if last_side < 0 else low_risk
        else:
            low, low_risk, high_risk = caution, risk, high_risk / 2 if last_side > 0 else high_risk
        last_side = 1 if risk > 0 else -1
        if high - low < 1e-9:
            return
        caution = low + (high - low) * low_risk / (low_risk - high_risk)
