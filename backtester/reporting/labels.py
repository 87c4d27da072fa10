"""The labels that keep runs and their figures from being mistaken for others."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from backtester.result import Backtest

MOST_BETS = 0.95
"""Closing-line value on a smaller share of the bets is labelled with that share."""


def numbered(names: Iterable[str]) -> Iterator[str]:
    """A name that comes again ends in `(2)`."""
    seen = Counter[str]()
    for name in names:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name} ({seen[name]})"


def by_model(runs: Iterable["Backtest"]) -> dict[str, "Backtest"]:
    """One run for each set of forecasts, by its label. A name alone may stand for several."""
    distinct = {(run.figures["model"], run.figures["data"], run.figures["log_loss"]): run for run in runs}
    return dict(zip(numbered(name for name, *_ in distinct), distinct.values(), strict=True))
