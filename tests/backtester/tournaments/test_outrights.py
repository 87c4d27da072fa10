"""Bets on the title. As of the final's day two equal teams are left, and Birch goes on to win."""

from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize

from backtester import InputError, simulate
from odds_data import load_outrights
from tests.backtester.tournaments.worlds import CUP_MATCHES, CUP_RULES, Even, cup_data

FINAL_DAY = "2030-06-10"
MORNING = datetime(2030, 6, 10, 9, tzinfo=UTC)
FIELD = {"Ash": 3.0, "Birch": 8.0, "Cedar": 7.0, "Dale": 4.0, "Elm": 5.8, "Fir": 9.0}


def prices(by_team, time=MORNING, bookmaker="Book"):
    frame = pl.DataFrame({"bookmaker": bookmaker, "team": list(by_team), "price": list(by_team.values())})
    return frame.with_columns(time=time) if time else frame


@pytest.fixture
def bet(tmp_path):
    (tmp_path / "cup.toml").write_text(CUP_RULES)
    return lambda outrights, data=None, as_of=FINAL_DAY, **options: simulate(
        data or cup_data(), Even, rules=tmp_path / "cup.toml", outrights=outrights, as_of=as_of, **options
    )


@pytest.mark.parametrize(
    ("offered", "options", "team", "profit"),
    [
        ({"Ash": 1.5, "Birch": 2.5}, {}, "Birch", 15),
        ({"Ash": 2.5, "Birch": 1.5}, {}, "Ash", -10),
        ({"Ash": 1.5, "Birch": 2.5}, {"commission": 0.1}, "Birch", 13.5),
    ],
)
def test_a_bet_settles_on_who_lifts_the_cup(bet, offered, options, team, profit):
    result = bet(prices(offered), strategy="flat:stake=10", **options)
    (row,) = result.outrights.bets.iter_rows(named=True)
    assert (row["selection"], row["bookmaker"], row["price"], row["stake"]) == (team, "Book", 2.5, 10)
    assert row["edge"] == pytest.approx(0.175 if options else 0.25, abs=0.02)
    assert row["settled"] > datetime(2030, 6, 10, 18, tzinfo=UTC) > row["placed"]
    assert result.summary["profit"] == pytest.approx(profit)
    assert result.outrights.bankroll["bankroll"].to_list() == pytest.approx([100, 100 + profit])


def test_kelly_stakes_over_the_field_maximise_growth(bet):
    table = bet(prices(FIELD, None), as_of=None, strategy="kelly:fraction=1").outrights.prices
    chance, price = table["champion"].to_numpy(), table["price"].to_numpy()
    best = minimize(
        lambda stakes: -chance @ np.log(1 - stakes.sum() + stakes * price),
        np.full(6, 0.01),
        bounds=[(0, 0.15)] * 6,
        method="SLSQP",
        tol=1e-14,
    )
    assert table["stake"].to_list() == pytest.approx(100 * best.x, abs=0.01)
    assert table.filter(team="Elm").select(pl.col("edge") < 0, pl.col("stake") > 0).row(0) == (True, True)
    assert table["fair_price"].to_list() == pytest.approx(1 / chance)
    assert table["market_chance"].sum() == pytest.approx(1)


@pytest.mark.parametrize(("price", "bookmaker"), [("median", "Middle"), ("best", "High")])
def test_the_price_is_one_that_a_bookmaker_offered(bet, price, bookmaker):
    books = {"Low": 2.2, "Middle": 2.4, "High": 2.6}
    quotes = pl.concat(prices({"Ash": 1.5, "Birch": odds}, bookmaker=name) for name, odds in books.items())
    bets = bet(quotes, price=price).outrights.bets
    assert bets.select("bookmaker", "price").rows() == [(bookmaker, books[bookmaker])]


def test_a_price_from_before_the_latest_result_or_after_the_day_is_never_taken(bet):
    old = prices({"Birch": 8.0}, datetime(2030, 6, 9, 15, tzinfo=UTC))
    later = prices({"Birch": 9.0}, datetime(2030, 6, 10, 13, tzinfo=UTC))
    summary = bet(pl.concat([old, later, prices({"Ash": 1.9})])).summary
    assert summary["bets"] == 0
    assert summary["counts"]["quote from before the latest result"] == 1


def test_a_withdrawn_price_is_not_taken(bet):
    quotes = pl.concat(
        [prices({"Birch": 3.0}), prices({"Ash": 1.9, "Birch": None}, MORNING.replace(hour=10))]
    )
    assert [bet(quotes, as_of=f"{FINAL_DAY}T{clock}").summary["bets"] for clock in ("09:30", "10:30")] == [
        1,
        0,
    ]


def test_a_book_that_sums_well_under_one_is_set_aside(bet):
    quotes = prices({"Ash": 4.0, "Birch": 4.0})
    assert [bet(quotes, screen=screen).summary["bets"] for screen in (True, False)] == [0, 2]


def test_bets_stay_open_without_a_real_winner_and_under_a_what_if(bet):
    quotes = prices({"Ash": 1.5, "Birch": 2.5})
    for result in (bet(quotes, cup_data(CUP_MATCHES[:-1])), bet(quotes, fix="knockout: Birch beats Ash")):
        assert [result.summary[key] for key in ("open_bets", "profit", "yield")] == [1, 0, None]


@pytest.mark.parametrize(
    ("quotes", "options", "message"),
    [
        (prices(FIELD, None), {}, "have no time, so they may be older"),
        (prices(FIELD).rename({"time": "seen"}), {"as_of": None}, 'add --columns "time=seen"'),
        (prices(FIELD), {"as_of": "2030-06-11"}, "Birch had won by then"),
        (prices({"Brich": 8.0}, None), {"as_of": None}, "Did you mean 'Birch'"),
        (prices(FIELD), {"strategy": "always"}, "is made for matches"),
    ],
)
def test_prices_that_cannot_be_bet_on_get_a_message(bet, quotes, options, message):
    with pytest.raises(InputError, match=message):
        bet(quotes, **options)


def test_euro_2016s_prices_settle_on_portugal(shared):
    result = simulate("euro-2016", "elo", runs=20_000, outrights="euro-2016", price="best")
    bets = result.outrights.bets
    assert result.outrights.prices["price"].count() == 24
    assert bets.filter(status="won")["selection"].to_list() == ["Portugal"]
    stake, price = bets.filter(status="won").select("stake", "price").row(0)
    assert result.summary["final_bankroll"] == pytest.approx(100 - bets["stake"].sum() + stake * price)


@pytest.mark.parametrize(
    ("header", "written", "options"),
    [
        ("time", "2030-06-10 10:00", {"timezone": "America/New_York"}),
        ("time", "10/06/2030 14:00", {"date_order": "day-first"}),
        ("seen", "2030-06-10 14:00", {"columns": "time=seen"}),
        ("seen", "2030-06-10 14:00", {"columns": "seen=time"}),
    ],
)
def test_a_prices_time_is_read_as_the_options_say(bet, header, written, options):
    quotes = prices({"Ash": 1.5, "Birch": 2.5}, None).with_columns(pl.lit(written).alias(header))
    placed = [
        bet(quotes, as_of=f"{FINAL_DAY}T{clock}", strategy="flat", runs=1000, **options).summary["bets"]
        for clock in ("13:59", "14:01")
    ]
    assert placed == [0, 1]


def test_a_lay_price_is_not_backed(bet):
    backs = prices({"Ash": 1.9, "Birch": 1.9}).with_columns(side=pl.lit("back"))
    lays = prices({"Birch": 2.3}, MORNING.replace(hour=10)).with_columns(side=pl.lit("lay"))
    result = bet(pl.concat([backs, lays]), runs=5000)
    assert result.outrights.prices["price"].drop_nulls().to_list() == [1.9, 1.9]
    assert (result.summary["bets"], result.summary["counts"]) == (0, {"lay price": 1})


@pytest.mark.parametrize("title", ["Winner", "outrights", "World Cup 2030 - Winner"])
def test_only_the_title_market_is_bet_on(bet, title):
    markets = {title: {"Ash": 1.5, "Birch": 2.5}, "Group A Winner": {"Ash": 9.0}, "Top scorer": {"Kim": 5.0}}
    offered = pl.concat(
        prices(by_team, None, name).with_columns(market_type=pl.lit("outright"), market_name=pl.lit(name))
        for name, by_team in markets.items()
    )
    result = bet(offered.with_columns(time=MORNING), strategy="flat:stake=10", price="best")
    assert result.outrights.bets.select("selection", "price").rows() == [("Birch", 2.5)]
    assert result.summary["counts"]["price of another market"] == 2
    assert bet(offered, as_of=None).outrights.prices["price"].max() == 2.5
    with pytest.raises(InputError, match="no market is the title's: Group A Winner, Top scorer"):
        bet(offered[2:])


@pytest.mark.parametrize("strategy", ["kelly", "flat:stake=10"])
def test_no_more_is_staked_than_is_on_offer(bet, strategy):
    offered = prices({"Ash": 1.5, "Birch": 2.5}).with_columns(size=pl.Series([None, 1.25]))
    assert bet(offered, strategy=strategy).outrights.bets["stake"].to_list() == pytest.approx([1.25])


def test_kelly_hedges_only_the_stake_that_is_on_offer(bet):
    offered = prices({"Ash": 1.9, "Birch": 2.2}).with_columns(size=pl.Series([None, 1.0]))
    bets = bet(offered, strategy="kelly:fraction=1", screen=False).outrights.bets
    assert bets.select("selection", "stake").rows() == [("Birch", pytest.approx(1))]


@pytest.mark.parametrize(
    ("columns", "options", "profit"),
    [
        ({"side": ["lay", "back"]}, {}, 14.25),
        ({"market": ["outrights_lay", "outrights"]}, {}, 14.25),
        ({"side": ["lay", "back"]}, {"commission": 0}, 15),
        ({"side": ["lay", "back"], "commission": [None, 0.02]}, {}, 14.7),
    ],
)
def test_a_venue_that_lays_the_title_charges_commission(bet, columns, options, profit):
    offered = prices({"Ash": 3.0, "Birch": 2.5}, bookmaker="Orbit").hstack(pl.DataFrame(columns))
    assert bet(offered, strategy="flat:stake=10", **options).summary["profit"] == pytest.approx(profit)


@pytest.mark.parametrize(
    "name", ["Outright Betting", "Africa Cup of Nations Winner", "soccer_fifa_world_cup_winner", "futures"]
)
def test_a_table_of_one_market_may_name_any_tournament(name):
    assert load_outrights(prices(FIELD).with_columns(market=pl.lit(name)))["market"].eq("outright").all()


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (
            {"market_type": ["outright"] * 2, "market_name": ["Group A Winner"] * 2},
            "no market is the title's",
        ),
        ({"market": ["Golden Boot Winner"] * 2}, "no market is the title's"),
        ({"market": ["Euro 2028 Winner", "World Cup 2030 Winner"]}, "several tournaments"),
        ({"market": ["Euro 2028 Winner", "Euro 2032 Winner"]}, "several tournaments"),
    ],
)
def test_another_prize_is_not_taken_for_the_title(columns, message):
    with pytest.raises(InputError, match=message):
        load_outrights(prices({"Ash": 3.0, "Birch": 2.5}).hstack(pl.DataFrame(columns)))


def test_bookmakers_may_each_name_the_title_their_way():
    names = [
        "Winner",
        "Outright",
        "Euro 2028 Winner",
        "UEFA Euro Winner",
        "Euro 28 Winner",
        "Tournament Winner",
    ]
    assert load_outrights(prices(FIELD).with_columns(market=pl.Series(names)))["market"].eq("outright").all()
