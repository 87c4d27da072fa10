"""Checks of the arguments that several calls share."""

from datetime import date, datetime
from numbers import Integral
from typing import Any

from backtester.api.subjects import default_model, listed
from backtester.models.base import Model, as_model
from odds_data import Dataset, InputError


def as_date(option: str, value: Any) -> date | None:
    try:
        if isinstance(value, datetime):
            return value.date()
        return value if value is None or isinstance(value, date) else date.fromisoformat(value)
    except (TypeError, ValueError):
        raise InputError(f"Bad option {option}={value}: write a date as YYYY-MM-DD.") from None


def as_whole(option: str, value: Any, least: int, most: int) -> int | None:
    if value is not None and not (isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(f"Bad option {option}={value}: give a whole number from {least} to {most}.")
    return None if value is None else int(value)


def one_model(command: str, given: Any, dataset: Dataset) -> Model:
    models = listed(given) or [default_model(dataset)]
    if len(models) > 1:
        raise InputError(f"{command} takes one model. To mix models, use an ensemble.")
    return as_model(models[0])
