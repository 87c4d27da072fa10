"""Which spellings name one team."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher
from functools import cache
from operator import ne
from pathlib import Path

import polars as pl

from odds_data.schema import distinct

_ABBREVIATIONS = {"&": "and", "st": "saint", "utd": "united", "fc": "", "cf": ""}
_ALIKE = 0.85


@cache
def spelling_key(name: str) -> str:
    """Ignores letter case, accents and punctuation. Names with one key are one team, even in one file."""
    bare = re.sub(r"[\u0300-\u036f'\u2019]", "", unicodedata.normalize("NFKD", name.casefold()))
    words = re.findall(r"[^\s.,/_-]+", bare.replace("&", " and "))
    return " ".join(words) or name


def _expanded(name: str) -> str:
    words = (_ABBREVIATIONS.get(word, word) for word in spelling_key(name).split())
    return " ".join(filter(None, words)) or name


@cache
def _usual_names() -> dict[str, str]:
    """Each row of the file is a team's usual name and then its others."""
    rows = [
        line.split(",")
        for line in Path(__file__).with_name("team_aliases.csv").read_text("utf-8").splitlines()
    ]
    return {_expanded(name): row[0] for row in rows for name in row}


def usual_name(name: str) -> str:
    """As the international results or football-data.co.uk spell it, where we know that they differ."""
    return _usual_names().get(_expanded(name), name)


@cache
def team_key(name: str) -> str:
    """Also sees through built-in aliases. It only ever links one source's name to another's."""
    return _expanded(usual_name(name))


def teams_in(matches: pl.DataFrame) -> list[str]:
    return sorted({*distinct(matches["home"]).to_list(), *distinct(matches["away"]).to_list()})


def spellings(names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For each name that stands for exactly one known team, that team."""
    known, found = set(known), dict[str, str]()
    unknown = set(names) - known
    for key in (team_key, spelling_key) if unknown else ():
        teams = defaultdict(list)
        for team in known:
            teams[key(team)].append(team)
        found |= {name: teams[key(name)][0] for name in unknown if len(teams[key(name)]) == 1}
    return found


@cache
def lookalikes(names: tuple[str, ...], teams: tuple[str, ...]) -> list[tuple[str, str]]:
    """Pairs of a name and a team that are one slip apart."""
    near = defaultdict(list)
    for name in names:
        for slip in _slips(name):
            near[slip].append(name)
    return [
        (name, team)
        for team in teams
        for name in sorted({name for slip in _slips(team) for name in near.get(slip, ())})
        if _is_slip(spelling_key(name), spelling_key(team))
    ]


def _is_slip(one: str, other: str) -> bool:
    """Of two that share a `_slips`: not Eastern and Western, two letters apart, nor short Iran and Iraq."""
    is_single = len(one) != len(other) or sum(map(ne, one, other)) < 2 or sorted(one) == sorted(other)
    return is_single and SequenceMatcher(None, one, other).ratio() >= _ALIKE


def _slips(name: str) -> set[tuple[str, ...]]:
    """The name, whole and less each letter. Initials and numbers tell players or clubs apart, so are kept."""
    key = spelling_key(name)
    marks = re.findall(r"\d+|\b\w\b", key)
    return {(key[:place] + key[place + 1 :], *marks) for place in range(len(key) + 1)}


def one_spelling(names: Iterable[str], aliases: Mapping[str, str]) -> dict[str, str]:
    """The changes that apply the user's aliases and leave each team of a source with one spelling."""
    by_key = {spelling_key(alias): name for alias, name in aliases.items()}
    # Mixed case is likelier to be the proper spelling than all capitals.
    ordered = sorted(names, key=lambda name: (name.isupper() or name.islower(), name.isascii(), name))
    chosen = {name: by_key.setdefault(spelling_key(name), name) for name in ordered}
    return {name: spelt for name, spelt in chosen.items() if name != spelt}


def renamed(matches: pl.DataFrame, changes: Mapping[str, str]) -> pl.DataFrame:
    return matches.with_columns(pl.col("home", "away").replace(changes)) if changes else matches
