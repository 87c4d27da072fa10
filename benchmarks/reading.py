"""Reading: Betfair's stream against flumine, league files against polars, and ten million quotes."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl

import backtester
from benchmarks.harness import COMMAND, Bench, Row, agree, best_time, run_process
from benchmarks.inputs import simulated_frame
from odds_data.downloads import data_folder
from odds_data.schema import OUTCOMES

UPDATES, COPIES = 100_000, 20
MATCHES, LOOKS, BOOKMAKERS = 100_000, 17, 2
MOST_BYTES = 3e9


def rows(bench: Bench) -> Iterator[Row]:
    recorded = data_folder() / "betfair" / "1.200806927"
    if recorded.is_file():
        yield _betfair(bench, [recorded], "a recorded market, 95% of it in play", in_play=True)
        copies = _copies(recorded, bench.scratch / "markets")
        yield _betfair(bench, copies, f"{len(copies)} copies of it, as different matches", in_play=True)
        relabelled = _never_in_play(recorded, bench.scratch / recorded.name)
        yield _betfair(bench, [relabelled], "the same market, relabelled as never in play")
    yield _betfair(bench, [_simulated_stream(bench.scratch / "1.1")], "simulated, all of it before the off")
    if leagues := sorted((data_folder() / "football-data").glob("[0-9n][0-9e][0-9w]*/*.csv")):
        yield _leagues(leagues)
    yield _many_quotes(bench.scratch / "quotes")


def _betfair(bench: Bench, paths: list[Path], kind: str, in_play: bool = False) -> Row:
    def replay() -> backtester.Dataset:
        dataset = backtester.load(paths)
        run = backtester.run(
            dataset, "uniform", "always:selection=home,stake=0.01", bet_at="every-quote", statistics=False
        )
        assert run.figures["bets"] == len(paths)
        return dataset

    ours, dataset = best_time(replay, repeats=3)
    backs = dataset.quotes.filter(selection="home", side="back").drop_nulls("price")
    close = backs.sort("time")["price"][-1]
    theirs = bench.peer("flumine_stream", *paths)
    agree("the closing price", close, theirs["close"], 0)
    updates = sum(path.read_bytes().count(b"\n") for path in paths)
    remark = f"{updates / ours:,.0f} updates/s"
    if in_play:
        remark += (
            "; both sides pass over in-play updates; "
            f"{theirs['by_default'] / ours:.1f}× flumine as it comes, which plays them"
        )
    return Row(
        f"Betfair stream of {updates:,} updates, read and replayed: {kind}",
        "flumine",
        ours,
        theirs["seconds"],
        10,
        remark,
    )


def _copies(recorded: Path, folder: Path) -> list[Path]:
    """Each has its own market, event and runners."""
    folder.mkdir()
    text, paths = recorded.read_text(), [folder / f"{recorded.name}{copy}" for copy in range(COPIES)]
    for copy, path in enumerate(paths):
        path.write_text(re.sub(r'"(?:id|eventId)":"?[\d.]+', rf"\g<0>{copy}", text))
    return paths


def _never_in_play(recorded: Path, path: Path) -> Path:
    """The start moves to the last message too, or our replay would leave out the prices that follow it."""
    text = recorded.read_text().replace('"inPlay":true', '"inPlay":false')
    end = datetime.fromtimestamp(json.loads(text.splitlines()[-1])["pt"] / 1000, UTC)
    path.write_text(re.sub(r'(?<="marketTime":")[^"]+', f"{end:%Y-%m-%dT%H:%M:%S}.000Z", text))
    return path


def _simulated_stream(path: Path) -> Path:
    """Changes to the ten best levels of three runners' ladders, most often near the top."""
    generator, off = np.random.default_rng(0), 1_718_132_400_000
    runners = [{"id": id_, "sortPriority": id_, "status": "ACTIVE"} for id_ in (1, 2, 3)]
    runners[2]["name"] = "The Draw"
    market = {
        **{"eventId": "1", "eventTypeId": "1", "eventName": "Sim 1 v Sim 2", "marketType": "MATCH_ODDS"},
        **dict.fromkeys(("marketTime", "suspendTime", "openDate"), "2024-06-11T19:00:00.000Z"),
        **dict.fromkeys(("bspMarket", "bspReconciled", "runnersVoidable", "discountAllowed"), False),
        **dict.fromkeys(("turnInPlayEnabled", "persistenceEnabled", "complete", "crossMatching"), True),
        **{
            "marketBaseRate": 5,
            "numberOfWinners": 1,
            "numberOfActiveRunners": 3,
            "betDelay": 0,
            "version": 1,
        },
        **{"bettingType": "ODDS", "regulators": [], "timezone": "GMT"},
        **{"status": "OPEN", "inPlay": False, "runners": runners},
    }
    changes = [{"marketDefinition": market, "img": True}]
    draws = zip(
        generator.integers(1, 4, UPDATES).tolist(),
        generator.choice([-1, 1], UPDATES).tolist(),
        generator.geometric(0.3, UPDATES).clip(1, 10).tolist(),
        (generator.integers(-100, 900, UPDATES).clip(0)).tolist(),
        strict=True,
    )
    for runner, side, depth, size in draws:
        level = [round(3 + 0.02 * side * depth, 2), size]
        changes.append({"rc": [{"id": runner, "atb" if side < 0 else "atl": [level]}]})
    settled = [one | {"status": "WINNER" if one["id"] == 1 else "LOSER"} for one in runners]
    changes.append({"marketDefinition": market | {"inPlay": True}})
    changes.append({"marketDefinition": market | {"inPlay": True, "status": "CLOSED", "runners": settled}})
    start = off - 100 * (UPDATES + 1)
    messages = (
        {"op": "mcm", "clk": str(at), "pt": start + 100 * at, "mc": [{"id": path.name, **change}]}
        for at, change in enumerate(changes)
    )
    path.write_text("".join(json.dumps(one, separators=(",", ":")) + "\n" for one in messages))
    return path


def _leagues(paths: list[Path]) -> Row:
    def bare() -> list[pl.DataFrame]:
        lenient = {"encoding": "utf8-lossy", "truncate_ragged_lines": True, "ignore_errors": True}
        return [pl.read_csv(path, **lenient) for path in paths]

    ours, dataset = best_time(lambda: backtester.load(paths), repeats=3)
    theirs, frames = best_time(bare, repeats=3)
    agree("the matches", dataset.matches.height, sum(frame["Date"].count() for frame in frames), 0)
    remark = f"{dataset.matches.height:,} matches and {dataset.quotes.height:,} quotes; polars only reads"
    return Row(f"Load {len(paths)} league files", "polars", ours, theirs, 1 / 5, remark)


def _many_quotes(folder: Path) -> Row:
    matches = simulated_frame(MATCHES)
    prices = [f"{side}_odds" for side in OUTCOMES]
    looks = pl.select(lead=pl.duration(hours=pl.int_range(1, LOOKS + 1)))
    books = pl.DataFrame({"bookmaker": [f"Sim book {number}" for number in range(BOOKMAKERS)]})
    folder.mkdir()
    matches.drop(*prices, "^p_.*$").write_csv(folder / "matches.csv")
    (
        matches.lazy()
        .unpivot(prices, index=["match_id", "kickoff"], variable_name="selection", value_name="price")
        .join(looks.join(books, how="cross").lazy(), how="cross")
        .select(
            "match_id",
            "bookmaker",
            "price",
            time=pl.col("kickoff") - pl.col("lead"),
            selection=pl.col("selection").str.strip_suffix("_odds"),
        )
        .sink_csv(folder / "odds.csv", datetime_format="%Y-%m-%dT%H:%M:%SZ")
    )
    ours = run_process(
        COMMAND, "run", folder, "--model", "elo", "--strategy", "flat:stake=0.01", "--json", repeats=2
    )
    agree("the matches", json.loads(ours.output)["matches"], MATCHES, 0)
    if ours.peak_bytes > MOST_BYTES:
        raise AssertionError(f"ten million quotes took {ours.peak_bytes / 1e9:.2f} GB")
    theirs, frame = best_time(lambda: pl.read_csv(folder / "odds.csv", try_parse_dates=True), repeats=1)
    work = f"Whole command on a CSV of {frame.height / 1e6:.1f}M simulated quotes"
    return Row(
        work,
        "polars' bare read",
        ours.seconds,
        theirs,
        0,
        f"peak {ours.peak_bytes / 1e9:.2f} GB; the limit is 3 GB",
    )
