"""Calibration, breakdowns and the table of bookmakers."""

import math

import numpy as np
import polars as pl
from pytest import approx

import backtester
from backtester.evaluation import bookmakers
from odds_data.simulated import simulated_world
from tests.backtester.evaluation.samples import LOSS, WIN, daily, summary_of
from tests.builders import at, book, dataset, match


def test_calibration_and_the_brier_decomposition():
    found = backtester.run(daily([WIN, WIN, WIN, LOSS]), forecasts="given")
    table = found.calibration
    assert table["from", "forecasts", "forecast", "observed"].to_numpy() == approx(
        np.array([[0.2, 8, 0.2, 1 / 8], [0.6, 4, 0.6, 3 / 4]])
    )
    assert table.row(1)[-2:] == approx((0.3006, 0.9544), abs=1e-4)  # Wilson's bounds on 3 in 4.
    parts = [
        found.summary[f"brier_{name}"] for name in ("reliability", "resolution", "uncertainty", "within_bins")
    ]
    assert parts == approx([0.15**2 + 0.2**2 + 0.05**2, 0, 2 * 0.75 * 0.25, 0])


def test_resolution_is_all_the_uncertainty_when_the_forecasts_are_perfect():
    data = dataset(match(WIN, forecast=(1, 0, 0)), match(LOSS, forecast=(0, 0, 1)))
    found = summary_of(data)
    assert (found["brier_reliability"], found["brier_resolution"], found["brier_uncertainty"]) == (
        0,
        0.5,
        0.5,
    )


def test_breakdowns_agree_with_the_ledgers(run):
    parts = {by: table for (by,), table in run.breakdowns.partition_by("by", as_dict=True).items()}
    assert list(parts) == ["season", "competition", "team", "market", "selection", "odds", "bookmaker"]
    for by, table in parts.items():
        assert table["profit"].sum() == approx(run.summary["profit"] * (2 if by == "team" else 1))
    for by, group, belongs in [
        ("team", "Sim 07", (pl.col("home") == "Sim 07") | (pl.col("away") == "Sim 07")),
        ("season", "2", pl.col("season") == "2"),
        ("selection", "draw", pl.col("selection") == "draw"),
        ("odds", "2 to 3", pl.col("price").is_between(2, 3, closed="left")),
        ("bookmaker", "Book 3", pl.col("bookmaker") == "Book 3"),
    ]:
        row, bets = parts[by].row(by_predicate=pl.col("group") == group, named=True), run.bets.filter(belongs)
        assert row["bets"] == len(bets) > 0
        assert row["yield"] == approx(bets["profit"].sum() / bets["stake"].sum())
        assert row["clv"] == approx(np.average(bets["clv"], weights=bets["stake"]))
        if by in ("team", "season"):
            scored = run.forecasts.filter(belongs)
            assert row["log_loss_difference"] == approx(
                (scored["log_loss"] - scored["market_log_loss"]).mean()
            )


def test_each_bookmaker_is_scored_on_what_it_offered_at_the_decision():
    def quoted(name, clock, *prices):
        return book(*prices, time=at(clock), bookmaker=name)

    first = (
        quoted("A", "10:00", 3, 3, 3) + quoted("A", "13:00", 1.8, 3.6, 3.6) + quoted("A", "14:30", 1.2, 6, 9)
    )
    first += quoted("B", "13:00", 2.4, 3.2, 3.2) + quoted("Max", "13:00", 2.4, 3.6, 3.6)
    data = dataset(
        match(WIN, quotes=first, forecast=(0.4, 0.3, 0.3)),
        match(LOSS, quotes=quoted("A", "13:00", 2, 4, 4), forecast=(0.2, 0.3, 0.5)),
    )
    table = backtester.run(data, forecasts="given", devig="proportional", haircut=0.1).bookmakers
    assert table["bookmaker", "matches"].rows() == [("A", 2), ("B", 1)]
    assert table.row(0)[2:] == approx((math.log(8) / 2, 0.5, 1 / 18, math.log(5) / 2, 1))
    assert table.row(1)[2:] == approx((-math.log(0.4), 1, 1 / 24, -math.log(0.4), 1))


def test_bookmakers_are_the_market_of_a_run_with_one_of_them(monkeypatch):
    monkeypatch.setattr(bookmakers, "_CHUNK", 1000)
    world = simulated_world(rounds=20)
    table = backtester.run(world, "uniform").bookmakers
    assert len(table) == 4
    for name, matches, log_loss, *_ in table.iter_rows():
        alone = backtester.run(world, "uniform", bookmakers=name).figures
        assert (matches, log_loss) == (200, approx(alone["market_log_loss"]))


def test_william_hill_at_euro_2020(shared):
    """The Kickoff.ai article's figure, without the one match that its data does not price."""
    table = backtester.run("euro-2020", "uniform", devig="proportional", screen=False).bookmakers
    row = table.row(by_predicate=pl.col("bookmaker").str.contains("William"), named=True)
    assert (row["matches"], row["log_loss"]) == (50, approx(0.9923, abs=5e-5))
