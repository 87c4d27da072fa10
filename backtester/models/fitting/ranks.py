"""Each side's rank at the time, from dated rankings or from the data's own pre-match columns."""

import logging
from functools import cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import Field

import odds_data
from backtester.compiled import lean
from backtester.models.base import Model
from backtester.models.feed import MICROSECONDS_A_DAY, Feed, Fixtures, Floats, Integers, Results
from odds_data import InputError
from odds_data.schema import FEATURE
from odds_data.tape import microseconds
from odds_data.teams import lookalikes, spellings, teams_in, usual_name

UNRANKED = 200.0
COLUMNS = ("home_rank", "away_rank")
RankingsFile = Annotated[
    Path | None,
    Field(description="A file of date, team and rank or points. Default: FIFA's, for internationals."),
]


class Ranks(NamedTuple):
    """A home and an away column."""

    fixtures: Floats
    results: Floats


@cache
def _fifa_rankings(path: Path) -> pl.DataFrame:
    """Read once, however many models and replays ask."""
    return odds_data.load_rankings(path)


@cache
def _warn_once(message: str) -> None:
    """A sweep or a tuning starts the model many times."""
    logging.getLogger("backtester").warning(message)


class Releases:
    """Dated rankings, each hidden until it became known."""

    def __init__(self, file: Path | None) -> None:
        from odds_data.catalogue import RANKINGS, catalogue_file

        frame = odds_data.load_rankings(file) if file else _fifa_rankings(catalogue_file(RANKINGS))
        if len(zeros := frame.filter(rank=0)):
            raise InputError(
                f"{file}: {zeros['team'][0]} has rank 0. Count from 1, and leave out a team with no rank."
            )
        self.frame = frame.with_columns(day=pl.Series(microseconds(frame["time"]) / MICROSECONDS_A_DAY))
        self.days = self.frame["day"].unique().sort().to_numpy()
        self.names: list[str] = frame["team"].unique().sort().to_list()
        self.source = file or "FIFA's ranking"

    def spelt(self, teams: list[str]) -> list[str]:
        """As the releases spell them."""
        usual = list(map(usual_name, teams))
        changes = spellings(usual, self.names)
        return [changes.get(name, name) for name in usual]

    def check(self, teams: list[str], wanted: list[str]) -> None:
        """Refuse what looks like a misspelling of a `wanted` team, and name those that are never ranked."""
        spelt = dict(zip(teams, self.spelt(teams), strict=True))
        unused = tuple(sorted(set(self.names) - set(spelt.values())))
        for name, team in lookalikes(unused, tuple(wanted)):
            # Two names in one release are two teams.
            if self.frame.filter(pl.col("team").is_in([name, spelt[team]]))["day"].is_unique().all():
                raise InputError(
                    f"{self.source} has '{name}' where the data has '{team}'. Spell them alike. If they are "
                    f"two teams, list both in one release, with rank {UNRANKED:.0f} for one that has none."
                )
        names = set(self.names)
        if missing := sorted(team for team in wanted if spelt[team] not in names):
            _warn_once(
                f"{self.source}: {len(missing):,} team(s) are in no release, and count as unranked: "
                f"{', '.join(missing[:8])}{'...' * (len(missing) > 8)}"
            )

    def look_up(self, teams: list[str], team: NDArray[np.integer], day: Any, column: str = "rank") -> Floats:
        """For each team, by its place in `teams`, its value in the last release by its day; else NaN."""
        usual, places = np.unique(self.spelt(teams), return_inverse=True)
        teams, team = usual.tolist(), places[team]
        listed = self.frame.filter(pl.col("team").is_in(teams))

        def key(team: NDArray[np.integer], day: Any) -> Integers:
            return np.searchsorted(self.days, day, side="right") * len(teams) + team

        keys = key(listed["team"].cast(pl.Enum(teams)).to_physical().to_numpy(), listed["day"].to_numpy())
        order, wanted = np.argsort(keys, kind="stable"), key(team, day)
        keys, values = np.r_[-1, keys[order]], np.r_[np.nan, listed[column].to_numpy()[order]]
        found = np.searchsorted(keys, wanted, side="right") - 1
        return np.where(keys[found] == wanted, values[found], np.nan)


class RankReader:
    """Takes ranks from the named file, else from the data's columns, else from FIFA for internationals."""

    def __init__(self, model: Model, file: Path | None, required: bool = True) -> None:
        self.name, self.file, self.required = model.registered_name(), file, required
        self.is_international = model.domain == "international"
        self.releases: Releases | None = None
        self.has_columns = False
        self.latest: Floats = np.zeros(0)
        self.teams: list[str] = []
        self.checked = 0

    def read(self, feed: Feed) -> Ranks:
        self.teams = list(feed.teams)
        self.has_columns |= not self.file and all(FEATURE + name in feed.matches.columns for name in COLUMNS)
        self.latest = np.pad(self.latest, (0, len(self.teams) - len(self.latest)), constant_values=UNRANKED)
        if self.has_columns:
            ranks = Ranks(*map(np.column_stack, zip(*map(feed.feature, COLUMNS), strict=True)))
            _carry_forward(feed.steps, feed.fixtures, feed.results, ranks, self.latest)
            return ranks
        if self.file or self.is_international:
            return self._from_releases(feed)
        if self.required:
            raise InputError(
                f"The model {self.name} needs each side's rank, and FIFA's cover internationals only. Give "
                f"{self.name}:rankings=FILE with the columns date, team and rank, or put home_rank and "
                "away_rank in the data and add --features home_rank,away_rank."
            )
        return Ranks(np.full((len(feed.known), 2), UNRANKED), np.full((len(feed.result_rows), 2), UNRANKED))

    def on(self, day: float) -> Floats:
        """Every team's rank."""
        if self.has_columns or self.releases is None:
            return self.latest
        return np.nan_to_num(self.releases.look_up(self.teams, np.arange(len(self.teams)), day), nan=UNRANKED)

    def _from_releases(self, feed: Feed) -> Ranks:
        releases = self.releases = self.releases or Releases(self.file)
        if self.file and self.teams[2:] and set(releases.names).isdisjoint(releases.spelt(self.teams)):
            raise InputError(
                f"{self.file}: ranks none of the data's teams, such as {self.teams[0]}. Check the spelling."
            )
        if new := self.teams[self.checked :]:
            playing = set(teams_in(feed.matches.select("home", "away").filter(feed.matches["in_scope"])))
            releases.check(self.teams, [team for team in new if team in playing])
            self.checked = len(self.teams)
        sides = np.vstack([np.column_stack([each.home, each.away]) for each in (feed.fixtures, feed.results)])
        days = np.concatenate([feed.fixture_times / MICROSECONDS_A_DAY, feed.results.day])
        ranks = np.nan_to_num(releases.look_up(self.teams, sides, days[:, None]), nan=UNRANKED, copy=False)
        return Ranks(*np.split(ranks, [len(feed.known)]))


@lean
def _carry_forward(
    steps: Integers, fixtures: Fixtures, results: Results, ranks: Ranks, latest: Floats
) -> None:
    """A side with no rank, as in a hypothetical fixture, keeps that of its last result."""
    for step in steps:
        for side in range(2):
            if step >= 0:
                if not ranks.fixtures[step, side] >= 1:
                    ranks.fixtures[step, side] = latest[fixtures.away[step] if side else fixtures.home[step]]
            else:
                team = results.away[~step] if side else results.home[~step]
                if ranks.results[~step, side] >= 1:
                    latest[team] = ranks.results[~step, side]
                ranks.results[~step, side] = latest[team]
