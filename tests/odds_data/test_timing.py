from datetime import UTC, datetime

import pytest

from odds_data import load

HEADER = "kickoff,home,away,home_score,away_score,home_odds_open,draw_odds_open,away_odds_open\n"


@pytest.mark.parametrize("order", [1, -1])
def test_of_a_team_s_two_matches_on_one_date_either_may_follow_the_other(write, order):
    rows = [f"2024-03-02,{sides},1,0,2,3.5,4\n" for sides in ("Ayr,Bury", "Clyde,Ayr", "Derby,Elgin")]
    matches = load(write("mine.csv", HEADER + "".join(rows[::order]))).matches
    assert matches["snapshot"].to_list() == [datetime(2024, 3, day, 12, tzinfo=UTC) for day in (2, 2, 1)]


def test_a_column_named_snapshot_says_when_a_price_was_known(write):
    write("mine/matches.csv", "match_id,kickoff,home,away\n1,2024-03-02 15:00,Ayr,Bury\n")
    odds = write(
        "mine/odds.csv", "match_id,snapshot,bookmaker,selection,price\n1,2024-03-02 16:20,X,home,9\n"
    )
    assert load(odds.parent).quotes["time"].to_list() == [datetime(2024, 3, 2, 16, 20, tzinfo=UTC)]
