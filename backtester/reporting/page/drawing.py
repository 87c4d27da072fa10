"""Plotly figures as plain dictionaries, in one style."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
import polars as pl

COLOURS = ("#2563eb", "#ea7a1a", "#0f9d76", "#c0399b", "#7c5cd6", "#0e9fc0", "#b8a010", "#d64545", "#7a5c3e")
GREY = "#8a94a3"
MOST_POINTS = 2000
_AXIS = {"gridcolor": "#edf0f4", "linecolor": "#d5dae1", "zerolinecolor": "#b5bcc7", "automargin": True}
_FONT = "system-ui, -apple-system, 'Segoe UI', Roboto, 'Helvetica Neue', sans-serif"
Trace = dict[str, Any]


def colour(place: int) -> str:
    return COLOURS[place % len(COLOURS)]


def plain(name: Any) -> str:
    """Plotly reads tags and links in a label, and shows entities as text."""
    return escape(str(name), quote=False)


def thinned(x: pl.Series, y: pl.Series) -> tuple[pl.Series, pl.Series]:
    """At most MOST_POINTS of a curve, among them its ends and each stretch's highest and lowest."""
    if len(y) <= MOST_POINTS:
        return x, y
    width = -(-len(y) // (MOST_POINTS // 2 - 1))
    stretches = np.pad(y.to_numpy(), (0, -len(y) % width), mode="edge").reshape(-1, width)
    starts = np.arange(len(stretches)) * width
    kept = np.unique([0, len(y) - 1, *starts + stretches.argmin(axis=1), *starts + stretches.argmax(axis=1)])
    return x.gather(kept), y.gather(kept)


def values(series: pl.Series) -> list[Any]:
    if series.dtype == pl.Datetime:
        return series.dt.strftime("%Y-%m-%d %H:%M").to_list()
    if series.dtype.is_float():
        return series.set(~series.is_finite(), None).round_sig_figs(7).to_list()
    return series.to_list() if series.dtype.is_numeric() else [plain(each) for each in series]


def line(name: str, x: pl.Series, y: pl.Series, place: int | None, **style: Any) -> Trace:
    """The `place` picks a colour, and later a dash. None is grey, for what others are measured against."""
    x, y = thinned(x, y)
    dash = ("solid", "dash", "dot")[(place or 0) // len(COLOURS) % 3]
    pen = {"color": GREY if place is None else colour(place), "width": 1.7, "dash": dash}
    return {
        "type": "scatter",
        "mode": "lines" if len(y) > 1 else "markers",
        "name": plain(name),
        "legendgroup": plain(name),
        "x": values(x),
        "y": values(y),
        **style,
        "line": pen | style.get("line", {}),
    }


def team_lines(teams: Sequence[pl.DataFrame], x: str, y: str, shown: int) -> list[Trace]:
    """A line for each team's frame. Those after the first `shown` wait in the legend."""
    return [
        line(team["team"][0], team[x], team[y], place, visible=place < shown or "legendonly")
        for place, team in enumerate(teams)
    ]


def figure(traces: Sequence[Trace], height: int = 300, **layout: Any) -> dict[str, Any]:
    axes = {name: _AXIS | layout.pop(name, {}) for name in {"xaxis", "yaxis", *layout} if "axis" in name}
    usual = {
        "height": height,
        "margin": {"l": 50, "r": 12, "t": 24, "b": 30},
        "font": {"family": _FONT, "size": 12, "color": "#485363"},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "hovermode": "x unified",
        "hoverlabel": {"namelength": -1},
        "showlegend": len({trace.get("name") for trace in traces}) > 1,
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "tracegroupgap": 0},
    }
    return {"data": list(traces), "layout": usual | layout | dict(sorted(axes.items()))}


def titled(text: str, **axis: Any) -> dict[str, Any]:
    return {"title": {"text": plain(text), "standoff": 8}, **axis}
