"""Which markets and bookmakers are read and offered, and on what terms."""

from datetime import timedelta
from typing import NamedTuple

import numpy as np

from backtester.markets.payoffs import MONEYLINE, ONE_X_TWO
from backtester.replay import books
from backtester.replay.quotes import Quotes
from backtester.settings import ALL_VENUES, Settings
from odds_data.bookmakers import AVERAGE, EXCHANGE_COMMISSION, MAXIMUM, PINNACLE, bookmaker_key
from odds_data.errors import InputError, unknown_name
from odds_data.schema import MARKETS


class Pricing(NamedTuple):
    """The prices that a strategy is made for. The user's own `price` and `bookmakers` come first."""

    best: bool = False
    sharp: str | None = None
    """The bookmaker to measure against and not to bet with; by default Pinnacle, which is bet with."""


def markets_to_bet(quotes: Quotes, settings: Settings) -> tuple[str, ...]:
    two_way = "moneyline" in quotes.markets and "1x2" not in quotes.markets
    for name in settings.market:
        if name not in quotes.markets and quotes.markets:
            raise InputError(f"The data has no {name} prices. It has: {', '.join(quotes.markets)}.")
    return settings.market or (("moneyline",) if two_way else ("1x2",))


def decision_policy(quotes: Quotes, settings: Settings, pricing: Pricing, draws: bool) -> books.Policy:
    """What a bettor is offered under the settings."""
    policy = neutral_policy(quotes, settings)
    markets = np.full(len(MARKETS), books.IGNORED, dtype=np.int8)
    markets[ONE_X_TWO if draws else MONEYLINE] = books.READ
    markets[[MARKETS.index(name) for name in markets_to_bet(quotes, settings)]] = books.OFFERED
    roles, sharp = policy.venues, policy.sharp
    if pricing.sharp is not None:
        sharp = _venue(quotes, pricing.sharp)
        roles[[sharp, *np.flatnonzero(policy.usual_rates)]] = books.UNUSED
    if settings.bookmakers:
        roles[:] = books.UNUSED
        roles[[_venue(quotes, name) for name in settings.bookmakers]] = books.CHOSEN
    policy.rates[:] = settings.commission.get(ALL_VENUES, np.nan)
    for name in settings.commission.keys() - {ALL_VENUES}:
        policy.rates[_venue(quotes, name)] = settings.commission[name]
    best = settings.price == "best" if "price" in settings.model_fields_set else pricing.best
    return policy._replace(markets=markets, sharp=sharp, best=best)


def neutral_policy(quotes: Quotes, settings: Settings) -> books.Policy:
    """Read every market from every bookmaker, and offer nothing."""
    keys = list(quotes.venues)
    roles = [{AVERAGE: books.FALLBACK, MAXIMUM: books.UNUSED}.get(key, books.CHOSEN) for key in keys]
    return books.Policy(
        markets=np.full(len(MARKETS), books.READ, dtype=np.int8),
        venues=np.array(roles, dtype=np.int8),
        rates=np.full(len(keys), np.nan),
        usual_rates=np.array([EXCHANGE_COMMISSION * (key in quotes.exchanges) for key in keys], dtype=float),
        sharp=keys.index(PINNACLE) if PINNACLE in keys else -1,
        maximum=keys.index(MAXIMUM) if MAXIMUM in keys else -1,
        best=False,
        screen=settings.screen,
        closing=False,
        max_age=settings.max_quote_age // timedelta(microseconds=1),
        tax=settings.tax,
        haircut=settings.haircut,
    )


def _venue(quotes: Quotes, name: str) -> int:
    if bookmaker_key(name) not in quotes.venues:
        raise unknown_name("bookmaker", name, quotes.venues.values())
    return list(quotes.venues).index(bookmaker_key(name))
