"""The statistics of runs side by side: paired differences, and p-values that allow for the other runs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from backtester.evaluation.evidence import Evidence
from backtester.evaluation.luck import compounds, has_enough_bets
from backtester.evaluation.selection import (
    block_ends,
    corrected_p_values,
    gains_of,
    growth_before,
    steady_gains,
)
from backtester.evaluation.steady import at_steady_stakes
from backtester.evaluation.verdict import comparison_verdict
from backtester.replay.account import Ledger
from backtester.reporting.labels import numbered
from backtester.result import Backtest
from backtester.staking.base import Strategy


class Entry(NamedTuple):
    run: Backtest
    evidence: Evidence
    strategy: Strategy
    ledger: Ledger


def compared(entries: Sequence[Entry]) -> list[Backtest]:
    """The runs, each with statistics that take in the others."""
    if len(entries) == 1:
        return [entries[0].run]
    entries = _named_apart(entries)
    everything = cache(lambda: _statistics(entries))
    return [
        replace(entry.run, statistics=partial(lambda place: everything()[place], place))
        for place, entry in enumerate(entries)
    ]


def _named_apart(entries: Sequence[Entry]) -> list[Entry]:
    """Two frames of forecasts have one name, as have two files `p.csv` or two objects of a plain class."""
    specs = {entry.evidence: entry.run.figures["model"] for entry in entries}
    names = dict(zip(specs, numbered(specs.values()), strict=True))
    return [
        entry._replace(run=replace(entry.run, figures=entry.run.figures | {"model": names[entry.evidence]}))
        for entry in entries
    ]


def _statistics(entries: Sequence[Entry]) -> list[dict[str, Any]]:
    replay = entries[0].evidence.replay
    ends = block_ends(replay.tape, replay.dataset.matches["in_scope"].to_numpy())
    start, gains, testable, steady = replay.settings.bankroll, [], [], []
    for _, evidence, strategy, ledger in entries:
        as_shares = compounds(strategy, ledger)
        offered = evidence.replay.offered(evidence.forecasted, strategy)
        gains.append(gains_of(growth_before(ledger, start, ends), as_shares))
        testable.append(has_enough_bets(ledger, as_shares))
        steady.append(steady_gains(at_steady_stakes(strategy, ledger, offered, as_shares), ledger, ends))
    grew = np.array([entry.run.figures["profit"] > 0 for entry in entries])
    p_values = corrected_p_values(np.array(gains), np.array(testable), grew, replay.settings.seed, steady)
    names = {entry.evidence: entry.run.figures["model"] for entry in entries}
    models = list(names)
    versus: dict[Evidence, list[dict[str, Any]]] = {model: [] for model in models}
    for place, model in enumerate(models):
        for other in models[place + 1 :]:
            versus[model].append({"model": names[other], **model.versus(other)})
            versus[other].append(_reversed(versus[model][-1], names[model]))
    found = [
        entry.run.statistics() | {"versus": versus[entry.evidence], "p_value": None if np.isnan(p) else p}
        for entry, p in zip(entries, p_values.tolist(), strict=True)
    ]
    sentence = comparison_verdict(
        [entry.run.figures | each for entry, each in zip(entries, found, strict=True)]
    )
    return [each | {"comparison_verdict": sentence} for each in found]


def _reversed(pair: dict[str, Any], model: str) -> dict[str, Any]:
    difference, interval = pair["log_loss_difference"], pair["interval"]
    return pair | {
        "model": model,
        "log_loss_difference": difference and -difference,
        "interval": interval and [-interval[1], -interval[0]],
    }
