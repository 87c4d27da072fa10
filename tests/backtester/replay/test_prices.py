from math import log

import pytest

from backtester import InputError, run
from tests.builders import at, book, dataset, match, quote


def struck(quotes, selection="home", **options):
    result = run(dataset(match(quotes=quotes)), "uniform", f"always:selection={selection}", **options)
    return result.bets.select("bookmaker", "price").rows()


def home_prices(**prices):
    return [quote("home", price, bookmaker=name) for name, price in prices.items()]


def test_the_default_is_the_lower_middle_quote_and_the_ledger_names_its_bookmaker():
    quotes = home_prices(A=2.3, B=2.0, C=2.1, D=2.2)
    assert struck(quotes) == [("C", 2.1)]
    assert struck(quotes, price="best") == [("A", 2.3)]
    assert struck(quotes, price="best", bookmakers="b,d") == [("D", 2.2)]


def test_prices_are_compared_net_of_commission():
    assert struck(home_prices(Smarkets=2.04, B=2.0), price="best") == [("B", 2.0)]


def test_market_wide_columns_are_not_bookmakers():
    assert struck(home_prices(Max=2.5, Avg=2.2, B=2.0), price="best") == [("B", 2.0)]
    assert struck(home_prices(Max=2.5, Avg=2.2), price="best") == [("Avg", 2.2)]
    assert struck(home_prices(Max=2.5)) == []
    assert struck(home_prices(Max=2.5, B=2.0), bookmakers="Max") == [("Max", 2.5)]


def test_of_two_quotes_at_one_instant_the_worse_stands():
    twice = [quote("home", price, at("10:00")) for price in (2.0, 2.2)]
    assert struck(twice) == struck(twice[::-1]) == [("book", 2.0)]


def test_an_unknown_bookmaker_or_market_is_named():
    with pytest.raises(InputError, match=r"Unknown bookmaker 'Bet366'.*Bet365"):
        struck(home_prices(Bet365=2.0), bookmakers="Bet366")
    with pytest.raises(InputError, match=r"no total prices. It has: 1x2"):
        struck(home_prices(Bet365=2.0), market="total")


def honest(time=None):
    return [each for name in "AB" for each in book(1.3, 5.5, 11, bookmaker=name, time=time)]


@pytest.mark.parametrize(
    ("prices", "reason", "count"),
    [
        ((11.5, 5.6, 1.26), "quote with the sides swapped", 3),
        ((13.0, 5.5, 11.0), "book that sums well under 1", 3),
        ((1.0, 5.5, 11.0), "price of 1 or less", 1),
    ],
)
def test_quotes_that_cannot_be_real_are_set_aside_and_listed(prices, reason, count):
    result = run(
        dataset(match(quotes=honest() + book(*prices, bookmaker="C"))), "uniform", "always", price="best"
    )
    assert result.bets["price"].to_list() == [1.3]
    assert result.summary["counts"] == {reason: count}
    assert result.set_aside["reason"].to_list() == [reason] * count


def test_the_highest_prices_may_sum_a_little_under_1_but_not_far():
    assert struck(book(2.2, 4, 4.4, bookmaker="Max"), bookmakers="Max") == [("Max", 2.2)]  # 0.93
    assert struck(book(22, 4, 4.4, bookmaker="Max"), bookmakers="Max") == []  # 0.52


def test_the_screen_can_be_turned_off():
    assert struck(honest() + book(11.5, 5.6, 1.26, bookmaker="C"), price="best", screen=False) == [
        ("C", 11.5)
    ]


def test_the_screen_does_not_use_later_quotes():
    alone_at_first = book(11.5, 5.6, 1.26, bookmaker="C", time=at("10:00")) + honest(at("14:30"))
    assert struck(alone_at_first) == [("C", 11.5)]


def test_closing_value_is_against_pinnacle_whatever_is_bet_with_and_else_the_consensus():
    early, late = at("10:00"), at("14:50")
    soft = book(2.2, 3.5, 3.5, bookmaker="B", time=early) + book(
        2.5, 10 / 3, 10 / 3, bookmaker="B", time=late
    )

    def value(quotes):
        return run(dataset(match(quotes=quotes)), "uniform", "always", bookmakers="B").summary["clv"]

    assert value(soft + book(2, 4, 4, bookmaker="PS", time=late)) == pytest.approx(2.2 * 0.5 - 1)
    assert value(soft + book(2, 4, 4, bookmaker="PS", time=late, suspect=True)) == pytest.approx(
        2.2 * 0.4 - 1
    )


def test_the_markets_log_loss_is_on_the_matches_that_it_priced():
    data = dataset(match(quotes=book(1.8, 3.6, 3.6)), match((0, 0)))
    summary = run(data, "uniform", devig="proportional").summary
    assert (summary["matches"], summary["priced_matches"]) == (2, 1)
    assert summary["market_log_loss"] == pytest.approx(log(2))
    assert summary["priced_log_loss"] == pytest.approx(log(3))
