"""Whole commands at ten times the size. Time and peak memory may grow twelvefold."""

import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks.harness import COMMAND, Bench, Process, Row, run_process
from benchmarks.inputs import write_rankings, write_squads, write_world

SMALL, LARGE, SMALL_AND_LONG = (100_000, 2_000, 40), (1_000_000, 20_000, 40), (100_000, 2_000, 4)
"""Matches, teams, and matches at once. There are ten quotes a match. The last two span the same years."""
MOST_GROWTH = 12
_RANKS = "rankings={own}/ranks.parquet"
REFITTING = (
    "run {data} --model dixon-coles --strategy proportional",
    "compare {data} --model ensemble:models=ordinal+least-squares+poisson --model bivariate-poisson",
)
"""A refit reads several half-lives of results, so these cost more a match in a longer history."""
LINES = (
    "run {data} --model elo --json",
    "run {data} --json",
    *REFITTING,
    "run {data} --model kickscore --strategy flat --bankroll 1e6 --out {own}/out --format parquet",
    "report {own}/out",
    "run {data} --model elo --strategy flat --bankroll 1e6 --html {own}/page.html",
    "compare {data} --model elo --model market-blend --strategy kelly-shrunk --strategy sharp-soft",
    "compare {data} --model uniform --model market --model pi-ratings --strategy kelly-best-edge",
    "compare {data} --model elo-world --model elo-fifa-women --strategy always --strategy consensus",
    "run {data} --model stack:models=classifier+elo",
    f"compare {{data}} --model fifa-rank:{_RANKS} --model goal-splines:{_RANKS}",
    f"run {{data}} --model squad-ridge:squads={{own}}/squads.parquet,as_of={{last_tenth}},{_RANKS}",
    "compare {data} --model elo --strategy kelly-slate --strategy kelly-drawdown --from {last_tenth}",
    "sweep {data} --model elo:k=10..30/3 --strategy kelly:fraction=0.001..0.01/10",
    "tune {data} --model elo --replays 10",
    "ratings {data} --model elo",
    "predict {data} --model elo --match Sim~1~v~Sim~2",
    "audit {data} --model elo",
    "data check {data}",
)


def rows(bench: Bench) -> Iterator[Row]:
    small_world, large_world, long_world = (
        _world(bench.scratch / str(number), *size)
        for number, size in enumerate((SMALL, LARGE, SMALL_AND_LONG))
    )
    for line in LINES:
        small, large = _run(line, small_world, 2), _run(line, large_world, 1)
        remark = f"peak memory {large.peak_bytes / 1e9:.2f} GB, from {small.peak_bytes / 1e9:.2f}"
        if line in REFITTING:
            growth = large.seconds / _run(line, long_world, 1).seconds
            remark += f"; {growth:.3g}× as long as a tenth that spans the same years"
        lean = large.peak_bytes <= MOST_GROWTH * small.peak_bytes
        yield Row(
            _shown(line), "a tenth of the size", large.seconds, small.seconds, 1 / MOST_GROWTH, remark, lean
        )


def _world(own: Path, matches: int, teams: int, at_once: int) -> dict[str, object]:
    """Write a world and its side tables. Returns what fills the gaps in a line."""
    own.mkdir()
    data = write_world(own / "data", matches, teams, at_once)
    days = pl.read_parquet(data / "matches.parquet")["kickoff"].dt.date()
    write_rankings(own / "ranks.parquet", teams, (days[-1] - days[0]).days)
    write_squads(own / "squads.parquet", teams)
    return {"data": data, "own": own, "last_tenth": days[-matches // 10]}


def _run(line: str, world: dict[str, object], repeats: int) -> Process:
    words = (word.replace("~", " ").format(**world) for word in line.split())
    return run_process(COMMAND, *words, repeats=repeats)


def _shown(line: str) -> str:
    short = re.sub(r" \{data\}|\{own\}/|\.parquet", "", line).replace("{last_tenth}", "LAST_TENTH")
    return "`" + short.replace("Sim~1~v~Sim~2", '"A v B"') + "`"
