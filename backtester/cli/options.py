"""Arguments and options that commands share. Values stay text here; the Python calls check them."""

import inspect
from collections.abc import Callable, Collection
from contextlib import nullcontext
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from backtester.reporting.terminal import only_json
from backtester.settings import FLAG_NAMES, Settings
from odds_data.options import LOAD_OPTION_HELP

Data = Annotated[
    list[str] | None, typer.Argument(help="Catalogue names, files or folders.", show_default=False)
]
_MODEL = "A model: name, name:key=value,key=value or file.py:Class."
_STRATEGY = "A strategy, written like a model. Default: kelly."
_FORECASTS = "In place of a model: a file of forecasts, or the name of some that the data carries."
Models = Annotated[list[str] | None, typer.Option("--model", metavar="SPEC", help=_MODEL)]
Strategies = Annotated[list[str] | None, typer.Option("--strategy", metavar="SPEC", help=_STRATEGY)]
Forecasts = Annotated[list[str] | None, typer.Option("--forecasts", metavar="FILE", help=_FORECASTS)]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Out = Annotated[Path | None, typer.Option("--out", metavar="DIR", help="Write the summary and ledgers here.")]
OutFormat = Annotated[str, typer.Option("--format", metavar="FORMAT", help="For --out: csv or parquet.")]

MONEY = (
    "bankroll",
    "commission",
    "tax",
    "haircut",
    "min_stake",
    "stake_step",
    "max_stake",
    "max_exposure",
    "stop_loss",
)
"""The settings that only a command which bets has a use for."""
_SWITCHES = {"screen": "--screen/--no-screen", "refresh": "--refresh"}
_JOINED = ("columns", "features", "aliases")
"""Repeats of these are one list with commas, which is how `load` takes them."""
_REPEATABLE = ("market", "bookmakers", "commission", *_JOINED)


def with_options(without: Collection[str] = ()) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command that takes `**options` a flag for `config`, each setting and each option of `load`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        signature = inspect.signature(command)
        own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        helps = {"config": "A TOML file of options. Those given here come first."}
        for name, field in Settings.model_fields.items():
            usual = (
                f" Default: {field.default}."
                if field.default and name not in (*_SWITCHES, "max_quote_age")
                else ""
            )
            helps[name] = f"{field.description}{usual}"
        skipped = {*without, *signature.parameters}
        shared = [
            _flag(name, text) for name, text in (helps | LOAD_OPTION_HELP).items() if name not in skipped
        ]

        @wraps(command)
        def flagged(**given: Any) -> None:
            given |= {name: ",".join(given[name]) for name in _JOINED if given.get(name)}
            with only_json() if given.get("as_json") else nullcontext():
                command(**given)

        flagged.__signature__ = signature.replace(parameters=own + shared)  # type: ignore[attr-defined]
        flagged.__annotations__ |= {each.name: each.annotation for each in shared}
        return flagged

    return decorate


def _flag(name: str, description: str) -> inspect.Parameter:
    flag = _SWITCHES.get(name, "--" + FLAG_NAMES.get(name, name).replace("_", "-"))
    kind: Any = bool if name in _SWITCHES else list[str] if name in _REPEATABLE else str
    option = typer.Option(
        flag, help=description, metavar=None if name in _SWITCHES else "VALUE", show_default=False
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )
