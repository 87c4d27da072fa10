"""The growth and the risk of a bankroll, by betting day: a UTC day on which bets were settled."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from backtester.compiled import lean
from backtester.evaluation.intervals import DAY, LEAST_BLOCKS, MOST_BLOCKS, Integers, draws, ratio_interval
from backtester.evaluation.luck import has_enough_bets
from backtester.evaluation.profit import bankroll_path
from backtester.markets.payoffs import Floats
from backtester.replay.account import Ledger

RUINED, HALVED = 0.1, 0.5
"""As shares of the starting bankroll."""
QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


def risk_figures(
    ledger: Ledger, start: float, opened: int, compounds: bool, least_return: float, seed: int
) -> dict[str, Any]:
    """`compounds` says whether stakes follow the bankroll.

    `least_return` is what the days' returns would add up to at the low end of the yield's interval.
    """
    path = bankroll_path(ledger, start)
    times = np.append(opened, ledger.marks["time"][: len(path) - 1])
    days = times[1:] // DAY
    daily = np.append(start, path[1:][np.flatnonzero(np.diff(days, append=days[-1:] + 1))])
    solvent = daily[:-1] > 0
    profits = np.diff(daily)[solvent]
    returns = profits / daily[:-1][solvent]
    growth, interval = None, None
    if len(returns) and daily.all():
        logs = np.diff(np.log(daily))
        growth = float(logs.mean())
        if has_enough_bets(ledger, True):
            interval = ratio_interval(logs, np.ones(len(logs)), seed)
        if interval:
            interval[0] = min(interval[0], growth - float(returns.sum() - least_return) / len(logs))
    several = len(returns) > 1
    return {
        "betting_days": len(returns),
        "growth": growth,
        "growth_interval": interval,
        "sharpe": _over(returns, returns.std(ddof=1)) if several else None,
        "sortino": _over(returns, np.sqrt(np.mean(np.minimum(returns, 0) ** 2))) if several else None,
        "longest_drawdown_days": longest_drawdown(times, path) / DAY,
        **_futures(returns if compounds else profits / start, compounds, start, seed),
    }


def longest_drawdown(times: Integers, path: Floats) -> float:
    """The longest time from a peak until it was reached again, or until the end."""
    peaks = np.flatnonzero(path >= np.maximum.accumulate(path) * (1 - 1e-12))
    ends = np.append(peaks[1:], len(path))
    return float((times[ends.clip(max=len(path) - 1)] - times[peaks])[ends - peaks > 1].max(initial=0))


def _over(returns: Floats, spread: float) -> float | None:
    return float(returns.mean() / spread) if spread > 1e-12 else None


def _futures(steps: Floats, compounds: bool, start: float, seed: int) -> dict[str, Any]:
    """Play as many days again, drawn from those that were: as they came, and with any gain taken out."""
    names = ("chance_of_halving", "chance_of_ruin", "chance_of_ruin_without_edge", "final_bankroll_quantiles")
    if len(steps) < LEAST_BLOCKS:
        return dict.fromkeys(names)
    lowest, final = _paths(steps, compounds, seed)
    without_edge = _paths(steps - steps.mean(), compounds, seed)[0] if steps.mean() > 0 else lowest
    quantiles = start * np.sort(final)[[int(share * len(final)) for share in QUANTILES]]
    chances = [lowest <= HALVED, lowest <= RUINED, without_edge <= RUINED]
    figures = [int(np.count_nonzero(each)) / len(each) for each in chances]
    return dict(
        zip(names, [*figures, dict(zip(map(str, QUANTILES), quantiles.tolist(), strict=True))], strict=True)
    )


def _paths(steps: Floats, compounds: bool, seed: int) -> tuple[Floats, Floats]:
    """The lowest and the last point of each path, as shares of the start."""
    if compounds:
        steps = np.log(np.maximum(1 + steps, 1e-300))
    count = min(len(steps), MOST_BLOCKS)
    edges, walk = np.arange(count) * len(steps) // count, np.cumsum(steps)
    dips = np.minimum.reduceat(walk, edges) - (walk - steps)[edges]
    drawn = draws(seed)
    lowest, final = np.empty((2, len(drawn)))
    _walk(np.add.reduceat(steps, edges), dips, drawn, lowest, final)
    if compounds:
        return np.exp(lowest), np.exp(np.minimum(final, 600))
    return 1 + lowest, np.where(lowest <= -1, 0.0, 1 + final)


@lean
def _walk(totals: Floats, dips: Floats, drawn: NDArray[np.uint16], lowest: Floats, final: Floats) -> None:
    for path in range(len(drawn)):
        level = low = 0.0
        for place in range(len(totals)):
            block = np.uint32(drawn[path, place] * len(totals) >> 16)
            low = min(low, level + dips[block])
            level += totals[block]
        lowest[path], final[path] = low, level
