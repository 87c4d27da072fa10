import json
import math
import statistics

import numpy as np
import polars as pl
import pytest
from backtester.strategies.flat import Flat
from backtester.strategies.kelly import Kelly
from pytest import approx

import backtester
from backtester import Strategy
from backtester.evaluation import bookmakers
from backtester.evaluation.intervals import mean_interval
from odds_data.simulated import simulated_world
from tests.builders import Orders, at, book, dataset, match, quote
from tests.commands import command

WIN, LOSS = (1, 0), (0, 1)


def daily(scores, prices=None, **columns):
    """A match a day, with the home side at these prices and forecast at 60%."""
    return dataset(
        *(
            match(
                score, at("15:00", day), [quote("home", price, at("14:00", day))], (0.6, 0.2, 0.2), **columns
            )
            for day, (score, price) in enumerate(zip(scores, prices or [2.0] * len(scores), strict=True))
        )
    )


def summary_of(data, strategy="flat:stake=10", **options):
    return backtester.run(data, forecasts="given", strategy=strategy, **options).summary


@pytest.fixture(scope="module")
def run():
    return backtester.run(simulated_world(3, rounds=76), "elo", "kelly", bet_at="19h")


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


def test_calibration_and_the_brier_decomposition():
    found = backtester.run(daily([WIN, WIN, WIN, LOSS]), forecasts="given")
    table = found.calibration
    assert table["from", "forecasts", "forecast", "observed"].to_numpy() == approx(
        np.array([[0.2, 8, 0.2, 1 / 8], [0.6, 4, 0.6, 3 / 4]])
    )
    assert table.row(1)[-2:] == approx((0.3006, 0.9544), abs=1e-4)  # Wilson's bounds on 3 in 4.
    parts = [
        found.summary[f"brier_{name}"] for name in ("reliability", "resolution", "uncertainty", "within_bins")
    ]
    assert parts == approx([0.15**2 + 0.2**2 + 0.05**2, 0, 2 * 0.75 * 0.25, 0])


def test_resolution_is_all_the_uncertainty_when_the_forecasts_are_perfect():
    data = dataset(match(WIN, forecast=(1, 0, 0)), match(LOSS, forecast=(0, 0, 1)))
    found = summary_of(data)
    assert (found["brier_reliability"], found["brier_resolution"], found["brier_uncertainty"]) == (
        0,
        0.5,
        0.5,
    )


def test_breakdowns_agree_with_the_ledgers(run):
    parts = {by: table for (by,), table in run.breakdowns.partition_by("by", as_dict=True).items()}
    assert list(parts) == ["season", "competition", "team", "market", "selection", "odds", "bookmaker"]
    for by, table in parts.items():
        assert table["profit"].sum() == approx(run.summary["profit"] * (2 if by == "team" else 1))
    for by, group, belongs in [
        ("team", "Sim 07", (pl.col("home") == "Sim 07") | (pl.col("away") == "Sim 07")),
        ("season", "2", pl.col("season") == "2"),
        ("selection", "draw", pl.col("selection") == "draw"),
        ("odds", "2 to 3", pl.col("price").is_between(2, 3, closed="left")),
        ("bookmaker", "Book 3", pl.col("bookmaker") == "Book 3"),
    ]:
        row, bets = parts[by].row(by_predicate=pl.col("group") == group, named=True), run.bets.filter(belongs)
        assert row["bets"] == len(bets) > 0
        assert row["yield"] == approx(bets["profit"].sum() / bets["stake"].sum())
        assert row["clv"] == approx(np.average(bets["clv"], weights=bets["stake"]))
        if by in ("team", "season"):
            scored = run.forecasts.filter(belongs)
            assert row["log_loss_difference"] == approx(
                (scored["log_loss"] - scored["market_log_loss"]).mean()
            )


def test_each_bookmaker_is_scored_on_what_it_offered_at_the_decision():
    def quoted(name, clock, *prices):
        return book(*prices, time=at(clock), bookmaker=name)

    first = (
        quoted("A", "10:00", 3, 3, 3) + quoted("A", "13:00", 1.8, 3.6, 3.6) + quoted("A", "14:30", 1.2, 6, 9)
    )
    first += quoted("B", "13:00", 2.4, 3.2, 3.2) + quoted("Max", "13:00", 2.4, 3.6, 3.6)
    data = dataset(
        match(WIN, quotes=first, forecast=(0.4, 0.3, 0.3)),
        match(LOSS, quotes=quoted("A", "13:00", 2, 4, 4), forecast=(0.2, 0.3, 0.5)),
    )
    table = backtester.run(data, forecasts="given", devig="proportional", haircut=0.1).bookmakers
    assert table["bookmaker", "matches"].rows() == [("A", 2), ("B", 1)]
    assert table.row(0)[2:] == approx((math.log(8) / 2, 0.5, 1 / 18, math.log(5) / 2, 1))
    assert table.row(1)[2:] == approx((-math.log(0.4), 1, 1 / 24, -math.log(0.4), 1))


def test_bookmakers_are_the_market_of_a_run_with_one_of_them(monkeypatch):
    monkeypatch.setattr(bookmakers, "_CHUNK", 1000)
    world = simulated_world(rounds=20)
    table = backtester.run(world, "uniform").bookmakers
    assert len(table) == 4
    for name, matches, log_loss, *_ in table.iter_rows():
        alone = backtester.run(world, "uniform", bookmakers=name).figures
        assert (matches, log_loss) == (200, approx(alone["market_log_loss"]))


def test_william_hill_at_euro_2020(shared):
    """The Kickoff.ai article's figure, without the one match that its data does not price."""
    table = backtester.run("euro-2020", "uniform", devig="proportional", screen=False).bookmakers
    row = table.row(by_predicate=pl.col("bookmaker").str.contains("William"), named=True)
    assert (row["matches"], row["log_loss"]) == (50, approx(0.9923, abs=5e-5))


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


def test_an_arbitrage_is_not_taken_for_three_separate_gambles():
    """Equal stakes at 3.3 on all three outcomes gain 10%. At the prices, 1 in 11 would lose them all."""
    matches = [
        match(WIN, at("15:00", day), book(3.3, 3.3, 3.3, time=at("14:00", day)), (1 / 3,) * 3)
        for day in range(50)
    ]
    reach = 1.96 * math.sqrt(0.1 / 50)
    found = summary_of(dataset(*matches), "kelly", screen=False)
    assert found["yield_interval"] == approx([0.1 - reach, 0.1 + reach])


def test_a_strategy_that_reads_no_forecast_expects_nothing_of_it():
    data = simulated_world(rounds=10, bookmakers=8, margin=0.0)
    result = backtester.run(data, "uniform", "consensus:margin=0")
    assert result.summary["bets"] > 0 and result.summary["expected_profit"] is None
    assert len(result.plot("profit").data) < 3
