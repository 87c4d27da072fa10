"""`backtester ratings`."""

from typing import Annotated, Any

import typer

from backtester.cli.options import MONEY, Data, Json, with_options
from backtester.reporting.terminal import frame_table, show, show_json
from backtester.settings import read_config

_AS_OF = "Rate on what was known before this date's matches. Default: on every result."
_MOST_SHOWN = 500
_UNUSED = ("start", "market", "price", "bet_at", "bookmakers", "max_quote_age", "screen", "tuned_until")


@with_options(without=(*MONEY, *_UNUSED))
def command(
    data: Data = None,
    model: Annotated[str | None, typer.Option(metavar="SPEC", help="A model that keeps ratings.")] = None,
    as_of: Annotated[str | None, typer.Option("--as-of", "--date", metavar="DATE", help=_AS_OF)] = None,
    top: Annotated[int | None, typer.Option(min=1, metavar="N", help="Show only the best N.")] = None,
    inactive: Annotated[bool, typer.Option("--inactive", help="Also teams that stopped playing.")] = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Show a model's ratings as of a date."""
    from backtester import ratings

    frame = ratings(data, model, as_of=as_of, inactive=inactive, **options)[:top]
    if as_of is None and options["config"]:
        as_of = read_config(options["config"]).get("as_of")
    if as_json:
        show_json({"as_of": as_of, "teams": frame.to_dicts()})
    else:
        title = f"Ratings as of {as_of}" if as_of else "Ratings after the last result"
        in_points = abs(frame["rating"][0] or 0) >= 100
        shown = frame[: top or _MOST_SHOWN]
        show(frame_table(title, shown, {"rating": ".1f" if in_points else ".4f"}))
        if shown.height < frame.height:
            show(f"These are the best {shown.height} of {frame.height:,}. --top N or --json gives more.")
