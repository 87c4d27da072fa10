"""The `backtester` command. A subcommand's module loads only when it is used, so `--help` is quick."""

import gc
import os
import sys
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from backtester.call_stack import with_stack_room

COMMANDS = {
    "demo": "Compare models and strategies on a simulated world. Needs no network.",
    "run": "Replay data with one model and one strategy.",
    "compare": "Replay data with several models and strategies, side by side.",
    "sweep": "Try a grid of parameters, and report the walk-forward result.",
    "tune": "Fit a model's parameters on one period, and report on a later one.",
    "simulate": "Play a tournament or a league season many times over.",
    "predict": "Price matches that are yet to be played. Places no bets.",
    "ratings": "Show a model's ratings as of a date.",
    "reproduce": "Rerun a published article's experiment, with its figures beside ours.",
    "audit": "Check that a model and a strategy cannot see the future.",
    "report": "Write a saved run as one HTML page.",
    "data": "List, fetch, check and convert data.",
    "list": "List the models and strategies, or one's parameters.",
}
"""Each is `backtester/cli/<name>.py`, which defines `command`, or for a group of commands `app`."""


class _LazyGroup(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args and args[0] in COMMANDS:
            module = import_module(f"backtester.cli.{args[0]}")
            single = typer.Typer(add_completion=False, rich_markup_mode=None)
            if hasattr(module, "command"):
                single.command(args[0])(module.command)
            self.commands[args[0]] = typer.main.get_command(getattr(module, "app", single))
        return super().resolve_command(ctx, args)


@with_stack_room
def start() -> None:
    """The installed command. Its objects come mostly from imports and compiling, and need no collecting."""
    gc.set_threshold(2_000_000)
    # polars' allocator would otherwise keep what reading freed for longer than a replay takes.
    inherited = os.environ.get("_RJEM_MALLOC_CONF", "")
    os.environ["_RJEM_MALLOC_CONF"] = f"{inherited},dirty_decay_ms:100,muzzy_decay_ms:0".lstrip(",")
    try:
        main()
    finally:
        gc.freeze()


def main(arguments: list[str] | None = None) -> None:
    group = _LazyGroup(
        name="backtester",
        commands={name: TyperCommand(name, short_help=summary) for name, summary in COMMANDS.items()},
        help="Replay matches and bookmaker odds in time order, with online models and Kelly staking.",
        no_args_is_help=True,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")  # Not every terminal can show every team's name.
    try:
        group.main(arguments, prog_name="backtester")
    except ValueError as error:
        from backtester.reporting.terminal import show
        from odds_data.errors import InputError

        if not isinstance(error, InputError):
            raise
        show(f"Error: {error}", error=True)
        sys.exit(2)
