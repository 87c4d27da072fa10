import csv
import io
from collections import Counter

import pytest

import backtester
from odds_data import load
from tests.odds_data.samples import EXTRA_LEAGUE, LEAGUE, quoted, reasons, utc

HEADER = "Div,Date,HomeTeam,AwayTeam,FTHG,FTAG"


def test_plain_columns_are_the_snapshot_and_a_c_marks_the_close(write):
    assert quoted(load(write("N1.csv", LEAGUE)), "time", "price", selection="home")[:4] == [
        (utc("2024-01-12 17:00"), 2.1),
        (utc("2024-01-14 14:00"), 2.0),
        (utc("2024-01-16 13:00"), 1.8),
        (utc("2024-01-17 19:45"), 1.7),
    ]


def test_a_second_match_in_one_window_is_priced_after_the_first_result(write):
    rows = "E2,26/12/09,Ayr,Bury,1,0,2.1\nE2,28/12/09,Cork,Ayr,1,0,2.2\n"
    first, second = load(write("E2.csv", f"{HEADER},B365H\n{rows}")).matches.rows(named=True)
    assert first["result_time"] < second["snapshot"] <= second["kickoff"]


def test_codes_that_look_like_others(write):
    text = f"{HEADER},VCH,CLH,BFD,BFDH,VCCH,P>2.5\nB1,16/08/25,Ayr,Bury,1,0,2.1,2.2,3.3,2.4,2.5,1.9\n"
    assert set(
        quoted(load(write("B1.csv", text)), "bookmaker", "selection", "timing", "price", "suspect")
    ) == {
        ("VC", "home", "snapshot", 2.1, False),
        ("CL", "home", "snapshot", 2.2, False),
        ("BF", "draw", "snapshot", 3.3, False),
        ("BFD", "home", "snapshot", 2.4, False),
        ("VC", "home", "close", 2.5, False),
        ("PS", "over", "snapshot", 1.9, True),
    }


def test_an_extra_league_has_only_closing_prices_whatever_its_headers(write):
    dataset = load(write("NOR.csv", EXTRA_LEAGUE))
    assert set(quoted(dataset, "bookmaker", "timing")) == {
        ("PS", "close"),
        ("Max", "close"),
        ("Avg", "close"),
    }
    assert dataset.matches.select("competition", "kickoff", "status").rows() == [
        ("Norway Eliteserien", utc("2019-04-14 16:00"), "played"),
        ("Norway Eliteserien", utc("2020-06-21 16:00"), "unplayed"),
    ]


def test_the_faults_of_published_files(write):
    rows = [
        "Div,Date,HT,AT,FTHG,FTAG,FTR,,WHH,WHD,WHA,,",
        "G1,01/02/04,Ayr ,Bury\xa0,1,0,H,,#REF!,0,3.5,,,,,,",
        "G1,02/02/2004,Ayr,Cork,2,2,A",
        "G1,,Deal,Cork,2,2,D",
        "G1,08/02/04,Cork,Bury,,,",
        ",,,,,,,,,,,,",
    ]
    dataset = load(write("G1.csv", "\r\n".join(rows).encode("cp1252")))
    assert dataset.teams.to_list() == ["Ayr", "Bury", "Cork"]
    assert dataset.matches["kickoff"].dt.month().to_list() == [2, 2, 2]
    assert quoted(dataset, "selection", "price") == [("away", 3.5)]
    assert reasons(dataset) == {
        "unreadable price": 1,
        "price of 0": 1,
        "match lacks a date or a team": 1,
        "result column contradicts the score, which is used": 1,
    }


def test_a_line_that_has_slipped_into_a_price_takes_the_pair_with_it(write):
    rows = "E3,14/08/04,Ayr,Bury,1,0,1.9,1.95,-0.5\nE3,14/08/04,Cork,Deal,1,0,0.25,1.85,2\n"
    dataset = load(write("E3.csv", f"{HEADER},LBAHH,LBAHA,LBAH\n{rows}"))
    assert quoted(dataset, "match", "line", "price") == [(0, -0.5, 1.9), (0, -0.5, 1.95)]
    assert reasons(dataset) == {"price without a valid line": 2}


def test_every_row_of_every_league_file_is_a_match(shared):
    expected, goals = Counter(), 0
    for path in (shared / "data/football-data").glob("*/*.csv"):
        for row in csv.DictReader(io.StringIO(path.read_text("latin-1"))):
            if row.get("Date"):
                expected[row["Date"][:5]] += 1
                goals += int(row.get("FTHG") or row.get("HG") or 0)
    dataset = load(
        *(folder for folder in (shared / "data/football-data").glob("*/") if folder.name != "not-data")
    )
    days = dataset.matches["kickoff"].dt.convert_time_zone("Europe/London").dt.strftime("%d/%m")
    assert Counter(days) == expected
    assert (expected.total(), dataset.matches["home_score"].sum()) == (88_588, goals)


def test_a_web_page_in_a_folder_is_counted(write):
    write("leagues/F2.csv", "<!DOCTYPE html><html></html>")
    assert reasons(load(write("leagues/N1.csv", LEAGUE).parent)) == {"file holds no matches": 1}


def test_a_season_by_its_code(shared):
    options = {"bookmakers": "B365", "devig": "proportional", "start": "2023-08-01", "end": "2024-06-30"}
    figures = backtester.run("E0", "market", train_from="2023-07-01", **options).figures
    assert (figures["matches"], figures["log_loss"]) == (380, pytest.approx(0.9092, abs=5e-5))


@pytest.mark.parametrize(("score", "status", "profit"), [("0,2", "awarded", 0), ("1,1", "played", -1)])
def test_a_win_that_a_court_awarded_pays_nothing(write, score, status, profit):
    """The match ended 1-1, and the site lists the 0-2 that Bochum were given in the next month."""
    row = f"D1,14/12/2024,Union Berlin,Bochum,{score},1.6,4.0,5.5\n"
    dataset = load(write("D1.csv", f"{HEADER},B365H,B365D,B365A\n{row}"))
    assert dataset.matches["status"].to_list() == [status]
    assert backtester.run(dataset, "uniform", "always:selection=away,stake=1").summary["profit"] == profit


@pytest.mark.parametrize(
    ("match_odds", "handicap", "doubted"),
    [
        ("1.6,4,5.5", "-0.75,1.85,2.05", False),
        ("1.6,4,5.5", "0.75,1.85,2.05", True),  # The favourite is given the start.
        ("5.5,4,1.6", "0.75,2.05,1.85", False),
        ("2.6,3.2,2.8", "-2,1.9,2", True),
        ("1.15,7.5,21", "0,1.02,15", False),
        ("1.06,13,34", "-3,1.95,1.95", False),
        (",,", "-2,1.9,2", False),
    ],
)
def test_a_handicap_that_the_match_odds_of_its_moment_contradict_is_doubted(
    write, match_odds, handicap, doubted
):
    header = f"{HEADER},B365H,B365D,B365A,AHh,B365AHH,B365AHA,B365CH,B365CD,B365CA"
    dataset = load(write("E2.csv", f"{header}\nE2,13/01/24,Ayr,Bury,1,0,{match_odds},{handicap},9,5,1.3\n"))
    assert dataset.quotes.filter("suspect")["market"].to_list() == ["handicap"] * 2 * doubted
