"""What a compiled rule sees: one market, as arrays."""

from typing import NamedTuple

from backtester.compiled import lean
from backtester.markets.payoffs import Floats, Records, profit_per_stake
from backtester.markets.states import States, fill_states


class MarketArrays(NamedTuple):
    offers: Records
    edges: Floats
    caps: Floats
    """The most that each offer can take, in the rule's own units; infinite where nothing limits it."""
    fair: Floats
    """Each selection's de-vigged consensus probability, for a rule that `reads_fair_prices`."""
    sharp: Floats
    """The same from the sharp bookmaker alone."""
    probabilities: Floats
    """One a state. Like the next two, it is empty for a rule that does not ask for payoffs."""
    shares: Floats
    """`shares[state, offer]` of the stake wins, or if negative loses. There may be spare columns."""
    profits: Floats
    """`profits[state, offer]` on a stake of 1, after tax and after commission on its own winnings."""
    p_home: float
    uncertainty: float


@lean
def fill_payoffs(offers: Records, outcomes: Floats, grid: Floats, states: States, profits: Floats) -> int:
    """Fill in the states and their profits, and return how many there are."""
    count = fill_states(offers, outcomes, grid, states)
    for state in range(count):
        for index in range(len(offers)):
            share = states.shares[state, index]
            profits[state, index] = profit_per_stake(offers[index], share, offers[index].commission)
    return count


@lean
def largest_edge(edges: Floats) -> int:
    """The offer with the largest edge, or -1 where none is positive beyond rounding error."""
    best, largest = -1, 1e-12
    for index in range(len(edges)):
        if edges[index] > largest:
            best, largest = index, edges[index]
    return best


@lean
def kelly_factor(full_stakes: float, cash: float, fraction: float) -> float:
    """A slate's full-Kelly stakes are first scaled to at most the cash, and then by the fraction."""
    return fraction * cash / full_stakes if full_stakes > cash else fraction
