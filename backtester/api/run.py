"""`run` and `compare`: a backtest in one call."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

from backtester.api.subjects import DEFAULT_STRATEGY, forecast_passes, listed, load_for, named_first
from backtester.evaluation.comparison import Entry, compared
from backtester.replay.rehearsal import rehearsal
from backtester.replay.summary import Reporter
from backtester.result import Backtest, Comparison
from backtester.settings import Options, Settings, resolve
from backtester.staking.base import as_strategy
from odds_data import InputError
from odds_data.reading import Reading


def run(
    data: Any = None,
    model: Any = None,
    strategy: Any = None,
    forecasts: Any = None,
    statistics: bool | None = None,
    **options: Unpack[Options],
) -> Backtest:
    """Replay data with one model (or given forecasts) and one strategy.

    `data` is a catalogue name, a file, a folder, a frame, a list of these, or a `Dataset`. A model or a
    strategy is a spec such as `"kelly:fraction=0.5"`, or an object. `forecasts` is a file, a frame, or
    the name of forecasts that the data carries. The statistics are worked out when `summary` is first
    read, unless `statistics` is false.
    """
    settings, loading, own = resolve(
        options, data=data, model=model, strategy=strategy, forecasts=forecasts, statistics=statistics
    )
    own = named_first(own, model, forecasts)
    if len(listed(own["model"]) + listed(own["forecasts"])) > 1 or len(listed(own["strategy"])) > 1:
        raise InputError(
            "run takes one model, or one set of forecasts, and one strategy. For more, use compare."
        )
    return _backtests(settings, loading, **own)[0]


def compare(
    data: Any = None,
    model: Any = None,
    strategy: Any = None,
    forecasts: Any = None,
    statistics: bool | None = None,
    **options: Unpack[Options],
) -> Comparison:
    """Replay data with every pairing of the models (and forecasts) and strategies, each one or a list."""
    settings, loading, own = resolve(
        options, data=data, model=model, strategy=strategy, forecasts=forecasts, statistics=statistics
    )
    return Comparison(_backtests(settings, loading, **own))


def _backtests(
    settings: Settings,
    loading: Mapping[str, Any],
    data: Any,
    model: Any,
    strategy: Any,
    forecasts: Any,
    statistics: Any,
) -> list[Backtest]:
    strategies = listed(strategy) or [DEFAULT_STRATEGY]
    checked = list(map(as_strategy, strategies))  # A slip of the keyboard should not wait for the data.
    dataset = load_for(data, settings, loading)
    entries, read = [], Reading.of(loading).as_config()
    with rehearsal(dataset, settings, checked, statistics is not False) as wait_for_rehearsal:
        for replay, forecasted in forecast_passes(
            dataset, settings, loading, listed(model), listed(forecasts)
        ):
            reporter = Reporter(replay, forecasted)
            wait_for_rehearsal()
            for rule in map(as_strategy, strategies):
                betting = replay.bet(forecasted, rule)
                result = reporter.result(rule, betting)
                result.configuration.update(read)
                entries.append(Entry(result, reporter.evidence, rule, betting.ledger))
    if statistics is False:
        return [replace(entry.run, statistics=dict) for entry in entries]
    return compared(entries)
