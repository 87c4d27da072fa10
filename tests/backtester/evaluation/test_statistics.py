"""Verdicts and comparisons, and how statistics reach the summary and the terminal."""

import json
import math

import pytest
from pytest import approx

import backtester
from odds_data.simulated import simulated_world
from tests.backtester.evaluation.samples import LOSS, WIN, daily, summary_of
from tests.builders import at, book, dataset, match
from tests.commands import command


def test_verdicts():
    data = simulated_world(0, rounds=380, bookmakers=1, market_error=0.3)
    options = {"bet_at": "19h", "bankroll": 10_000, "strategy": "flat"}
    assert (
        backtester.run(data, forecasts="truth", **options)
        .summary["verdict"]
        .startswith("The evidence supports")
    )
    fleeced = simulated_world(0, rounds=380, bookmakers=1, margin=0.2, market_error=0)
    assert backtester.run(fleeced, "uniform", **options).summary["finding"] == "loss"


def test_forecasts_that_know_the_result_are_called_a_leak():
    matches = [
        match(WIN, at("15:00", day), book(3, 3, 3, time=at("14:00", day)), (0.9, 0.05, 0.05))
        for day in range(30)
    ]
    assert "leak" in summary_of(dataset(*matches))["verdict"]


def test_models_are_compared_in_pairs():
    uniform, elo = backtester.compare(simulated_world(0), ["uniform", "elo"], "flat")
    (pair,), (mirror,) = uniform.summary["versus"], elo.summary["versus"]
    assert (pair["model"], pair["matches"], mirror["model"]) == ("elo", 1900, "uniform")
    assert pair["log_loss_difference"] == approx(math.log(3) - elo.summary["log_loss"])
    assert 0 < pair["interval"][0] == -mirror["interval"][1]
    assert str(elo.summary["comparison_verdict"]).startswith("There is no evidence of an edge")


def test_a_ruined_run_does_not_hide_another_with_an_edge():
    data = simulated_world(0, bookmakers=1, market_error=0.25)
    runs = backtester.compare(data, "uniform", ["flat:stake=3", "kelly:fraction=2"], "truth", bet_at="19h")
    assert runs[1].summary["final_bankroll"] < 1 and runs[1].summary["p_value"] in (None, 1)
    assert runs[2].summary["p_value"] < 0.01


def test_statistics_can_be_left_out_and_are_seeded(run):
    data = simulated_world(3, rounds=76)
    assert backtester.run(data, "elo", "kelly", statistics=False, bet_at="19h").summary == run.figures
    assert backtester.run(data, "elo", "kelly", bet_at="19h").summary == run.summary
    assert (
        backtester.run(data, "elo", bet_at="19h", seed=1).summary["yield_interval"]
        != run.summary["yield_interval"]
    )


@pytest.mark.parametrize(
    "data",
    [
        dataset(match()),
        dataset(match(None, quotes=book(2, 3, 4))),
        daily([WIN] * 9, status="void"),
        daily([LOSS] * 12),
    ],
    ids=["no prices", "no result", "all void", "ruin"],
)
def test_every_statistic_is_a_number_or_null(data):
    for run in backtester.compare(data, ["uniform", "elo"], "always:stake=50"):
        json.dumps(
            [
                run.summary,
                *(getattr(run, name).to_dicts() for name in ("calibration", "breakdowns", "bookmakers")),
            ],
            allow_nan=False,
        )
        assert str(run).endswith(run.summary["verdict"])


def test_the_views_end_with_the_verdict(tmp_path):
    file = tmp_path / "matches.csv"
    rows = [f"2030-01-{day:02},[bold],B,{day % 3},1,3.5,3.2,2.2" for day in range(1, 29)]
    file.write_text(
        "\n".join(["kickoff,home,away,home_score,away_score,home_odds,draw_odds,away_odds", *rows])
    )
    record = command(f"run {file} --model uniform --json").json
    short, long = (command(f"run {file} --model uniform {flag}").output for flag in ("", "--long"))
    assert short.splitlines()[-1] == long.splitlines()[-1] == record["verdict"]
    assert len(short.splitlines()) <= 24 and "Sortino" not in short
    assert "Sortino" in long and "[bold]" in long
    assert record["calibration"] and record["breakdowns"] and record["bookmakers"]
    assert (
        not {"verdict", "breakdowns"}
        & command(f"run {file} --model uniform --json --no-statistics").json.keys()
    )
    both = f"compare {file} --model uniform --model elo"
    sentence = command(f"{both} --json").json["runs"][0]["comparison_verdict"]
    assert command(f"{both} --long").output.splitlines()[-1] == sentence
    assert "Paired" not in command(f"{both} --no-statistics").output
