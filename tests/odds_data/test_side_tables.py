import polars as pl
import pytest

from odds_data import load, load_outrights, load_rankings, load_squads
from tests.odds_data.samples import utc


@pytest.mark.parametrize("day", ["2020-02-20", "43881"])
def test_a_release_is_ranked_by_points_and_known_when_its_day_is_over(write, day):
    ranks = load_rankings(write("ranks.csv", f"team,total_points,date\nPeru,15,{day}\n   \nUSA,17,{day}\n"))
    over = utc("2020-02-20 23:59:59")
    assert ranks.select("team", "time", "rank").rows() == [("United States", over, 1), ("Peru", over, 2)]


def test_an_empty_timed_price_is_a_withdrawal(write):
    long = "time,bookmaker,team,price\n2016-06-01 10:00,X,Wales,81\n2016-06-09 10:00,X,Wales,\n"
    wide = "time,bookmaker,Wales,Peru\n2016-06-01 10:00,X,81,9\n2016-06-09 10:00,X,,8\n"
    for text in (long, wide):
        assert load_outrights(write("title.csv", text)).filter(team="Wales").select(
            "time", "price"
        ).rows() == [
            (utc("2016-06-01 10:00"), 81),
            (utc("2016-06-09 10:00"), None),
        ]


def test_an_empty_undated_price_is_no_quote(write):
    assert load_outrights(write("title.csv", "team,odds\nWales,80/1\nPeru,\n")).rows() == [
        ("book", "Wales", 81)
    ]


def test_the_published_tables_name_the_same_teams(shared):
    outrights, squads, ranks = load_outrights(), load_squads(), load_rankings()
    assert set(outrights["team"]) == set(squads["team"]) < set(ranks["team"])
    assert squads["team"].value_counts()["count"].to_list() == [23] * 24
    before_the_world_cup = ranks.filter(pl.col("time").dt.date() == pl.date(2018, 6, 7))
    assert before_the_world_cup["team"].to_list()[:3] == ["Germany", "Brazil", "Belgium"]


def test_each_team_that_fifa_ranks_is_spelt_as_in_the_results(shared):
    assert set(load_rankings()["team"]) <= set(load("international").teams)
