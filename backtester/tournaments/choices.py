"""The options of a simulation, and the tournament that they name."""

import re
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from backtester.api.subjects import listed, load_for
from backtester.settings import Settings
from backtester.tournaments.checks import check
from backtester.tournaments.formats import Format, built_in_names, format_from, read_format
from backtester.tournaments.league import league_season
from backtester.tournaments.state import fixtures_of
from odds_data import Dataset, InputError


def noon_of(day: date) -> datetime:
    """What a date means: noon UTC, when the results of the day before are known all over the world."""
    return datetime.combine(day, time(12), UTC)


class Choices(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True)

    runs: int = Field(100_000, ge=1, le=10**11)
    as_of: datetime | None = None
    opponents: str | None = None
    fix: Annotated[list[str], BeforeValidator(listed)] = []
    timeline: bool = False
    outcomes_only: bool = False
    fixed_strengths: bool = False
    competition: str | None = None
    season: str | None = None
    legs: int | None = None
    deduct: dict[str, int] | None = None
    threads: int | None = Field(None, ge=1, le=1024)

    @field_validator("runs", mode="before")
    @classmethod
    def _with_exponent(cls, value: Any) -> Any:
        return float(value) if isinstance(value, str) and re.fullmatch(r"[\d.]+e\d+", value) else value

    @field_validator("as_of", mode="before")
    @classmethod
    def _moment(cls, value: Any) -> Any:
        if isinstance(value, str):
            try:
                value = (datetime if ":" in value else date).fromisoformat(value)
            except ValueError:
                raise ValueError("write it like 2016-06-20, or 2016-06-20T18:00") from None
        if not isinstance(value, date) or not 1800 <= value.year <= 3000:
            raise ValueError("give a date from the years 1800 to 3000")
        if isinstance(value, datetime):
            return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
        return noon_of(value)

    @field_validator("deduct", mode="before")
    @classmethod
    def _by_team(cls, value: Any) -> Any:
        if isinstance(value, Mapping):
            return value
        taken = Counter[str]()
        for entry in listed(value):
            if not (found := re.fullmatch(r"([^=]+)=\s*([+-]?\d+)\s*", str(entry))):
                raise ValueError("write it like Everton=8, and repeat the option for another team")
            taken[found[1].strip()] += int(found[2])
        return taken


def find_tournament(
    data: Any, rules_name: Any, choices: Choices, settings: Settings, loading: Mapping[str, Any]
) -> tuple[Format, Dataset]:
    """The rules and the results behind them. A TOML file among the data is the format."""
    files = [
        each for each in listed(data) if isinstance(each, str | PathLike) and Path(each).suffix == ".toml"
    ]
    sources = [each for each in listed(data) if not any(each is file for file in files)]
    named = [str(each) for each in files + listed(rules_name)]
    if len(named) > 1:
        raise InputError(f"Give one format, not {' and '.join(named)}.")
    rules = read_format(named[0]) if named else None
    if rules and not sources and not rules.data:
        raise InputError(
            f'{named[0]}: name the results to train on, after it or inside it: data = "international".'
        )
    whole = settings.model_copy(update={"train_from": None, "end": None})
    dataset = load_for(sources or (rules and rules.data), whole, loading)
    if rules is None:
        names = [getattr(each, "name", each) for each in sources]
        named = [name for name in names if isinstance(name, str) and name in built_in_names()] or ["league"]
        if len(named) > 1:
            raise InputError(f"Simulate one tournament at a time, not {' and '.join(named)}.")
        rules = read_format(named[0])
    deductions = choices.deduct and rules.deductions | choices.deduct
    changes = {"competition": choices.competition, "legs": choices.legs, "deductions": deductions}
    entries = rules.model_dump(exclude_unset=True) | {k: v for k, v in changes.items() if v is not None}
    rules = format_from(entries, named[0])
    if not rules.groups and not rules.knockout:
        rules = league_season(rules, dataset, choices.season, choices.as_of)
    elif choices.season is not None:
        raise InputError(f"{named[0]} lists its own teams and dates, so it takes no --season.")
    check(rules, rules.name if named == ["league"] else named[0], set(dataset.teams))
    _check_competition(rules, dataset, named[0])
    return rules, dataset


def _check_competition(rules: Format, dataset: Dataset, source: str) -> None:
    """Under a misspelt name no result would count. A new tournament's name is not in the data either."""
    if rules.competition is None or rules.competition in dataset.matches["competition"]:
        return
    listed_as = fixtures_of(rules.model_copy(update={"competition": None}), dataset)["competition"]
    if len(listed_as):
        raise InputError(
            f"{source}: competition: the data has no '{rules.competition}', and lists these teams' matches "
            f"from start to end under '{listed_as.mode().min()!s}'. Correct the name, or remove the entry."
        )
