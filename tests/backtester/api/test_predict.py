import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

import backtester
from odds_data import InputError
from odds_data.rewriting import cut_future, rewrite_future
from odds_data.simulated import simulated_world
from tests.commands import command

CHANCES = ("p_home", "p_draw", "p_away")
BET = ("home", "away", "selection", "bookmaker", "price")
HEADER = "kickoff,home,away,home_odds,draw_odds,away_odds\n"


@pytest.fixture(scope="module")
def world():
    return simulated_world(teams=12, rounds=40)


@pytest.fixture
def history(tmp_path):
    days = [f"2030-03-{day:02} 15:00" for day in range(1, 9)]
    sides = ["Rovers,United,2,0", "City,Wanderers,1,1", "United,City,0,1", "Wanderers,Rovers,0,3"] * 2
    rows = (f"{day},{match}\n" for day, match in zip(days, sides, strict=True))
    (tmp_path / "history.csv").write_text("kickoff,home,away,home_score,away_score\n" + "".join(rows))
    return tmp_path / "history.csv"


def fixtures_file(history, *rows):
    file = history.with_name("fixtures.csv")
    file.write_text(HEADER + "".join(f"2030-03-10 15:00,{row}\n" for row in rows))
    return file


def assert_same(prediction, replayed):
    """`replayed` began at these fixtures, so it sized them from the same bankroll."""
    both = prediction.forecasts.join(replayed.forecasts, ("home", "away", "kickoff"))
    assert both.height == prediction.forecasts.height > 1
    for name in CHANCES:
        assert both[name].to_list() == pytest.approx(both[f"{name}_right"].to_list(), abs=1e-9)
    theirs = replayed.bets.join(both, ("home", "away"), how="semi").sort(BET)
    ours = prediction.bets.sort(BET)
    assert ours.height
    assert ours.select(BET).rows() == theirs.select(BET).rows()
    assert ours["stake"].to_list() == pytest.approx(theirs["stake"].to_list(), abs=1e-9)


@pytest.mark.parametrize("strategy", ["kelly", "kelly-slate", "flat:stake=2"])
@pytest.mark.parametrize("model", ["dynamic-goals", "market-blend:share=0.5", "poisson"])
def test_cut_data_gives_what_the_replay_did_at_that_moment(world, model, strategy):
    kickoff = world.matches["kickoff"][-3]
    moment, slate = kickoff - timedelta(hours=1), pl.col("kickoff") == kickoff
    data = replace(world, matches=world.matches.with_columns(in_scope=slate))
    options = {"model": model, "strategy": strategy, "bankroll": 250, "price": "best"}
    replayed = backtester.run(data, **options)
    assert_same(backtester.predict(cut_future(data, moment), at=moment, **options), replayed)
    assert_same(backtester.predict(rewrite_future(data, moment), at=moment, **options), replayed)


@pytest.mark.parametrize("model", ["dynamic-goals", "market-blend:share=0.5"])
def test_a_league_file_and_the_weekend_s_fixtures_give_what_the_replay_did(shared, tmp_path, model):
    file = shared / "data" / "football-data" / "2324" / "E0.csv"
    rows, day = pl.read_csv(file, infer_schema=False), pl.col("Date").str.to_date("%d/%m/%Y")
    rows.filter(day < datetime(2024, 3, 1)).write_csv(tmp_path / "E0.csv")
    weekend = rows.filter(day.is_between(datetime(2024, 3, 1), datetime(2024, 3, 4)))
    weekend.select("Div", "Date", "Time", "^.*Team$", "^(B365|BW|PS|WH|VC|IW)[HDA]$").write_csv(
        tmp_path / "next.csv"
    )
    prediction = backtester.predict(tmp_path / "E0.csv", model, fixtures=tmp_path / "next.csv")
    assert prediction.summary["fixtures"] == 10
    assert_same(prediction, backtester.run(file, model, start="2024-03-01", end="2024-03-04"))


def test_an_odds_api_response_is_priced_under_the_history_s_names(shared):
    seasons = [shared / "data" / "football-data" / season / "E0.csv" for season in ("2324", "2425")]
    response = shared / "data" / "odds-api" / "soccer_epl.json"
    with pytest.raises(InputError, match="give --at 2024-10-13T13:54:54") as refusal:
        backtester.predict(seasons, fixtures=response)
    prediction = backtester.predict(seasons, fixtures=response, at=str(refusal.value).split()[-1].rstrip("."))
    assert prediction.summary["last_result"] < datetime(2024, 10, 13, tzinfo=UTC)
    assert prediction.forecasts.height == len(json.loads(response.read_text()))
    assert set(prediction.forecasts["home"]) <= set(backtester.load(*seasons).teams)
    assert prediction.offers.filter(side="back").height == 3 * prediction.forecasts.height


def test_fair_prices_edges_and_stakes_follow_from_the_forecast(history):
    fixtures = fixtures_file(history, "Rovers,United,4.0,3.0,2.1")
    prediction = backtester.predict(history, strategy="kelly-best-edge:fraction=0.5", fixtures=fixtures)
    forecast, bet = prediction.forecasts.row(0, named=True), prediction.bets.row(0, named=True)
    assert forecast["fair_home"] == pytest.approx(1 / forecast["p_home"])
    assert (bet["selection"], bet["edge"]) == ("home", pytest.approx(4 * forecast["p_home"] - 1))
    assert bet["stake"] == pytest.approx(100 * 0.5 * bet["edge"] / 3)
    assert "has not seen these prices" in " ".join(prediction.summary["notes"])


def test_nothing_is_staked_on_a_name_that_looks_misspelt(history):
    prediction = backtester.predict(history, fixtures=fixtures_file(history, "Wanderrers,United,9,3,1.6"))
    assert prediction.bets.is_empty()
    assert '--aliases "Wanderrers=Wanderers"' in " ".join(prediction.summary["notes"])


@pytest.mark.parametrize("name", ["Wanderrs", "Wanderers Reserves"])
def test_a_name_looks_misspelt_though_the_team_plays_in_another_week(history, name):
    file = fixtures_file(history, f"Rovers,{name},9,9,1.2")
    file.write_text(file.read_text() + "2030-03-17 15:00,City,Wanderers,,,\n")
    assert backtester.predict(history, "elo", fixtures=file).offers.is_empty()


def test_a_postponed_fixture_is_left_out(history):
    fixtures = pl.read_csv(fixtures_file(history, "Rovers,City,9,9,1.2", "United,Wanderers,9,9,1.2"))
    fixtures = fixtures.with_columns(status=pl.Series(["postponed", None]))
    assert backtester.predict(history, "elo", fixtures=fixtures).forecasts["home"].to_list() == ["United"]


def test_a_named_match_mirrors_on_neutral_ground(history):
    names = ["Rovers v City", "City vs Rovers"]
    there, back = backtester.predict(history, match=names, neutral=True).forecasts.select(CHANCES).rows()
    assert there == pytest.approx(back[::-1])


def test_the_command_prints_tables_or_json_and_writes_files(history, tmp_path):
    line = f"predict '{history}' --fixtures '{fixtures_file(history, 'Rovers,United,4,3,2.1')}'"
    assert "No bet is placed" in command(f"{line} --out '{tmp_path / 'out'}'").output
    staked = pl.read_csv(tmp_path / "out" / "bets.csv")["stake"].sum()
    assert command(f"{line} --json").json["staked"] == pytest.approx(staked)
    assert staked > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give --fixtures or --match"),
        ({"match": "Rovers"}, "does not name a match"),
        ({"match": "Rovrs v City"}, "Did you mean 'Rovers'"),
        ({"match": "Rovers v City", "at": "soon"}, "Bad option at"),
        ({"match": "Rovers v City", "at": "2020-01-01"}, "result"),
        ({"match": "Rovers v City", "fixtures": "next.csv"}, "not both"),
        ({"match": "Rovers v City", "competition": "Cup"}, "Unknown competition"),
    ],
)
def test_a_mistake_gets_one_message(history, options, message):
    with pytest.raises(InputError, match=message):
        backtester.predict(history, **options)


def test_the_history_s_notes_are_shown(history):
    lacking = replace(backtester.load(history), notes=("It lacks the latest season.",))
    assert backtester.predict(lacking, "elo", match="City v Rovers").summary["notes"] == [*lacking.notes]


def test_a_column_of_the_fixtures_that_was_not_read_is_named(history):
    quote = {"kickoff": "2030-03-10 15:00", "home": "Rovers", "away": "City", "selection": "home"}
    fixtures = pl.DataFrame([quote | {"price": 3.5, "half": "first"}, quote | {"price": 2.0, "half": "both"}])
    notes = " ".join(backtester.predict(history, "uniform", fixtures=fixtures).summary["notes"])
    assert "were not read: half" in notes
    assert "holds no results" not in notes


def test_a_fixture_stays_neutral_when_the_history_lists_it_too(history):
    history.write_text(history.read_text() + "2030-03-10 15:00,Rovers,City,,\n")
    fixtures = pl.DataFrame(
        {"kickoff": ["2030-03-10 15:00"], "home": "Rovers", "away": "City", "neutral": True}
    )
    assert backtester.predict(history, "elo", fixtures=fixtures).forecasts["neutral"].to_list() == [True]


@pytest.mark.parametrize(
    ("rows", "repeated"),
    [
        (
            ["03-10 15:00,Rovers,City", "03-10 17:30,City,Rovers", "03-10 15:00,United,Wanderers"],
            "City v Rovers",
        ),
        (["03-08 20:00,Wanderers,Rovers", "03-10 15:00,United,City"], "Wanderers v Rovers"),
        (["03-10 15:00,Rovers,City", "03-11 15:00,Rovers,City"], None),
    ],
)
def test_a_match_that_may_be_listed_twice_is_named_and_staked_once(history, rows, repeated):
    file = history.with_name("fixtures.csv")
    file.write_text(HEADER + "".join(f"2030-{row},4,2.5,2.5\n" for row in rows))
    summary = backtester.predict(history, "uniform", "flat:stake=2", fixtures=file).summary
    assert summary["staked"] == 2 * (len(rows) - bool(repeated))
    notes = summary["notes"]
    named = [note.split(": ")[1].split(".")[0] for note in notes if note.startswith("Listed again")]
    assert named == ([repeated] if repeated else [])


def test_a_moment_that_is_no_time(history):
    with pytest.raises(InputError, match="at=5"):
        backtester.predict(history, match="Rovers v City", at=5)


@pytest.mark.parametrize(("aliases", "home"), [("The Blues=City", "City"), ("City=Town", "Town")])
def test_a_named_match_follows_the_aliases(history, aliases, home):
    match = f"{aliases.partition('=')[0]} v Rovers"
    assert backtester.predict(history, "elo", match=match, aliases=aliases).forecasts["home"][0] == home
