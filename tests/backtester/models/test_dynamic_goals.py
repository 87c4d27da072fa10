import math
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from scipy import stats

import backtester
from backtester.models.dynamic_goals import DynamicGoals
from backtester.models.feed import Closing
from backtester.models.filtering.goal_steps import PROBIT_NOISE
from backtester.models.filtering.implied import implied_rates
from odds_data import Dataset, Fixture, InputError, Result
from odds_data.schema import STATISTIC
from odds_data.simulated import simulated_world

START = datetime(2030, 8, 1, tzinfo=UTC)
HOME, AWAY = np.indices((25, 25))
PLAIN = {"rho": 0, "sharpness": 1, "damping": 0, "ground": 0}


def grid_of(home_rate, away_rate, rho=0.0):
    grid = stats.poisson.pmf(HOME, home_rate) * stats.poisson.pmf(AWAY, away_rate)
    grid[:2, :2] *= 1 + rho * np.array([[-home_rate * away_rate, home_rate], [away_rate, -1]])
    return grid


def outcomes_of(grid):
    return [grid[side].sum() for side in (HOME > AWAY, HOME == AWAY, HOME < AWAY)]


def fixture(home="A", away="B", day=0, **more):
    return Fixture("m", START + timedelta(days=day), home, away, **more)


def teach(model, match, score=(1, 1), chances=None, **statistics):
    outcome = ("draw", "home", "away")[np.sign(score[0] - score[1])]
    prices = zip(("home", "draw", "away"), chances or (), strict=False)
    closing = {("1x2", None, name): 1 / chance for name, chance in prices}
    model.update(match, Result("m", match.kickoff, outcome, *score, statistics=statistics, closing=closing))
    return model


def chances_of(data, model):
    return backtester.run(data, model=model).forecasts.select("p_home", "p_draw", "p_away").to_numpy()


@pytest.fixture(scope="module")
def world():
    return simulated_world(teams=12, rounds=120, bookmakers=1)


@pytest.mark.parametrize("rates", [(1.5, 1.1), (0.6, 2.9), (3.8, 0.4)])
@pytest.mark.parametrize("markets", ["1x2", "lines", "all"])
def test_prices_give_back_the_rates_that_made_them(rates, markets):
    grid, line = grid_of(*rates, rho=-0.1), round(rates[1] - rates[0]) - 0.25
    lead = HOME - AWAY + line
    won, lost = grid[lead > 0].sum(), grid[lead < -0.5].sum() + grid[lead == -0.25].sum() / 2
    lines = [2.5, grid[HOME + AWAY > 2].sum(), line, won / (won + lost)]
    closing = Closing(
        np.array([[np.nan] * 3 if markets == "lines" else outcomes_of(grid)]),
        *(np.array([np.nan if markets == "1x2" else value]) for value in lines),
    )
    supremacy, pace, *_ = implied_rates(closing, -0.1)[0]
    assert (math.exp(pace + supremacy), math.exp(pace - supremacy)) == pytest.approx(rates, rel=0.02)


@pytest.mark.parametrize("score", [(3, 0), (1, 1), (0, 2)])
def test_one_score_gives_the_posterior_that_sampling_does(score):
    model = DynamicGoals(spread=0.04, form=0, pace=0.01, **PLAIN)
    teach(model, fixture(neutral=True), score).predict(fixture())
    rating = model.ratings(START.timestamp() / 86_400).row(0, named=True)
    spreads = np.sqrt([[0.04], [0.04], [0.01], [0.01], [0.02]])
    a, b, pace_a, pace_b, base = np.random.default_rng(0).normal(0, spreads, (5, 400_000))
    pace = 0.25 + base + pace_a + pace_b
    weights = stats.poisson.pmf(score[0], np.exp(pace + a - b)) * stats.poisson.pmf(
        score[1], np.exp(pace - a + b)
    )
    mean = np.average(a, weights=weights)
    assert rating["attack"] == pytest.approx(np.average(a + pace_a, weights=weights), abs=0.004)
    assert rating["defence"] == pytest.approx(np.average(a - pace_a, weights=weights), abs=0.004)
    assert rating["uncertainty"] ** 2 == pytest.approx(np.average((a - mean) ** 2, weights=weights), rel=0.03)


def test_a_close_that_is_repeated_becomes_the_forecast():
    grid, model = grid_of(2.2, 0.8), DynamicGoals(reaction=0, **PLAIN)
    for _ in range(60):
        teach(model, fixture(), chances=outcomes_of(grid))
    forecast = model.predict(fixture())
    assert forecast[:3] == pytest.approx(outcomes_of(grid), abs=0.004)
    assert forecast.grid[:6, :6] == pytest.approx(grid[:6, :6], abs=0.004)


def test_a_match_s_own_prices_change_only_later_forecasts(world):
    row = 300
    own = pl.col("match") == row
    swapped = pl.col("selection").replace({"home": "away", "away": "home"})
    quotes = world.quotes.with_columns(selection=pl.when(own).then(swapped).otherwise("selection"))
    usual, changed = (chances_of(each, "dynamic-goals") for each in (world, replace(world, quotes=quotes)))
    assert np.array_equal(usual[: row + 1], changed[: row + 1])
    assert not np.allclose(usual[row + 6 :], changed[row + 6 :])


def test_scores_and_then_prices_bring_it_nearer_to_the_truth(world):
    truth = world.forecasts["truth"].sort("match").select("p_home", "p_draw", "p_away").to_numpy()
    blind, scores, prices = (
        stats.entropy(truth, chances_of(world, model), axis=1).mean()
        for model in ("uniform", "dynamic-goals:prices=false", "dynamic-goals")
    )
    assert prices < 0.7 * scores < 0.3 * blind


@pytest.mark.parametrize("measure", ["shots", "shots_on_target", "xg"])
def test_the_side_with_the_chances_gains_from_a_draw(measure):
    counts = {f"home_{measure}": 9, f"away_{measure}": 2}
    model = teach(DynamicGoals(), fixture(neutral=True), **counts)
    ignoring = teach(DynamicGoals(shots=0), fixture(neutral=True), **counts)
    home, _, away, *_ = model.predict(fixture(neutral=True))
    assert home > away + 0.03
    home, _, away, *_ = ignoring.predict(fixture(neutral=True))
    assert home == pytest.approx(away, abs=0.005)


def test_impossible_shots_are_ignored(world):
    nonsense = pl.Series(np.resize([-1, np.inf, np.nan], world.matches.height))
    columns = {f"{STATISTIC}home_shots": nonsense, f"{STATISTIC}away_shots": pl.lit(3.0)}
    spoilt = replace(world, matches=world.matches.with_columns(**columns))
    assert np.array_equal(chances_of(spoilt, "dynamic-goals"), chances_of(world, "dynamic-goals"))


def test_a_promoted_team_starts_below_the_league_and_a_founder_does_not():
    model = teach(DynamicGoals(), fixture(neutral=True))
    founder = model.predict(fixture("New", "A", day=7, neutral=True))
    teach(model, fixture(day=360, neutral=True))
    promoted = model.predict(fixture("New", "A", day=365, neutral=True))
    assert founder.home == pytest.approx(founder.away, abs=0.005)
    assert promoted.home < promoted.away - 0.1


def test_a_break_between_seasons_adds_doubt():
    model = DynamicGoals()
    for _ in range(10):
        teach(model, fixture(), chances=[0.45, 0.27, 0.28])
    before, after = (model.predict(fixture(day=day)).uncertainty for day in (49, 51))
    assert after > 1.2 * before


@pytest.mark.parametrize(
    ("home", "day", "added"), [("A", 449, 0), ("A", 451, 2 * 0.008), ("New", 407, 0.018 - 0.05)]
)
def test_a_simulation_draws_strengths_with_the_doubt_of_a_break_or_a_promotion(home, day, added):
    usual, without = DynamicGoals(), DynamicGoals(season=0, newcomer_variance=0.05)
    variances = []
    for model in (usual, without):
        for played in range(0, 401, 40):
            teach(model, fixture(day=played))
        match = fixture(home, day=day)
        model.predict(match)
        drawn = model.strengths([home, "B"], "", match.kickoff.timestamp() / 86_400)
        variances.append([1, -1] @ drawn.covariance @ [1, -1] * PROBIT_NOISE**2)
    assert variances[0] - variances[1] == pytest.approx(added)


def test_each_competition_learns_its_own_home_advantage():
    model = DynamicGoals()
    for week in range(40):
        sides = ("A", "B")[:: 1 if week % 2 else -1]
        teach(model, fixture(*sides, day=7 * week, competition="Fortress"), (3, 0))
        teach(model, fixture(*(side * 2 for side in sides), day=7 * week, competition="Flat"), (1, 1))
    fortress = model.predict(fixture("A", "B", 280, competition="Fortress"))
    assert fortress.home > model.predict(fixture("AA", "BB", 280, competition="Flat")).home + 0.15


@pytest.mark.parametrize("score", [(0, 4), (0, 31), (0, 149)])
def test_three_heavy_losses_leave_every_outcome_possible(score):
    model = DynamicGoals()
    for other in "ABC":
        teach(model, fixture("Weak", other), score)
    forecast = model.predict(fixture("Weak", "A"))
    assert 0 < forecast.home < forecast.away < 1
    assert forecast.grid.min() >= 0
    assert forecast.grid.sum() == pytest.approx(1)


def test_it_learns_from_outcomes_without_scores(world):
    bare = Dataset.build(world.matches.select("kickoff", "home", "away", "outcome"))
    ours, blind = (backtester.run(bare, model=model).summary["log_loss"] for model in (None, "uniform"))
    assert ours < blind - 0.04


def test_it_refuses_a_sport_without_goals(world):
    with pytest.raises(InputError, match="needs goals"):
        backtester.run(
            world.matches.select("kickoff", "home", "away", "home_score", "away_score"),
            model="dynamic-goals",
            sport="nfl",
        )


def test_teams_apart_stay_close_to_the_joint_belief(world):
    joint, apart = (chances_of(world, f"dynamic-goals:joint_limit={limit}") for limit in (200, 0))
    assert 0 < np.abs(joint - apart).mean() < 0.02


@pytest.mark.parametrize(
    "model",
    [
        "dynamic-goals",
        "dynamic-goals:joint_limit=0,spread=5,drift=5,volatility=5,reaction=1000,price_noise=0.001",
        "dynamic-goals:spread=0,drift=0,form=0,season=0,pace=0,newcomer_variance=0,ground=0",
        "kickscore:prices=true,reaction=1000,price_noise=0.001",
        "stack:doubt=3,calibration=1,drift=1",
    ],
)
def test_wild_prices_scores_and_gaps_still_give_probabilities(model):
    generator, count = np.random.default_rng(0), 600
    home = generator.integers(0, 30, count)
    prices = 1 + (1 / generator.dirichlet([0.3] * 3, count).clip(1e-4, 0.999) - 1) * 0.9
    days = np.cumsum(generator.choice([0, 1, 400], count, p=[0.5, 0.48, 0.02]))
    matches = pl.DataFrame(
        {
            "kickoff": [START + timedelta(days=int(day), minutes=row) for row, day in enumerate(days)],
            "home": [f"T{team}" for team in home],
            "away": [f"T{team % 30}" for team in home + generator.integers(1, 30, count)],
            "home_score": generator.choice([0, 1, 2, 40], count),
            "away_score": generator.choice([0, 1, 9], count),
            **dict(zip(("home_odds", "draw_odds", "away_odds"), prices.T, strict=True)),
        }
    )
    chances = backtester.run(matches, model, "flat").forecasts.select("p_home", "p_draw", "p_away").to_numpy()
    assert (chances > 0).all()
    assert chances.sum(axis=1) == pytest.approx(1)
