"""One match under two ids."""

import pytest

import backtester
from odds_data import load
from tests.odds_data.samples import quoted, reasons

HEADER = "match_id,kickoff,home,away,home_score,away_score,home_odds,draw_odds,away_odds\n"
FIRST = "9,2024-03-02 15:00,Ayr,Bury,2,1,3.0,3.4,2.5\n"


@pytest.mark.parametrize(
    "twin",
    [
        "10,2024-03-02 15:00,Ayr,Bury,2,1,3.0,3.4,2.5\n",
        "10,2024-03-02 15:00,Bury,Ayr,1,2,2.5,3.4,3.0\n",
        "10,2024-03-02 15:00,Ayr,Bury,,,3.2,3.4,2.5\n",
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_the_same_teams_at_one_kick_off_win_once(write, twin, order):
    dataset = load(write("mine.csv", HEADER + "".join([FIRST, twin][::order])))
    assert dataset.matches.select("match_id", "home", "home_score").rows() == [("9", "Ayr", 2)]
    assert dataset.set_aside.filter(reason="duplicate match")["match_id"].to_list() == ["10"]
    assert backtester.run(dataset, "uniform", "always:stake=10").summary["profit"] == 20


def test_two_scores_at_one_kick_off_are_both_set_aside(write):
    rows = "10,2024-03-02 15:00,Ayr,Bury,0,1,3.0,3.4,2.5\n11,2024-03-09 15:00,Bury,Ayr,0,0,2.0,3.4,4.0\n"
    dataset = load(write("mine.csv", HEADER + FIRST + rows))
    assert quoted(dataset, "price", selection="home") == [(2.0,)]
    assert reasons(dataset) == {"duplicates disagree on the score": 2}


@pytest.mark.parametrize(
    ("first", "second", "score", "noted"),
    [(" 13:00", " 17:00", "2,1", False), ("", "", "0,3", False), ("", "", "2,1", True)],
)
def test_a_double_header_is_two_matches(write, first, second, score, noted):
    rows = f"a,2024-03-02{first},Ayr,Bury,2,1,2,3,4\nb,2024-03-02{second},Ayr,Bury,{score},2,3,4\n"
    dataset = load(write("mine.csv", HEADER + rows))
    assert (sorted(dataset.matches["match_id"]), reasons(dataset)) == (["a", "b"], {})
    assert any("2024-03-02 Ayr v Bury" in note for note in dataset.notes) == noted


def test_an_odds_table_may_use_either_id(write):
    rows = "9,2024-03-02 15:00,Ayr,Bury,2,1\n10,2024-03-02 15:00,Bury,Ayr,1,2\n"
    matches = write("matches.csv", "match_id,kickoff,home,away,home_score,away_score\n" + rows)
    odds = "match_id,bookmaker,selection,price\n9,A,home,3.0\n9,A,draw,3.4\n10,B,away,3.1\n"
    dataset = load(matches, write("odds.csv", odds))
    assert sorted(quoted(dataset, "bookmaker", "price", selection="home")) == [("A", 3.0), ("B", 3.1)]
    assert reasons(dataset) == {"duplicate match": 1}
