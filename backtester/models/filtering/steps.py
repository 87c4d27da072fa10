"""The compiled steps of a Kalman filter over many items: look, advance and observe.

An item is a team or a context (what a competition's matches share, such as home advantage). Items that
have met form a group with one joint covariance. Each item stays at the time of its own last match, which
is exact because items drift independently. A group's covariance is held as P - U'U: an observation only
adds a row to U, and P, a packed lower triangle, is rewritten once in BATCH observations.
"""

import math
from typing import NamedTuple

import numpy as np

from backtester.compiled import int64, lean
from backtester.models.feed import Fixtures, Floats, Integers, Results
from backtester.models.filtering.kernels import DAYS_A_YEAR, Terms, fused, transition

BATCH = 4
GROUP, SLOT, APART, START, SIZE, ROOM, PENDING, MEMBERS = range(8)
"""Columns of `Filter.places`. Those from START on describe a group, in the row of the item that names it."""


class Filter(NamedTuple):
    terms: Terms
    places: Integers
    last_day: Floats
    """NaN before an item's first match."""
    arena: Floats
    """From a group's START: its mean and the rows of U, each ROOM long, and then P."""
    move: Floats
    noise: Floats
    entries: Integers
    weights: Floats
    """This and the three before it are working space."""


class View(NamedTuple):
    """Some items, and the belief about their channels: channel c of item i is at `i * channels + c`."""

    items: Integers
    elapsed: Floats
    """The years by which each item is to be carried forward."""
    mean: Floats
    covariance: Floats


class Match(NamedTuple):
    """A step of a feed: a `row` of its results if `played`, else of its fixtures."""

    row: int
    played: bool
    home: int
    away: int
    competition: int
    at_home: float
    day: float


@fused
def _cell(row: int, column: int) -> int:
    high = max(row, column)
    return (high * (high + 1) >> 1) + min(row, column)


@fused
def match_at(step: int, fixtures: Fixtures, results: Results) -> Match:
    row = step if step >= 0 else ~step
    home, away, competition, neutral, day = fixtures[:5] if step >= 0 else results[:5]
    at_home = 0.0 if neutral[row] else 1.0
    return Match(
        row, step < 0, int64(home[row]), int64(away[row]), int64(competition[row]), at_home, day[row]
    )


@fused
def approach(state: Filter, view: View, match: Match, context: int) -> bool:
    """Look at a match, unless it is a result whose teams must be linked first."""
    view.items[0], view.items[1], view.items[2] = 2 * match.home, 2 * match.away, 2 * context + 1
    for member in range(3):
        gap = match.day - state.last_day[view.items[member]]
        view.elapsed[member] = gap / DAYS_A_YEAR if gap > 0 else 0.0
    if match.played and not _linked(state, view.items):
        return False
    look(state, view)
    return True


@fused
def _linked(state: Filter, items: Integers) -> bool:
    """Whether a result among these items can be learned with the groups as they stand."""
    places, together, single, apart = state.places, True, True, False
    for item in items:
        together &= places[item, GROUP] == places[items[0], GROUP]
        single &= places[places[item, GROUP], MEMBERS] == 1
        apart |= places[item, APART] == 1
    if apart and single:
        for item in items:
            places[item, APART] = 1
    return together or (apart and single)


@lean
def look(state: Filter, view: View) -> None:
    """Fill in the view's mean and covariance. The filter's belief is left as it is."""
    terms, places, arena = state.terms, state.places, state.arena
    entries, weights, covariance = state.entries, state.weights, view.covariance
    width = len(view.mean)
    channels, count = width // len(view.items), 0
    for row in range(width):
        view.mean[row] = 0.0
        for column in range(width):
            covariance[row, column] = 0.0
    for member in range(len(view.items)):
        item = view.items[member]
        for term in range(terms.bounds[item & 1], terms.bounds[(item & 1) + 1]):
            transition(terms, term, view.elapsed[member], state.move, state.noise)
            out = member * channels + terms.layout[term, 1]
            covariance[out, out] += state.noise[0, 0]
            for part in range(terms.layout[term, 3]):
                entries[count, 0], entries[count, 1] = places[item, GROUP], out
                entries[count, 2] = places[item, SLOT] + terms.layout[term, 2] + part
                weights[count] = state.move[0, part]
                count += 1
    for one in range(count):
        group, out, row = entries[one, 0], entries[one, 1], entries[one, 2]
        start, room = places[group, START], places[group, ROOM]
        view.mean[out] += weights[one] * arena[start + row]
        for other in range(one + 1):
            if entries[other, 0] == group:
                column = entries[other, 2]
                value = arena[start + (BATCH + 1) * room + _cell(row, column)]
                for held in range(1, places[group, PENDING] + 1):
                    value -= arena[start + held * room + row] * arena[start + held * room + column]
                value *= weights[one] * weights[other]
                covariance[out, entries[other, 1]] += value
                if other != one:
                    covariance[entries[other, 1], out] += value


@fused
def project(view: View, loading: Floats) -> tuple[float, float]:
    """The mean and variance of loading . channels."""
    mean = variance = 0.0
    for one in range(len(loading)):
        mean += loading[one] * view.mean[one]
        for other in range(len(loading)):
            variance += loading[one] * view.covariance[one, other] * loading[other]
    return mean, max(variance, 0.0)


@fused
def advance(state: Filter, view: View, day: float) -> None:
    """Carry the view's items forward to a day."""
    terms, places, arena, move = state.terms, state.places, state.arena, state.move
    for member in range(len(view.items)):
        item = view.items[member]
        if not state.last_day[item] >= day:
            state.last_day[item] = day
        if view.elapsed[member] == 0:
            continue
        group = places[item, GROUP]
        start, size, room = places[group, START], places[group, SIZE], places[group, ROOM]
        matrix = start + (BATCH + 1) * room
        for term in range(terms.bounds[item & 1], terms.bounds[(item & 1) + 1]):
            transition(terms, term, view.elapsed[member], move, state.noise)
            first, order = places[item, SLOT] + terms.layout[term, 2], terms.layout[term, 3]
            if order > 1:
                _mix(state, group, first, order)
            elif move[0, 0] != 1:
                decay = move[0, 0]
                for held in range(places[group, PENDING] + 1):
                    arena[start + held * room + first] *= decay
                row = arena[matrix + _cell(first, first) - first :]
                for column in range(first + 1):
                    row[column] *= decay
                at = matrix + _cell(first, first)
                for below in range(first, size):
                    arena[np.uint64(at)] *= decay
                    at += below + 1
            for one in range(order):
                for other in range(one + 1):
                    arena[matrix + _cell(first + one, first + other)] += state.noise[one, other]
        view.elapsed[member] = 0.0


@fused
def disturb(state: Filter, item: int, shift: float, variance: float) -> None:
    """Add an independent N(shift, variance) to an item's first state."""
    group, slot = state.places[item, GROUP], state.places[item, SLOT]
    start, room = state.places[group, START], state.places[group, ROOM]
    state.arena[start + slot] += shift
    state.arena[start + (BATCH + 1) * room + _cell(slot, slot)] += variance


@fused
def _mix(state: Filter, group: int, first: int, order: int) -> None:
    """Apply a transition of two or three states to the mean, to U, and to both sides of P."""
    places, arena, move, old = state.places, state.arena, state.move, state.weights
    start, size, room = places[group, START], places[group, SIZE], places[group, ROOM]
    matrix = start + (BATCH + 1) * room
    for line in range(-places[group, PENDING] - 1, size):
        if first <= line < first + order:
            continue
        cells = state.entries[0]
        for part in range(order):
            vector = start + ~line * room + first + part
            cells[part] = vector if line < 0 else matrix + _cell(line, first + part)
            old[part] = arena[cells[part]]
        for part in range(order):
            arena[cells[part]] = 0.0
            for source in range(order):
                arena[cells[part]] += move[part, source] * old[source]
    for pair in range(order * order):
        old[pair] = arena[matrix + _cell(first + pair // order, first + pair % order)]
    for one in range(order):
        for other in range(one + 1):
            value = 0.0
            for pair in range(order * order):
                value += move[one, pair // order] * old[pair] * move[other, pair % order]
            arena[matrix + _cell(first + one, first + other)] = value


@fused
def observe(state: Filter, items: Integers, loading: Floats, slope: float, shrink: float) -> None:
    """Learn about f = loading . channels: with g = Cov(x, f), add `slope` g and take `shrink` g g'.

    `slope` and `-shrink` are the first two derivatives of the log evidence by the mean of f.
    """
    terms, places, arena = state.terms, state.places, state.arena
    channels, root = len(loading) // len(items), math.sqrt(max(shrink, 0.0))
    for leader in range(len(items)):
        group = places[items[leader], GROUP]
        if leader > 0 and group == places[items[0], GROUP]:
            continue
        start, size, room = places[group, START], places[group, SIZE], places[group, ROOM]
        matrix, pending = start + (BATCH + 1) * room, places[group, PENDING]
        gain, mean = arena[start + (pending + 1) * room :], arena[start:]
        for column in range(size):
            gain[column] = 0.0
        for held in range(pending):
            state.weights[held] = 0.0
        for member in range(len(items)):
            item = items[member]
            for term in range(terms.bounds[item & 1], terms.bounds[(item & 1) + 1]):
                weight = loading[member * channels + terms.layout[term, 1]]
                if weight == 0 or places[item, GROUP] != group:
                    continue
                first = places[item, SLOT] + terms.layout[term, 2]
                _add(gain, arena[matrix + _cell(first, first) - first :], weight, first)
                at = matrix + _cell(first, first)
                for below in range(first, size):
                    gain[np.uint64(below)] += weight * arena[np.uint64(at)]
                    at += below + 1
                for held in range(pending):
                    state.weights[held] += weight * arena[start + (held + 1) * room + first]
        for held in range(pending):
            _add(gain, arena[start + (held + 1) * room :], -state.weights[held], size)
        for column in range(size):
            mean[column] += slope * gain[column]
            gain[column] *= root
        places[group, PENDING] = (pending + 1) % BATCH
        if pending + 1 == BATCH:
            _flush(arena[matrix:], arena[start + room :], size, room)


@fused
def _add(target: Floats, source: Floats, weight: float, count: int) -> None:
    for place in range(count):
        target[place] += weight * source[place]


@fused
def _flush(matrix: Floats, held: Floats, size: int, room: int) -> None:
    """P -= U'U. Written out for BATCH = 4, so that each cell of P is read and written once."""
    u0, u1, u2, u3 = held[0:], held[room:], held[2 * room :], held[3 * room :]
    for row in range(size):
        cells = matrix[_cell(row, row) - row :]
        c0, c1, c2, c3 = u0[row], u1[row], u2[row], u3[row]
        for at in range(row + 1):
            cells[at] = cells[at] - c0 * u0[at] - c1 * u1[at] - c2 * u2[at] - c3 * u3[at]
