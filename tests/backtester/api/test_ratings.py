from datetime import date

import polars as pl
import pytest

import backtester
from tests.commands import command

RESULTS = """kickoff,home,away,home_score,away_score
2030-01-05 15:00,Old,[bold]B,0,0
2032-03-01 15:00,A,[bold]B,2,0
2032-03-08 10:00,C,A,1,0
2032-03-15 15:00,A,C,,
"""
ELO = "elo:k=20,home=0,margin=0"


@pytest.fixture
def file(tmp_path):
    (tmp_path / "results.csv").write_text(RESULTS)
    return tmp_path / "results.csv"


def test_a_table_knows_only_the_days_before_its_date(file):
    table = backtester.ratings(file, ELO, as_of="2032-03-08")
    assert table.rows() == [(1, "A", 1510, 1, date(2032, 3, 1)), (2, "[bold]B", 1490, 2, date(2032, 3, 1))]


def test_by_default_it_knows_every_result(file):
    upset = 20 / (1 + 10 ** (-10 / 400))
    ratings = dict(backtester.ratings(file, ELO).select("team", "rating").iter_rows())
    assert ratings == pytest.approx({"C": 1500 + upset, "A": 1510 - upset, "[bold]B": 1490})


def test_the_command(file):
    teams = command(f"ratings {file} --model {ELO} --inactive --top 2 --json").json["teams"]
    assert [(each["place"], each["team"]) for each in teams] == [(1, "C"), (2, "Old")]
    assert "[bold]B   1490.0" in command(f"ratings {file} --model {ELO} --as-of 2032-03-02").output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model classifier", "keeps no ratings"),
        ("--model elo --as-of 2030-01-05", "no results before 2030-01-05"),
        ("--model elo --as-of March", "YYYY-MM-DD"),
    ],
)
def test_a_mistake_gets_one_message(file, options, message):
    done = command(f"ratings {file} {options}")
    assert done.status == 2
    assert message in done.errors


def test_fifas_ranking_is_the_one_published_at_the_time(shared):
    table = backtester.ratings("euro-2016", "fifa-rank", as_of="2016-06-10")
    assert table["team"].head(4).to_list() == ["Argentina", "Belgium", "Colombia", "Germany"]


@pytest.mark.parametrize(
    ("ratings", "message"),
    [(lambda self: {}, "failed to give its ratings"), (lambda self, day: {"A": 1}, "a polars frame of team")],
)
def test_a_plugins_faulty_ratings_get_a_message(file, ratings, message):
    model = type("Mine", (backtester.Model,), {"ratings": ratings, "__module__": __name__})
    with pytest.raises(backtester.InputError, match=message):
        backtester.ratings(file, model)


@pytest.mark.parametrize("day", ["2032-03-08", "'2032-03-08'"])
def test_a_config_file_gives_the_date(file, day):
    file.with_name("my.toml").write_text(f"as-of = {day}")
    line = f"ratings {file} --model {ELO} --json"
    configured = f"{line} --config {file.with_name('my.toml')}"
    assert command(configured).json == command(f"{line} --as-of 2032-03-08").json
    assert command(f"{configured} --as-of 2032-03-09").json == command(f"{line} --as-of 2032-03-09").json


def test_a_model_that_learns_from_prices_takes_their_margin_out_as_asked():
    def lead(prices, **options):
        match = {"kickoff": "2032-03-01 15:00", "home": "A", "away": "B", "home_score": 1, "away_score": 1}
        frame = pl.DataFrame(match | dict(zip(("home_odds", "draw_odds", "away_odds"), prices, strict=True)))
        return backtester.ratings(frame, "dynamic-goals", **options)["rating"][0]

    fair = [1 / chance for chance in (0.8, 0.15, 0.05)]
    with_margin = [price / 1.1 for price in fair]
    assert lead(with_margin, devig="proportional") == pytest.approx(lead(fair))
    assert lead(with_margin) != pytest.approx(lead(fair), abs=0.005)
