import hashlib
from functools import cache

import polars as pl
import pytest

import backtester
from odds_data import catalogue, load, read_forecasts
from odds_data.schema import AWAY, DRAW, HOME

pytestmark = pytest.mark.usefixtures("shared")
loaded = cache(load)


def match(name, match_id, *columns):
    return loaded(name).matches.filter(match_id=match_id).select(columns).row(0)


@pytest.mark.parametrize(
    ("name", "bookmaker", "matches", "priced", "log_loss"),
    [
        ("euro-2012", "Avg", 31, 31, 0.9517),
        ("copa-america-2015", "Avg", 26, 26, 0.9414),
        ("euro-2016", "Avg", 51, 51, 1.0203),
        ("euro-2020", "William Hill", 51, 50, 0.9923),
        ("euro-2024", "Avg", 51, 50, 1.0277),
        ("world-cup-2014", "Avg", 64, 64, 0.9906),
        ("world-cup-2018", "Avg", 64, 64, 0.9416),
        ("world-cup-2022", "Avg", 64, 64, 0.9984),
        ("world-cup-2026", "Avg", 104, 72, 0.8195),
    ],
)
def test_each_tournament_has_its_known_prices(name, bookmaker, matches, priced, log_loss):
    dataset = loaded(name)
    run = backtester.run(dataset, "market", bookmakers=bookmaker, devig="proportional")
    assert dataset.matches["in_scope"].sum() == matches
    assert dataset.matches.filter("in_scope")["stage"].to_list()[-1] == "final"
    assert run.figures["matches"] == priced
    assert run.figures["market_log_loss"] == pytest.approx(log_loss, abs=5e-5)


@pytest.mark.parametrize(
    ("name", "match_id", "expected"),
    [
        ("world-cup-2018", "2018-07-11 Croatia v England", (1, 1, DRAW, HOME)),
        ("euro-2024", "2024-06-30 England v Slovakia", (1, 1, DRAW, HOME)),
        ("euro-2020", "2021-07-11 England v Italy", (1, 1, DRAW, AWAY)),
        ("international", "2009-11-18 France v Republic of Ireland", (0, 1, AWAY, None)),
        ("international", "2004-10-13 Northern Ireland v Austria", (3, 3, DRAW, None)),
    ],
)
def test_scores_are_at_ninety_minutes(name, match_id, expected):
    assert match(name, match_id, "home_score", "away_score", "outcome", "advances") == expected


def test_hosts_are_at_home():
    matches = loaded("world-cup-2018").matches.filter("in_scope")
    assert matches.filter(~pl.col("neutral"))["home"].to_list() == ["Russia"] * 5


def test_a_win_without_scorers_where_the_others_have_them_is_marked_as_awarded(shared):
    """That is how the publisher says to find them."""
    folder, key = shared / "data/international-results", ["date", "home_team", "away_team"]
    results, goals = (
        pl.read_csv(folder / f"{name}.csv", null_values="NA") for name in ("results", "goalscorers")
    )
    scoring = results.filter(pl.col("home_score") + pl.col("away_score") > 0)
    listed = pl.col("len").is_not_null()
    unlisted = scoring.join(goals.group_by(key).len(), on=key, how="left").filter(
        ~listed, listed.mean().over("tournament", pl.col("date").str.head(4)) > 0.7
    )
    expected = {"{} {} v {}".format(*row) for row in unlisted[key].rows()}
    assert {"2014-10-14 Serbia v Albania", "2020-11-17 Switzerland v Ukraine"} <= expected
    assert expected <= {*loaded("international").matches.filter(status="awarded")["match_id"]}


def test_every_international_is_accounted_for():
    dataset = loaded("international")
    assert dataset.matches.height + dataset.set_aside.filter(source=catalogue.RESULTS[0]).height == 49_520
    assert dataset.matches.filter(pl.col("match_id").str.starts_with("1974-02-17 Tahiti")).height == 2


def test_forecasts_without_dates_find_a_tournaments_matches():
    columns = {"p_home": "kickoffai_win_a", "p_draw": "kickoffai_tie", "p_away": "kickoffai_win_b"}
    dataset = loaded("world-cup-2018")
    forecasts, set_aside, _ = read_forecasts("kickoffai/wc2018-probabilities.csv", dataset, columns=columns)
    assert (forecasts["match"].n_unique(), set_aside.height) == (64, 0)


def test_each_checksum_is_that_of_the_published_file(shared):
    for name in {file for files in catalogue.collections().values() for file in files}:
        digest = hashlib.sha256((shared / "data" / name).read_bytes()).hexdigest()
        assert catalogue._origins()[name]["sha256"] == digest


@pytest.mark.parametrize(
    ("name", "scored"),
    [
        ("betfair/1.200806927", 1),
        ("betfair/football-basic-sample.bz2", 1),
        ("football-data/WorldCup2026.xlsx", 1153),
        ("football-data/new/USA.csv", 5975),
        ("international-odds/bookmaker_1x2_odds_used.csv", 0),
        ("international-odds/database_matches.csv", 11_600),
        ("international-results/results.csv", 49_490),
        ("kickoffai/euro2020.json", 51),
        ("odds-api/soccer_epl.json", 0),
        ("openfootball", 398),
    ],
)
def test_published_files_replay_as_they_are(shared, name, scored):
    run = backtester.run(shared / "data" / name, "elo", "flat:stake=0.01")
    assert run.figures["matches"] == pytest.approx(scored, rel=0.002)
