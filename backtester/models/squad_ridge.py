"""A score for each country from its squad, fitted to head-to-head records (Tavakol and others, 2016)."""

from datetime import date
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from backtester.models.base import ArrayModel, tunable
from backtester.models.feed import MICROSECONDS_A_DAY, Feed, Floats, Integers
from backtester.models.fitting.links import ordered_logit
from backtester.models.fitting.ranks import RankingsFile, Releases
from backtester.models.fitting.squads import read_squads, read_team_table, squad_features
from backtester.models.forecast import Forecasts
from backtester.settings import Day
from odds_data.errors import InputError, unknown_name
from odds_data.tape import microseconds
from odds_data.teams import usual_name

EURO_2016, EURO_2016_HOST = date(2016, 6, 9), "France"
DAYS_CURRENT = 90
"""How long a squad list stands. Before its date and after this, there is no forecast."""
PRIOR_MEETINGS = 0.5
"""Added to a pair's wins, draws and losses, so that none has a frequency of 0."""
USUAL_DRAW = 0.6


class SquadRidge(ArrayModel):
    """Ridge regression of head-to-head strength on ranks, squad means and team-club harmony."""

    ridge: float = tunable(1.0, 0.05, 20, "The penalty on the weights.", gt=0)
    squads: Path | None = Field(
        None,
        description="Players: team, club, and any of born, caps, goals, market_value. Default: Euro 2016's.",
    )
    as_of: Day = Field(None, description="The date from which your squads and tables were known.")
    host: str | None = Field(None, description="The host. Default: France for Euro 2016, else none.")
    teams: Path | None = Field(None, description="A table of team, and uefa_rank or market_value.")
    clubs: Path | None = Field(None, description="A table of club and rank. Default: seven ranks of 2016.")
    rankings: RankingsFile = None

    @model_validator(mode="after")
    def _squads_are_dated(self) -> Self:
        if self.squads and not self.as_of:
            raise ValueError("squad-ridge must know when your squads became known. Add as_of=YYYY-MM-DD.")
        if not self.squads and self.as_of and self.as_of < EURO_2016:
            raise ValueError(f"The Euro 2016 squads were not known before {EURO_2016}. Give squads=FILE too.")
        return self

    def setup(self) -> None:
        if self.domain != "international" and not self.squads:
            raise self._no_squads()
        self.day = self.as_of or EURO_2016
        self.first_day = (self.day - date(1970, 1, 1)).days
        self.features = self._scaled_features()
        self.names: list[str] = self.features["team"].to_list()
        self.spellings: dict[str, str] = {}
        """The data's name for each team, by the usual one that the squads have."""
        self.pairs: Integers = np.zeros(0, dtype=np.int64)
        """Team × number of teams + opponent, for those that met before the squads' date."""
        self.meetings: Floats = np.zeros((0, 3))
        """For each pair, the team's wins, draws and losses."""

    def replay(self, feed: Feed) -> Forecasts:
        number = {name: place for place, name in enumerate(self.names)}
        self.spellings = {usual_name(name): name for name in feed.teams}
        places = np.array([number.get(usual_name(name), -1) for name in feed.teams], dtype=int)
        self._count_meetings(feed, places)
        home, away = places[feed.fixtures.home], places[feed.fixtures.away]
        age = feed.fixture_times / MICROSECONDS_A_DAY - self.first_day
        current = (home >= 0) & (away >= 0) & (age >= 0) & (age <= DAYS_CURRENT)
        scores, host_weight, draw = self._fit()
        leads = scores[home] - scores[away] + host_weight * ~feed.fixtures.neutral
        if not current.any() and feed.matches["in_scope"].gather(feed.fixture_rows).any():
            raise self._no_squads()
        return Forecasts(np.where(current[:, None], ordered_logit(leads, draw * self.sport.draws), np.nan))

    def ratings(self, day: float) -> pl.DataFrame:
        if not 0 <= day - self.first_day <= DAYS_CURRENT:
            raise self._no_squads()
        team = pl.col("team").replace(self.spellings)
        return self.features.select(team, pl.Series("rating", self._fit()[0]), pl.exclude("team"))

    def _no_squads(self) -> InputError:
        held = f"{self.squads}, which stand" if self.squads else "Euro 2016, which stand"
        return InputError(
            f"The model squad-ridge has no squads for these matches, only those of {held} for {DAYS_CURRENT} "
            f"days from {self.as_of or EURO_2016}. Give squad-ridge:squads=FILE,as_of=DATE, with a row for "
            "each player and the columns team, club, born, caps and goals."
        )

    def _scaled_features(self) -> pl.DataFrame:
        """Each from 0 for the lowest team to 1 for the highest; a rank is highest at 1st."""
        table = squad_features(read_squads(self.squads), self.day, self.clubs)
        names = table["team"].to_list()
        if self.teams:
            given = read_team_table(self.teams)
            if strangers := sorted(set(names) - set(given["team"])):
                raise InputError(f"{self.teams}: no row for {', '.join(strangers)}. Every squad needs one.")
            table = table.drop(given.columns[1:], strict=False).join(given, "team", maintain_order="left")
        if self.domain == "international" or self.rankings:
            releases = Releases(self.rankings)
            releases.check(names, names)
            latest = {
                f"fifa_{key}": releases.look_up(names, np.arange(len(names)), self.first_day, key)
                for key in ("rank", "points")
            }
            table = table.with_columns(
                pl.Series(key, values, nan_to_null=True) for key, values in latest.items()
            )
        host = usual_name(self.host) if self.host else None if self.squads else EURO_2016_HOST
        if host and host not in names:
            raise unknown_name("host", host, names)
        each = pl.exclude("team").cast(pl.Float64)
        table = table.with_columns(-pl.col("^.*_rank$"), host=pl.col("team") == (host or ""))
        scaled = table.with_columns((each - each.min()) / (each.max() - each.min()))
        return scaled.fill_nan(None).fill_null(0.0)

    def _count_meetings(self, feed: Feed, places: Integers) -> None:
        home, away, outcome = places[feed.results.home], places[feed.results.away], feed.results.outcome
        known = microseconds(feed.matches["result_time"].gather(feed.result_rows)) / MICROSECONDS_A_DAY
        kept = (home >= 0) & (away >= 0) & (known < self.first_day)
        home, away, outcome, teams = home[kept], away[kept], outcome[kept], len(self.names)
        old, pairs = len(self.pairs), np.concatenate([self.pairs, home * teams + away, away * teams + home])
        self.pairs, rows = np.unique(pairs, return_inverse=True)
        earlier, self.meetings = self.meetings, np.zeros((len(self.pairs), 3))
        self.meetings[rows[:old]] = earlier
        np.add.at(self.meetings, (rows[old:], np.concatenate([outcome, 2 - outcome])), 1)

    def _fit(self) -> tuple[Floats, float, float]:
        """Each team's score on neutral ground, the weight of being host, and the draw's half-width."""
        played, teams = self.meetings.sum(axis=1), len(self.names)
        smoothed = self.meetings + PRIOR_MEETINGS
        logits = np.log(smoothed / (smoothed.sum(axis=1, keepdims=True) - smoothed))
        # The ordered logit, inverted: logit(win) = lead - draw, and logit(loss) = -lead - draw.
        leads, draws = (logits[..., 0] - logits[..., 2]) / 2, -(logits[..., 0] + logits[..., 2]) / 2
        team = self.pairs // teams
        targets = np.bincount(team, leads, teams) / np.maximum(np.bincount(team, minlength=teams), 1)
        design = self.features.drop("team").to_numpy()
        weights = np.linalg.solve(
            design.T @ design + self.ridge * np.eye(design.shape[1]), design.T @ targets
        )
        draw = np.average(draws, weights=played) if played.any() else USUAL_DRAW
        return design[:, :-1] @ weights[:-1], float(weights[-1]), float(draw)
