"""`tune`: choose a model's parameters on one period, and judge them on a later one."""

import json
from dataclasses import dataclass
from datetime import date, timedelta
from os import PathLike
from pathlib import Path
from typing import Any, Unpack, get_args

import numpy as np
import polars as pl
from rich.console import RenderableType

from backtester.api.arguments import as_date, one_model
from backtester.api.subjects import load_for
from backtester.evaluation.search import Choice, Progress, ranges_of, search
from backtester.models.base import Model, Tuned
from backtester.models.ensemble import Ensemble
from backtester.replay.engine import Replay
from backtester.replay.summary import forecast_summary
from backtester.reporting.terminal import as_plain_text, table
from backtester.settings import CONFIG_VERSION, Options, Settings, resolve
from odds_data import Dataset, InputError
from odds_data.schema import Domain

WARM_UP, TUNING_END = 0.1, 0.7
"""Without dates, the first tenth of the matches only trains the model, and the last 30% judge it."""
MATCHES_A_PARAMETER = 100
_CARRIED = ("train_from", "bet_at", "bookmakers", "devig")
"""The settings that bear on a forecast, and so belong with the tuned parameters."""


@dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    model: Model
    """Untrained, with the tuned parameters. A run with it counts the matches that it was tuned on."""
    summary: dict[str, Any]
    config: str
    """The text of a TOML file for `run --config`."""

    def save(self, file: str | PathLike[str]) -> None:
        path = config_path(file)
        draft = path.with_name(f".{path.name}.part")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_text(self.config, encoding="utf-8")
            draft.replace(path)
        except OSError as error:
            raise InputError(
                f"{path}: cannot be written: {error.strerror}. The tuned model is {self.model.spec}"
            ) from None

    def view(self) -> list[RenderableType]:
        summary = self.summary
        columns = ("before", "tuned", "low", "high")
        values = [[name, *(each[key] for key in columns)] for name, each in summary["parameters"].items()]
        scores = [
            [
                *(name, period["from"], period["to"], period["tuned"]["matches"]),
                *(period["before"]["log_loss"], period["tuned"]["log_loss"]),
                *(period["gain"], period["gain_standard_error"]),
            ]
            for name in ("tuning", "later")
            if (period := summary[name])
        ]
        title = (
            f"{summary['data']}{' (simulated data)' * summary['simulated']}, replays: {summary['replays']}"
        )
        return [
            table(title, ("parameter", *columns), values, dict.fromkeys(columns, ".5g")),
            table(
                "Log loss",
                ("period", "from", "to", "matches", "before", "tuned", "gain", "standard error"),
                scores,
            ),
            f"Tuned model: {summary['model']}",
            *summary["notes"],
        ]

    def __repr__(self) -> str:
        return as_plain_text(self.view())


def config_path(file: str | PathLike[str]) -> Path:
    if Path(file).suffix.lower() != ".toml":
        raise InputError(f"{file}: a tuned config is a TOML file, so end its name in .toml.")
    return Path(file)


def tune(
    data: Any = None,
    model: Any = None,
    *,
    until: date | str | None = None,
    parameters: Choice = None,
    replays: int | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Tuning:
    """Minimise log loss from `start` to `until`, then score the result from there to `end`.

    `parameters` says what to search, like `"k,home=0..150"`. By default that is every tunable parameter
    which the spec does not set. `replays` limits the search. An ensemble's members are tuned one by one.
    """
    settings, loading, own = resolve(options, data=data, model=model)
    if replays is not None and replays < 1:
        raise InputError("The number of replays must be at least 1.")
    dataset = load_for(own["data"], settings, loading)
    untuned = one_model("tune", own["model"], dataset)
    members = _members(untuned, dataset)
    ranges = ranges_of(list(members.values()), parameters)
    start, until, has_later = _periods(Replay(dataset, settings), as_date("until", until))
    tuning = _unbet_replay(dataset, settings, start=start, end=until)
    found, idle, spent, share = {}, [], 0, replays and max(replays // sum(map(bool, ranges)), 1)
    for (label, member), spans in zip(members.items(), ranges, strict=True):
        values, count = search(tuning, member, spans, share, progress)
        before = member.start(dataset.sport, dataset.domain)
        for name, value in values.items():
            low, high, _ = spans[name]
            found[label + name] = {"before": getattr(before, name), "tuned": value, "low": low, "high": high}
        idle += [label + name for name in spans if name not in values]
        members[label], spent = member.with_parameters(**values), spent + count
    tuned = members[""] if "" in members else untuned.with_parameters(models=list(members.values()))
    earlier = untuned.start(dataset.sport, dataset.domain).tuned_until()
    last_seen = max(filter(None, (until, settings.tuned_until, earlier)))
    tuned = _dated(tuned, last_seen)
    summary: dict[str, Any] = {
        "data": dataset.name,
        "simulated": dataset.simulated,
        "model": tuned.spec,
        "tuned_until": last_seen.isoformat(),
        "replays": spent,
        "parameters": found,
        "tuning": _judge(tuning, untuned, tuned),
        "later": None,
    }
    if has_later:
        later = _unbet_replay(dataset, settings, start=until + timedelta(days=1))
        summary["later"] = _judge(later, untuned, tuned)
    summary["notes"] = _notes(summary, idle)
    return Tuning(tuned, summary, _config(summary, settings))


def _unbet_replay(dataset: Dataset, settings: Settings, **period: date) -> Replay:
    """The market's score needs only the board. With that read, no forecast pass reads the close for bets."""
    replay = Replay(dataset, settings.model_copy(update=period))
    _ = replay.market_log_loss
    return replay


def _dated(model: Model, until: date) -> Model:
    """A copy that tells any run how far it was tuned, as its defaults do."""
    dated, defaults = model.with_parameters(), {}
    for domain in get_args(Domain):
        usual = model.tuned.get(domain, Tuned(until, {}))
        defaults[domain] = Tuned(max(usual.until, until), usual.values)
    dated.__dict__["tuned"] = defaults
    return dated


def _members(model: Model, dataset: Dataset) -> dict[str, Model]:
    """What is searched, by the prefix of its parameters' names: the model, or each member of an ensemble."""
    if type(model) is not Ensemble:
        return {"": model}
    usual = model.start(dataset.sport, dataset.domain).members
    members = model.models or [member.with_parameters() for member in usual]
    return {f"{number}. {member.registered_name()} ": member for number, member in enumerate(members, 1)}


def _periods(replay: Replay, until: date | None) -> tuple[date, date, bool]:
    """The tuning period's first and last dates, and whether any match comes after it."""
    matches = replay.dataset.matches
    days = matches.filter("in_scope", pl.col("status") == "played")["kickoff"].dt.date()
    if days.is_empty():
        raise InputError(f"{replay.dataset.name}: no played matches to tune on.")
    last = until or days[int(TUNING_END * (len(days) - 1))]
    if last < days[0]:
        raise InputError(f"There is nothing to tune on until {last}: the matches start on {days[0]}.")
    cold = replay.settings.start is None and matches["in_scope"][0]
    first = days[int(WARM_UP * len(days.filter(days <= last)))] if cold else days[0]
    return first, min(last, days[-1]), last < days[-1]


def _judge(replay: Replay, untuned: Model, tuned: Model) -> dict[str, Any]:
    before, after = replay.forecast(untuned), replay.forecast(tuned)
    gains = before.scores.log_loss - after.scores.log_loss
    gains = gains[~np.isnan(gains)]
    days = replay.dataset.matches.filter("in_scope")["kickoff"].dt.date()
    return {
        "from": days[0].isoformat(),
        "to": days[-1].isoformat(),
        "before": forecast_summary(replay, before),
        "tuned": forecast_summary(replay, after),
        "gain": float(gains.mean()) if len(gains) else None,
        "gain_standard_error": float(gains.std(ddof=1) / len(gains) ** 0.5) if len(gains) > 1 else None,
    }


def _notes(summary: dict[str, Any], idle: list[str]) -> list[str]:
    notes, found, later = [], summary["parameters"], summary["later"]
    if idle:
        notes.append(f"Left alone, since a small change has no effect on this data: {', '.join(idle)}.")
    if edge := [name for name, each in found.items() if each["tuned"] in (each["low"], each["high"])]:
        notes.append(
            f"At the end of its range: {', '.join(edge)}. To widen it, give --parameter name=low..high."
        )
    if (matches := summary["tuning"]["tuned"]["matches"]) < MATCHES_A_PARAMETER * len(found):
        notes.append(f"{matches:,} matches are too few to tell {len(found)} parameters from noise.")
    if later is None:
        return [*notes, "No match follows the tuning period, so every figure here flatters."]
    if seen := later["before"]["matches_in_tuning_period"]:
        notes.append(
            f"The starting values were tuned on data up to {later['before']['tuned_until']}, which covers "
            f"{seen:,} of the later matches."
        )
    if (later["gain"] or 0) < 0:
        notes.append("The tuned model does worse than the starting one on the later period.")
    return notes


def _config(summary: dict[str, Any], settings: Settings) -> str:
    given = settings.as_config()
    entries = {"format_version": CONFIG_VERSION, "model": summary["model"]}
    entries |= {name: given[name] for name in _CARRIED if name in settings.model_fields_set}
    lines = [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in entries.items()]
    return "\n".join([*lines, f"tuned_until = {summary['tuned_until']}", ""])
