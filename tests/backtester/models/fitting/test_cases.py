"""Small inputs that rating systems are known to get wrong."""

import numpy as np
import polars as pl
import pytest

from backtester.models.base import as_model
from backtester.models.dixon_coles import DixonColes
from odds_data import Dataset, InputError
from odds_data.sports import NFL

GOAL_MODELS = ["poisson", "dixon-coles", "bivariate-poisson", "goal-splines"]
RATERS = ["elo", "elo-world", "elo-fifa-women", "pi-ratings", "ordinal", "least-squares", *GOAL_MODELS[:3]]
ROUTED = [("A", "Z", 4, 0), ("Z", "B", 0, 4), ("C", "Z", 4, 0)]


def test_dixon_coles_has_no_negative_probability():
    rates_3_and_2 = np.array([[np.log(3 / 2) / 2, np.log(6) / 2, 0.2]])
    grid = DixonColes().forecasts(rates_3_and_2, wants_grids=True).grids[0]
    assert grid.min() > 0
    assert grid.sum() == pytest.approx(1)
    assert grid.sum(axis=1) @ np.arange(16) == pytest.approx(3, abs=1e-5)


@pytest.mark.parametrize("model", [*RATERS, "ensemble", *(f"{name}:ridge=1e-6" for name in RATERS[4:])])
def test_a_team_that_loses_its_only_three_matches_0_4_keeps_a_chance(daily, after, model):
    chances = after(model, daily(ROUTED), [("A", "Z"), ("Z", "A")], neutral=True)[1].probabilities
    assert ((chances > 0) & (chances < 1)).all()
    assert chances[0, 0] > chances[0, 2]
    assert chances[0] == pytest.approx(chances[1, ::-1])


@pytest.mark.parametrize("model", RATERS)
def test_an_unseen_team_is_average(daily, after, model):
    trained, forecasts = after(
        model, daily(ROUTED), [("New", "Newer"), ("New", "Z"), ("New", "C")], neutral=True
    )
    edges = forecasts.probabilities[:, 0] - forecasts.probabilities[:, 2]
    assert edges[1] > 0 > edges[2]
    assert edges[0] == pytest.approx(0, abs=1e-12)
    assert trained.ratings(0).filter(team="New")["rating"][0] == (1500 if model.startswith("elo") else 0)


@pytest.mark.parametrize("model", RATERS)
def test_an_awarded_3_0_moves_no_rating(daily, after, model):
    awarded = daily([*ROUTED, ("Z", "A", 3, 0)], status=["played"] * 3 + ["awarded"])
    with_it, without = (after(model, data, [("A", "B")])[0].ratings(0) for data in (awarded, daily(ROUTED)))
    assert with_it.equals(without)


@pytest.mark.parametrize("model", [*GOAL_MODELS, "ensemble"])
def test_home_minus_a_half_is_a_home_win(league, after, model):
    chances, grids, _ = after(model, league, [("Sim 1", "Sim 2")])[1]
    home, away = np.indices(grids[0].shape)
    assert grids[0][home - 0.5 > away].sum() == pytest.approx(chances[0, 0], abs=1e-12)
    assert grids[0].sum() == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("model", GOAL_MODELS)
def test_a_goal_model_refuses_other_sports(daily, after, model):
    with pytest.raises(InputError, match=r"needs goals and draws, which nfl lacks.*kickscore"):
        after(model, daily(ROUTED, description={"sport": NFL}), [("A", "B")])
    with pytest.raises(InputError, match="losers here score 25 on average"):
        after(model, daily([("A", "B", 31, 25)] * 20), [("A", "B")])


@pytest.mark.parametrize("model", [*GOAL_MODELS, "least-squares", "pi-ratings"])
def test_a_model_of_scores_says_when_there_are_none(daily, after, model):
    outcomes_only = Dataset.build(daily(ROUTED).matches.drop("home_score", "away_score"))
    with pytest.raises(InputError, match=r"only outcomes.*home_score and away_score"):
        after(model, outcomes_only, [("A", "B")])


def test_a_result_with_no_score_is_passed_over(daily, after):
    mixed = daily([*ROUTED, ("Z", "A", None, None)], outcome=[0, 2, 0, 0])
    with_it, without = (after("poisson", data, [("Z", "A")])[1] for data in (mixed, daily(ROUTED)))
    assert np.array_equal(with_it.probabilities, without.probabilities)


@pytest.mark.parametrize("model", [*RATERS[:6], "ensemble"])
def test_two_way_sports_get_no_draw(daily, after, model):
    season = daily([("A", "B", 30, 10), ("B", "A", 17, 17), ("B", "A", 3, 24)], description={"sport": NFL})
    home, draw, away = after(model, season, [("A", "B")], neutral=True)[1].probabilities[0]
    assert draw == 0
    assert 0 < away < home < 1


def test_an_ensemble_is_the_weighted_mean_of_the_members_that_answer(league, after):
    def chances(model):
        return after(model, league, [("Sim 1", "Sim 2")])[1].probabilities

    elo, ordinal, squares, goals = map(chances, ["elo:k=5", "ordinal", "least-squares", "poisson"])
    assert chances("ensemble") == pytest.approx((ordinal + squares + goals) / 3)
    assert chances("ensemble:models=(elo:k=5)+poisson+market,weights=3+1+9") == pytest.approx(
        (3 * elo + goals) / 4
    )


def test_a_member_of_no_weight_still_splits_outcomes_into_scores(league, after):
    elo, goals, both = (
        after(model, league, [("Sim 1", "Sim 2")])[1]
        for model in ("elo", "poisson", "ensemble:models=elo+poisson,weights=1+0")
    )
    assert both.probabilities == pytest.approx(elo.probabilities)
    draws = np.diag(goals.grids[0]) * elo.probabilities[0, 1] / goals.probabilities[0, 1]
    assert np.diag(both.grids[0]) == pytest.approx(draws)


def test_an_ensemble_rates_by_its_members(daily, after):
    table = after("ensemble:models=elo+uniform+poisson", daily(ROUTED), [("A", "B")])[0].ratings(0)
    assert table.columns == ["team", "rating", "1. elo", "3. poisson"]
    assert table.filter(pl.col("rating") < 0)["team"].to_list() == ["Z"]


@pytest.mark.parametrize("spec", ["models=elo+poisson,weights=1", "weights=1+1+1", "models=elo,weights=0"])
def test_an_ensemble_needs_a_weight_for_each_member(spec):
    with pytest.raises(InputError, match="one number for each"):
        as_model(f"ensemble:{spec}")


@pytest.mark.parametrize("models", ["elo+poisson", ""])
def test_a_blend_takes_exactly_one_model(models):
    with pytest.raises(InputError, match="name exactly one model"):
        as_model(f"market-blend:model={models}")
