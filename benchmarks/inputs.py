"""Simulated inputs, in the project's own format, that both sides of a benchmark read."""

from pathlib import Path

import numpy as np
import polars as pl

from odds_data.schema import OUTCOMES

_START, _HOUR = np.datetime64("1980-01-01T12:00", "us"), np.timedelta64(1, "h")


def simulated_frame(matches: int, teams: int = 200, at_once: int = 1, seed: int = 0) -> pl.DataFrame:
    """Results, one book's prices and forecasts. Each round is settled before the next is decided.

    No team plays twice in a round. Prices and forecasts are equally noisy views of the truth.
    """
    generator = np.random.default_rng(seed)
    rounds = -(-matches // at_once)
    ring = generator.permutation(teams)
    first, stride = generator.integers(teams, size=(rounds, 1)), teams - 2 * at_once + 1
    places = first + np.arange(at_once)
    home = ring[places % teams].ravel()[:matches]
    away = ring[(places + at_once + generator.integers(stride, size=(rounds, 1))) % teams].ravel()[:matches]
    strength = generator.normal(0, 0.2, teams)
    lead = strength[home] - strength[away] + 0.12
    goals = generator.poisson(1.3 * np.exp([lead, -lead]))

    def view() -> np.ndarray:
        seen = 2.7 * lead + generator.normal(0, 0.15, matches)
        win, loss = 1 / (1 + np.exp(0.55 - seen)), 1 / (1 + np.exp(0.55 + seen))
        return np.array([win, 1 - win - loss, loss])

    names = pl.Series([f"Sim {number}" for number in range(teams)])
    prices = np.maximum(np.floor(100 / (1.03 * view())) / 100, 1.01)
    return pl.DataFrame(
        {
            "match_id": pl.int_range(matches, eager=True).cast(pl.String),
            "kickoff": _START + 4 * _HOUR * (np.arange(matches) // at_once),
            "home": names.gather(home),
            "away": names.gather(away),
            "home_score": goals[0],
            "away_score": goals[1],
            **{f"{name}_odds": column for name, column in zip(OUTCOMES, prices, strict=True)},
            **{f"p_{name}": column for name, column in zip(OUTCOMES, view(), strict=True)},
        }
    )


def matches_and_forecasts(frame: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    return frame.drop("^p_.*$"), frame.select("match_id", "^p_.*$")


def write_world(folder: Path, matches: int, teams: int, at_once: int = 40) -> Path:
    """A folder of matches and ten timed quotes a match, from four bookmakers."""
    frame = simulated_frame(matches, teams, at_once)
    generator, books = np.random.default_rng(1), []
    for number, bookmaker in enumerate(("Pinnacle", "Sim book 1", "Sim book 2", "Sim book 3")):
        quoted = frame.gather_every(3 if number == 3 else 1)
        for name in OUTCOMES:
            price = 1 + (quoted[f"{name}_odds"] - 1) * generator.uniform(0.94, 1.03, quoted.height)
            books.append(
                quoted.select(
                    "match_id",
                    time=pl.col("kickoff") - pl.duration(minutes=70 + number),
                    bookmaker=pl.lit(bookmaker),
                    selection=pl.lit(name),
                    price=price.round(2),
                )
            )
    folder.mkdir()
    frame.drop("^p_.*$", "^.*_odds$").write_parquet(folder / "matches.parquet")
    pl.concat(books).write_parquet(folder / "odds.parquet")
    return folder


def write_rankings(file: Path, teams: int, span: int, releases: int = 24) -> Path:
    """Random rankings of every team, spread over `span` days from just before the first match."""
    generator, release = np.random.default_rng(2), np.arange(releases).repeat(teams)
    days = _START.astype("datetime64[D]") + span * release // releases - 7
    names = pl.Series([f"Sim {number}" for number in range(teams)] * releases)
    points = generator.uniform(0, 2000, len(release))
    pl.DataFrame({"date": days, "team": names, "points": points}).write_parquet(file)
    return file


def write_squads(file: Path, teams: int) -> Path:
    """Twenty-three random players a team."""
    generator, team = np.random.default_rng(3), np.arange(teams).repeat(23)
    players = pl.DataFrame(
        {
            "team": team,
            "club": generator.integers(teams // 4, size=len(team)),
            "caps": generator.integers(100, size=len(team)),
            "goals": generator.integers(20, size=len(team)),
        }
    )
    players.with_columns(team=pl.format("Sim {}", "team"), club=pl.format("Club {}", "club")).write_parquet(
        file
    )
    return file
