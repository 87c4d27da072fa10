"""A table of features for each team, from its squad and from optional tables."""

from datetime import date
from pathlib import Path

import polars as pl

import odds_data
from odds_data import InputError, cells
from odds_data.dates import instants
from odds_data.spreadsheets import first_table
from odds_data.table import header_key
from odds_data.teams import usual_name

CLUB_RANKS_2016 = {
    "Barcelona": 1,
    "Juventus": 2,
    "Bayern Munich": 4,
    "Liverpool": 42,
    "Legia Warsaw": 52,
    "Sporting Lisbon": 179,
    "Lazio": 212,
}
"""The seven that Tavakol's slides give."""
PLAUSIBLE_AGES = (14, 55)
"""A date of birth outside these is a slip, and is left out of the mean."""


def read_squads(file: Path | None) -> pl.DataFrame:
    """One row a player, from the Euro 2016 files, a folder like theirs, or one table."""
    if file is None or file.is_dir():
        return odds_data.load_squads(file)
    return _read(file, ("team", "club"), ("caps", "goals", "market_value", "born"))


def squad_features(players: pl.DataFrame, day: date, club_ranks: Path | None) -> pl.DataFrame:
    """Each team's means over its players, and its harmony."""
    age = (pl.lit(day) - pl.col("born")).dt.total_days() / 365.25
    means = {
        "market_value": (pl.col("market_value"), {"market_value"}),
        "age": (pl.when(age.is_between(*PLAUSIBLE_AGES)).then(age), {"born"}),
        "caps": (pl.col("caps"), {"caps"}),
        "goals": (pl.col("goals"), {"goals"}),
        "goals_per_cap": (pl.col("goals") / pl.col("caps").clip(1), {"caps", "goals"}),
    }
    present = {name: value.mean() for name, (value, needs) in means.items() if needs <= set(players.columns)}
    teams = players.group_by("team").agg(**present)
    return teams.join(_harmony(players, club_ranks), on="team", how="left").sort("team")


def _harmony(players: pl.DataFrame, file: Path | None) -> pl.DataFrame:
    """The size of a squad's largest club block, times the club's rank scaled from 1 (best) to 0."""
    ranks = CLUB_RANKS_2016
    if file:
        table = _read(file, ("club", "rank"), ()).drop_nulls()
        ranks = dict(table.iter_rows())
    best, worst = min(ranks.values(), default=0), max(ranks.values(), default=0)
    scaled = {club: (worst - rank) / (worst - best) if worst > best else 1.0 for club, rank in ranks.items()}
    standing = pl.col("club").replace_strict(scaled, default=0.0, return_dtype=pl.Float64)
    blocks = players.drop_nulls("club").group_by("team", "club").len()
    largest = blocks.filter(pl.col("len") == pl.col("len").max().over("team"))
    return largest.group_by("team").agg(harmony=(pl.col("len") * standing).max())


def read_team_table(file: Path) -> pl.DataFrame:
    table = _read(file, ("team",), ("uefa_rank", "market_value"))
    if table.width == 1 or table["team"].is_duplicated().any():
        raise InputError(f"{file}: give each team one row, with a uefa_rank or a market_value column.")
    return table


def _read(file: Path, required: tuple[str, ...], optional: tuple[str, ...]) -> pl.DataFrame:
    table = first_table(file, {})
    if missing := [name for name in required if not table.has(header_key(name))]:
        raise InputError(f"{table.name}: missing column {', '.join(missing)}.")

    def column(key: str) -> pl.Series:
        if key == "team":
            names = cells.labels(table, key)
            table.reject(names.is_null(), key, "team")
            return cells.by_value(names, lambda values: pl.Series(map(usual_name, values), dtype=pl.String))
        if key == "born":
            return instants(table, key).time.dt.date()
        return cells.labels(table, key) if key == "club" else cells.numbers(table, key)

    names = [name for name in required + optional if table.has(header_key(name))]
    return pl.DataFrame({name: column(header_key(name)) for name in names})
