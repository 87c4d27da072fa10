from datetime import timedelta

import pytest

from backtester import Model, Strategy, run
from odds_data import Fixture, Quote, Result
from odds_data.sports import NFL
from tests.builders import at, book, dataset, match, quote


def back_home(data, **options):
    return run(data, "uniform", "always:stake=10", **options)


def diary_model(diary):
    class Diary(Model):
        def predict(self, fixture):
            diary.append(("predict", fixture))
            return 0.4, 0.3, 0.3

        def update(self, fixture, result):
            diary.append(("update", fixture, result))

    return Diary()


def order_of(data, **options):
    diary = []
    run(data, diary_model(diary), "flat", **options)
    return [f"{entry[0]} {entry[1].match_id}" for entry in diary]


@pytest.mark.parametrize("later_price", [2.5, 1.1, None])
def test_a_bet_takes_the_price_that_stood_at_its_time(later_price):
    quotes = [quote("home", 2.0, at("10:00")), quote("home", later_price, at("14:59"))]
    result = back_home(dataset(match(quotes=quotes)), bet_at="3h")
    assert result.summary["profit"] == 10
    assert result.bets["placed"].to_list() == [at("12:00")]


def test_a_quote_after_kick_off_is_never_the_close():
    quotes = book(2.2, 3.6, 3.6, time=at("10:00")) + book(2, 4, 4, time=at("14:59"))
    result = back_home(dataset(match(quotes=quotes + book(1.2, 8, 20, time=at("15:20")))))
    assert result.bets["closing_price"].to_list() == pytest.approx([2.0])
    assert result.summary["clv"] == pytest.approx(2.2 * 0.5 - 1)
    assert result.summary["counts"]["quote that may be in play"] == 3


@pytest.mark.parametrize(("bet_at", "prices"), [("3d", []), ("44h", [2.0]), (None, [2.0]), ("close", [1.8])])
def test_a_sunday_match_shows_its_snapshot_from_friday_and_its_close_at_kick_off(bet_at, prices):
    quotes = book(2, 3.5, 4, timing="snapshot") + book(1.8, 3.7, 4.6, timing="close")
    sunday = match(kickoff=at("15:00", days=1), snapshot=at("17:00", days=-1), quotes=quotes)
    assert back_home(dataset(sunday), bet_at=bet_at).bets["price"].to_list() == prices


def test_a_snapshot_at_the_nominal_kick_off_still_comes_before_the_close():
    quotes = book(2.2, 3.5, 3.5, timing="snapshot") + book(2, 4, 4, timing="close")
    result = back_home(dataset(match(kickoff=at("12:00"), timed=False, snapshot=at("12:00"), quotes=quotes)))
    assert result.bets.select("price", "closing_price").row(0) == pytest.approx((2.2, 2.0))


def test_a_closing_line_replaces_the_same_bookmakers_snapshot_line():
    def line(value, timing):
        return [quote(side, 1.95, market="handicap", line=value, timing=timing) for side in ("home", "away")]

    data = dataset(match(snapshot=at("13:00"), quotes=line(-0.5, "snapshot") + line(-1.0, "close")))
    assert back_home(data, market="handicap", bet_at="close").bets["line"].to_list() == [-1.0]
    early = back_home(data, market="handicap")
    assert early.bets["line"].to_list() == [-0.5]
    assert early.summary["clv"] is None


@pytest.mark.parametrize("reverse", [False, True])
def test_matches_that_share_a_date_do_not_know_each_others_result(reverse):
    day = {"kickoff": at("12:00"), "timed": False}
    matches = [
        match(match_id="final", home="A", away="C", **day),
        match(match_id="semi", home="A", away="B", **day),
        match(match_id="next", kickoff=at("12:00", days=1), timed=False),
    ]
    order = order_of(dataset(*matches[:: -1 if reverse else 1]))
    assert order[:5] == ["predict semi", "predict final", "update semi", "update final", "predict next"]


def test_at_one_instant_a_decision_comes_before_a_result():
    data = dataset(match(kickoff=at("13:00")), match(kickoff=at("16:00")), match(kickoff=at("16:01")))
    assert order_of(data)[:4] == ["predict m0", "predict m1", "update m0", "predict m2"]


def test_a_match_that_can_go_to_extra_time_takes_three_hours():
    data = dataset(match(kickoff=at("13:00"), extra_time_possible=True), match(kickoff=at("16:30")))
    assert order_of(data)[:2] == ["predict m0", "predict m1"]


def test_an_early_nfl_game_still_holds_its_stake_in_the_afternoon():
    cash = []

    class Watch(Strategy):
        def stakes(self, market, account):
            cash.append((account.cash, account.bankroll, len(account.open_bets)))
            return {"home": 10}

    line = [quote(side, 1.9, at("09:00"), market="moneyline") for side in ("home", "away")]
    games = [match((24, 10), at(clock), line) for clock in ("13:00", "16:25")]
    run(dataset(*games, sport=NFL), "uniform", Watch())
    assert cash == [(100, 100, 0), (90, 100, 1)]


def test_an_undeclared_column_reaches_a_plug_in_only_with_the_result():
    diary = []
    run(dataset(match(**{"statistic:winner": "H0", "feature:rain": 3})), diary_model(diary), "flat")
    (_, fixture), (_, _, result) = diary
    assert dict(fixture.features) == {"rain": 3}
    assert "winner" not in repr(fixture)
    assert dict(result.statistics) == {"winner": "H0"}


def test_a_model_gets_prices_only_if_it_asks_and_closing_prices_with_the_result():
    data = dataset(match(quotes=book(4, 4, 2, time=at("10:00")) + book(2, 4, 4, time=at("14:30"))))
    diary = []
    model = diary_model(diary)
    run(data, model, "flat")
    type(model).uses_prices = True
    run(data, model, "flat")
    assert diary[0][1].prices is None
    assert diary[2][1].prices == pytest.approx((4, 4, 2))
    assert diary[1][2].closing["1x2", None, "home"] == pytest.approx(2)


@pytest.mark.parametrize(("stamp", "bets"), [(at("10:00", days=-1), 1), (at("10:01", days=-1), 0)])
def test_a_match_with_only_a_date_takes_no_quote_after_its_day_begins_anywhere(stamp, bets):
    data = dataset(match(kickoff=at("12:00"), timed=False, quotes=[quote("home", 2.0, stamp)]))
    assert back_home(data).summary["bets"] == bets


def test_a_quote_goes_stale_or_is_withdrawn():
    old = dataset(match(quotes=[quote("home", 2.0, at("13:59", days=-1))]))
    assert back_home(old).summary["counts"] == {"stale quote": 1, "match with no price on offer": 1}
    assert back_home(old, max_quote_age="2d").summary["bets"] == 1
    withdrawn = dataset(match(quotes=[quote("home", 2.0, at("10:00")), quote("home", None, at("11:00"))]))
    assert back_home(withdrawn).summary["bets"] == 0


def test_undated_prices_are_bet_at_the_close_and_have_no_closing_value():
    result = back_home(dataset(match(quotes=book(2, 4, 4))))
    assert result.bets["placed"].to_list() == [at("15:00")]
    assert (result.summary["clv"], result.summary["clv_coverage"]) == (None, 0)


def test_a_forecast_cannot_be_used_before_its_time():
    data = dataset(match(quotes=book(2, 4, 4, time=at("10:00")), forecast=(0.7, 0.2, 0.1, at("14:30"))))
    early = run(data, forecasts="given", strategy="flat").summary
    assert (early["matches"], early["bets"], early["counts"]["match with no forecast"]) == (0, 0, 1)
    assert run(data, forecasts="given", strategy="flat", bet_at="30m").summary["bets"] == 1


def test_an_undated_forecast_is_bet_at_the_latest_price_and_the_summary_says_so():
    quotes = book(2, 4, 4, time=at("10:00")) + book(1.6, 4.5, 6, time=at("14:59"))
    data = dataset(match(quotes=quotes, forecast=(0.7, 0.2, 0.1, None)))
    result = run(data, forecasts="given", strategy="flat")
    assert result.bets["price"].to_list() == [1.6]
    assert "latest price" in result.summary["notes"][0]
    assert run(data, forecasts="given", strategy="flat", bet_at="2h").bets["price"].to_list() == [2.0]


def test_the_period_options_choose_what_trains_and_what_is_scored():
    data = dataset(*(match(kickoff=at("15:00", days=day)) for day in range(4)))
    day = [(at("00:00") + timedelta(days=each)).date() for each in range(4)]
    assert order_of(data, train_from=day[1], start=day[2], end=day[2]) == [
        "update m1",
        "predict m2",
        "update m2",
    ]
    summary = run(data, "uniform", tuned_until=day[1]).summary
    assert summary["matches_in_tuning_period"] == 2


@pytest.mark.parametrize("status", ["void", "awarded"])
def test_a_void_or_awarded_match_is_neither_scored_nor_learned(status):
    data = dataset(match((3, 0), status=status))
    assert order_of(data) == ["predict m0"]
    assert run(data, "uniform").summary["matches"] == 0


def test_events_give_quotes_then_decisions_then_results():
    data = dataset(
        match(kickoff=at("13:00")), match(kickoff=at("16:00"), quotes=[quote("home", 2.0, at("15:00"))])
    )
    events = [(type(event), event.match_id) for event in data.events()]
    assert events == [(Fixture, "m0"), (Quote, "m1"), (Fixture, "m1"), (Result, "m0"), (Result, "m1")]


def test_every_quote_shows_each_move_and_what_is_held():
    seen = []

    class Chase(Strategy):
        def stakes(self, market, account):
            seen.append((market.offer("home").price, [bet.offer.price for bet in account.held(market)]))
            return {"home": 1}

    moves = [
        quote("home", price, at(clock)) for price, clock in ((2.0, "10:00"), (2.1, "11:00"), (9.0, "15:30"))
    ]
    data = dataset(match(quotes=moves))
    assert run(data, "uniform", Chase(), bet_at="every-quote").summary["matches"] == 1
    assert seen == [(2.0, []), (2.1, [2.0])]
    assert back_home(data, bet_at="every-quote").summary["bets"] == 1


@pytest.mark.parametrize("bet_at", ["close", "every-quote"])
def test_one_bookmaker_s_close_cannot_be_bet_against_another_s_snapshot(bet_at):
    quotes = book(2, 3.6, 4, timing="snapshot", bookmaker="B365")
    quotes += book(2, 3.7, 4.1, timing="snapshot", bookmaker="PS")
    quotes += book(1.7, 4, 5.5, timing="close", bookmaker="PS")
    saturday = match(snapshot=at("17:00", days=-1), quotes=quotes)
    result = run(dataset(saturday), "market", "sharp-soft", bet_at=bet_at)
    assert result.bets.is_empty()
    assert result.summary["counts"]["snapshot price that the close has overtaken"] == 3
