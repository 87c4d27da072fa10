"""Kelly's rule over simultaneous matches."""

from collections import defaultdict
from collections.abc import Sequence

from pydantic import Field

from backtester.staking.base import Sides, Strategy, stake_caps
from backtester.staking.slate import Position, solve_slate
from backtester.staking.values import Account, Bet, Market, Stakes


class KellySlate(Strategy):
    """A fraction of the growth-optimal stakes over all simultaneous matches, given the bets still open."""

    fraction: float = Field(
        0.25, gt=0, le=1, description="The part of the bankroll that full Kelly plays with."
    )
    scenarios: int = Field(2187, ge=100, le=10**6, description="Joint outcomes summed; more are sampled.")
    sides: Sides = Field(("back",), description="back, lay or back+lay.")

    def risk_power(self) -> float:
        """λ in the bound E[wealth^−λ] ≤ 1, or 0 for none."""
        return 0.0

    def stakes(self, market: Market, account: Account) -> Stakes:
        return self.slate_stakes([market], account)[0]

    def slate_stakes(self, markets: Sequence[Market], account: Account) -> Sequence[Stakes]:
        answers: list[Stakes] = [None] * len(markets)
        candidates = [index for index, market in enumerate(markets) if market.best.edge > 1e-12]
        wealth, exposure = self.fraction * account.bankroll, account.bankroll - account.cash
        room = min(wealth, account.limits.max_exposure * account.bankroll) - exposure
        if not candidates or room <= 1e-9 * wealth:
            return answers
        held: defaultdict[str, list[Bet]] = defaultdict(list)
        for bet in account.open_bets:
            held[bet.market.fixture.match_id].append(bet)
        positions = [
            _position(markets[index], held.pop(markets[index].fixture.match_id, []), account, wealth)
            for index in candidates
        ]
        # A match that is not being decided now is valued at the forecast of its latest bet.
        positions += [
            _position(bets[-1].market._replace(offers=()), bets, account, wealth) for bets in held.values()
        ]
        shares = solve_slate(positions, room / wealth, self.scenarios, account.seed, self.risk_power())
        for index, row in zip(candidates, shares, strict=False):
            pairs = zip(markets[index].offers, row, strict=False)
            answers[index] = {offer: share * wealth for offer, share in pairs if share}
        return answers


def _position(market: Market, bets: list[Bet], account: Account, wealth: float) -> Position:
    caps = [cap / wealth for cap in stake_caps(market, account, bets)] + [0.0] * len(bets)
    held = [0.0] * len(market.offers) + [bet.stake / wealth for bet in bets]
    if bets:
        market = market._replace(offers=(*market.offers, *(bet.offer for bet in bets)))
    return Position(*market.payoffs(), [offer.risk for offer in market.offers], caps, held)
