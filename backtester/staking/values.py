"""What a plain-Python strategy sees: offers, markets and the account, as values with real names."""

from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from backtester.markets.grids import GRID_SIZE, fit_to_size
from backtester.markets.payoffs import OFFER, Floats, Records
from backtester.markets.states import NO_GRIDS, room_for
from backtester.models.forecast import Forecast
from backtester.staking.arrays import MarketArrays, fill_payoffs
from odds_data import Fixture
from odds_data.schema import MARKETS, SELECTIONS, SIDES

_EDGE, _FAIR, _SHARP = map(attrgetter, ("edge", "fair", "sharp"))
_NO_FORECAST, _NO_GRID = Forecast(np.nan, np.nan, np.nan), NO_GRIDS[0]
_MARKET_CODES, _SELECTION_CODES, _SIDE_CODES = (
    {name: code for code, name in enumerate(names)} for names in (MARKETS, SELECTIONS, SIDES)
)


class Offer(NamedTuple):
    """One price that can be taken now. A number that is unknown is NaN."""

    selection: str
    price: float
    """Decimal, after any haircut."""
    probability: float
    """The model's chance of the selection, pushes aside."""
    edge: float
    """The model's expected profit on each unit at risk, after all costs."""
    bookmaker: str
    market: str
    line: float | None
    side: str
    commission: float
    size: float
    risk: float
    """The money held for a stake of 1: with its tax, and for a lay its liability."""
    fair: float
    """The de-vigged consensus probability of the selection."""
    sharp: float
    """The same from Pinnacle alone, or from the strategy's own sharp bookmaker."""
    mean_price: float
    quotes: int
    """How many bookmakers quote it."""


class Market(NamedTuple):
    """One match at the moment of a decision."""

    fixture: Fixture
    forecast: Forecast | None
    """None only for a strategy with `uses_forecast = False`."""
    offers: tuple[Offer, ...]

    @property
    def best(self) -> Offer:
        """The offer with the largest edge."""
        return max(self.offers, key=_EDGE)

    def offer(self, selection: str, side: str = "back") -> Offer | None:
        """The offer on a selection, or None where nobody prices it."""
        found = [offer for offer in self.offers if offer.selection == selection and offer.side == side]
        if len(found) > 1:
            raise LookupError(f"several markets or lines have '{selection}': pick one of market.offers")
        return found[0] if found else None

    def payoffs(self) -> tuple[Floats, Floats]:
        """The probability of each state of the match, and `profits[state, offer]` on a stake of 1."""
        probabilities, _, profits = self._states(self._records())
        return probabilities, profits

    def arrays(self, caps: Floats) -> MarketArrays:
        """The market as a compiled rule takes it."""
        offers, forecast = self._records(), self.forecast or _NO_FORECAST
        edges, fair, sharp = (np.array(list(map(field, self.offers))) for field in (_EDGE, _FAIR, _SHARP))
        uncertainty = np.nan if forecast.uncertainty is None else forecast.uncertainty
        states = self._states(offers)
        return MarketArrays(offers, edges, caps, fair, sharp, *states, float(forecast.home), uncertainty)

    def _states(self, offers: Records) -> tuple[Floats, Floats, Floats]:
        home, draw, away, grid, _ = self.forecast or _NO_FORECAST
        grid = (
            _NO_GRID if grid is None else grid if grid.shape == (GRID_SIZE, GRID_SIZE) else fit_to_size(grid)
        )
        states = room_for(len(offers), len(grid) > 0)
        profits = np.empty_like(states.shares)
        count = fill_payoffs(offers, np.array((home, draw, away), dtype=float), grid, states, profits)
        return states.probabilities[:count], states.shares[:count], profits[:count]

    def _records(self) -> Records:
        venues: dict[str, int] = {}
        rows = [
            (
                *(offer.price, offer.risk, offer.commission, offer.size, offer.mean_price),
                *(offer.line or 0.0, 0, 0, 0, venues.setdefault(offer.bookmaker, len(venues))),
                *(offer.quotes, _SELECTION_CODES[offer.selection], _MARKET_CODES[offer.market]),
                _SIDE_CODES[offer.side],
            )
            for offer in self.offers
        ]
        return np.array(rows, dtype=OFFER)


class Bet(NamedTuple):
    """An open bet, with the market as it stood when the bet was struck."""

    market: Market
    offer: Offer
    stake: float


class Limits(NamedTuple):
    """What the engine will enforce on the stakes that a strategy returns."""

    min_stake: float = 0.0
    stake_step: float = 0.0
    max_stake: float = np.inf
    max_exposure: float = 1.0
    """A fraction of the bankroll."""


class Account(NamedTuple):
    """The account before any bet of this instant is placed."""

    bankroll: float
    """Cash plus open stakes at cost."""
    cash: float
    limits: Limits = Limits()
    seed: int = 0
    """For a strategy that draws random numbers."""
    find_open: Callable[[str | None], tuple[Bet, ...]] = lambda match_id: ()

    @property
    def open_bets(self) -> tuple[Bet, ...]:
        return self.find_open(None)

    def held(self, market: Market) -> tuple[Bet, ...]:
        """The open bets on a market's match."""
        return self.find_open(market.fixture.match_id)


Stakes = Mapping[str, float] | Mapping[Offer, float] | None
"""Amounts of money, by offer or by the name of a selection to back. A lay's is the backer's stake."""
