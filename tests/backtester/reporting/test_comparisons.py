"""Side by side, no run hides another, and no figure hides how little it rests on."""

from dataclasses import replace

import polars as pl
import pytest

import backtester
from backtester.reporting.html import notebook_view
from odds_data.simulated import simulated_world


@pytest.mark.parametrize("statistics", [True, False])
def test_forecasts_of_one_name_are_each_scored(statistics):
    data = simulated_world(teams=4, rounds=5)
    frames = [data.matches.select("match_id", p_home=p, p_draw=0.3, p_away=0.7 - p) for p in (0.2, 0.5)]
    runs = backtester.compare(data, forecasts=frames, strategy=["flat", "kelly"], statistics=statistics)
    rows = [line.split() for line in str(runs).splitlines()]
    first, second = (f"{run.summary['log_loss']:.4f}" for run in runs[::2])
    assert ["forecasts:frame", "10", first] in [row[:3] for row in rows]
    assert ["forecasts:frame", "(2)", "10", second] in [row[:4] for row in rows]
    if statistics:
        assert [run.summary["versus"][0]["model"] for run in runs[::2]] == [
            "forecasts:frame (2)",
            "forecasts:frame",
        ]


def test_one_model_on_two_datasets_is_drawn_twice():
    runs = [backtester.run(simulated_world(seed, teams=4, rounds=5), "elo") for seed in (1, 2)]
    drawn = backtester.result.Comparison(runs).plot("calibration")
    assert [trace.name for trace in drawn.data] == ["elo", "elo (2)"]


def test_closing_line_value_says_when_it_covers_only_some_bets():
    data = simulated_world(teams=10, rounds=40, bookmakers=1)
    kickoff = data.matches["kickoff"].gather(data.quotes["match"])
    early = pl.col("time") <= kickoff - pl.duration(hours=19)
    data = replace(data, quotes=data.quotes.filter(early | (pl.col("match") < 50)))
    runs = backtester.compare(data, ["elo", "uniform"], "always", bet_at="19h")
    assert "on the 25% of bets that have one" in runs[0].summary["verdict"]
    assert "on 25% of bets" in notebook_view(runs[0])
    assert "as few as 25% of a run's bets" in str(runs)
    assert "as few as 25% of a run" in notebook_view(runs)
