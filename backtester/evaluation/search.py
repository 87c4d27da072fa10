"""Search a model's parameters for the lowest log loss on one replay."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from backtester.evaluation.scores import LEAST_PROBABILITY
from backtester.models.base import Model
from backtester.models.feed import Floats
from backtester.replay.engine import Replay
from odds_data.errors import InputError, unknown_name

Choice = str | Sequence[str] | Mapping[str, tuple[float, float] | None] | None
"""Parameters to search: `"k,home=0..150"`, a list of such, or names with their ranges."""
Progress = Callable[[], None]
"""Called after each replay."""

DIGITS = 5
MOST_ROUNDS = 12
LEAST_GAIN = 2e-5
"""The search ends with a round that lowers the log loss by less."""
_PROBE = 0.06
"""Wide enough to see past the jitter of a parameter that also moves a refit or the edge of a window."""
_LONGEST_STEP = 0.35
_FIRST_DAMPING, _MOST_DAMPING = 1e-4, 10.0


class Range(NamedTuple):
    """A parameter's range, as a line from 0 to 1: logarithmic where it spans a factor of ten."""

    low: float
    high: float
    whole: bool

    @property
    def logarithmic(self) -> bool:
        return 0 < 10 * self.low <= self.high

    def value(self, place: float) -> float:
        low, high = self.low, self.high
        value = low * (high / low) ** place if self.logarithmic else low + (high - low) * place
        return round(value) if self.whole else min(max(float(f"{value:.{DIGITS}g}"), low), high)

    def place(self, value: Any) -> float:
        if not isinstance(value, int | float):
            return 0.5
        value = min(max(value, self.low), self.high)
        if self.logarithmic:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def around(self, value: float) -> tuple[float, float]:
        """A value a little lower and one a little higher, within the range."""
        below, above = (self.value(min(max(self.place(value) + step, 0), 1)) for step in (-_PROBE, _PROBE))
        if self.whole:
            return max(min(below, value - 1), self.value(0)), min(max(above, value + 1), self.value(1))
        return below, above


def ranges_of(models: Sequence[Model], choice: Choice = None) -> list[dict[str, Range]]:
    """For each model, the chosen parameters that it has, else each tunable one its spec leaves open."""
    chosen, known = _parse(choice), {name for model in models for name in type(model).model_fields}
    for name in chosen.keys() - known:
        raise unknown_name(f"{' or '.join(each.registered_name() for each in models)} parameter", name, known)
    ranges = [_ranges(model, chosen) for model in models]
    if not any(ranges):
        raise InputError(
            f"The model {'+'.join(each.spec for each in models)} leaves no tunable parameter open. Name one "
            "with its range, like --parameter k=10..60."
        )
    return ranges


def _ranges(model: Model, chosen: Mapping[str, tuple[float, float] | None]) -> dict[str, Range]:
    fields = type(model).model_fields
    declared: dict[str, Any] = {
        name: extra["search"]
        for name, field in fields.items()
        if isinstance(extra := field.json_schema_extra, dict) and "search" in extra
    }
    chosen = chosen or dict.fromkeys(name for name in declared if name not in model.model_fields_set)
    ranges = {}
    for name, limits in chosen.items():
        if name not in fields:
            continue
        if limits is None and name not in declared:
            raise InputError(f"The parameter '{name}' has no usual range. Give one, like {name}=0.1..2.")
        low, high = limits or declared[name]
        if not -math.inf < low < high < math.inf:
            raise InputError(f"The range of '{name}' must run from a lower number to a higher one.")
        ranges[name] = Range(low, high, whole=fields[name].annotation is int)
        for end in (0, 1):
            model.with_parameters(**{name: ranges[name].value(end)})
    return ranges


def _parse(choice: Choice) -> dict[str, tuple[float, float] | None]:
    if isinstance(choice, Mapping):
        return dict(choice)
    chosen: dict[str, tuple[float, float] | None] = {}
    for entry in filter(None, (choice if isinstance(choice, str) else ",".join(choice or ())).split(",")):
        name, equals, span = entry.partition("=")
        low, _, high = span.partition("..")
        try:
            chosen[name.strip().replace("-", "_")] = (float(low), float(high)) if equals else None
        except ValueError:
            raise InputError(f"'{entry}' should be a parameter's name, or name=low..high.") from None
    return chosen


class _SpentError(Exception):
    """The replays allowed have all been run."""


class _Trials:
    """Replays of one model under different values, and the best of them."""

    def __init__(self, replay: Replay, model: Model, limit: int | None, progress: Progress | None) -> None:
        self.replay, self.model, self.limit, self.progress = replay, model, limit, progress
        first = replay.forecast(model)
        self.started, self.scored = first.model, ~np.isnan(first.scores.log_loss)
        if not self.scored.any():
            raise InputError(f"The model {model.spec} forecasts no played match in the tuning period.")
        self.happened = np.arange(self.scored.sum()), replay.outcomes[self.scored]
        self.count, self.best_loss = 1, float(first.scores.log_loss[self.scored].mean())
        self.best: dict[str, float] = {}

    def log_chances(self, values: dict[str, float]) -> Floats:
        if self.limit is not None and self.count >= self.limit:
            raise _SpentError
        forecasts = self.replay.forecast(self.model.with_parameters(**values)).forecasts
        chances = self.replay.by_match(forecasts.probabilities)[self.scored]
        # Declining to forecast the hard matches must not pay, so it scores as a blind guess.
        logs = np.log(np.nan_to_num(chances, nan=1 / 3).clip(LEAST_PROBABILITY))
        self.count += 1
        if self.loss(logs) < self.best_loss:
            self.best, self.best_loss = values, self.loss(logs)
        if self.progress:
            self.progress()
        return logs

    def loss(self, logs: Floats) -> float:
        return -float(logs[self.happened].mean())


def search(
    replay: Replay,
    model: Model,
    ranges: Mapping[str, Range],
    replays: int | None = None,
    progress: Progress | None = None,
) -> tuple[dict[str, Any], int]:
    """The best values found and the replays spent.

    A parameter is left out if it starts within its range, and a small change to it has no effect.
    """
    if not ranges:
        return {}, 0
    trials = _Trials(replay, model, replays, progress)
    usual = {name: getattr(trials.started, name) for name in ranges}
    outside = {
        name
        for name, (low, high, _) in ranges.items()
        if not (isinstance(usual[name], int | float) and low <= usual[name] <= high)
    }
    if outside:
        trials.best_loss = math.inf  # The starting values may not win.
    idle: set[str] = set()
    with suppress(_SpentError):
        _descend(
            trials, ranges, {name: span.value(span.place(usual[name])) for name, span in ranges.items()}, idle
        )
    idle -= outside
    return {name: value for name, value in (usual | trials.best).items() if name not in idle}, trials.count


def _descend(trials: _Trials, ranges: Mapping[str, Range], values: dict[str, float], idle: set[str]) -> None:
    """Damped Fisher scoring. How every forecast moves with a parameter gives the loss's slope and its
    curvature alike, so a round costs two replays a parameter, and a few rounds are enough.
    """
    logs, damping = trials.log_chances(values), _FIRST_DAMPING
    for round_number in range(MOST_ROUNDS):
        places = np.array([span.place(values[name]) for name, span in ranges.items()])
        slopes = np.zeros((*logs.shape, len(ranges)))
        for column, (name, span) in enumerate(ranges.items()):
            below, above = span.around(values[name])
            if width := span.place(above) - span.place(below):
                low, high = (trials.log_chances(values | {name: each}) for each in (below, above))
                slopes[..., column] = (high - low) / width
        active = np.abs(slopes).max(axis=(0, 1)) > 1e-4
        unmoved = {name for name, moves in zip(ranges, active, strict=True) if not moves}
        if not round_number:
            idle |= unmoved
        idle &= unmoved
        ascent = slopes[trials.happened].mean(axis=0)
        weighted = (slopes * np.exp(logs / 2)[..., None]).reshape(-1, len(ranges))
        information = weighted.T @ weighted / len(logs)
        while True:
            step = _step(information + damping * np.eye(len(ranges)), ascent, places, active)
            if damping > _MOST_DAMPING or step @ ascent < LEAST_GAIN:
                return
            ends = (places + step * min(1, _LONGEST_STEP / np.abs(step).max())).clip(0, 1).tolist()
            tried = {name: span.value(end) for (name, span), end in zip(ranges.items(), ends, strict=True)}
            tried_logs = trials.log_chances(tried)
            if (gain := trials.loss(logs) - trials.loss(tried_logs)) > 0:
                break
            damping *= 8
        values, logs, damping = tried, tried_logs, damping / 4
        if gain < LEAST_GAIN and ((np.array(ends) % 1 == 0) == (places % 1 == 0)).all():
            return  # A step that was cut short by the end of a range says nothing of what is left to gain.


def _step(curvature: Floats, ascent: Floats, places: Floats, free: NDArray[np.bool_]) -> Floats:
    """Newton's step in the free parameters, holding any that it would push past the end of its range."""
    free = free & ~_blocked(places, ascent)
    while True:
        step = np.zeros(len(places))
        step[free] = np.linalg.solve(curvature[free][:, free], ascent[free])
        if not (blocked := _blocked(places, step)).any():
            return step
        free &= ~blocked


def _blocked(places: Floats, step: Floats) -> NDArray[np.bool_]:
    return ((places <= 0) & (step < 0)) | ((places >= 1) & (step > 0))
