"""The figures that the manual claims for the state-space models, on data they were not tuned on."""

from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest

import backtester
from backtester.api.subjects import default_model
from odds_data.simulated import simulated_world

LEAGUES = ("E0", "D1", "SP1", "I1", "F1")
SIX_SEASONS = {"start": "2019-07-01", "end": "2025-06-30", "statistics": False}
CHANCES = ("p_home", "p_draw", "p_away")
MODELS = ("dynamic-goals", "kickscore", "market-blend", "stack")


@pytest.fixture(scope="module")
def internationals(shared):
    return backtester.load(shared / "data" / "international-results")


@pytest.fixture(scope="module")
def leagues(shared):
    return backtester.load(*LEAGUES, start=date(2014, 7, 1), end=date(2025, 6, 30))


def test_the_paper_s_kickscore_agrees_with_the_authors_package(shared, internationals):
    period = {"train_from": "2000-01-01", "start": "2021-06-11", "end": "2021-07-11"}
    # The authors' package was given the awarded results too.
    status = pl.col("status").replace("awarded", "played")
    data = replace(internationals, matches=internationals.matches.with_columns(status))
    ours = backtester.run(data, model="kickscore:preset=paper", **period).forecasts
    theirs = pl.read_csv(shared / "reference" / "kickscore-euro-2020.csv", try_parse_dates=True)
    ours = ours.with_columns(date=pl.col("kickoff").dt.date())
    ours = theirs.select("date", "home", "away").join(ours, ["date", "home", "away"], maintain_order="left")
    assert ours.height == theirs.height == 51
    assert np.abs(ours.select(CHANCES).to_numpy() - theirs.select(CHANCES).to_numpy()).max() < 0.005


def test_internationals_from_2012_on_results_alone(internationals):
    summary = backtester.run(internationals, start="2012-01-01", statistics=False).summary
    assert summary["model"] == "dynamic-goals"
    assert summary["matches"] > 13_900
    assert summary["matches_in_tuning_period"] == 0
    assert summary["log_loss"] <= 0.865


def test_five_leagues_are_within_a_hundredth_of_pinnacle_s_close(leagues):
    ours = backtester.run(leagues, model="dynamic-goals", **SIX_SEASONS)
    close = backtester.run(leagues, model="market", bookmakers="PS", bet_at="close", **SIX_SEASONS)
    both = ours.forecasts.join(close.forecasts.drop_nulls("log_loss"), "match_id")
    assert both.height > 10_600
    assert ours.summary["matches_in_tuning_period"] == 0
    assert 0 < (both["log_loss"] - both["log_loss_right"]).mean() <= 0.010


@pytest.mark.parametrize("league", LEAGUES)
@pytest.mark.parametrize("prices", [{}, {"bookmakers": "PS", "bet_at": "close"}], ids=["snapshot", "close"])
def test_market_blend_is_no_worse_than_its_price(leagues, league, prices):
    data = leagues.filter(pl.col("competition") == league)
    blend, market = backtester.compare(data, model=["market-blend", "market"], **prices, **SIX_SEASONS)
    assert (blend.forecasts["log_loss"] - market.forecasts["log_loss"]).mean() <= 0.001


@pytest.mark.parametrize("file", ["tennis-data/2016.xlsx", "nflverse/games.csv"])
def test_the_default_for_a_two_way_sport_beats_elo(shared, file):
    data = backtester.load(shared / "data" / file)
    ours, elo = backtester.compare(data, model=[default_model(data), "elo"], start="2012-03-01")
    assert ours.summary["matches_in_tuning_period"] == 0
    assert ours.summary["log_loss"] < elo.summary["log_loss"]


@pytest.mark.parametrize("model", [*MODELS, "kickscore:prices=true", "stack:models=poisson+market"])
def test_check_model_and_audit_pass(model):
    assert "blind to the future" in backtester.check_model(model)
    assert backtester.audit(simulated_world(teams=10, rounds=30), model=model, cuts=2).passed
