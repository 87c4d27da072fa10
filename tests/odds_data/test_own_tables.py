import polars as pl
import pytest

import backtester
from odds_data import InputError, load, read_forecasts
from odds_data.schema import AWAY, HOME
from tests.odds_data.samples import LEAGUE, LONG, NFL, OWN, TENNIS, quoted, reasons, utc

HEADER = "date,home,away,home_score,away_score"
MATCHES = f"match_id,{HEADER}\n1,2024-03-02 15:00,Ayr,Bury,2,1\n2,2024-03-19 15:00,Bury,Cork,0,0\n"


@pytest.mark.parametrize("prices", ["2.5,2.0,1.25", "6/4,Evens,1/4", "+150,100,-400", "+150,EVEN,-400"])
def test_each_notation_of_prices(write, prices):
    text = f"{HEADER},home_odds,draw_odds,away_odds\n2024-03-02,Ayr,Bury,2,1,{prices}\n"
    assert quoted(load(write("mine.csv", text)), "price") == [(2.5,), (2.0,), (1.25,)]


def test_a_long_table_has_one_match_for_its_rows(write):
    dataset = load(write("mine.csv", LONG))
    assert dataset.matches["match_id"].to_list() == ["m1", "m2"]
    assert quoted(dataset, "bookmaker", "market", "line", "selection", "price", "size")[2:] == [
        ("Pinnacle", "total", 2.25, "over", 1.9, None),
        ("Bet365", "handicap", -0.5, "away", 1.95, None),
    ]


def test_a_folder_of_matches_and_odds(write):
    write("mine/matches.csv", MATCHES)
    rows = ["1,2024-03-01 09:00,X,Ayr,2.1", "1,2024-03-01 10:00,X,home,", "9,2024-03-01 09:00,X,home,2"]
    dataset = load(
        write("mine/odds.csv", "\n".join(["match_id,time,bookmaker,selection,price", *rows])).parent
    )
    assert quoted(dataset, "time", "selection", "price") == [
        (utc("2024-03-01 09:00"), "home", 2.1),
        (utc("2024-03-01 10:00"), "home", None),
    ]
    assert dataset.set_aside.select("reason", "row").rows() == [("unknown match id", 4)]


def test_a_run_saved_beside_the_data_is_not_read_as_data(write):
    folder = write("mine/matches.csv", OWN).parent
    before = load(folder)
    backtester.run(folder, "uniform", "flat").save(folder / "results")
    after = load(folder)
    assert (after.inputs, after.quotes.height) == (before.inputs, 12)


def test_bookmakers_and_closing_prices_from_headers(write):
    columns = (
        "pinnacle_home,pinnacle_draw,pinnacle_away,PinnacleCloseHome,PinnacleCloseDraw,PinnacleCloseAway"
    )
    dataset = load(write("mine.csv", f"{HEADER},{columns}\n2024-03-02 15:00,Ayr,Bury,2,1,2,3,4,1.9,3,5\n"))
    assert quoted(dataset, "bookmaker", "timing", "time", "price", selection="home") == [
        ("pinnacle", "snapshot", utc("2024-03-01 15:00"), 2.0),
        ("pinnacle", "close", utc("2024-03-02 15:00"), 1.9),
    ]


@pytest.mark.parametrize(
    "header", ["H,D,A", "Home Win,Draw,Away Win", "corner shop home,corner shop x,corner shop away"]
)
def test_other_headers_are_prices_only_if_they_make_a_book(write, header):
    for cells, quotes in (("1.5,4,6", 3), ("0.5,0.3,0.2", 0), ("9,4,7", 0)):
        assert (
            load(write("mine.csv", f"{HEADER},{header}\n2024-03-02,Ayr,Bury,2,1,{cells}\n")).quotes.height
            == quotes
        )


def test_both_teams_in_one_column(write):
    path = write("mine.csv", "date,match\n2024-03-02,Ayr v Bury\n2024-03-09,Saint-Lo - Deal\n")
    assert load(path).matches.select("home", "away").rows() == [("Ayr", "Bury"), ("Saint-Lo", "Deal")]


def test_the_winner_cannot_be_the_home_side(write):
    with pytest.raises(InputError, match="gives the result away"):
        load(write("mine.csv", "date,winner,loser\n2024-03-02,Ann,Bea\n"), columns="home=winner,away=loser")


def test_a_mapping_and_a_zone(write):
    path = write("mine.csv", "Wann,Heim,Gast,Tore\n2024-07-02 20:30,Ayr,Bury,2:1\n")
    dataset = load(path, columns="kickoff=Wann,home=Heim,away=Gast,score=Tore", timezone="Europe/Berlin")
    assert dataset.matches.select("kickoff", "home", "away_score").row(0) == (
        utc("2024-07-02 18:30"),
        "Ayr",
        1,
    )


@pytest.mark.parametrize("header", ["team_a,team_b", "team_h,team_a", "Team 1,Team 2", "HomeTeam,AwayTeam"])
def test_the_first_side_is_at_home(write, header):
    assert load(write("mine.csv", f"date,{header}\n2024-03-02,Ayr,Bury\n")).matches["home"][0] == "Ayr"


def test_a_team_called_a_is_not_taken_for_the_result(write):
    dataset = load(write("mine.csv", "date,home,away,result\n2024-03-02,A,B,A\n2024-03-09,B,C,H\n"))
    assert dataset.matches["outcome"].to_list() == [AWAY, HOME]


def test_own_scores_beside_the_headers_of_a_league_file(write):
    path = write("mine.csv", "Div,Date,HomeTeam,AwayTeam,HomeGoals,AwayGoals\nE0,2024-03-02,Ayr,Bury,2,1\n")
    assert load(path).matches.select("competition", "home_score").row(0) == ("E0", 2)


def test_only_declared_columns_are_features(write):
    path = write("mine.csv", f"{HEADER},rest,shots\n2024-03-02,Ayr,Bury,2,1,6,14\n")
    assert load(path, features="rest").matches.select("^.*:.*$").to_dicts() == [
        {"feature:rest": 6.0, "statistic:shots": 14.0}
    ]


@pytest.mark.parametrize(
    ("text", "column"),
    [
        *((OWN, "home_score"), (LEAGUE, "FTR"), (LEAGUE, "B365CH"), (TENNIS, "WRank"), (NFL, "result")),
        (LEAGUE.replace("\n", ",AHCh\n", 1), "AHCh"),
    ],
    ids=lambda value: value[:10],
)
def test_a_known_leak_cannot_be_declared_a_feature(write, text, column):
    with pytest.raises(InputError, match="cannot be in --features"):
        load(write("mine.csv", text), features=column)


def test_who_advanced_settles_the_market_to_qualify(write):
    text = f"{HEADER},advanced,market,selection,price\n" + "".join(
        f"2024-03-02 15:00,Ayr,Bury,1,1,Bury,to-qualify,{side},1.9\n" for side in ("home", "away")
    )
    dataset = load(write("mine.csv", text))
    assert dataset.matches.select("advances", "result_time").row(0) == (AWAY, utc("2024-03-02 18:00"))
    run = backtester.run(dataset, "uniform", "always:selection=away,stake=10", market="to-qualify")
    assert run.bets["profit"].to_list() == [pytest.approx(9)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2.1,", "abc,", r"row 2, column 'home_odds': 'abc' is not a valid price"),
        ("2.1,", "-2.1,", r"row 2, column 'home_odds'.*--odds-format"),
        ("2024-03-09", "2024-02-30", r"row 3, column 'kickoff': '2024-02-30 17:30' is not a valid date"),
        (",1,3,", ",1.5,3,", r"row 4, column 'home_score'.*whole number"),
        (",1,3,", ",1,,", r"row 4, column 'away_score'.*both scores or neither"),
        ("Köln,Málaga", "Köln,Köln", r"row 2.*cannot play itself"),
        ("Köln,Málaga", ",Málaga", r"row 2, column 'home': the team is missing"),
        ("3.75", "3,75", r"row 2: the row has more cells than the header"),
        ("kickoff,", "kikoff,", r'missing column kickoff.*--columns "kickoff=kikoff"'),
        ("neutral", "Home", r"two columns are called"),
        (OWN, "", r"the file is empty"),
        (OWN, "<html><body>Not found</body></html>", r"a web page"),
    ],
    ids=lambda value: value[:16],
)
def test_a_mistake_is_named_with_its_place(write, old, new, message):
    with pytest.raises(InputError, match=f"^mine.csv.*{message}"):
        load(write("mine.csv", OWN.replace(old, new)))


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("euro-2021", {}, "Did you mean 'euro-202"),
        (42, {}, "Cannot read data from a int"),
        ("E0", {"timezone": "Europe/Londn"}, "Did you mean 'Europe/London'"),
        ("E0", {"sprot": "nfl"}, "Did you mean 'sport'"),
    ],
)
def test_a_mistaken_name(source, options, message):
    with pytest.raises(InputError, match=message):
        load(source, **options)


@pytest.mark.parametrize(
    "row",
    [
        "match_id,p_home,p_draw,p_away\n2,0.5,0.3,0.2",
        "match_id,p_home,p_draw,p_away\n2,50%,30%,20%",
        "date,home,away,p_home,p_draw,p_away\n2024-03-19,Cork,BURY,0.2,0.3,0.5",
        "id,date,home,away,p_home,p_draw,p_away\n1,2024-03-19,Bury,Cork,0.5,0.3,0.2",
        "team_a,team_b,p_home,p_draw,p_away\nCork,Bury,0.2,0.3,0.5",
        "Home,Away,Home Win,Draw,Away Win\nBury,Cork,50%,30%,20%",
    ],
)
def test_forecasts_find_their_match(write, row):
    forecasts, set_aside, _ = read_forecasts(write("mine.csv", row), load(write("matches.csv", MATCHES)))
    assert (forecasts.rows(), set_aside.height) == ([(1, None, 0.5, 0.3, 0.2)], 0)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("match_id,p_home,p_draw,p_away\n2,0.5,0.4,0.3", "row 2: the probabilities sum to 1.2"),
        ("match_id,p_home,p_away\n2,0.5,0.5\n2,0.4,0.6", "two different forecasts"),
        ("match_id,p_home,p_away\n7,0.5,0.5", "none of its forecasts"),
        ("home,away,p_home,p_away\nAyr,Bury,0.5,0.5", "row 2: Ayr v Bury is played more than once"),
    ],
)
def test_bad_forecasts(write, rows, message):
    dataset = load(write("matches.csv", MATCHES + "3,2024-04-02 15:00,Ayr,Bury,0,1\n"))
    with pytest.raises(InputError, match=message):
        read_forecasts(write("mine.csv", rows), dataset)


def test_a_note_under_the_table_is_counted(write):
    assert reasons(load(write("mine.csv", OWN + "Prices from the paper\n"))) == {"row is not a match": 1}


def test_a_frame_is_left_as_it_was():
    frame = pl.DataFrame({"Date": ["2024-03-02"], "Home": ["Ayr"], "Away": ["Bury"]})
    load(frame)
    assert frame.columns == ["Date", "Home", "Away"]
