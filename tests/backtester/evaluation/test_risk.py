"""A run's expected profit, growth, drawdowns and chance of ruin."""

import math
import statistics

from pytest import approx

import backtester
from odds_data.simulated import simulated_world
from tests.backtester.evaluation.samples import LOSS, WIN, daily, summary_of
from tests.builders import Orders, at, dataset, match, quote


def test_luck_and_risk_by_arithmetic():
    scores = [WIN, LOSS, LOSS, LOSS, WIN, WIN, WIN, WIN, WIN, LOSS, WIN]
    found = summary_of(daily(scores, [2, 2, 2, 2, 2, 2, 3, 4, 5, 2, 6]))
    path = [100, 110, 100, 90, 80, 90, 100, 120, 150, 190, 180, 230]
    returns = [after / before - 1 for before, after in zip(path, path[1:], strict=False)]  # noqa: RUF007
    assert found["expected_profit"] == approx(10 * (7 * 0.2 + 0.8 + 1.4 + 2.0 + 2.6))
    assert found["profit_without_best_bets"] == approx(130 - (50 + 40 + 30 + 20 + 10))
    assert (found["longest_losing_run"], found["longest_drawdown_days"], found["betting_days"]) == (3, 6, 11)
    assert found["growth"] == approx(math.log(2.3) / 11)
    assert found["sharpe"] == approx(statistics.mean(returns) / statistics.stdev(returns))
    downside = math.sqrt(sum(min(each, 0) ** 2 for each in returns) / 11)
    assert found["sortino"] == approx(statistics.mean(returns) / downside)


def test_a_drawdown_that_never_ends_runs_to_the_last_bet():
    assert summary_of(daily([WIN, LOSS, LOSS, WIN]))["longest_drawdown_days"] == 3


def test_leaving_out_the_best_bets_never_leaves_out_a_loss():
    assert summary_of(daily([WIN, LOSS, LOSS]))["profit_without_best_bets"] == -20


def test_a_lay_expects_the_opposite_of_a_back():
    data = dataset(
        match(LOSS, quotes=[quote("home", 3.0, at("14:00"), side="lay")], forecast=(0.2, 0.3, 0.5))
    )
    found = summary_of(data, Orders(orders=[("home", 10, "lay")]))
    assert found["expected_profit"] == approx(0.8 * 10 - 0.2 * 20)


def test_the_chance_of_ruin_is_that_of_a_random_walk():
    """By reflection, fair steps reach -k as often as they end at or below it, plus as they end below."""

    def reaches(depth):
        ends = {2 * wins - 40: math.comb(40, wins) / 2**40 for wins in range(41)}
        return sum(chance * ((end <= -depth) + (end < -depth)) for end, chance in ends.items())

    found = summary_of(daily([WIN, LOSS] * 20), "flat:stake=12")
    assert found["chance_of_halving"] == approx(reaches(5), abs=0.045)
    assert found["chance_of_ruin"] == approx(reaches(8), abs=0.045)
    assert found["final_bankroll_quantiles"]["0.5"] == approx(100)
    assert found["final_bankroll_quantiles"]["0.95"] == approx(100 + 12 * 10)


def test_ruin_is_also_given_as_if_the_gain_were_luck():
    found = summary_of(daily([WIN, WIN, WIN, LOSS] * 10), "flat:stake=12")
    assert found["chance_of_ruin"] < 0.01 < 0.1 < found["chance_of_ruin_without_edge"]


def test_a_strategy_that_reads_no_forecast_expects_nothing_of_it():
    data = simulated_world(rounds=10, bookmakers=8, margin=0.0)
    result = backtester.run(data, "uniform", "consensus:margin=0")
    assert result.summary["bets"] > 0 and result.summary["expected_profit"] is None
    assert len(result.plot("profit").data) < 3
