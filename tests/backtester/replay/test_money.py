from dataclasses import replace

import polars as pl
import pytest

from backtester import run
from odds_data.rewriting import cut_future
from odds_data.schema import HOME
from odds_data.sports import NFL
from tests.builders import Orders, at, book, dataset, match, quote


def bet(data, *orders, **options):
    return run(data, "uniform", Orders(orders=list(orders)), **options)


def daily(*scores, price=2.0):
    return dataset(
        *(match(score, at("15:00", day), [quote("home", price)]) for day, score in enumerate(scores))
    )


def test_simultaneous_matches_are_sized_from_one_bankroll_and_shrink_together():
    data = dataset(*[match(quotes=book(2, 4, 4), forecast=(0.6, 0.2, 0.2))] * 3)
    result = run(data, forecasts="given", strategy="proportional:fraction=0.5")
    assert result.bets["stake"].to_list() == pytest.approx([100 / 3] * 3)
    assert result.summary["final_bankroll"] == pytest.approx(200)
    assert result.summary["counts"] == {"stake shrunk to the cash": 3}
    assert result.summary["peak_exposure"] == pytest.approx(1)


def test_quarter_kelly_on_forty_matches_stakes_a_quarter():
    data = dataset(*[match(quotes=[quote("home", 2.0)], forecast=(0.55, 0.25, 0.2))] * 40)
    assert run(data, forecasts="given", strategy="kelly:fraction=0.25").summary["staked"] == pytest.approx(25)


def test_extra_time_decides_only_who_advances():
    quotes = book(2, 4, 4) + [quote(side, 2.0, market="to-qualify") for side in ("home", "away")]
    data = dataset(match((1, 1), quotes=quotes, advances=HOME))
    assert bet(data, ("draw", 10)).summary["profit"] == 30
    assert bet(data, ("home", 10)).summary["profit"] == -10
    assert bet(data, ("home", 10), market="to-qualify").summary["profit"] == 10
    assert bet(data, ("away", 10), market="to-qualify").summary["profit"] == -10


@pytest.mark.parametrize(
    ("market", "line", "selection", "score", "profit", "status"),
    [
        ("total", 2.25, "over", (1, 1), -50, "half-lost"),
        ("total", 2.25, "under", (1, 1), 50, "half-won"),
        ("total", 2.5, "over", (2, 1), 100, "won"),
        ("handicap", -0.75, "home", (1, 0), 50, "half-won"),
        ("handicap", -1.0, "home", (1, 0), 0, "push"),
        ("handicap", -1.25, "home", (1, 0), -50, "half-lost"),
        ("handicap", -1.25, "away", (1, 0), 50, "half-won"),
        ("draw-no-bet", None, "away", (2, 2), 0, "push"),
        ("draw-no-bet", None, "away", (0, 1), 100, "won"),
        ("double-chance", None, "home-draw", (0, 0), 100, "won"),
        ("double-chance", None, "home-away", (0, 0), -100, "lost"),
        ("double-chance", None, "draw-away", (1, 0), -100, "lost"),
        ("both-to-score", None, "yes", (3, 0), -100, "lost"),
        ("both-to-score", None, "no", (3, 0), 100, "won"),
        ("correct-score", None, "2-1", (2, 1), 100, "won"),
        ("correct-score", None, "2-1", (1, 11), -100, "lost"),
    ],
)
def test_settlement(market, line, selection, score, profit, status):
    data = dataset(match(score, quotes=[quote(selection, 2.0, market=market, line=line)]))
    assert bet(data, (selection, 100), market=market).bets.select("profit", "status").row(0) == (
        profit,
        status,
    )


def test_a_tie_pushes_a_moneyline_and_is_not_scored():
    data = dataset(match((20, 20), quotes=[quote("home", 2.0, market="moneyline")]), sport=NFL)
    summary = bet(data, ("home", 10)).summary
    assert (summary["profit"], summary["bets"], summary["matches"]) == (0, 1, 0)


def test_commission_is_on_the_net_winnings_of_a_market():
    data = dataset(match(quotes=book(3, 3, 3)))
    result = bet(data, ("home", 100), ("draw", 50), bankroll=1000, commission=0.05)
    assert result.summary["profit"] == pytest.approx(142.5)
    assert bet(data, ("home", 10), ("draw", 50), commission=0.05).summary["commission"] == 0


@pytest.mark.parametrize("venue", ["Betfair", "Orbit"])
@pytest.mark.parametrize(("laid_by", "profit"), [(None, 9.5), ("Smarkets", 10)])
def test_a_venue_that_offers_lays_is_an_exchange(venue, laid_by, profit):
    quotes = [quote("home", 2.0, bookmaker=venue), quote("home", 2.1, bookmaker=laid_by or venue, side="lay")]
    assert bet(dataset(match(quotes=quotes)), ("home", 10)).summary["profit"] == pytest.approx(profit)


def test_an_exchange_stays_one_in_data_cut_before_its_first_lay():
    quotes = [quote("home", 2.0, bookmaker="Orbit"), quote("home", 2.1, bookmaker="Orbit", side="lay")]
    data = dataset(match(quotes=quotes[:1]), match(quotes=quotes))
    later = data.quotes.with_columns(timing=pl.lit("stamped", data.quotes.schema["timing"]))
    later = later.with_columns(time=pl.col("time") + pl.duration(days=pl.col("match")))
    cut = cut_future(replace(data, quotes=later), later["time"][0])
    assert cut.quotes.select("side", "commission").rows() == [("back", 0.05)]


def test_commission_is_not_netted_across_venues():
    quotes = [quote("home", 3.0, bookmaker="Smarkets"), quote("draw", 3.0, bookmaker="Matchbook")]
    result = bet(dataset(match(quotes=quotes)), ("home", 100), ("draw", 50), bankroll=1000)
    assert result.summary["profit"] == pytest.approx(140)


@pytest.mark.parametrize(
    ("stated", "option", "profit"),
    [(None, None, 9.5), (0.02, None, 9.8), (0.02, "Smarkets=0.1", 9.0), (0.02, 0, 10)],
)
def test_an_exchange_charges_the_users_rate_or_the_sources_or_five_percent(stated, option, profit):
    data = dataset(match(quotes=[quote("home", 2.0, bookmaker="Smarkets", commission=stated)]))
    assert bet(data, ("home", 10), commission=option).summary["profit"] == pytest.approx(profit)


@pytest.mark.parametrize(("score", "profit"), [((1, 0), -30), ((0, 0), 10)])
def test_a_lay_holds_its_liability(score, profit):
    result = bet(dataset(match(score, quotes=[quote("home", 4.0, side="lay")])), ("home", 10, "lay"))
    assert result.bets.select("held", "profit").row(0) == (30, profit)
    assert result.summary["staked"] == 30


def test_the_size_on_offer_is_used_up():
    quotes = [quote("home", 2.0, at(clock), size=30.0) for clock in ("10:00", "11:00")]
    result = bet(dataset(match(quotes=quotes)), ("home", 100), bankroll=1000, bet_at="every-quote")
    assert result.bets["stake"].to_list() == [30]
    assert result.set_aside["detail"].to_list() == [
        "home: wanted 100.0, placed 30.0",
        "home: wanted 100.0, placed 0.0",
    ]


def test_a_void_bet_returns_its_stake_and_is_not_in_the_yield():
    void = match(None, quotes=[quote("home", 5.0)], status="void")
    summary = bet(dataset(void, match(quotes=[quote("home", 2.0)])), ("home", 10)).summary
    assert (summary["profit"], summary["staked"], summary["yield"], summary["void_bets"]) == (10, 10, 1, 1)


def test_a_missing_price_is_no_bet_and_a_missing_result_is_an_open_stake():
    data = dataset(match(), match(None, quotes=[quote("home", 2.0)]))
    result = run(data, "uniform", "always:stake=10")
    summary = result.summary
    assert (summary["open_bets"], summary["open_stakes"], summary["final_bankroll"]) == (1, 10, 100)
    assert (summary["profit"], summary["yield"]) == (0, None)
    assert result.bets.select("status", "profit", "settled").row(0) == ("open", None, None)


def test_a_bet_that_the_result_does_not_decide_stays_open():
    data = dataset(match(None, quotes=[quote("over", 2.0, market="total", line=2.5)], outcome=HOME))
    assert bet(data, ("over", 10), market="total").summary["open_bets"] == 1


def test_drawdown_is_from_the_peak():
    result = bet(daily((0, 1), (1, 0), price=1.5), ("home", 20))
    assert result.bankroll["bankroll"].to_list() == [100, 80, 90]
    assert result.summary["max_drawdown"] == pytest.approx(0.2)


def test_results_of_one_instant_move_the_bankroll_in_one_step():
    data = dataset(*(match(score, quotes=[quote("home", 2.0)]) for score in ((1, 0), (0, 1))))
    summary = bet(data, ("home", 20)).summary
    assert (summary["peak_bankroll"], summary["max_drawdown"]) == (100, 0)


def test_with_no_bets_the_yield_is_undefined():
    summary = run(dataset(match(quotes=book(2.5, 2.5, 2.5))), "uniform", "flat").summary
    assert (summary["bets"], summary["yield"], summary["final_bankroll"]) == (0, None, 100)


@pytest.mark.parametrize(("score", "profit"), [((1, 0), 9.5), ((0, 1), -10.5)])
def test_tax_is_paid_on_top_of_the_stake(score, profit):
    assert bet(daily(score), ("home", 10), tax=0.05).bets.select("held", "profit").row(0) == pytest.approx(
        (10.5, profit)
    )


def test_a_haircut_worsens_backs_and_lays():
    data = dataset(match(quotes=[quote("home", 3.0), quote("away", 2.8, side="lay")]))
    prices = bet(data, ("home", 1), ("away", 1, "lay"), haircut=0.1).bets["price"]
    assert prices.to_list() == pytest.approx([2.8, 3.0])


@pytest.mark.parametrize(
    ("limits", "stakes"),
    [
        ({"min_stake": 8}, []),
        ({"stake_step": 2}, [6]),
        ({"stake_step": 0.1}, [7.3]),
        ({"max_stake": 5}, [5]),
        ({"max_exposure": 0.04}, [4]),
        ({"max_exposure": 0.04, "min_stake": 5}, []),
    ],
)
def test_limits_on_a_stake(limits, stakes):
    assert bet(daily((1, 0)), ("home", 7.3), **limits).bets["stake"].to_list() == pytest.approx(stakes)


def test_the_maximum_stake_also_caps_a_lays_liability():
    data = dataset(match(quotes=[quote("home", 5.0, side="lay")]))
    assert bet(data, ("home", 10, "lay"), max_stake=8).bets["held"].to_list() == [8]


def test_the_stop_loss_ends_betting_for_good():
    summary = bet(daily((0, 1), (0, 1), (1, 0), (1, 0)), ("home", 10), stop_loss=0.2).summary
    assert (summary["final_bankroll"], summary["counts"]) == (80, {"stake refused by the stop-loss": 2})


def test_a_ruined_account_stays_at_zero():
    result = bet(daily((0, 1), (0, 1), (1, 0)), ("home", 70))
    assert result.bets["stake"].to_list() == [70, 30]
    assert result.summary["final_bankroll"] == 0


@pytest.mark.parametrize("matches", range(3, 9))
def test_what_rounding_leaves_of_the_cash_is_not_staked(matches):
    def sure(kickoff):
        return match((0, 1), at(kickoff), [quote("home", 2.1, at("12:00"))], (0.8, 0.1, 0.1))

    data = dataset(*[sure("15:00")] * matches, sure("15:30"))
    found = run(data, forecasts="given", strategy="kelly:fraction=1").figures
    assert (found["bets"], found["final_bankroll"]) == (matches, 0)
