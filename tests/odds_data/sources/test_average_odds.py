from odds_data import load
from tests.odds_data.samples import quoted

AVERAGES = """league,match_date,team_1,score_1,team_2,score_2,note,avg_odds_win_1,avg_odds_draw,avg_odds_win_2
Europe: Euro,6/13/2004 16:00,Ayr,2,Bury,1,,3.5,5.5,
Europe: Euro,6/14/2004 16:00,Cork,9,Derry,0,,,27,80
Europe: Euro,6/15/2004 16:00,Elgin,1,Forfar,0,,,,
"""


def test_prices_that_may_have_moved_up_into_a_gap_are_not_read(write):
    dataset = load(write("averages.csv", AVERAGES))
    assert sorted(quoted(dataset, "selection", "price")) == [("away", 80), ("draw", 27)]
    assert dataset.matches["home_score"].to_list() == [2, 9, 1]
    assert dataset.set_aside["reason"].to_list() == ["prices that may be in the wrong columns"]
