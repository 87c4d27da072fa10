"""A forecast as the few states of the world that a set of offers can tell apart."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from backtester.compiled import int64, lean, specialise
from backtester.markets.grids import GRID_SIZE
from backtester.markets.payoffs import (
    BACK,
    SCORE_MARKETS,
    TO_QUALIFY,
    Floats,
    Records,
    needs_score,
    profit_per_stake,
    share_won,
)
from odds_data.schema import AWAY, DRAW, HOME, MARKETS

MOST_STATES = GRID_SIZE * (GRID_SIZE + 1)
NO_GRIDS = np.empty((1, 0, 0))


class States(NamedTuple):
    """Room for one market's states. `shares[state, offer]` is what `share_won` gives."""

    probabilities: Floats
    shares: Floats
    signatures: NDArray[np.int64]


def room_for(offers: int, with_grid: bool, empty: Callable[..., Any] = np.empty) -> States:
    most = (MOST_STATES if with_grid else 4) + 1
    return States(empty(most), empty((most, offers)), empty(most, np.int64))


@lean
def fill_states(offers: Records, outcomes: Floats, grid: Floats, states: States) -> int:
    """Merge the scores that pay alike, and return how many states are left. `grid` may be empty."""
    by_score = by_qualifier = False
    for index in range(len(offers)):
        by_score |= needs_score(offers[index].market) and len(grid) > 0
        by_qualifier |= offers[index].market == TO_QUALIFY
    # About half of level ties are won in extra time, where strength counts, and the rest by a shoot-out.
    decisive = outcomes[HOME] + outcomes[AWAY]
    home_survives = 0.25 + 0.5 * outcomes[HOME] / decisive if by_qualifier and decisive > 0 else 0.5
    count = 0
    for cell in range(GRID_SIZE * GRID_SIZE if by_score else 3):
        if by_score:
            home, away = cell // GRID_SIZE, cell % GRID_SIZE
            chance = grid[home, away]
        else:
            home, away, chance = int(cell == HOME), int(cell == AWAY), outcomes[cell]
        split = by_qualifier and home == away
        for second in range(2 if split else 1):
            weight = chance * (1 - home_survives if second else home_survives) if split else chance
            if not weight > 0:
                continue
            advances = HOME if home > away or (split and not second) else AWAY
            signature = 0
            for index in range(len(offers)):
                share = share_won(offers[index], home, away, advances)
                states.shares[count, index] = share
                signature = signature * 1_000_003 + int(2 * share + 2)
            states.signatures[count], states.probabilities[count] = signature, 0.0
            state = 0
            while states.signatures[state] != signature:
                state += 1
            states.probabilities[state] += weight
            count += state == count
    return count


@lean
def _fill_outcomes(offers: Records, outcomes: Floats, grid: Floats, states: States) -> int:
    """`fill_states` for offers that the outcome alone decides: quicker to run, and to compile."""
    for outcome in range(3):
        states.probabilities[outcome] = outcomes[outcome]
    one, nil = int64(1), int64(0)
    for index in range(len(offers)):
        offer = offers[index]
        shares = (
            share_won(offer, one, nil, nil),
            share_won(offer, nil, nil, nil),
            share_won(offer, nil, one, nil),
        )
        states.shares[HOME, index], states.shares[DRAW, index], states.shares[AWAY, index] = shares
    return 3


@cache
def edge_filler(markets: tuple[str, ...]) -> Callable[..., None]:
    """`_fill_edges`, compiled for these markets."""
    by_outcome = not any(MARKETS.index(name) in (*SCORE_MARKETS, TO_QUALIFY) for name in markets)
    return specialise(_fill_edges, fill_states=_fill_outcomes if by_outcome else fill_states)


def _fill_edges(
    offers: Records,
    first: NDArray[np.int64],
    last: NDArray[np.int64],
    outcomes: Floats,
    grids: Floats,
    states: States,
    chances: Floats,
    edges: Floats,
) -> None:
    """For each offer, its selection's chance (pushes aside) and its expected profit on each unit at risk."""
    for decision in range(len(first)):
        if first[decision] == last[decision]:
            continue
        market = offers[first[decision] : last[decision]]
        grid = grids[decision if grids.shape[1] else 0]
        count = fill_states(market, outcomes[decision], grid, states) if outcomes[decision, DRAW] >= 0 else 0
        for index in range(len(market)):
            offer = market[index]
            won = at_stake = 0.0
            for state in range(count):
                chance, share = states.probabilities[state], states.shares[state, index]
                won += chance * max(share, 0.0)
                at_stake += chance * abs(share)
            # A half win pays the mean of a win and a push, and a half loss likewise.
            profit = (
                won * profit_per_stake(offer, 1.0, offer.commission)
                + (at_stake - won) * profit_per_stake(offer, -1.0, 0.0)
                + (1 - at_stake) * profit_per_stake(offer, 0.0, 0.0)
            )
            priced = count > 0 and not (needs_score(offer.market) and not (len(grid) and grid[0, 0] >= 0))
            won = won / at_stake if priced else np.nan
            chances[first[decision] + index] = won if offer.side == BACK else 1 - won
            edges[first[decision] + index] = profit / offer.risk if priced else np.nan
