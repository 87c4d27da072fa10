"""The offers at each decision as a strategy is shown them: priced by a forecast, and filtered."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from backtester.cores import halves, scratch, side_by_side
from backtester.markets.payoffs import SCORE_MARKETS, Floats
from backtester.markets.states import NO_GRIDS, edge_filler, room_for
from backtester.models.forecast import Forecasts
from backtester.replay.board import Board
from backtester.staking.base import Strategy
from odds_data import Dataset
from odds_data.errors import InputError, unknown_name
from odds_data.schema import DRAW, MARKETS, SELECTIONS, SIDES


@dataclass(frozen=True, eq=False)
class Offered:
    """A board under one model's forecasts."""

    board: Board
    forecasts: Forecasts

    @cached_property
    def outcomes(self) -> Floats:
        return np.require(self.forecasts.probabilities, dtype=float, requirements=("C", "W"))

    @cached_property
    def grids(self) -> Floats:
        grids = self.forecasts.grids
        return NO_GRIDS if grids is None else np.require(grids, dtype=float, requirements=("C", "W"))

    @cached_property
    def exclusive(self) -> bool:
        """Whether every offer wins alone, or loses, and is free of commission."""
        markets = self.board.markets
        no_push = markets == ("1x2",) or (
            markets == ("moneyline",) and not (self.outcomes[:, DRAW] > 0).any()
        )
        return no_push and not self.board.has_lays_or_commission

    @cached_property
    def most_offers(self) -> int:
        return int((self.board.last_offer - self.board.first_offer).max(initial=0))

    @cached_property
    def _priced(self) -> tuple[Floats, Floats]:
        board = self.board
        chances, edges = np.empty(len(board.offers)), np.empty(len(board.offers))
        if not len(board.offers):
            return chances, edges
        fill, outcomes, grids, width = edge_filler(board.markets), self.outcomes, self.grids, self.most_offers

        def price(part: slice) -> None:
            states = room_for(width, grids is not NO_GRIDS, scratch)
            bounds = board.first_offer[part], board.last_offer[part]
            fill(
                board.offers,
                *bounds,
                outcomes[part],
                grids[part] if grids.size else grids,
                states,
                chances,
                edges,
            )

        side_by_side(price, halves(len(outcomes), len(board.offers)))
        return chances, edges

    @property
    def chances(self) -> Floats:
        return self._priced[0]

    @property
    def edges(self) -> Floats:
        return self._priced[1]

    def allowed(self, strategy: Strategy, dataset: Dataset) -> NDArray[np.bool_]:
        """Which offers pass the strategy's filters."""
        offers, edges = self.board.offers, self.edges
        keep = ~np.isnan(edges) if strategy.uses_forecast else np.ones(len(offers), dtype=bool)
        bounds = [(offers["price"], strategy.min_odds, strategy.max_odds)]
        if not strategy.own_edges:
            bounds.append((edges, strategy.min_edge, strategy.max_edge))
        for values, least, most in bounds:
            if least is not None:
                keep &= values >= least - 1e-12
            if most is not None:
                keep &= values <= most + 1e-12
        if strategy.sides == ("lay",) or (len(strategy.sides) == 1 and self.board.has_lays_or_commission):
            keep &= offers["side"] == SIDES.index(strategy.sides[0])
        if strategy.selections:
            keep &= np.isin(offers["selection"], [SELECTIONS.index(name) for name in strategy.selections])
        if strategy.competitions:
            keep &= _in_competitions(dataset, strategy.competitions)[offers["match"]]
        return keep

    def require(self, strategy: Strategy, model: str) -> None:
        """Refuse a strategy that needs more than the model gives."""
        needy = [name for name in self.board.markets if MARKETS.index(name) in SCORE_MARKETS]
        if needy and strategy.uses_forecast and self.forecasts.grids is None:
            raise InputError(
                f"The {needy[0]} market is priced from a score grid, and {model} gives none. "
                "For football, use a goal model such as poisson, dixon-coles or dynamic-goals. "
                "In other sports only a strategy that needs no forecast, such as sharp-soft, can bet on it."
            )
        if strategy.needs_uncertainty() and self.forecasts.uncertainty is None:
            raise InputError(
                f"{strategy.spec} needs the model's own uncertainty, and {model} gives none. "
                "Use kickscore or dynamic-goals, or give the strategy an sd."
            )


def _in_competitions(dataset: Dataset, names: tuple[str, ...]) -> NDArray[np.bool_]:
    known = {name.lower(): name for name in dataset.matches["competition"].unique()}
    for name in names:
        if name.lower() not in known:
            raise unknown_name("competition", name, known.values())
    chosen = pl.col("competition").str.to_lowercase().is_in([name.lower() for name in names])
    return dataset.matches.select(chosen).to_series().to_numpy()
