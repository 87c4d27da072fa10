"""Maximise expected log wealth over stakes: Newton's method, with a small quadratic programme a step."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from backtester.compiled import compiled, int64, lean
from backtester.markets.payoffs import Floats
from backtester.staking.sums import dot, fill_products, fill_sums

_MOST_STEPS = 100
_LAST_GAIN = 1e-9
"""A step that gains less is the last, since the error squares with each."""
_RIDGE = 1e-9
"""Keeps the step defined where some bets copy others. It damps steps, and does not move the optimum."""
_FREE, _AT_ZERO, _AT_CAP = range(3)


class Problem(NamedTuple):
    """Wealth is `base + stakes @ profits`, with 0 <= stakes <= caps and risks @ stakes <= budget."""

    probabilities: Floats
    profits: Floats
    """`profits[offer, state]`."""
    base: Floats
    risks: Floats
    caps: Floats
    budget: float
    tilt: Floats
    """Added to each offer's expected profit, where the states are a sample that misses the true mean."""


@lean
def fill_wealth(problem: Problem, stakes: Floats, wealth: Floats) -> None:
    for state in range(len(wealth)):
        wealth[state] = problem.base[state]
    for offer in range(len(stakes)):
        if stakes[offer] != 0:
            for state in range(len(wealth)):
                wealth[state] += stakes[offer] * problem.profits[offer, state]


@lean
def _differentiate(
    problem: Problem, wealth: Floats, caution: float, power: float, slope: Floats, bend: Floats
) -> bool:
    """The utility's first and (negated) second derivative in each state. False where one is ruin."""
    for state in range(len(wealth)):
        if not wealth[state] > 0:
            return False
        inverse = 1 / wealth[state]
        fear = caution * math.exp(min(-power * math.log(wealth[state]), 300.0)) if caution else 0.0
        slope[state] = problem.probabilities[state] * inverse * (1 - caution + fear)
        bend[state] = problem.probabilities[state] * inverse**2 * (1 - caution + fear * (power + 1))
    return True


@lean
def _least_return(problem: Problem, stakes: Floats, gradient: Floats) -> float:
    """Where the budget is spent, the least that a unit of it earns; else 0."""
    if dot(problem.risks, stakes) < problem.budget * (1 - 1e-9):
        return 0.0
    least = np.inf
    for offer in range(len(stakes)):
        if stakes[offer] > 0:
            least = min(least, gradient[offer] / problem.risks[offer])
    return max(least, 0.0)


@compiled
def maximise_growth(problem: Problem, stakes: Floats, caution: float, power: float) -> None:
    """Improve feasible `stakes` in place, for the utility (1 - caution) ln W - caution W^-power / power."""
    offers, states = problem.profits.shape
    wealth, slope, bend = np.empty(states), np.empty(states), np.empty(states)
    gradient, target, trial = np.empty(offers), np.empty(offers), np.empty(offers)
    hessian, working = np.empty((offers, offers)), np.empty(offers, dtype=np.int64)
    fill_wealth(problem, stakes, wealth)
    if not _differentiate(problem, wealth, caution, power, slope, bend):
        return
    fill_sums(problem.profits, slope, problem.tilt, gradient)
    # An offer that earns well under the budget's shadow price is left out of a step.
    shadow_price = _least_return(problem, stakes, gradient)
    for _ in range(_MOST_STEPS):
        count = 0
        for offer in range(offers):
            target[offer] = stakes[offer]
            if stakes[offer] > 0 or gradient[offer] > 1e-12 + 0.9 * shadow_price * problem.risks[offer]:
                working[count] = offer
                count += 1
        fill_products(problem.profits, working[:count], bend, hessian)
        for offer in working[:count]:
            hessian[offer, offer] += _RIDGE * (hessian[offer, offer] + _RIDGE)
        shadow_price = _solve_quadratic(problem, hessian, gradient, working[:count], stakes, target)
        gain = 0.0
        for offer in range(offers):
            gain += gradient[offer] * (target[offer] - stakes[offer])
        if not gain > 1e-15:
            return
        if gain < _LAST_GAIN:
            for offer in range(offers):
                stakes[offer] = target[offer]
            return
        # The utility is concave along the step, so its slope at the far end says whether it went too far.
        length = 1.0
        while True:
            for offer in range(offers):
                trial[offer] = stakes[offer] + length * (target[offer] - stakes[offer])
            fill_wealth(problem, trial, wealth)
            if _differentiate(problem, wealth, caution, power, slope, bend):
                fill_sums(problem.profits, slope, problem.tilt, gradient)
                onward = 0.0
                for offer in range(offers):
                    onward += gradient[offer] * (target[offer] - stakes[offer])
                if onward > -gain / 2:
                    break
            length /= 2
            if length < 1e-12:
                return
        for offer in range(offers):
            stakes[offer] = trial[offer]


@compiled
def _solve_quadratic(
    problem: Problem,
    hessian: Floats,
    gradient: Floats,
    working: NDArray[np.int64],
    start: Floats,
    point: Floats,
) -> float:
    """The primal active-set method on the local quadratic, over the `working` offers.

    Returns the budget's shadow price.
    """
    count, risks = len(working), problem.risks
    bound, free = np.zeros(len(start), dtype=np.int64), np.empty(count, dtype=np.int64)
    slope, factor = np.empty(len(start)), np.empty((count, count))
    step, along_budget = np.empty(count), np.empty(count)
    all_in = at_optimum = False
    shadow_price, size, factored = 0.0, 0, int64(0)
    for offer in working:
        slope[offer], bound[offer] = gradient[offer], _FREE if start[offer] > 0 else _AT_ZERO
        free[size] = offer
        size += start[offer] > 0
    for _ in range(10 * count + 10):
        if at_optimum:
            release, pull = -1, 1e-13
            for offer in working:
                net = slope[offer] - shadow_price * risks[offer]
                inward = net if bound[offer] == _AT_ZERO else -net if bound[offer] == _AT_CAP else 0.0
                if inward > pull:
                    release, pull = offer, inward
            if all_in and -shadow_price > pull:
                all_in = False
            elif release >= 0:
                bound[release], free[size] = _FREE, release
                size += 1
            else:
                break
            at_optimum = False
            continue
        _factorise(hessian, free[:size], factor, factored)
        factored = size
        for row in range(size):
            step[row], along_budget[row] = slope[free[row]], risks[free[row]]
        _back_substitute(factor, step[:size])
        shadow_price, spending = 0.0, 0.0
        for row in range(size):
            spending += risks[free[row]] * step[row]
        if all_in and size:
            _back_substitute(factor, along_budget[:size])
            weight = 0.0
            for row in range(size):
                weight += risks[free[row]] * along_budget[row]
            shadow_price = spending / weight
            for row in range(size):
                step[row] -= shadow_price * along_budget[row]
        length, blocker = 1.0, -1
        if not all_in and spending > 0:
            reach = max(0.0, problem.budget - dot(risks, point)) / spending
            if reach < 1:
                length, blocker = reach, size
        for row in range(size):
            reach = ((problem.caps[free[row]] if step[row] > 0 else 0.0) - point[free[row]]) / step[row]
            if step[row] != 0 and reach < length:
                length, blocker = max(0.0, reach), row
        for row in range(size):
            moved = free[row]
            reached = max(0.0, point[moved] + length * step[row])
            if row == blocker:
                bound[moved], reached = (_AT_CAP, problem.caps[moved]) if step[row] > 0 else (_AT_ZERO, 0.0)
            change, point[moved] = reached - point[moved], reached
            for offer in working:
                slope[offer] -= hessian[moved, offer] * change
        if blocker == size:
            all_in = True
        elif blocker >= 0:
            size, factored = size - 1, blocker
            for row in range(blocker, size):
                free[row] = free[row + 1]
        at_optimum = blocker < 0
    return max(0.0, shadow_price)


@lean
def _factorise(matrix: Floats, chosen: NDArray[np.int64], factor: Floats, first: int) -> None:
    """The Cholesky factor of the chosen rows and columns. The rows before `first` are already right."""
    for row in range(first, len(chosen)):
        for column in range(row + 1):
            rest = matrix[chosen[row], chosen[column]] - dot(factor[row, :column], factor[column, :column])
            floor = _RIDGE * matrix[chosen[row], chosen[row]] / 2
            factor[row, column] = (
                math.sqrt(max(rest, floor)) if row == column else rest / factor[column, column]
            )


@lean
def _back_substitute(factor: Floats, vector: Floats) -> None:
    for row in range(len(vector)):
        vector[row] = (vector[row] - dot(factor[row, :row], vector[:row])) / factor[row, row]
    for row in range(len(vector) - 1, -1, -1):
        for later in range(row + 1, len(vector)):
            vector[row] -= factor[later, row] * vector[later]
        vector[row] /= factor[row, row]
