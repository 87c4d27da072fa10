"""The options of `load`, parsed and checked for the readers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any
from zoneinfo import available_timezones

from odds_data.errors import InputError, unknown_name
from odds_data.options import LOAD_OPTION_HELP
from odds_data.sports import Sport, sport_named

_DATE_ORDERS = {
    "day-first": "dmy",
    "month-first": "mdy",
    "year-first": "ymd",
    "dmy": "dmy",
    "mdy": "mdy",
    "ymd": "ymd",
}
_KINDS: dict[str, tuple[Any, str]] = {
    "columns": (str | Mapping, 'pairs in one text, like "a=b,c=d", or a table'),
    "aliases": (str | Mapping | PathLike, 'pairs in one text, like "a=b,c=d", a table or a file'),
    "features": (Iterable, "names of columns"),
    "refresh": (str | int, "true or false"),
}
"""The options that take more than text."""


@dataclass(frozen=True)
class Reading:
    sport: Sport | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    features: Sequence[str] = ()
    date_order: str | None = None
    timezone: str | None = None
    odds_format: str | None = None
    aliases: Mapping[str, str] | Path = field(default_factory=dict)
    retirements: str = "void"
    refresh: bool = False

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Reading":
        for name in options.keys() - LOAD_OPTION_HELP.keys():
            raise unknown_name("option", name, LOAD_OPTION_HELP)
        for name, value in options.items():
            kind, wanted = _KINDS.get(name, (str, "text"))
            if value is not None and not isinstance(value, kind):
                raise InputError(f"Bad option {name}={value}: give {wanted}.")
        sport, zone, features = options.get("sport"), options.get("timezone"), options.get("features") or ()
        if zone and zone not in available_timezones():
            raise unknown_name("time zone", zone, available_timezones())
        order = _choice("date order", options.get("date_order"), list(_DATE_ORDERS))
        formats, rules = ("decimal", "fractional", "american"), ("void", "first-set", "stand")
        refresh = _choice("refresh setting", str(options.get("refresh") or False), ("true", "false"))
        return cls(
            sport=sport_named(sport) if sport else None,
            columns=_pairs("--columns", options.get("columns")),
            features=_listed(features) if isinstance(features, str) else tuple(features),
            date_order=order and _DATE_ORDERS[order],
            timezone=zone,
            odds_format=_choice("odds format", options.get("odds_format"), formats),
            aliases=_aliases(options.get("aliases")),
            retirements=_choice("rule for retirements", options.get("retirements"), rules) or "void",
            refresh=refresh == "true",
        )

    def as_config(self) -> dict[str, Any]:
        """The options that change what is read, where they were given. A file is named without its folder."""
        usual, aliases = Reading(), self.aliases
        values = vars(self) | {
            "sport": self.sport and self.sport.name,
            "columns": dict(self.columns),
            "features": list(self.features),
            "aliases": aliases.name if isinstance(aliases, Path) else dict(aliases),
            "refresh": False,
        }
        return {name: value for name, value in values.items() if value and value != getattr(usual, name)}


def _choice(kind: str, value: str | None, choices: Sequence[str]) -> str | None:
    if value and value.lower() not in choices:
        raise unknown_name(kind, value, choices)
    return value.lower() if value else None


def _listed(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _pairs(flag: str, value: str | Mapping[str, str] | None) -> dict[str, str]:
    if not isinstance(value, str):
        return dict(value or {})
    pairs = [item.partition("=")[::2] for item in _listed(value)]
    if not all(left and right for left, right in pairs):
        raise InputError(f"{flag}: cannot read '{value}'. Write pairs like a=b,c=d.")
    return {left.strip(): right.strip() for left, right in pairs}


def _aliases(value: str | PathLike[str] | Mapping[str, str] | None) -> Mapping[str, str] | Path:
    if isinstance(value, PathLike) or (isinstance(value, str) and value and "=" not in value):
        return Path(value)
    return _pairs("--aliases", value)
