from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import optimize, special

import backtester
from backtester import Model
from backtester.models.filtering.pooling import Pool
from backtester.models.market_blend import MarketBlend
from backtester.models.stack import Stack
from odds_data.simulated import simulated_world

CHANCES = ("p_home", "p_draw", "p_away")


class Knows(Model):
    chances: dict

    def predict(self, fixture):
        return self.chances.get(fixture.match_id)


def knowing(world, chances):
    return Knows(chances=dict(zip(world.matches["match_id"], chances.tolist(), strict=True)))


def truth_of(world):
    return world.forecasts["truth"].sort("match").select(CHANCES).to_numpy()


def loss(world, model, **options):
    return backtester.run(world, model=model, **options).summary["log_loss"]


@pytest.fixture(scope="module")
def world():
    """The prices are poor a day before kick-off, and three times better at the close."""
    return simulated_world(rounds=300, bookmakers=1, market_error=0.4)


def test_the_online_weights_reach_those_of_a_fit_to_all_the_data():
    generator, count = np.random.default_rng(0), 20_000
    base, source = np.log(generator.dirichlet([8, 6, 6], (2, count)))
    at_home, draw = np.array([0.5, 0, -0.5]), np.array([0, 1, 0])

    def logs(weights):
        pooled = base + weights[0] * (source - base) + weights[1] * base + weights[2] * draw
        return special.log_softmax(pooled + weights[3] * at_home, axis=1)

    outcomes = generator.multinomial(1, np.exp(logs([0.4, 0.1, -0.1, 0.2]))).argmax(axis=1)
    best = optimize.minimize(lambda weights: -logs(weights)[np.arange(count), outcomes].mean(), np.zeros(4))
    pool, neutral = Pool([0.0], 0.5, 0.5, 0.0), np.zeros(count, dtype=bool)
    pool.replay(~np.arange(count), np.exp(base), np.exp(source)[None], neutral, outcomes.astype(np.int8))
    assert pool.mean == pytest.approx(best.x, abs=0.005)


def test_a_model_that_knows_better_than_the_price_takes_over(world):
    oracle = knowing(world, truth_of(world))
    market, blend, best = (
        loss(world, model, bet_at="19h") for model in ("market", MarketBlend(model=oracle), oracle)
    )
    assert blend < market - 0.8 * (market - best)


def test_a_useless_model_is_ignored(world):
    noise = knowing(world, np.random.default_rng(0).dirichlet([2, 2, 2], world.matches.height))
    sharp = simulated_world(rounds=300, bookmakers=1, market_error=0)
    assert loss(sharp, MarketBlend(model=noise)) < loss(sharp, "market") + 0.001


def test_a_stack_finds_its_one_good_member(world):
    noise = knowing(world, np.random.default_rng(0).dirichlet([5, 5, 5], world.matches.height))
    oracle = knowing(world, truth_of(world))
    stacked = loss(world, Stack(models=[noise, oracle, "uniform"], market=False))
    assert stacked < loss(world, oracle) + 0.01


def test_weights_are_learned_from_the_price_at_decision_time_and_not_from_the_close(world):
    early = world.quotes.filter(pl.col("time") == pl.col("time").min().over("match"))
    whole, without_close = (
        backtester.run(data, model="market-blend:model=elo", bet_at="19h").forecasts.select(CHANCES)
        for data in (world, replace(world, quotes=early))
    )
    assert whole.to_numpy() == pytest.approx(without_close.to_numpy())


def test_matches_before_the_scored_period_train_the_weights(world):
    whole = backtester.run(world, model="market-blend:model=elo").forecasts
    late = backtester.run(world, model="market-blend:model=elo", start="2036-01-01").forecasts
    assert late.select(CHANCES).equals(whole.tail(late.height).select(CHANCES))


def test_without_prices_it_follows_the_model_and_without_a_forecast_the_price(world):
    unpriced = replace(world, quotes=world.quotes.clear())
    fixed = {"calibration": 0, "share": 0}
    assert loss(unpriced, MarketBlend(model="elo", **fixed)) == pytest.approx(loss(world, "elo"))
    assert loss(world, MarketBlend(model=Knows(chances={}), **fixed)) == pytest.approx(loss(world, "market"))


def test_a_member_that_rates_all_teams_alike_leaves_the_others_to_order_them(world):
    pooled, alone = (
        backtester.ratings(world, f"ensemble:models={each}") for each in ("elo+(elo:k=0)", "elo")
    )
    assert pooled["rating"].to_numpy() == pytest.approx(alone["rating"].to_numpy() / 2)
