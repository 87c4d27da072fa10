from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from backtester.models.base import as_model
from backtester.models.fitting import fitted
from backtester.models.fitting.schedule import Schedule
from backtester.replay.engine import Replay
from backtester.settings import Settings
from odds_data.simulated import simulated_world

FITTED = ["poisson", "dixon-coles", "bivariate-poisson", "ordinal", "least-squares"]


@pytest.fixture(scope="module")
def long_league():
    """Only matches past the first thousand are forecast, since every result before those brings a refit."""
    world = simulated_world(seed=1, teams=40, rounds=80, bookmakers=0)
    return replace(world, matches=world.matches.with_columns(in_scope=pl.row_index() >= 1300))


def forecasts(model, dataset):
    return Replay(dataset, Settings()).forecast(as_model(model)).forecasts.probabilities


def test_a_refit_is_due_for_each_share_of_recent_results():
    schedule = Schedule(0.25, memory=31, eager=40)
    schedule.extend(np.arange(70.0))
    assert schedule.due.tolist() == [*range(41), 48, 56, 64]  # A quarter of the last 32.
    assert list(schedule.spells(np.array([3, 41, 47, 48, 70]))) == [
        (3, slice(0, 1)),
        (40, slice(1, 3)),
        (48, slice(3, 4)),
        (64, slice(4, 5)),
    ]


def test_the_schedule_is_the_same_however_the_results_arrive():
    days = np.random.default_rng(0).uniform(-0.5, 2, 500).cumsum()
    whole, pieces = Schedule(0.1, 90), Schedule(0.1, 90)
    whole.extend(days)
    for piece in np.split(days, [0, 1, 77, 78, 300]):
        pieces.extend(piece)
    assert pieces.due.tolist() == whole.due.tolist()


def test_refits_grow_with_the_logarithm_of_a_history_that_is_all_remembered():
    schedule = Schedule(0.25, least=50)
    schedule.extend(np.zeros(1_000_000))
    assert 30 < len(schedule.due) < 45


@pytest.mark.parametrize("name", FITTED)
def test_forecasts_between_refits_stay_near_an_exact_fit(long_league, name):
    gaps = np.abs(forecasts(name, long_league) - forecasts(f"{name}:refit=0", long_league))
    assert 0 < gaps.mean() < 0.01


@pytest.mark.parametrize("name", [*FITTED, "classifier"])
def test_later_matches_and_teams_change_no_digit(long_league, name):
    later = pl.row_index() >= 1500
    renamed = {
        side: pl.when(later).then("A new " + pl.col(side)).otherwise(side) for side in ("home", "away")
    }
    usual = forecasts(name, long_league)[:200]
    assert np.array_equal(forecasts(name, long_league.filter(~later)), usual)
    rewritten = replace(long_league, matches=long_league.matches.with_columns(**renamed))
    assert np.array_equal(forecasts(name, rewritten)[:200], usual)


@pytest.mark.parametrize("name", FITTED)
def test_eras_fitted_side_by_side_agree_with_fits_in_turn(long_league, name, monkeypatch):
    def replayed(dataset):
        done = Replay(dataset, Settings()).forecast(as_model(f"{name}:refit=0.02"))
        return done.forecasts.probabilities, done.model.ratings(0)["rating"].to_numpy()

    in_turn = replayed(long_league)
    monkeypatch.setattr(fitted, "ERA_RESULTS", 70)
    together = replayed(long_league)
    for ours, expected in zip(together, in_turn, strict=True):
        assert ours == pytest.approx(expected, abs=1e-7)
    assert np.array_equal(replayed(long_league.filter(pl.row_index() < 1500))[0], together[0][:200])


def test_events_one_at_a_time_follow_the_same_schedule(long_league):
    from backtester import check_model

    assert "events and arrays agree" in check_model("dixon-coles", long_league)
