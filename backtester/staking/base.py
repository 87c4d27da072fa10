"""The strategy interface: `stakes` or `slate_stakes` in plain Python, or a compiled kernel."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, ClassVar, Literal, TypeGuard

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from backtester import specs
from backtester.markets.payoffs import Floats
from backtester.plugin import Plugin
from backtester.replay.account import largest_stake
from backtester.replay.policies import Pricing
from backtester.settings import Names, split_names
from backtester.staking.arrays import MarketArrays, kelly_factor
from backtester.staking.values import Account, Bet, Market, Stakes
from odds_data.errors import InputError, unknown_name
from odds_data.schema import SELECTIONS, SIDES

Basis = Literal["amount", "bankroll", "kelly"]
Kernel = Callable[[Floats, MarketArrays, Floats], None]
"""`kernel(numbers, market, out)` writes a stake for each offer into `out`, which starts at 0.

The market is a copy, whose edges and probabilities it may overwrite.
"""
_SAME_OFFER = ("selection", "price", "bookmaker", "market", "line", "side")


def _known(kind: str, names: Sequence[str], name: str) -> str:
    if name.lower() not in names:
        raise unknown_name(kind, name, [each for each in names if not each[0].isdigit()])
    return name.lower()


Selection = Annotated[str, AfterValidator(lambda name: _known("selection", SELECTIONS, name))]
Selections = Annotated[tuple[Selection, ...], BeforeValidator(split_names)]
Side = Annotated[str, AfterValidator(lambda name: _known("side", SIDES, name))]
Sides = Annotated[tuple[Side, ...], BeforeValidator(split_names)]


class Strategy(Plugin):
    """Write `stakes`, or `slate_stakes` to size simultaneous bets together. Filters hide offers from both."""

    min_edge: float | None = Field(None, description="Hide offers with a smaller edge.")
    max_edge: float | None = Field(None, description="Hide offers with a larger edge.")
    min_odds: float | None = Field(None, description="Hide shorter prices.")
    max_odds: float | None = Field(None, description="Hide longer prices.")
    selections: Selections = Field((), description="Only these selections, such as home+draw.")
    competitions: Names = Field((), description="Only these competitions, such as E0+D1.")
    sides: Sides = Field(SIDES, description="back, lay or back+lay.")

    uses_forecast: ClassVar[bool] = True
    """If not, matches that the model does not forecast are offered too."""
    own_edges: ClassVar[bool] = False
    """Whether it measures edges against something other than the forecast, and filters them itself."""

    def stakes(self, market: Market, account: Account) -> Stakes:
        """The stakes to place on one market."""
        raise NotImplementedError("a strategy needs a stakes(market, account) method")

    def slate_stakes(self, markets: Sequence[Market], account: Account) -> Sequence[Stakes]:
        """The stakes for each of the markets that are decided at one instant."""
        return [self.stakes(market, account) for market in markets]

    def pricing(self) -> Pricing:
        return Pricing()

    def needs_uncertainty(self) -> bool:
        """Whether it reads the model's own uncertainty."""
        return False

    def edge_range(self) -> tuple[float, float]:
        return (
            -np.inf if self.min_edge is None else self.min_edge,
            np.inf if self.max_edge is None else self.max_edge,
        )


class Rule(Strategy):
    """A strategy that sizes each market by a compiled kernel, and bets on a match at most once."""

    sides: Sides = Field(("back",), description="back, lay or back+lay.")

    basis: ClassVar[Basis] = "amount"
    """What the kernel's stakes are: amounts, or shares of the bankroll, or full-Kelly shares of it."""
    scaled_by: ClassVar[str]
    """The parameter that multiplies the kernel's stakes, so that its values can all share one pass."""
    reads_fair_prices: ClassVar[bool] = False

    def plan_key(self) -> tuple[type, str]:
        """The same for rules that differ only in their scale, and so choose the same bets."""
        return type(self), repr(self.parameters() | {self.scaled_by: None})

    def kernel(self, exclusive: bool) -> Kernel:
        """The kernel. `exclusive` says that every offer wins alone, or loses, free of commission and caps."""
        raise NotImplementedError

    def needs_payoffs(self, exclusive: bool) -> bool:
        """Whether the kernel reads the market's states, or only its offers and edges."""
        return False

    def numbers(self) -> Floats:
        """The kernel's parameters."""
        return np.zeros(1)

    def stakes(self, market: Market, account: Account) -> Stakes:
        return self._size([market], account)[0]

    def slate_stakes(self, markets: Sequence[Market], account: Account) -> Sequence[Stakes]:
        if type(self).stakes is not Rule.stakes:
            return super().slate_stakes(markets, account)
        return self._size(markets, account)

    def _size(self, markets: Sequence[Market], account: Account) -> list[Stakes]:
        scale = getattr(self, self.scaled_by)
        unit = 1.0 if self.basis == "amount" else account.bankroll
        sized, at_risk = [], 0.0
        for market in markets:
            out = np.zeros(len(market.offers))
            if scale * unit > 0 and not account.held(market):
                arrays = market.arrays(np.array(stake_caps(market, account)) / (scale * unit))
                self.kernel(False)(self.numbers(), arrays, out)
                at_risk += unit * (out @ arrays.offers["risk"])
            sized.append(out)
        factor = unit * (kelly_factor(at_risk, account.cash, scale) if self.basis == "kelly" else scale)
        return [
            {offer: factor * share for offer, share in zip(market.offers, out.tolist(), strict=True) if share}
            for market, out in zip(markets, sized, strict=True)
        ]


def is_pure_rule(strategy: Strategy) -> TypeGuard[Rule]:
    """Whether a kernel alone sizes its bets. A kernel sees no earlier result."""
    kind = type(strategy)
    return issubclass(kind, Rule) and kind.stakes is Rule.stakes and kind.slate_stakes is Rule.slate_stakes


def stake_caps(market: Market, account: Account, held: Sequence[Bet] = ()) -> list[float]:
    """The largest stake that each offer would be filled for, given the bets `held` on its match."""
    caps, most = [offer.size for offer in market.offers], account.limits.max_stake
    for bet in held:
        for index, offer in enumerate(market.offers):
            if all(getattr(offer, name) == getattr(bet.offer, name) for name in _SAME_OFFER):
                caps[index] = max(0.0, caps[index] - bet.stake)
    if most == np.inf:
        return caps
    largest = (largest_stake(offer.price, SIDES.index(offer.side), most) for offer in market.offers)
    return list(map(min, caps, largest))


class _Adopted(Strategy):
    """Any object with `stakes` or `slate_stakes`."""

    inner: Any
    label: str

    def setup(self) -> None:
        self.__dict__["uses_forecast"] = getattr(self.inner, "uses_forecast", True)

    def slate_stakes(self, markets: Sequence[Market], account: Account) -> Sequence[Stakes]:
        if hasattr(self.inner, "slate_stakes"):
            return self.inner.slate_stakes(markets, account)
        return [self.inner.stakes(market, account) for market in markets]

    def parameters(self) -> dict[str, Any]:
        return {}

    @property
    def spec(self) -> str:
        return self.label


def as_strategy(spec: Any) -> Strategy:
    """The strategy that a spec, a class or an object stands for."""
    strategy = specs.build(spec, "strategy")
    if isinstance(strategy, Strategy):
        return strategy
    if not (hasattr(strategy, "stakes") or hasattr(strategy, "slate_stakes")):
        raise InputError(
            f"{type(strategy).__name__} is not a strategy: it has no stakes(market, account) method."
        )
    return _Adopted(inner=strategy, label=spec if isinstance(spec, str) else type(strategy).__name__)
