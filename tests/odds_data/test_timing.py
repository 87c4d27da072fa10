from datetime import UTC, datetime

import pytest

from backtester import run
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


def test_beside_a_timing_a_snapshot_is_still_the_match_s(write):
    rows = "".join(f"2024-03-02,Ayr,Bury,2024-03-01,home,2,{timing}\n" for timing in ("snapshot", "close"))
    quotes = load(write("mine.csv", "kickoff,home,away,snapshot,selection,price,timing\n" + rows)).quotes
    assert quotes["time"].dt.day().to_list() == [1, 2]


@pytest.mark.parametrize("label", ["open", "3", "T-24h"])
def test_a_snapshot_s_label_is_no_time(write, label):
    write("mine/matches.csv", "match_id,kickoff,home,away\n1,2024-03-02 15:00,Ayr,Bury\n")
    odds = write(
        "mine/odds.csv", f"match_id,snapshot,date,selection,price\n1,{label},2024-03-01 09:00,home,9\n"
    )
    assert load(odds.parent).quotes["time"].to_list() == [datetime(2024, 3, 1, 9, tzinfo=UTC)]


def test_forecasts_added_to_a_dataset_s_matches_do_not_date_from_its_snapshots(write):
    header = HEADER.replace("\n", ",home_odds_close,draw_odds_close,away_odds_close\n")
    data = load(write("mine.csv", header + "2024-03-02 15:00,Ayr,Bury,1,0,3,3.5,2.4,2,3.5,4\n"))
    forecasts = data.matches.with_columns(p_home=0.6, p_draw=0.2, p_away=0.2)
    assert run(data, forecasts=forecasts, strategy="flat").bets["price"].to_list() == [2]
