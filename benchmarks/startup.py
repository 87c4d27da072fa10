"""Whole processes that do little work."""

import os
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from benchmarks.harness import COMMAND, Bench, Process, Row, run_process
from odds_data.downloads import data_folder

FILES = ("football-data/2324/E0.csv", "betfair/1.200806927")
"""Short runs with the default model, where compiling counts for most."""


def rows(bench: Bench) -> Iterator[Row]:
    ours = run_process(COMMAND, "--help", repeats=5)
    theirs = run_process(bench.peer_python.with_name("sportsbet"), "--help", repeats=5)
    yield Row("`--help`", "sports-betting", ours.seconds, theirs.seconds, 4)

    euro = (COMMAND, "run", "euro-2020", "--model", "elo")
    run_process(*euro)  # Any download comes before the clock starts.
    first, second = _cold_and_warm(bench.scratch / "euro", euro)
    theirs = run_process(bench.peer_python, "-c", "import penaltyblog", repeats=5)
    work = "`run euro-2020 --model elo`, whole process"
    yield Row(f"{work}, second run", "`import penaltyblog`", second.seconds, theirs.seconds, 1)
    yield Row(f"{work}, first run", "our second run", first.seconds, second.seconds, 1 / 10)
    files = [name for name in FILES if (data_folder() / name).is_file()]
    predict = ("predict", "international", "--match", "Spain v Italy")
    for number, line in enumerate(
        [("run", "euro-2020"), *(("run", name) for name in files), ("demo",), predict]
    ):
        first, second = _cold_and_warm(bench.scratch / f"compiled-{number}", (COMMAND, *line))
        yield Row(
            f"`{' '.join(line[:2])}`, first run", "our second run", first.seconds, second.seconds, 1 / 10
        )


def _cold_and_warm(cache: Path, line: tuple[str, ...]) -> tuple[Process, Process]:
    with patch.dict(os.environ, NUMBA_CACHE_DIR=str(cache)):
        return run_process(*line), run_process(*line, repeats=5)
