"""What a bet pays. Sizing and settlement both ask `share_won` and `profit_per_stake`.

What depends on who won is arithmetic, since the processor would mispredict a branch half the time.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from backtester.compiled import lean
from odds_data.schema import (
    AWAY,
    CORRECT_SCORES,
    DRAW,
    HOME,
    MARKET_SELECTIONS,
    MARKETS,
    MARKETS_WITH_LINES,
    SELECTIONS,
    SIDES,
)

Floats = NDArray[np.float64]
Records = NDArray[Any]

(
    ONE_X_TWO,
    MONEYLINE,
    TOTAL,
    HANDICAP,
    DRAW_NO_BET,
    DOUBLE_CHANCE,
    BOTH_TO_SCORE,
    TO_QUALIFY,
    CORRECT_SCORE,
) = (
    MARKETS.index(name)
    for name in (
        *("1x2", "moneyline", "total", "handicap", "draw-no-bet"),
        *("double-chance", "both-to-score", "to-qualify", "correct-score"),
    )
)
OUTRIGHT = len(MARKETS)
"""A market on one winner of many: a selection is an entrant's number, and so is the home score."""
SCORE_MARKETS = (TOTAL, HANDICAP, BOTH_TO_SCORE, CORRECT_SCORE)
"""The markets that the outcome alone can neither price nor settle."""
BACK, LAY = SIDES.index("back"), SIDES.index("lay")
FIRST_SCORE = SELECTIONS.index(CORRECT_SCORES[0])

HAS_LINE = np.isin(MARKETS, MARKETS_WITH_LINES)
PLACES = np.zeros((len(MARKETS), len(SELECTIONS)), dtype=np.int8)
"""A selection's place in its market's book. Each correct score is a book of its own."""
for _market, _names in enumerate(MARKET_SELECTIONS.values()):
    if _market != CORRECT_SCORE:
        PLACES[_market, [SELECTIONS.index(name) for name in _names]] = range(len(_names))

OFFER = np.dtype(
    [
        ("price", "f8"),  # after any haircut
        ("risk", "f8"),  # the money held for a stake of 1: with its tax, and for a lay its liability
        ("commission", "f8"),
        ("size", "f8"),
        ("mean_price", "f8"),  # over the bookmakers that quote it
        ("line", "f4"),  # 0 in a market without lines
        ("match", "i4"),
        ("quote", "i4"),
        ("book", "i4"),
        ("venue", "i2"),
        ("quotes", "i2"),
        ("selection", "i2"),
        ("market", "i1"),
        ("side", "i1"),
    ],
    align=True,
)


@lean
def needs_score(market: int) -> bool:
    return (market == TOTAL) | (market == HANDICAP) | (market == BOTH_TO_SCORE) | (market == CORRECT_SCORE)


@lean
def share_won(offer: Any, home_score: int, away_score: int, advances: int) -> float:
    """The share of a stake that wins (1, a half), is returned (0) or loses (minus a half, -1)."""
    market = offer.market
    if market == OUTRIGHT:
        won = offer.selection == home_score
    elif market == CORRECT_SCORE:
        won = away_score < 10 and offer.selection - FIRST_SCORE == 10 * home_score + away_score
    else:
        place, lead = PLACES[market, offer.selection], home_score - away_score
        outcome = DRAW + (AWAY - DRAW) * (lead < 0) + (HOME - DRAW) * (lead > 0)
        if market == ONE_X_TWO:
            won = place == outcome
        elif market == DOUBLE_CHANCE:
            won = 2 - place != outcome
        elif market == BOTH_TO_SCORE:
            won = (home_score > 0 and away_score > 0) == (place == 0)
        elif market == TO_QUALIFY:
            won = (advances == HOME) == (place == 0)
        else:
            # A quarter line is cleared or missed by a quarter of a goal when just half the stake is.
            clear = home_score + away_score - offer.line if market == TOTAL else lead + offer.line
            share = max(-1.0, min(1.0, 2.0 * clear))
            return share if (place == 0) == (offer.side == BACK) else -share
    return 2.0 * (won == (offer.side == BACK)) - 1.0


@lean
def winnings_per_stake(offer: Any, share: float) -> float:
    """What a stake of 1 wins or loses, before tax and commission."""
    at_the_price = 1.0 * ((share > 0) == (offer.side == BACK))
    return share * (at_the_price * (offer.price - 1) + (1 - at_the_price))


@lean
def profit_per_stake(offer: Any, share: float, commission: float) -> float:
    """The profit on a stake of 1, after tax and after commission on its own winnings."""
    tax = offer.risk + winnings_per_stake(offer, -1.0)
    return winnings_per_stake(offer, share) * (1 - commission * (share > 0)) - tax


@lean
def same_market(offer: Any, other: Any) -> bool:
    """Whether two offers on one match are netted together for commission."""
    return offer.venue == other.venue and offer.market == other.market and offer.line == other.line


@lean
def return_at(offer: Any, probability: float) -> float:
    """The expected profit on each unit at risk, if the selection has this chance and cannot push."""
    wins = probability if offer.side == BACK else 1 - probability
    won, lost = profit_per_stake(offer, 1.0, offer.commission), -offer.risk
    return (wins * won + (1 - wins) * lost) / offer.risk
