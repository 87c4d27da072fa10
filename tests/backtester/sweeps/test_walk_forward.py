import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pytest import approx

import backtester
from backtester import Strategy
from backtester.sweeps.standings import Standings
from odds_data import Dataset
from odds_data.simulated import simulated_world
from tests.builders import at, book, dataset, match

HOME, AWAY = (1, 0), (0, 1)
SIDES = "always:selection=home|away,stake=1"


class Draws(Strategy):
    def stakes(self, market, account):
        return {} if account.held(market) else {"draw": 1}


def matches(scores):
    return [
        match(score, at("15:00", day), book(2, 20, 2, time=at("14:00", day)))
        for day, score in enumerate(scores)
    ]


def test_each_period_follows_the_leader_so_far():
    scores = [HOME] * 4 + [AWAY] * 4 + [AWAY] * 4 + [AWAY, AWAY, AWAY, HOME]
    result = backtester.sweep(dataset(*matches(scores)), "uniform", SIDES, periods=4, jobs=1)
    assert result.walk_forward.bets["selection"].to_list() == ["home"] * 8 + ["away"] * 4
    assert result.periods["profit"].to_list() == [-4, -4, 2]
    assert result.walk_forward.summary["final_bankroll"] == 94
    assert result.summary["best"]["final_bankroll"] == 106
    assert result.walk_forward.summary["counts"] == {"match of the first period, which only chooses": 4}


def test_a_result_that_comes_with_the_decision_does_not_choose():
    early = matches([AWAY, HOME, HOME, HOME, HOME, HOME])
    for facts, _, _ in early[1:3]:
        facts["result_time"] = at("14:00", 3)
    result = backtester.sweep(dataset(*early), "uniform", SIDES, periods=2, jobs=1)
    assert set(result.walk_forward.bets["selection"]) == {"away"}


def with_sides_swapped_from(world, moment):
    later = pl.col("result_time") >= moment
    swap = {
        "home_score": pl.col("away_score"),
        "away_score": pl.col("home_score"),
        "outcome": 2 - pl.col("outcome"),
    }
    changed = world.matches.with_columns(
        **{name: pl.when(later).then(new).otherwise(name) for name, new in swap.items()}
    )
    return Dataset.build(changed, world.quotes)


@pytest.mark.parametrize("choose_by", ["growth", "sharpe", "log-loss"])
def test_rewriting_later_results_changes_no_earlier_choice_or_bet(choose_by):
    def swept(data):
        return backtester.sweep(
            data, "elo:k=5..60/4", "kelly:fraction=0.1..1/4,min_edge=0|0.2", choose_by=choose_by, jobs=1
        )

    world = simulated_world(2, rounds=40)
    usual = swept(world)
    moment = usual.periods["from"][3]
    other = swept(with_sides_swapped_from(world, moment))
    chosen, bets = ["from", "model", "strategy"], ["match_id", "selection", "stake"]
    assert_frame_equal(*(each.periods[:4, chosen] for each in (usual, other)))
    assert_frame_equal(
        *(each.walk_forward.bets.filter(pl.col("placed") <= moment)[bets] for each in (usual, other))
    )
    assert not usual.periods[chosen].equals(other.periods[chosen])


@pytest.mark.parametrize("seed", [8, 13])
def test_later_stakes_do_not_say_how_earlier_gains_are_measured(seed):
    class Root(Strategy):
        """Halfway between a flat stake and a share of the bankroll."""

        selection: str

        def stakes(self, market, account):
            return {self.selection: 0.4 * account.bankroll**0.5}

    def periods(data):
        strategies = [Root(selection=name) for name in ("home", "draw", "away")]
        return backtester.sweep(data, "uniform", strategies, choose_by="sharpe", jobs=1).periods

    world = simulated_world(seed, rounds=30)
    usual = periods(world)
    other = periods(with_sides_swapped_from(world, usual["from"][3]))
    assert usual["strategy"][:4].to_list() == other["strategy"][:4].to_list()


@pytest.mark.parametrize("strategy", ["kelly", "kelly-slate", Draws()])
def test_one_variant_walks_as_a_run_from_the_second_period(strategy):
    world = simulated_world(rounds=8)
    result = backtester.sweep(world, "elo", strategy, periods=4, jobs=1)
    single = backtester.run(world, "elo", strategy, start=result.periods["from"][0].date())
    assert_frame_equal(result.walk_forward.bets, single.bets)
    assert result.walk_forward.summary["log_loss"] == approx(single.summary["log_loss"])


@pytest.mark.parametrize("bet_at", ["19h", "every-quote"])
def test_turns_keep_their_own_forecasts_and_prices(bet_at, monkeypatch):
    """Flat stakes do not depend on the bankroll, so each period's bets are those of its variant's own run."""
    world, options = (
        simulated_world(5, rounds=30, market_error=0.3, margin=0),
        {"bet_at": bet_at, "bankroll": 1e4},
    )
    monkeypatch.setattr(Standings, "leaders", [period % 6 for period in range(29)])
    named = {"flat": "flat", "sharp-soft": "sharp-soft:sharp=Book 1,min_edge=0", "Draws": Draws()}
    result = backtester.sweep(world, "elo:k=5|80", list(named.values()), periods=30, jobs=1, **options)
    assert result.periods["strategy"].n_unique() == 3 and result.periods["model"].n_unique() == 2
    bets, columns = (
        result.walk_forward.bets,
        ["match_id", "selection", "bookmaker", "price", "edge", "profit", "clv"],
    )
    assert bets["match_id"].is_unique().all()
    ends = [*result.periods["from"][1:], world.matches["kickoff"].max()]
    for (start, model, strategy, *_), end in zip(result.periods.iter_rows(), ends, strict=True):
        own = backtester.run(world, model, named[strategy.partition(":")[0]], **options).bets
        within = pl.col("placed").is_between(start, end, closed="left")
        if bet_at != "every-quote":
            assert_frame_equal(bets.filter(within)[columns], own.filter(within)[columns])
    assert result.walk_forward.summary["final_bankroll"] == approx(1e4 + bets["profit"].sum())


def test_skipping_the_hard_matches_does_not_win_on_log_loss():
    class Picky(backtester.Model):
        uses_prices = True

        def predict(self, fixture):
            return [1 / price for price in fixture.prices] if min(fixture.prices) < 1.6 else None

    swept = backtester.sweep(
        simulated_world(rounds=60), [Picky(), "market"], "flat", choose_by="log-loss", jobs=1
    )
    assert swept.runs["log_loss"][0] < swept.runs["log_loss"][1]
    assert set(swept.periods["model"].tail(5)) == {"market"}


def test_choosing_by_log_loss():
    world = simulated_world(rounds=60)
    result = backtester.sweep(
        world, ["uniform", "elo:k=5|200"], "flat", periods=4, choose_by="log-loss", jobs=1
    )
    ledgers = {model: backtester.run(world, model).forecasts for model in result.runs["model"]}
    for start, chosen in result.periods["from", "model"].iter_rows():
        losses = [each.filter(pl.col("kickoff") < start)["log_loss"].mean() for each in ledgers.values()]
        assert chosen == list(ledgers)[np.argmin(losses)]
