"""The options of a replay, the same on the command line, in Python and in a config file."""

import logging
import tomllib
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from backtester.plugin import explain
from odds_data.errors import InputError, unknown_name
from odds_data.options import LOAD_OPTION_HELP, LoadOptions
from odds_data.schema import MARKETS
from odds_data.tape import CLOSE, EVERY_QUOTE, parse_duration

CONFIG_VERSION = 1
ALL_VENUES = "*"
FLAG_NAMES = {"start": "from", "end": "to"}
"""`from` is a keyword in Python, so these two differ there."""
SUBJECTS = ("data", "model", "strategy")
COMMAND_OPTIONS = (
    *("forecasts", "statistics", "periods", "choose_by", "jobs", "scheduler", "resume"),
    *("rules", "runs", "as_of", "opponents", "fix", "timeline", "outrights", "outcomes_only"),
    *("fixed_strengths", "competition", "season", "legs", "deduct", "threads"),
)
"""What a config file may hold for some commands only."""
Method = Literal["proportional", "additive", "power", "odds-ratio", "shin"]


def split_names(value: Any) -> Any:
    """`a,b`, `a+b` or a list of such."""
    if not isinstance(value, str | list | tuple):
        return value
    text = value if isinstance(value, str) else ",".join(map(str, value))
    return tuple(dict.fromkeys(name.strip() for name in text.replace("+", ",").split(",") if name.strip()))


def _day(value: Any) -> Any:
    try:
        return date.fromisoformat(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError("write a date as YYYY-MM-DD") from None


Names = Annotated[tuple[str, ...], BeforeValidator(split_names)]
Day = Annotated[date | None, BeforeValidator(_day)]
Lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    start: Day = Field(None, description="First date to score and bet on. Earlier matches train the model.")
    end: Day = Field(None, description="Last date to score and bet on, inclusive.")
    train_from: Day = Field(None, description="Drop matches before this date altogether.")
    bet_at: Annotated[str | None, Lower] = Field(
        None, description="A lead such as 1h or 2d, close, or every-quote. Default: the source's snapshot."
    )
    market: Names = Field((), description=f"Markets to bet on: {', '.join(MARKETS)}. Default: 1x2.")
    bookmakers: Names = Field((), description="Bookmakers to bet with. Default: all.")
    price: Annotated[Literal["median", "best"], Lower] = Field(
        "median", description="Which quote is taken: median or best."
    )
    devig: Annotated[Method, Lower] = Field(
        "power", description="Margin removal: proportional, additive, power, odds-ratio or shin."
    )
    max_quote_age: timedelta = Field(timedelta(hours=24), description="A quote unseen this long is stale.")
    screen: bool = Field(True, description="Set aside quotes that cannot be real.")
    bankroll: float = Field(100.0, gt=0, le=1e15, description="The starting bankroll.")
    commission: dict[str, Annotated[float, Field(ge=0, lt=1)]] = Field(
        {}, description="A fraction of net market winnings: 0.02 for all venues, or Smarkets=0.02."
    )
    tax: float = Field(0.0, ge=0, lt=1, description="A fraction of each stake, paid on top of it.")
    haircut: float = Field(0.0, ge=0, lt=1, description="A fraction cut from the winnings in every price.")
    min_stake: float = Field(0.0, ge=0, description="A smaller stake is not placed.")
    stake_step: float = Field(0.0, ge=0, description="Stakes are rounded down to a multiple of this.")
    max_stake: float | None = Field(None, gt=0, description="The most staked, or owed on a lay, in one bet.")
    max_exposure: float = Field(1.0, gt=0, le=1, description="The largest fraction of the bankroll at risk.")
    stop_loss: float | None = Field(
        None, gt=0, le=1, description="Stop for good once this fraction of the starting bankroll is lost."
    )
    seed: int = Field(0, ge=0, description="The seed of everything random.")
    tuned_until: Day = Field(
        None, description="The last date of the data that your parameters were tuned on."
    )

    @field_validator("bet_at")
    @classmethod
    def _known_moment(cls, value: str | None) -> str | None:
        if value not in (None, CLOSE, EVERY_QUOTE):
            try:
                parse_duration(value or "")
            except InputError:
                raise ValueError("give a lead such as 30m, 1h or 2d, or close, or every-quote") from None
        return value

    @field_validator("market")
    @classmethod
    def _known_markets(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name.lower() not in MARKETS:
                raise unknown_name("market", name, MARKETS)
        return tuple(name.lower() for name in names)

    @field_validator("max_quote_age", mode="before")
    @classmethod
    def _duration(cls, value: Any) -> Any:
        return value if isinstance(value, timedelta) else parse_duration(str(value))

    @field_validator("commission", mode="before")
    @classmethod
    def _rates(cls, value: Any) -> Any:
        if isinstance(value, Mapping):
            return value
        pairs = (
            entry.rpartition("=")
            for entry in split_names(str(value) if isinstance(value, int | float) else value)
        )
        return {venue or ALL_VENUES: rate for venue, _, rate in pairs}

    def as_config(self) -> dict[str, Any]:
        """Every setting, as a config file would give it."""
        values = self.model_dump(mode="json")
        values["max_quote_age"] = f"{self.max_quote_age / timedelta(hours=1):g}h"
        return {FLAG_NAMES.get(name, name): value for name, value in values.items()}


class Options(LoadOptions, total=False):
    """The keywords of `run` and its kin: the fields of `Settings`, the options of `load`, and `config`."""

    config: str | PathLike[str] | None
    start: date | str | None
    end: date | str | None
    train_from: date | str | None
    bet_at: str | None
    market: str | Sequence[str]
    bookmakers: str | Sequence[str]
    price: Literal["median", "best"]
    devig: Method
    max_quote_age: timedelta | str
    screen: bool
    bankroll: float
    commission: float | str | Mapping[str, float]
    tax: float
    haircut: float
    min_stake: float
    stake_step: float
    max_stake: float | None
    max_exposure: float
    stop_loss: float | None
    seed: int
    tuned_until: date | str | None


def read_config(file: str | PathLike[str]) -> dict[str, Any]:
    """A TOML file's options, under their Python names."""
    try:
        config = tomllib.loads(Path(file).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{file}: cannot be read as a TOML config: {error}") from None
    if config.pop("format_version", CONFIG_VERSION) != CONFIG_VERSION:
        raise InputError(
            f"{file}: this release reads config format {CONFIG_VERSION} only. Upgrade to open it."
        )
    python_names = {flag: name for name, flag in FLAG_NAMES.items()}
    return {python_names.get(key, key.replace("-", "_")): value for key, value in config.items()}


def _config_for(file: str | PathLike[str], wanted: set[str]) -> dict[str, Any]:
    """One config serves several commands, each of which takes the options that it has."""
    config, known = read_config(file), {*wanted, *SUBJECTS, *COMMAND_OPTIONS}
    for name in config.keys() - known:
        raise InputError(f"{file}: {unknown_name('option', name, known)}")
    # `season` or `forecasts` would otherwise seem to have been obeyed.
    if unused := [name for name in config if name in COMMAND_OPTIONS and name not in wanted]:
        logging.getLogger("backtester").warning("%s: this command does not use %s.", file, ", ".join(unused))
    return {name: value for name, value in config.items() if name in wanted}


def resolve(options: Mapping[str, Any], **own: Any) -> tuple[Settings, dict[str, Any], dict[str, Any]]:
    """Merge a call's keywords over its config file: the settings, the load options, and its `own` ones."""
    given = {name: value for name, value in {**options, **own}.items() if value is not None}
    known = {*Settings.model_fields, *LOAD_OPTION_HELP, *own}
    for name in given.keys() - known - {"config"}:
        raise unknown_name("option", name, known)
    if "config" in given:
        given = _config_for(given.pop("config"), known) | given
    try:
        settings = Settings(**{name: given[name] for name in given.keys() & Settings.model_fields.keys()})
    except ValidationError as error:
        raise explain(error, Settings, "option") from None
    loading = {
        name: given[name] for name in given.keys() & LOAD_OPTION_HELP.keys() - Settings.model_fields.keys()
    }
    return settings, loading, {name: given.get(name) for name in own}
