"""From a lead in logits to the probabilities of the three outcomes."""

import math

import numpy as np

from backtester.compiled import lean
from backtester.models.feed import Floats

LONGEST_LEAD = 15.0
"""A lead is cut to this, so that no outcome is ever certain."""
PRIOR_SPREAD = 1.7
"""The spread of a football margin. A model that measures its own counts this as one result more."""


@lean
def ordered_chances(lead: float, draw_odds: float) -> tuple[float, float, float]:
    """Home wins with σ(lead - c) and away with σ(-lead - c), where `draw_odds` is exp(c)."""
    odds = math.exp(min(max(lead, -LONGEST_LEAD), LONGEST_LEAD))
    home, away = odds / (odds + draw_odds), 1 / (1 + odds * draw_odds)
    return home, home * away * (draw_odds * draw_odds - 1), away


def ordered_logit(leads: Floats, draw: Floats | float) -> Floats:
    """One row of probabilities for each lead; `draw` is half the width of the draw, in logits."""
    out = np.empty((len(leads), 3))
    _fill_chances(np.ascontiguousarray(leads), np.exp(np.full(len(leads), draw)), out)
    return out


@lean
def _fill_chances(leads: Floats, draw_odds: Floats, out: Floats) -> None:
    for row in range(len(leads)):
        out[row, 0], out[row, 1], out[row, 2] = ordered_chances(leads[row], draw_odds[row])
