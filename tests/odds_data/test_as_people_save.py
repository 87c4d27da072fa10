"""One table, saved and typed in many ways, gives one dataset."""

import bz2
import gzip
import re
from datetime import datetime
from io import StringIO

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from odds_data import InputError, load
from odds_data.files import File
from tests.odds_data.samples import BETFAIR, LEAGUE, LONG, NFL, OWN, TENNIS, content, reasons, utc


def in_header(change):
    return lambda text: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


SAVINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "windows-1252 after a bom": lambda text: b"\xef\xbb\xbf" + text.encode("cp1252"),
    "utf-16 with tabs": lambda text: text.replace(",", "\t").encode("utf-16"),
    "semicolons and decimal commas": lambda text: re.sub(r"(\d)\.(\d)", r"\1,\2", text.replace(",", ";")),
    "windows line ends": lambda text: text.replace("\n", "\r\n"),
    "old mac line ends": lambda text: text.replace("\n", "\r"),
    "title row": lambda text: "Results and prices, second draft\n\n" + text,
    "blank rows": lambda text: text.replace("\n", "\n\n,,,\n"),
    "repeated header": lambda text: text + text.partition("\n")[0],
    "spaces": lambda text: text.replace(",", " , "),
    "quotation marks": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "trailing separators": lambda text: text.replace("\n", ",,\n"),
    "capital header": in_header(str.upper),
    "spaced header": in_header(lambda header: header.replace("_", " ").title()),
    "reversed rows": lambda text: "\n".join([text.splitlines()[0], *text.splitlines()[:0:-1]]),
    "gzip": lambda text: gzip.compress(text.encode()),
    "bz2": lambda text: bz2.compress(text.encode()),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("text", [OWN, LONG, LEAGUE, TENNIS, NFL], ids=lambda text: text[:8])
def test_a_file_reads_the_same_however_it_is_saved(write, text, saving):
    assert content(load(write("saved.csv", SAVINGS[saving](text)))) == content(load(write("clean.csv", text)))


def test_the_clean_file_reads_as_written(write):
    dataset = load(write("clean.csv", OWN))
    first = dataset.matches.select("kickoff", "home", "away", "home_score", "away_score", "neutral").row(0)
    assert first == (utc("2024-03-02 15:00"), "Köln", "Málaga", 2, 1, False)
    assert dataset.quotes.filter(match=0).sort("selection")["price"].to_list() == [2.1, 3.4, 3.75]


@given(
    st.lists(st.sampled_from(["Å", "Ñ", "ÍA", "Bodø", "Žilina", "Côte", "Preußen", "A"]), min_size=1),
    st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le"]),
)
def test_names_that_are_nothing_like_prose_are_decoded(names, encoding):
    text = "date,home\n" + "".join(f"2024-01-10,{name}\n" for name in names)
    assert File("names.csv", text.encode(encoding)).utf8.decode() == text


@pytest.mark.parametrize(
    "spelling",
    [
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%d.%m.%y %H:%M:%S",
        "%Y/%m/%d %H:%M",
        "%a, %d %b %Y %H:%M GMT",
        "%B %d, %Y %H:%M",
        "%Y-%m-%dT%H:%M:%S.000Z",
        "%Y%m%dT%H%M",
        "%Y%m%d%H%M",
        "%Y%m%d%H%M%S",
    ],
)
def test_dates_in_other_spellings(write, spelling):
    text = re.sub(r"2024[-\d :]+", lambda found: f'"{datetime.fromisoformat(found[0]):{spelling}}"', OWN)
    assert content(load(write("spelt.csv", text))) == content(load(write("clean.csv", OWN)))


def test_dates_that_fit_both_orders_need_the_option(write):
    path = write("mine.csv", "date,home,away,score\n01/02/2024,Ayr,Bury,1-0\n03/02/2024,Bury,Ayr,0-0\n")
    with pytest.raises(InputError, match=r"mine.csv, row 2.*'01/02/2024' is ambiguous.*--date-order"):
        load(path)
    assert load(path, date_order="day-first").matches["kickoff"][0] == utc("2024-02-01 12:00")
    assert load(path, date_order="month-first").matches["kickoff"][0] == utc("2024-01-02 12:00")


def test_a_comma_that_may_mark_thousands_is_not_guessed(write):
    with pytest.raises(InputError, match="decimals or thousands"):
        load(write("mine.csv", 'date,home,away,home_odds,away_odds\n2024-03-02,Ayr,Bury,"1,250","4,500"\n'))


def test_frames_parquet_and_workbooks(write, tmp_path):
    clean = content(load(write("clean.csv", OWN)))
    frame = pl.read_csv(StringIO(OWN), try_parse_dates=True)
    frame.write_parquet(tmp_path / "mine.parquet")
    with xlsxwriter.Workbook(tmp_path / "mine.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "Prices from the morning paper")
        sheet = book.add_worksheet("Matches")
        sheet.write(0, 1, "Spring")
        frame.write_excel(book, sheet, position="B3")
    indexed = pd.read_csv(StringIO(OWN), parse_dates=["kickoff"], index_col="kickoff")
    for source in (frame, frame.lazy(), indexed, tmp_path / "mine.parquet", tmp_path / "mine.xlsx"):
        assert content(load(source)) == clean


@pytest.mark.parametrize("dtype", [pl.Int8, pl.UInt8, pl.Int16, pl.UInt64, pl.Float32])
def test_scores_may_have_any_type_of_number(dtype):
    frame = pl.DataFrame(
        {"kickoff": ["2024-03-13", "2024-03-14"], "home": ["Ayr", "Bury"], "away": ["Bury", "Ayr"]}
    ).with_columns(home_score=pl.Series([1, None], dtype=dtype), away_score=pl.Series([2, None], dtype=dtype))
    assert load(frame).matches.select("home_score", "away_score").rows() == [(1, 2), (None, None)]


@pytest.mark.parametrize("above", ["Ayr v Bury\n", '# "Match odds", 11 June\r\n\r\n', '0,"mc":[]}\n'])
def test_a_line_above_a_betfair_stream_is_counted_and_passed_over(write, above):
    clean, titled = load(write("clean", BETFAIR)), load(write("titled", above + BETFAIR))
    assert content(titled) == content(clean)
    assert reasons(titled) == reasons(clean) | {"unreadable line": 1}


def test_milliseconds_that_look_like_a_date_by_chance_stay_milliseconds():
    days = [utc("1976-01-15"), utc("1990-06-08"), utc("2024-03-02")]
    frame = pl.DataFrame({"date": [int(day.timestamp() * 1000) for day in days], "home": "A", "away": "B"})
    assert load(frame).matches["kickoff"].to_list() == days


def saved_as_workbook(path, rows):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return path


@pytest.mark.parametrize("form", ["workbook", "frame", "indexed", "indexed frame"])
def test_tables_pasted_end_to_end_need_the_same_columns(write, tmp_path, form):
    def saved(text):
        if form == "workbook":
            return saved_as_workbook(tmp_path / "a.xlsx", [line.split(",") for line in text.splitlines()])
        if "indexed" in form:
            text = re.sub(r"(?m)^kickoff", ",kickoff", re.sub(r"(?m)^2024", "0,2024", text))
        return pd.read_csv(StringIO(text)) if "frame" in form else write("a.csv", text)

    assert load(saved(OWN + OWN)).quotes.height == 12
    turned = OWN.replace("home_odds,draw_odds,away_odds", "away_odds,draw_odds,home_odds")
    with pytest.raises(InputError, match=f"row {5 if 'frame' in form else 6}: a second header"):
        load(saved(OWN + turned))


def test_a_second_header_with_more_columns_is_refused(write):
    with pytest.raises(InputError, match="row 5: a second header"):
        load(write("N1.csv", LEAGUE + LEAGUE.replace("B365CA", "B365CA,PSH,PSD,PSA")))


def test_dates_that_a_spreadsheet_read_month_first_where_it_could_are_refused(tmp_path):
    def saved(*dates):
        header, *rows = (line.split(",") for line in LEAGUE.splitlines())
        rows = [[row[0], date, *row[2:]] for row, date in zip(rows, dates, strict=True)]
        return saved_as_workbook(tmp_path / "N1.xlsx", [header, *rows])

    with pytest.raises(InputError, match=r"row 3: .*2024-03-02.*day and month"):
        load(saved("20/01/2024", datetime(2024, 3, 2), "17/02/2024"))
    sound = load(saved("20/01/2024", datetime(2024, 2, 3), datetime(2024, 2, 17)))
    assert sound.matches["kickoff"].dt.day().to_list() == [20, 3, 17]


@pytest.mark.parametrize("offset", ["+05:30", "-03:30", "+02:00"])
def test_a_pandas_frame_with_any_offset_from_utc(offset):
    frame = pd.DataFrame({"kickoff": pd.to_datetime([f"2024-03-02 20:30{offset}"]), "home": "A", "away": "B"})
    assert load(frame).matches["kickoff"].item() == datetime.fromisoformat(f"2024-03-02 20:30{offset}")


def test_a_pandas_column_of_periods():
    frame = pd.DataFrame({"date": pd.PeriodIndex(["2024-03-02"], freq="D"), "home": "A", "away": "B"})
    matches = load(frame.assign(season=pd.PeriodIndex(["2024"], freq="Y"))).matches
    assert matches.select("kickoff", "season").row(0) == (utc("2024-03-02 12:00"), "2024")


def test_a_pandas_index_that_is_also_a_column():
    frame = pd.read_csv(StringIO(OWN))
    assert content(load(frame.set_index(["kickoff", "home"], drop=False))) == content(load(frame))
