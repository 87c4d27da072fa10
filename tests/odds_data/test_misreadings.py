"""Tables that a reader could take for something else without any error."""

from datetime import datetime
from decimal import Decimal

import polars as pl
import pytest
import xlsxwriter

from odds_data import InputError, load, read_forecasts
from odds_data.schema import AWAY, HOME
from tests.odds_data.samples import quoted, reasons, utc

HEADER = "kickoff,home,away,home_score,away_score"
MATCH = "2024-03-02 15:00,Ayr,Bury"
MATCHES = f"match_id,{HEADER}\n1,{MATCH},1,1\n"
LEAGUE = "Div,Date,HomeTeam,AwayTeam,FTHG,FTAG"
LATE = "2024-03-02 15:30"


@pytest.fixture
def with_odds(write):
    return lambda text: load(write("matches.csv", MATCHES), write("odds.csv", text))


@pytest.mark.parametrize(
    "text",
    [
        "match_id,date,time,selection,price\n1,2024-03-02,15:30,home,9",
        f"match_id,datetime,selection,price\n1.0,{LATE},AYR,9",
        f"match_id,home,away,time,selection,price\n1,Ayr,Bury,{LATE},home,9",
        f"match_id,home,away,time,bookmaker,home_odds,away_odds\n1,Ayr,Bury,{LATE},X,9,2",
        f"match_id,time,home,draw,away\n1,{LATE},9,4.5,1.3",
        f"match_id,time,B365H,B365D,B365A\n1,{LATE},9,4.5,1.3",
    ],
)
def test_a_price_from_after_kickoff_is_not_the_close(with_odds, text):
    assert quoted(with_odds(text), "timing", "time", "price", selection="home") == [("stamped", utc(LATE), 9)]


def test_the_date_of_the_match_is_not_the_time_of_a_price(with_odds):
    assert quoted(with_odds("match_id,date,selection,price\n1,2024-03-02,home,2"), "timing") == [("close",)]


@pytest.mark.parametrize(
    ("text", "markets"),
    [
        ("line\n1,home,2,0\n1,draw,3,0\n1,away,4,0", {"1x2"}),
        ("handicap\n1,home,3.5,-1.5\n1,away,1.3,-1.5", {"handicap"}),
        ("market\n1,home,2.5,Match Odds", {"1x2"}),
        ("market\n1,home,2.5,\n1,away,3,", {"1x2"}),
        ("market\n1,home,1.9,h2h\n1,away,1.9,h2h", {"moneyline"}),
        ("market\n1,12,1.3,double chance", {"double-chance"}),
    ],
)
def test_the_market_that_is_meant(with_odds, text, markets):
    assert set(with_odds(f"match_id,selection,price,{text}").quotes["market"]) == markets


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"seen\n1,home,2,{LATE}", '--columns "time=seen"'),
        ("time\n1,home,2,15:30", "times of day but no dates"),
        ("line\n1,home,1.9,-0.5\n1,away,1.9,0.5", "row 3: the away side's handicap"),
        ("size\n1,home,+150,\n1,away,2.5,", r"'\+150' is not a valid price"),
        (f"time,home,away\n1,home,2,{LATE},Bury,Ayr", "has another home side"),
    ],
)
def test_prices_in_doubt_are_refused(with_odds, text, message):
    with pytest.raises(InputError, match=message):
        with_odds(f"match_id,selection,price,{text}")


def test_an_unread_column_of_quotes_is_named(with_odds):
    assert "not read: period" in with_odds("match_id,selection,price,period\n1,home,2,1H").notes[0]


@pytest.mark.parametrize(
    "columns", [f"home,away,time\nAyr,Bury,{LATE}", "match_id,date,time\n1,2024-03-02,15:30"]
)
def test_a_forecast_keeps_its_time(write, columns):
    text = "p_home,p_draw,p_away," + columns.replace("\n", "\n0.5,0.2,0.3,")
    forecasts, _, _ = read_forecasts(write("mine.csv", text), load(write("matches.csv", MATCHES)))
    assert forecasts["time"].to_list() == [utc(LATE)]


def test_an_id_from_another_numbering_is_told_by_its_kickoff(write):
    path = write("mine.csv", "id,kickoff,p_home,p_away\n1,2024-05-02 15:00,0.5,0.5")
    with pytest.raises(InputError, match="none of its forecasts"):
        read_forecasts(path, load(write("matches.csv", MATCHES)))


def test_forecasts_of_football_need_the_draw(write):
    with pytest.raises(InputError, match="missing column p_draw"):
        read_forecasts(write("mine.csv", "id,p_home,p_away\n1,0.5,0.5"), load(write("matches.csv", MATCHES)))


def test_seasons_that_each_number_their_matches_from_one(write):
    for year, price in (("2023", 2), ("2024", 3)):
        write(f"all/matches-{year}.csv", MATCHES.replace("2024", year))
        folder = write(f"all/odds-{year}.csv", f"match_id,selection,price\n1,home,{price}").parent
    assert quoted(load(folder), "match", "price") == [(0, 2), (1, 3)]
    write("all/more.csv", "match_id,selection,price\n1,away,4")
    with pytest.raises(InputError, match=r"more\.csv: the match_id '1' is one match in"):
        load(folder)


def test_files_with_byte_order_marks_pasted_end_to_end(write):
    assert load(write("mine.csv", f"\ufeff{HEADER}\n{MATCH},1,0\n" * 2)).matches.height == 1


def test_a_pandas_column_of_numbers_and_text():
    pandas = pytest.importorskip("pandas")
    columns = {"date": "2024-03-02", "home": ["A", "B"], "away": "C", "1": [2.5, "-"], "X": 3.0, "2": 3.0}
    assert quoted(load(pandas.DataFrame(columns)), "price", selection="home") == [(2.5,)]


def test_only_a_bookmakers_prices_for_the_match_are_quotes(write):
    books = ("B365{}", "B365C{}", "my_odds_{}", "odds_1h_{}")
    header = ",".join(book.format(side) for book in books for side in "HDA")
    dataset = load(write("mine.csv", f"{HEADER},{header}\n{MATCH},1,1,2,3,4,2.1,3,4,2,4,4,3,2,5"))
    assert quoted(dataset, "timing", "price", selection="home") == [("snapshot", 2), ("close", 2.1)]


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        (f"{HEADER},status\n{MATCH},0,0,scheduled", None),
        (f"{HEADER},status\n{MATCH},P,P,postponed", None),
        (f"kickoff,home,away,home_points,away_points,score\n{MATCH},40,12,0-1", AWAY),
        (f"kickoff,team_a,team_b,winner\n{MATCH},A", HOME),
    ],
)
def test_the_result_that_is_meant(write, text, outcome):
    assert load(write("mine.csv", text)).matches["outcome"].to_list() == [outcome]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,home,away,score,winner" + "\n2024-03-02,Ann,Bea,2-0,Bea" * 3, "not the winner's"),
        ("date,home,away\n24-03-02,A,B\n24-03-16,A,B\n24-03-23,A,B", "--date-order year-first"),
        (f"kickoff,home,away,time\n{MATCH},10:00", "another time of day"),
        (f"{LEAGUE}\nE2,13/01/09,A,B,1,0\nDiv,Date,Time,HomeTeam,AwayTeam,FTHG", "row 3: a second header"),
    ],
)
def test_matches_in_doubt_are_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        load(write("mine.csv", text))


@pytest.mark.parametrize(
    ("ours", "theirs", "joined"), [("", "scheduled", "played"), ("played", "awarded", "awarded")]
)
def test_the_status_of_a_joined_match(write, ours, theirs, joined):
    results = write("results.csv", f"{HEADER},status\n{MATCH},3,0,{ours}")
    other = write("other.csv", f"kickoff,home,away,status\n{MATCH},{theirs}")
    assert load(results, other).matches["status"].to_list() == [joined]


def test_a_header_that_says_utc_is_in_utc(write):
    dataset = load(write("mine.csv", f"kickoff_utc,home,away\n{MATCH}"), timezone="Asia/Tokyo")
    assert dataset.matches["kickoff"][0] == utc("2024-03-02 15:00")


def test_one_match_in_league_files_with_and_without_times(write):
    dated = write("a.csv", f"{LEAGUE}\nE2,02/03/24,Ayr,Bury,1,0")
    dataset = load(dated, write("b.csv", f"{LEAGUE},Time\nE2,02/03/24,Ayr,Bury,1,0,15:00"))
    assert (dataset.matches["timed"].to_list(), reasons(dataset)) == ([True], {"duplicate match": 1})


@pytest.mark.parametrize("referee", ["Smith, J,", ""])
def test_a_league_row_that_has_slipped_keeps_only_its_result(write, referee):
    text = f"{LEAGUE},Referee,HS,B365H,B365D\nE2,02/03/02,Ayr,Bury,1,0,{referee}9,2.1,3.3"
    dataset = load(write("E2.csv", text))
    assert (dataset.matches["home_score"][0], dataset.quotes.height) == (1, 0)
    assert reasons(dataset) == {"prices and statistics in the wrong columns": 1}


def test_columns_added_to_a_publishers_file(write):
    text = "Date,HomeTeam,AwayTeam,FTHG,FTAG,B365H,status,neutral\n01/02/24,Ayr,Bury,1,0,2,void,1"
    matches = load(write("mine.csv", text), date_order="month-first").matches
    assert matches.select("kickoff", "status", "neutral").row(0) == (utc("2024-01-02 12:00"), "void", True)
    header = "date,home_team,away_team,home_score,away_score,tournament,city,country,neutral,home_odds"
    dataset = load(write("results.csv", f"{header}\n2024-01-13,Peru,Chile,1,0,Friendly,Lima,Peru,FALSE,2.5"))
    assert quoted(dataset, "selection", "price") == [("home", 2.5)]


def test_a_column_of_zones_is_not_passed_over(write):
    file = write("zoned.csv", f"{HEADER},timezone\n{MATCH},1,1,Asia/Tokyo\n")
    with pytest.raises(InputError, match=r"Asia/Tokyo.*--timezone"):
        load(file)
    assert load(file, timezone="Asia/Tokyo").matches["kickoff"].dt.hour().item() == 6
    offset = write("offset.csv", f"{HEADER},timezone\n{MATCH.replace(':00', ':00+09:00')},1,1,Asia/Tokyo\n")
    assert load(offset).matches["kickoff"].dt.hour().item() == 6


def test_the_best_price_beside_bookmakers_is_no_bookmaker(write):
    titles = ",".join(f"{book}_{side}_odds" for book in ("b365", "best") for side in ("home", "draw", "away"))
    quotes = load(write("best.csv", f"{HEADER},{titles}\n{MATCH},1,1,2,3.3,3.8,2.1,3.5,4\n")).quotes
    assert quotes.filter(price=2.1)["bookmaker"].item() == "Max"


@pytest.mark.parametrize("ids", [[Decimal("1.00"), Decimal("100.00")], ["1.00", "100"], ["1.0", "100.000"]])
def test_a_whole_id_with_decimal_places_is_that_id(write, ids):
    matches = write("matches.csv", f"{MATCHES}100,2024-03-09 15:00,Bury,Ayr,0,0\n")
    odds = pl.DataFrame({"match_id": ids, "selection": "home", "price": [2.0, 3.0]})
    assert quoted(load(matches, odds), "match", "price") == [(0, 2), (1, 3)]


@pytest.mark.parametrize("written", ["-1", "\u22121", "-2"])
def test_a_negative_result_is_not_read_without_its_sign(write, written):
    with pytest.raises(InputError, match=f"row 3, column 'result': '{written}' is not a valid outcome"):
        load(write("mine.csv", f"date,home,away,result\n2024-03-02,A,B,1\n2024-03-09,A,B,{written}"))


def test_a_negative_selection_is_not_the_home_side(with_odds):
    with pytest.raises(InputError, match="'-1' is not a valid selection"):
        with_odds("match_id,selection,price\n1,-1,3.9")


def test_a_database_writes_true_as_minus_one(write):
    assert load(write("mine.csv", f"{HEADER},neutral\n{MATCH},1,0,-1")).matches["neutral"].item()


@pytest.mark.parametrize(("zone", "known"), [(None, "2024-03-02 23:59:59"), ("UTC", "2024-03-02")])
def test_dates_that_a_frame_holds_as_midnight_are_known_when_the_day_is_over(write, zone, known):
    time = pl.Series([datetime(2024, 3, 2)]).dt.replace_time_zone(zone)
    rows = pl.DataFrame({"match_id": 1, "time": time})
    matches = write("matches.csv", MATCHES)
    odds = load(matches, rows.with_columns(selection=pl.lit("home"), price=9.0))
    forecasts, _, _ = read_forecasts(rows.with_columns(p_home=0.1, p_draw=0.8, p_away=0.1), load(matches))
    assert odds.quotes["time"].item() == forecasts["time"].item() == utc(known)


def test_league_rows_that_are_wider_than_the_header_keep_only_their_results(write):
    header = f"{LEAGUE},B365H,B365D,B365A"
    # A later season, pasted below without its header, has half-time scores before the prices.
    pasted = write("a.csv", f"{header}\nE2,02/03/02,Ayr,Bury,1,0,2,3,4,\nE2,01/03/03,Ayr,Bury,5,2,4,2,2,3,4")
    other = write("b.csv", f"{header},WHH,WHD\nE2,06/03/04,Ayr,Bury,0,0,2.5,3,3")
    dataset = load(other, pasted)
    assert dataset.matches["home_score"].to_list() == [1, 5, 0]
    assert quoted(dataset, "match", "price", selection="home") == [(0, 2), (2, 2.5)]
    assert reasons(dataset) == {"prices and statistics in the wrong columns": 1}


def test_price_columns_of_one_name_are_refused(write):
    text = f",,,,,Opening,,,Closing,,\n{HEADER},H,D,A,H,D,A\n{MATCH},1,0,2,3.3,3.9,2.1,3.2,3.7"
    with pytest.raises(InputError, match="two columns are called 'H'"):
        load(write("mine.csv", text))


def test_sheets_of_forecasts_after_the_first_are_counted(write, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "mine.xlsx") as book:
        for name, p_home in (("2023", 0.5), ("2024", 0.4)):
            frame = pl.DataFrame({"match_id": 1, "p_home": p_home, "p_draw": 0.2, "p_away": 0.8 - p_home})
            frame.write_excel(book, name)
    forecasts, set_aside, _ = read_forecasts(tmp_path / "mine.xlsx", load(write("matches.csv", MATCHES)))
    assert forecasts["p_home"].to_list() == [0.5]
    assert set_aside.select("reason", "source").rows() == [
        ("table after the first is not read", "mine.xlsx[2024]")
    ]


@pytest.mark.parametrize("written", ["#N/A", "#REF!", "nan"])
def test_a_failed_lookup_is_no_team(write, written):
    with pytest.raises(InputError, match=f"row 3, column 'away': '{written}' is not a valid team"):
        load(write("mine.csv", f"{HEADER}\n2024-03-01,Nan,NA,1,0\n2024-03-02,Ayr,{written},1,0"))


def test_outcomes_that_an_unplayed_match_has_made_floats():
    frame = pl.DataFrame(
        {"date": "2024-03-02", "home": ["A", "B", "C"], "away": "D", "winner": [1.0, 2.0, None]}
    )
    assert load(frame).matches["outcome"].to_list() == [HOME, AWAY, None]


@pytest.mark.parametrize("pasted", ["E2,23/08/03", "D1,23/03/03"])
def test_narrower_rows_of_another_season_or_division_keep_only_their_results(write, pasted):
    header = f"{LEAGUE},BWH,BWD,BWA,WHH,WHD,WHA"
    own = "E2,14/09/02,Ayr,Bury,1,0,2,3,4,2,3,4\nE2,15/03/03,Bury,Ayr,2,0,2.5,3,3"
    joined = write(
        "a/E2.csv", f"{header}\n{own}\n{pasted},Cork,Deal,3,0,9,5,1.3\nE2,14/09/04,Ayr,Bury,4,0,3,3,3,,,"
    )
    dataset = load(write("b/E2.csv", f"{header}\nE2,14/09/01,Ayr,Bury,0,0,1.5,4,6"), joined)
    assert dataset.matches["home_score"].to_list() == [0, 1, 2, 3, 4]
    assert quoted(dataset, "match", selection="home", bookmaker="BW") == [(0,), (1,), (2,), (4,)]
    assert reasons(dataset) == {"prices and statistics in the wrong columns": 1}


def test_a_wider_season_is_told_by_most_of_its_rows(write):
    later = (
        f"E2,{day}/09/03,Ayr,Bury,1,0,1,0,2,{rest}" for day, rest in ((13, "3,4"), (20, "3,4"), (27, ","))
    )
    text = "\n".join([f"{LEAGUE},BWH,BWD,BWA,,", "E2,14/09/02,Ayr,Bury,1,0,2,3,4,note,", *later])
    dataset = load(write("E2.csv", text))
    assert quoted(dataset, "match", "price") == [(0, 2), (0, 3), (0, 4)]
    assert reasons(dataset) == {"prices and statistics in the wrong columns": 3}


@pytest.mark.parametrize(
    ("columns", "own", "other", "filled"),
    [
        ("SOH,SOD,SOA", "03,2,3,4", "04", "2,3,4"),
        ("SYH,SYD,SYA", "01,2,3,4", "02", "2,3,4"),
        ("BWH,BWD,BWA", "04,2,3,4", "03", "2,3,4"),
        ("Bb1X2,BbMxH,BbAvH", "06,40,2.2,2", "13", "3.4,3.3,4.1"),
    ],
)
def test_a_season_of_the_same_width_is_told_by_what_a_column_cannot_hold(write, columns, own, other, filled):
    def loaded(cells):
        rows = f"E2,14/09/{own},2,3,4,Ayr,Bury,1,0\nE2,14/09/{other},{cells},5,4,1.6,Bury,Ayr,2,0"
        return load(write("E2.csv", f"Div,Date,{columns},WHH,WHD,WHA,HomeTeam,AwayTeam,FTHG,FTAG\n{rows}"))

    pasted, joined_by_name = loaded(filled), loaded(",,")
    assert quoted(pasted, "price", selection="home", bookmaker="WH") == [(2,)]
    assert reasons(pasted) == {"prices and statistics in the wrong columns": 1}
    assert sorted(quoted(joined_by_name, "price", selection="home", bookmaker="WH")) == [(2,), (5,)]


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        (HEADER, "home_odds_x,draw_odds_x,away_odds_x"),
        (HEADER, "home_odds,away_odds,home_odds_right"),
        (HEADER, "pinnacle_home_x,pinnacle_away_x,pinnacle_home_y"),
        (HEADER, "acme_home_y,acme_draw_y,acme_away_y"),
        (HEADER, "selection,price_x,price_y"),
        (HEADER, "selection,price,price_right"),
        ("Date,HomeTeam,AwayTeam,FTHG,FTAG", "Div,B365H_x,B365A_x"),
    ],
)
def test_price_columns_left_by_a_merge_are_refused(write, header, columns):
    with pytest.raises(InputError, match=r"_(x|y|right)' .* merge"):
        load(write("mine.csv", f"{header},{columns}\n{MATCH},1,0,2,3,4"))


@pytest.mark.parametrize("prices", ["odds_{}", "price_{}", "pinnacle_{}"])
def test_an_x_may_be_the_draw_and_other_merged_columns_do_no_harm(write, prices):
    columns = ",".join(map(prices.format, ["1", "x", "2", "1_x"]))
    dataset = load(write("mine.csv", f"{HEADER},{columns},home_xg_x,home_xg_y\n{MATCH},1,0,2,3,4,1.2,1,1"))
    assert quoted(dataset, "price") == [(2,), (3,), (4,)]


def test_half_time_doubles_are_no_merged_prices(write):
    dataset = load(
        write("mine.csv", f"{HEADER},odds_1,odds_x,odds_2,odds_2_x,odds_x_x\n{MATCH},1,0,2,3,4,15,5")
    )
    assert quoted(dataset, "price") == [(2,), (3,), (4,)]


def test_one_of_two_merged_prices_can_be_named(write):
    file = write("mine.csv", f"{HEADER},selection,price_x,price_y\n{MATCH},1,0,home,2,3")
    assert quoted(load(file, columns="price=price_x"), "price") == [(2,)]
