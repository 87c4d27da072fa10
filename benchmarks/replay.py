"""The replay engine against the peers' backtests."""

import json
from collections.abc import Iterator
from dataclasses import replace

import backtester
from backtester.api.subjects import with_forecasts
from benchmarks.harness import COMMAND, Bench, Row, agree, best_time, run_process
from benchmarks.inputs import matches_and_forecasts, simulated_frame

FRACTION = 0.02
"""Small enough that 100,000 bets leave a bankroll worth comparing."""


class PlainKelly(backtester.Strategy):
    def stakes(self, market, account):
        best = market.best
        if best.edge > 0:
            return {best: FRACTION * account.bankroll * best.edge / (best.price - 1)}


def rows(bench: Bench) -> Iterator[Row]:
    yield _elo(bench)
    yield from _kelly(bench)
    yield _flat(bench)
    yield _whole_command(bench)


def _unread(data: backtester.Dataset) -> backtester.Dataset:
    """The same data, on which no earlier run's tape and prices can be reused."""
    return replace(data, matches=data.matches.clone())


def _elo(bench: Bench) -> Row:
    frame = simulated_frame(1_000_000, at_once=40).drop("^p_.*$", "^.*_odds$")
    frame.write_parquet(file := bench.scratch / "elo.parquet")
    data = backtester.load(frame)
    model = "elo:k=20,home=0,margin=0"
    first, _ = best_time(lambda: backtester.run(_unread(data), model))
    ours, result = best_time(lambda: backtester.run(data, model))
    theirs = bench.peer("riix_elo", file)
    for team, rating in result.model.ratings(0).select("team", "rating").iter_rows():
        agree(f"{team}'s rating", rating, theirs["ratings"][team], 1e-6)
    work = "Elo, predict and update, 1M matches, loaded"
    remark = (
        f"a whole `run`, with scoring; {theirs['seconds'] / first:.1f}× for a dataset's first, "
        "which also numbers the teams and orders the events, as riix does before its clock starts"
    )
    return Row(work, "riix, batched", ours, theirs["seconds"], 10, remark)


def _kelly(bench: Bench) -> Iterator[Row]:
    frame = simulated_frame(100_000)
    frame.write_parquet(file := bench.scratch / "kelly.parquet")
    matches, forecasts = matches_and_forecasts(frame)
    theirs = bench.peer("buddy", file, FRACTION, 3)

    reading, _ = best_time(lambda: with_forecasts(backtester.load(matches), forecasts, {}))
    remark = f"{reading:.3f} s of ours is reading and checking the frames"

    def with_ledgers(strategy: object) -> float:
        result = backtester.run(matches, strategy=strategy, forecasts=forecasts)
        assert result.forecasts.height == frame.height and result.bets.height
        return result.bankroll["bankroll"][-1]

    for work, strategy, target in (
        (
            "Kelly on given forecasts, 100k matches, frames in, ledgers out",
            f"kelly-best-edge:fraction={FRACTION}",
            50,
        ),
        ("The same with a plain-Python strategy", PlainKelly(), 4),
    ):
        ours, bankroll = best_time(lambda strategy=strategy: with_ledgers(strategy), 7)
        agree(work, bankroll / theirs["final_bankroll"], 1, 1e-9)
        yield Row(work, "backtestbuddy", ours, theirs["seconds"], target, remark)


def _flat(bench: Bench) -> Row:
    frame = simulated_frame(101_000)
    frame.write_parquet(file := bench.scratch / "flat.parquet")
    matches, forecasts = matches_and_forecasts(frame[1000:])
    data, name = with_forecasts(backtester.load(matches), forecasts, {})

    def profit_on(data: backtester.Dataset) -> float:
        return backtester.run(data, strategy="flat", forecasts=name, bankroll=1e6).figures["profit"]

    first, _ = best_time(lambda: profit_on(_unread(data)), 7)
    ours, profit = best_time(lambda: profit_on(data), 7)
    theirs = bench.peer("sportsbet_flat", file)
    # It breaks ties by adding millionths to the edges, so a close call can fall the other way.
    agree("flat profit", profit, theirs["profit"], 20)
    remark = (
        f"{theirs['seconds'] / first:.2f}× for a dataset's first run, which also reads the books; "
        "without our statistics; theirs keeps no bankroll and scores no forecast"
    )
    return Row("Flat stakes, 100k matches, loaded", "sports-betting", ours, theirs["seconds"], 2, remark)


def _whole_command(bench: Bench) -> Row:
    frame = simulated_frame(1_000_000, at_once=10)
    matches_and_forecasts(frame)[0].write_csv(large := bench.scratch / "large.csv")
    frame.head(100_000).write_csv(small := bench.scratch / "small.csv")
    ours = run_process(COMMAND, "run", large, "--model", "elo", "--strategy", "kelly", "--json", repeats=3)
    agree("matches scored", json.loads(ours.output)["matches"], frame.height, 0)
    theirs = bench.peer_process("buddy", small, FRACTION, 1, repeats=2)
    remark = f"peak memory {ours.peak_bytes / 1e9:.2f} GB (limit 1.5); theirs is 10 × its process on 100k"
    work = "Whole command on a CSV of 1M matches, Elo and Kelly"
    return Row(work, "backtestbuddy", ours.seconds, 10 * theirs.seconds, 10, remark, ours.peak_bytes < 1.5e9)
