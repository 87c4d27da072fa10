"""Penalised maximum likelihood by Newton's method, with conjugate gradients on the sparse Hessian.

A match sees the parameters through three predictors:

    lead  = home strength - away strength + home advantage
    tempo = base rate + home tempo + away tempo + home advantage
    shape

A likelihood gives, for each match, its loss and the loss's derivatives by those three.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from backtester.compiled import compiled, lean
from backtester.models.feed import Floats, Integers
from backtester.models.fitting.history import BASE, HOME, SHAPE, SHARED, Sides
from backtester.models.fitting.schedule import blocks

Facts = NDArray[np.int32]
Shared = tuple[float, float, float]
Likelihood = Callable[[Floats, Facts, Floats], None]
"""From each match's predictors and facts, fills in its row of terms."""

LOSS, BY_LEAD, BY_TEMPO, BY_SHAPE = range(4)
LEAD_LEAD, TEMPO_TEMPO, SHAPE_SHAPE, LEAD_TEMPO, LEAD_SHAPE, TEMPO_SHAPE = range(4, 10)
TERMS = 10
Bends = NDArray[np.float32]
"""Each match's weighted second derivatives. They only steer the search, so single precision serves."""

TOLERANCE = 1e-9
"""So tight that where a fit starts from makes no difference to a forecast."""
_NEXT = np.uint32(1)
"""From a team's strength to its tempo. An unsigned index needs no check for counting from the end."""
_MOST_STEPS = 100
_MOST_GRADIENT_STEPS = 200
_SHORTEST_STEP = 1e-6


class Problem(NamedTuple):
    sides: Sides
    facts: Facts
    weights: Floats
    prior: Floats
    precision: Floats
    """The penalty is half of precision × (parameter - prior)², summed."""


class Fit(NamedTuple):
    parameters: Floats
    curvature: Floats
    """The diagonal of the Hessian."""
    loss: float


def terms_at(parameters: Floats, sides: Sides, facts: Facts, likelihood: Likelihood) -> tuple[Floats, Floats]:
    """Each match's predictors, and its row of terms."""
    predictors, terms = np.empty((len(facts), 3)), np.zeros((len(facts), TERMS))
    _fill_predictors(parameters, sides, predictors)
    likelihood(predictors, facts, terms)
    return predictors, terms


def solve(problem: Problem, likelihood: Likelihood, start: Floats, trust: float) -> Fit:
    """The minimum of weighted loss plus penalty. No step moves a parameter by more than `trust`."""

    bends = np.empty((len(problem.facts), TERMS - LEAD_LEAD), dtype=np.float32)

    def evaluate(parameters: Floats) -> tuple[Fit, Floats]:
        offset = parameters - problem.prior
        gradient, curvature = problem.precision * offset, problem.precision.copy()
        loss = float((gradient * offset).sum()) / 2
        for block in blocks(slice(0, len(bends))):
            sides = problem.sides.part(block)
            _, terms = terms_at(parameters, sides, problem.facts[block], likelihood)
            loss += _sum_terms(sides, problem.weights[block], terms, gradient, curvature, bends[block])
        return Fit(parameters, curvature, loss), gradient

    fit, gradient = evaluate(start)
    for _ in range(_MOST_STEPS):
        distance = np.abs(gradient / fit.curvature).max()
        if distance < TOLERANCE:
            break
        accuracy = min(0.1, max(distance, 0.1 * TOLERANCE / distance))
        step = _newton_step(problem.sides, problem.precision, bends, gradient, fit.curvature, accuracy)
        length = trust / longest if (longest := np.abs(step).max()) > trust else 1.0
        rounding = 1e-12 * (1 + abs(fit.loss))
        while not (trial := evaluate(fit.parameters + length * step))[0].loss <= fit.loss + rounding:
            length /= 2
            if length * longest < _SHORTEST_STEP * distance:
                return fit
        fit, gradient = trial
    return fit


@lean
def _lead_and_tempo(parameters: Floats, sides: Sides, row: int) -> tuple[float, float]:
    home, away = sides.home[row], sides.away[row]
    advantage = parameters[HOME] * sides.at_home[row]
    lead = parameters[home] - parameters[away] + advantage
    return lead, parameters[BASE] + parameters[home + _NEXT] + parameters[away + _NEXT] + advantage


@lean
def _fill_predictors(parameters: Floats, sides: Sides, out: Floats) -> None:
    for row in range(len(out)):
        out[row, 0], out[row, 1] = _lead_and_tempo(parameters, sides, row)
        out[row, 2] = parameters[SHAPE]


@lean
def _spread(out: Floats, shared: Shared, sides: Sides, row: int, amounts: Shared, away_sign: float) -> Shared:
    """Add a match's amounts by lead, tempo and shape to its teams, and to the sums for shared parameters."""
    home, away, (lead, tempo, shape) = sides.home[row], sides.away[row], amounts
    out[home] += lead
    out[away] += away_sign * lead
    out[home + _NEXT] += tempo
    out[away + _NEXT] += tempo
    return shared[BASE] + tempo, shared[HOME] + (lead + tempo) * sides.at_home[row], shared[SHAPE] + shape


@lean
def _sum_terms(
    sides: Sides, weights: Floats, terms: Floats, gradient: Floats, curvature: Floats, bends: Bends
) -> float:
    """Add to the gradient and the curvature, fill in the bends, and return the loss."""
    loss, slopes, curves = 0.0, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
    for row in range(len(terms)):
        weight, term = weights[row], terms[row]
        loss += weight * term[LOSS]
        first = weight * term[BY_LEAD], weight * term[BY_TEMPO], weight * term[BY_SHAPE]
        second = (
            weight * abs(term[LEAD_LEAD]),
            weight * abs(term[TEMPO_TEMPO]),
            weight * abs(term[SHAPE_SHAPE]),
        )
        slopes = _spread(gradient, slopes, sides, row, first, -1.0)
        curves = _spread(curvature, curves, sides, row, second, 1.0)
        for column in range(TERMS - LEAD_LEAD):
            bends[row, column] = weight * term[LEAD_LEAD + column]
    for index in range(SHARED):
        gradient[index] += slopes[index]
        curvature[index] += curves[index]
    return loss


@lean
def _add_hessian_times(direction: Floats, sides: Sides, bends: Bends, out: Floats) -> None:
    shape, shared = direction[SHAPE], (0.0, 0.0, 0.0)
    for row in range(len(bends)):
        lead, tempo = _lead_and_tempo(direction, sides, row)
        both, lead_shape, tempo_shape = bends[row, 3], bends[row, 4], bends[row, 5]
        amounts = (
            bends[row, 0] * lead + both * tempo + lead_shape * shape,
            both * lead + bends[row, 1] * tempo + tempo_shape * shape,
            lead_shape * lead + tempo_shape * tempo + bends[row, 2] * shape,
        )
        shared = _spread(out, shared, sides, row, amounts, -1.0)
    for index in range(SHARED):
        out[index] += shared[index]


@compiled
def _newton_step(
    sides: Sides, precision: Floats, bends: Bends, gradient: Floats, curvature: Floats, accuracy: float
) -> Floats:
    """Solve Hessian × step = -gradient until the residual has shrunk by `accuracy`."""
    size = len(gradient)
    step, residual, direction, bent = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    norm = 0.0
    for index in range(size):
        step[index], residual[index] = 0.0, -gradient[index]
        direction[index] = residual[index] / curvature[index]
        norm += residual[index] * direction[index]
    goal = norm * accuracy * accuracy
    for iteration in range(_MOST_GRADIENT_STEPS):
        for index in range(size):
            bent[index] = precision[index] * direction[index]
        _add_hessian_times(direction, sides, bends, bent)
        bend = 0.0
        for index in range(size):
            bend += direction[index] * bent[index]
        if bend <= 0:  # Not convex here: what has been found so far still leads downhill.
            return step if iteration else direction
        length, last, norm = norm / bend, norm, 0.0
        for index in range(size):
            step[index] += length * direction[index]
            residual[index] -= length * bent[index]
            norm += residual[index] * residual[index] / curvature[index]
        if norm <= goal:
            break
        for index in range(size):
            direction[index] = residual[index] / curvature[index] + norm / last * direction[index]
    return step


@lean
def follow(
    parameters: Floats,
    curvature: Floats,
    results: Sides,
    at_fit: Floats,
    terms: Floats,
    weights: Floats,
    trust: float,
    fixtures: Sides,
    known: Integers,
    out: Floats,
) -> None:
    """Fill in the fixtures' predictors, letting each result since the fit move its own two teams first.

    The move is one Newton step on the result's loss, as it was expanded around the fit.
    """
    row = 0
    for fixture in range(len(known)):
        while row < known[fixture]:
            now = _lead_and_tempo(parameters, results, row)
            for side in range(2):  # Lead, then tempo.
                home, away = results.home[row] + side, results.away[row] + side
                bend = weights[row] * max(terms[row, LEAD_LEAD + side], 0.0)
                slope = weights[row] * terms[row, BY_LEAD + side] + bend * (now[side] - at_fit[row, side])
                variance = 1 / curvature[home] + 1 / curvature[away]
                move = min(max(-slope / (1 / variance + bend), -trust), trust) / variance
                parameters[home] += move / curvature[home]
                parameters[away] += (2 * side - 1) * move / curvature[away]
                curvature[home] += bend
                curvature[away] += bend
            row += 1
        out[fixture, 0], out[fixture, 1] = _lead_and_tempo(parameters, fixtures, fixture)
        out[fixture, 2] = parameters[SHAPE]
