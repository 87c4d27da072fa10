"""The yield's interval, and what may not pass for an edge."""

import math

import numpy as np
import pytest
from backtester.strategies.flat import Flat
from backtester.strategies.kelly import Kelly
from pytest import approx

import backtester
from backtester import Strategy
from backtester.evaluation.intervals import mean_interval
from tests.backtester.evaluation.samples import LOSS, WIN, daily, summary_of
from tests.builders import Orders, at, book, dataset, match, quote


@pytest.mark.parametrize("base", [Strategy, Flat, Kelly])
@pytest.mark.parametrize("rule", ["proportional:fraction=0.1", "flat:stake=10"])
def test_python_stakes_are_seen_to_compound_or_not_whatever_their_class(base, rule):
    class Tenth(base):
        def stakes(self, market, account):
            return {"home": 10 if rule.startswith("flat") else account.bankroll / 10}

    data = daily([WIN, LOSS, WIN] * 10)
    plain, compiled = summary_of(data, Tenth()), summary_of(data, rule)
    assert plain["final_bankroll_quantiles"] == approx(compiled["final_bankroll_quantiles"])
    assert plain["yield_interval"] == approx(compiled["yield_interval"])


def test_an_interval_is_near_students_on_normal_days():
    values = np.random.default_rng(0).normal(1, 2, 100)
    reach = 1.984 * values.std(ddof=1) / 10
    assert mean_interval(values, np.arange(100), 0) == approx(
        values.mean() + np.array([-reach, reach]), abs=0.05
    )


def test_matches_of_one_day_count_as_one_block():
    values = np.random.default_rng(0).normal(size=30)
    repeated = mean_interval(values.repeat(10), np.arange(30).repeat(10), 0)
    assert repeated == approx(mean_interval(values, np.arange(30), 0))


@pytest.mark.parametrize(
    "data", [daily([WIN] * 7), daily([WIN] * 2 + [LOSS] * 18, [50.0] * 20)], ids=["few days", "long shots"]
)
def test_too_little_is_not_judged(data):
    found = summary_of(data, "flat")
    assert found["profit"] > 0 and found["yield_interval"] is None
    assert found["verdict"].startswith("There is no evidence of an edge: the profit rests on too few")


def test_a_streak_of_short_prices_is_not_certainty():
    """Twelve wins at 1.8 have a spread of nothing, but the next bet can still lose."""
    low, high = summary_of(daily([WIN] * 12, [1.8] * 12))["yield_interval"]
    assert low < 0.4 < 0.8 <= high


def test_nor_is_a_streak_at_varied_prices():
    low, high = summary_of(daily([WIN] * 12, [1.7, 2.3] * 6))["yield_interval"]
    assert (low, high) == approx((1 - 1.96 / 12**0.5, 1 + 1.96 / 12**0.5))


@pytest.mark.parametrize(("price", "judged"), [(1.1, False), (2.0, True)])
def test_a_bet_split_over_ten_quotes_is_no_more_evidence_than_one(price, judged):
    def interval(parts):
        matches = [
            match(WIN, at("15:00", day), [quote("home", price, at(f"14:0{n}", day)) for n in range(parts)])
            for day in range(12)
        ]
        found = summary_of(dataset(*matches), Orders(orders=[("home", 10 / parts)]), bet_at="every-quote")
        assert found["bets"] == 12 * parts
        return found["yield_interval"]

    assert interval(10) == (approx(interval(1)) if judged else None)


@pytest.mark.parametrize("first", [0, 240], ids=["first", "last"])
def test_a_few_dominant_stakes_are_too_few_wherever_they_come(first):
    class Plunge(Strategy):
        def stakes(self, market, account):
            return {"home": 500 if int(market.fixture.home[1:]) in range(first, first + 3) else 1}

    assert summary_of(daily([WIN, LOSS] * 125), Plunge(), bankroll=1e6)["yield_interval"] is None


@pytest.mark.parametrize(
    ("days", "profit"),
    [
        ([[LOSS] * 3 + [WIN] * 3] * 19 + [[WIN] * 3 + [LOSS] * 3], 19 * 3 + 3 - 7),
        ([[LOSS] * 3 + [WIN] * 3, [LOSS] * 4 + [WIN] * 2] * 10, 10 * (3 + 2)),
        ([[LOSS], [WIN]] * 50, 50),
    ],
    ids=["the last day loses", "every day wins", "a bet a day"],
)
@pytest.mark.parametrize("base", [Strategy, Flat])
def test_doubling_after_a_loss_is_no_edge(days, profit, base):
    """At most half of the bets win, at evens, yet a day ends ahead whenever its last bet wins."""

    class Martingale(base):
        def setup(self):
            self.peak = 0

        def stakes(self, market, account):
            self.peak = max(self.peak, account.bankroll)
            return {"home": self.peak - account.bankroll + 1}

    matches = [
        match(
            score, at(f"{1 + 4 * n}:00", day), [quote("home", 2.0, at(f"{4 * n}:00", day))], (0.6, 0.2, 0.2)
        )
        for day, scores in enumerate(days)
        for n, score in enumerate(scores)
    ]
    runs = backtester.compare(dataset(*matches), forecasts="given", strategy=[Martingale(), "flat"])
    found = runs[0].summary
    assert (found["profit"], found["finding"]) == (profit, "nothing")
    assert found["growth_interval"][0] < 0 and found["p_value"] > 0.05
    swept = backtester.sweep(dataset(*matches), forecasts="given", strategy=[Martingale(), "flat"], jobs=1)
    assert swept.runs["p_value"][0] == found["p_value"]


@pytest.mark.parametrize("side", ["back", "lay"])
def test_stakes_that_follow_the_edge_keep_their_evidence(side):
    """Large edges win 3 in 4 and slight ones 1 in 6, so level stakes gain nothing. Every bet pays 3 to 2."""

    class PlainKelly(Kelly):
        def stakes(self, market, account):
            return super().stakes(market, account)

    def bet(day, chance, won):
        home, price = (chance, 2.5) if side == "back" else (1 - chance, 5 / 3)
        offer = quote("home", price, at("14:00", day), side=side)
        return match(WIN if won == (side == "back") else LOSS, at("15:00", day), [offer], (home, 0, 1 - home))

    bets = [(0.7, True)] * 3 + [(0.7, False), (0.41, True)] + [(0.41, False)] * 5
    data = dataset(*(bet(day, *each) for day, each in enumerate(bets * 10)))
    plain, compiled, level = (
        run.summary
        for run in backtester.compare(
            data, forecasts="given", strategy=[kind(sides=side) for kind in (PlainKelly, Kelly, Flat)]
        )
    )
    assert level["profit"] == approx(0, abs=1e-9)
    assert plain["yield_interval"] == approx(compiled["yield_interval"])
    assert plain["finding"] == "edge" and plain["p_value"] < 0.05


def test_a_hedge_is_still_one_at_steady_stakes():
    """Stakes of 6, 3 and 2 on these prices return 12 whoever wins."""
    matches = [
        match([WIN, LOSS, (1, 1)][day % 3], at("15:00", day), book(2, 4, 6, time=at("14:00", day)), (1, 0, 0))
        for day in range(60)
    ]
    hedge = Orders(orders=[("home", 6), ("draw", 3), ("away", 2)])
    low, high = summary_of(dataset(*matches), hedge, screen=False)["yield_interval"]
    reach = 1.96 * math.sqrt(1 / 11 / 60)
    assert (low, high) == approx((1 / 11 - reach, 1 / 11 + reach))


def test_an_arbitrage_is_not_taken_for_three_separate_gambles():
    """Equal stakes at 3.3 on all three outcomes gain 10%. At the prices, 1 in 11 would lose them all."""
    matches = [
        match(WIN, at("15:00", day), book(3.3, 3.3, 3.3, time=at("14:00", day)), (1 / 3,) * 3)
        for day in range(50)
    ]
    reach = 1.96 * math.sqrt(0.1 / 50)
    found = summary_of(dataset(*matches), "kelly", screen=False)
    assert found["yield_interval"] == approx([0.1 - reach, 0.1 + reach])
