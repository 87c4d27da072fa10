"""`simulate`: play a tournament many times, from any day."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from os import PathLike
from typing import Any, Unpack

from pydantic import ValidationError

from backtester.api.subjects import DEFAULT_STRATEGY, default_model, listed
from backtester.models.base import as_model
from backtester.plugin import explain
from backtester.settings import FLAG_NAMES, Options, resolve
from backtester.tournaments.choices import Choices, find_tournament
from backtester.tournaments.results import Simulation
from backtester.tournaments.simulator import Simulator
from odds_data import InputError
from odds_data.reading import Reading

_FOR_REPLAYS = ("start", "end", "bet_at", "market")


def simulate(
    data: Any = None,
    model: Any = None,
    *,
    rules: str | PathLike[str] | None = None,
    runs: int | None = None,
    as_of: date | str | None = None,
    opponents: str | None = None,
    fix: str | Sequence[str] | None = None,
    timeline: bool | None = None,
    outrights: Any = None,
    strategy: Any = None,
    outcomes_only: bool | None = None,
    fixed_strengths: bool | None = None,
    competition: str | None = None,
    season: str | None = None,
    legs: int | None = None,
    deduct: str | Sequence[str] | Mapping[str, int] | None = None,
    threads: int | None = None,
    progress: Callable[[float], object] | None = None,
    **options: Unpack[Options],
) -> Simulation:
    """Each team's chance of each position, each round and the title, from what was known `as_of` a day.

    `data` is as for `run`: a built-in tournament, a league, or the results behind a `rules` file.
    `fix` takes results such as `"Spain 2-1 Italy"`. `outrights` is a file, a frame or a catalogue name
    of title prices, on which `strategy` then bets. `progress` is told the share of the work in each batch.
    """
    given = {name: value for name, value in locals().items() if name not in ("options", "progress")}
    for name in filter(options.get, _FOR_REPLAYS):
        raise InputError(
            f"A simulation has no use for --{FLAG_NAMES.get(name, name)}. Choose a day with --as-of."
        )
    settings, loading, own = resolve(options, **given)
    try:
        choices = Choices(**{name: own[name] for name in Choices.model_fields if own[name] is not None})
    except ValidationError as error:
        raise explain(error, Choices, "option") from None
    models, strategies = listed(own["model"]), listed(own["strategy"])
    if len(models) > 1 or len(strategies) > 1:
        raise InputError("simulate takes one model and one strategy. To mix models, use an ensemble.")
    if choices.timeline and choices.fix:
        raise InputError("A timeline follows what really happened, so it cannot go with --fix.")
    if listed(strategy) and own["outrights"] is None:
        raise InputError("A strategy needs title prices to bet on. Give them with --outrights.")
    tournament, dataset = find_tournament(own["data"], own["rules"], choices, settings, loading)
    chosen = as_model(models[0] if models else default_model(dataset))
    simulator = Simulator(tournament, dataset, chosen, choices, settings, progress or (lambda share: None))
    if own["outrights"] is None:
        result = simulator.run()
    else:
        from backtester.tournaments.outrights import outright_rule

        rule = outright_rule(strategies[0] if strategies else DEFAULT_STRATEGY)
        result = simulator.run_and_bet(own["outrights"], rule, loading)
    result.configuration.update(Reading.of(loading).as_config())
    return result
