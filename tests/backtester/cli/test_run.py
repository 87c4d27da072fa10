"""The command line, as a user meets it."""

import inspect
import json
import pickle
import typing

import polars as pl
import pytest

import backtester
from backtester.cli.app import COMMANDS
from backtester.settings import COMMAND_OPTIONS, SUBJECTS, Options, Settings
from backtester.specs import registry
from odds_data.options import LoadOptions
from tests.commands import command

HEADER = "match_id,kickoff,home,away,home_score,away_score,home_odds,draw_odds,away_odds\n"
ROWS = "a,2030-03-02 15:00,Ajax,Brest,1,0,2.0,3.4,4.0\nb,2030-03-09 15:00,Brest,Ajax,2,2,2.5,3.2,3.0\n"
FORECASTS = "match_id,p_home,p_draw,p_away\na,0.6,0.2,0.2\nb,0.5,0.25,0.25\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "matches.csv").write_text(HEADER + ROWS)
    (tmp_path / "mine.csv").write_text(FORECASTS)


def test_json_is_one_object_with_the_figures_that_arithmetic_gives():
    done = command("run matches.csv --forecasts mine.csv --strategy flat:stake=10 --json")
    expected = {
        **{"matches": 2, "log_loss": 0.94856, "brier": (0.24 + 0.875) / 2, "rps": (0.1 + 0.15625) / 2},
        **{"accuracy": 0.5, "bets": 2, "staked": 20, "profit": 0, "yield": 0, "final_bankroll": 100},
        **{"peak_bankroll": 110, "max_drawdown": 10 / 110, "clv": None, "strategy": "flat:stake=10"},
    }
    assert {key: done.json[key] for key in expected} == pytest.approx(expected, abs=1e-5)


def test_compare_gives_each_pairing_the_figures_of_its_own_run():
    done = command("compare matches.csv --model elo --model uniform --strategy flat --strategy kelly --json")
    assert len(done.json["runs"]) == 4
    for row in done.json["runs"]:
        alone = backtester.run("matches.csv", row["model"], row["strategy"]).figures
        assert {key: row[key] for key in alone} == alone


def test_out_writes_the_ledgers_under_their_public_names(tmp_path):
    assert command("run matches.csv --forecasts mine.csv --strategy flat --out results").status == 0
    summary = json.loads((tmp_path / "results/summary.json").read_text())
    assert summary["format_version"] == 1 and summary["configuration"]["devig"] == "power"
    assert sorted(summary["inputs"]) == ["matches.csv", "mine.csv"]
    forecasts, bets = (pl.read_csv(f"results/{name}.csv") for name in ("forecasts", "bets"))
    assert forecasts.select("match_id", "kickoff", "home", "away", "p_home", "outcome").row(0) == (
        *("a", "2030-03-02T15:00:00Z", "Ajax", "Brest", 0.6, "home"),
    )
    assert bets.select("match_id", "selection", "price", "stake", "profit").rows() == [
        ("a", "home", 2.0, 1.0, 1.0),
        ("b", "home", 2.5, 1.0, -1.0),
    ]
    assert pl.read_csv("results/bankroll.csv")["bankroll"].to_list() == [100, 101, 100]


def test_a_config_file_gives_every_option_and_the_command_line_comes_first(tmp_path):
    (tmp_path / "my.toml").write_text(
        'data = "matches.csv"\nmodel = "uniform"\nstrategy = "always:stake=5"\n'
        "bankroll = 50\nto = 2030-03-02\n"
    )
    assert command("run --config my.toml --json").json["final_bankroll"] == 55
    assert command("run --config my.toml --bankroll 70 --json").json["final_bankroll"] == 75


def test_a_config_may_hold_other_commands_options_but_no_misspelt_one(tmp_path, caplog):
    config = 'data = "matches.csv"\nmodel = "uniform"\nstrategy = "always:stake=5"\nto = 2030-03-02\n'
    (tmp_path / "my.toml").write_text(config + 'periods = 5\nchoose-by = "sharpe"\nruns = 10\n')
    assert command("run --config my.toml --json").json["final_bankroll"] == 105
    assert "my.toml: this command does not use periods, choose_by, runs." in caplog.messages
    (tmp_path / "my.toml").write_text(config + "perods = 5\n")
    done = command("run --config my.toml")
    assert done.status == 2
    assert "my.toml: Unknown option 'perods'. Did you mean 'periods'?" in done.errors


def test_a_config_s_grid_is_only_for_a_sweep(tmp_path):
    (tmp_path / "my.toml").write_text(
        'data = "matches.csv"\n[[strategy]]\nname = "kelly"\nfraction = [1, 2]\n'
    )
    done = command("run --config my.toml")
    assert done.status == 2
    assert "Only sweep takes a table" in done.errors


def test_a_call_refuses_a_keyword_that_it_would_ignore():
    with pytest.raises(backtester.InputError, match="Unknown option 'forecasts'"):
        backtester.predict("matches.csv", match="Ajax v Brest", forecasts="mine.csv")


def test_a_config_knows_the_options_of_each_command_that_reads_its_own_from_one():
    calls = (backtester.run, backtester.sweep, backtester.simulate)
    names = {name for call in calls for name in inspect.signature(call).parameters}
    assert names - {"options", "progress"} == {*SUBJECTS, *COMMAND_OPTIONS}


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        (HEADER.replace(",away,", ",other,") + ROWS, "", ["bad.csv", "away"]),
        (HEADER + ROWS.replace("3.2", "three"), "", ["bad.csv", "row 3", "three"]),
        (HEADER + ROWS.replace("2030-03-09", "2030-13-39"), "", ["bad.csv", "row 3", "2030-13-39"]),
        ("", "", ["bad.csv", "empty"]),
        (HEADER, "", ["bad.csv", "no matches"]),
        (HEADER + ROWS, "nowhere.csv", ["nowhere.csv"]),
        (HEADER + ROWS, "--model ello", ["ello", "elo"]),
        (HEADER + ROWS, "--model elo:kk=3", ["kk", "k"]),
        (HEADER + ROWS, "--model elo --strategy kelly:fraction=-1", ["fraction=-1"]),
        (HEADER + ROWS, "--model elo --model uniform", ["compare"]),
        (HEADER + ROWS, "--forecasts absent.csv", ["absent.csv"]),
        (HEADER + ROWS, "--bankroll nan", ["bankroll"]),
        (HEADER + ROWS, "--from 3/2/2030", ["YYYY-MM-DD"]),
        (HEADER + ROWS, "--from 2031-01-01", ["no matches", "2030-03-09"]),
        (HEADER + ROWS, "--commission 5", ["commission"]),
        (HEADER + ROWS, "--bet-at soon", ["soon", "1h"]),
        (HEADER + ROWS, "--config bad.csv", ["TOML"]),
        (HEADER + ROWS, "--model elo --format xml", ["xml", "parquet"]),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_earlier_results_whole(tmp_path, content, options, words):
    command("run matches.csv --model elo --out results")
    before = {file: file.read_bytes() for file in (tmp_path / "results").iterdir()}
    (tmp_path / "bad.csv").write_text(content)
    done = command(f"run bad.csv {options} --out results --json")
    assert (done.status, done.output, len(done.errors.splitlines())) == (2, "", 1)
    assert [word for word in words if word not in done.errors] == []
    assert {file: file.read_bytes() for file in (tmp_path / "results").iterdir()} == before


def test_with_no_network_the_demo_works_and_a_download_says_where_to_put_the_file(tmp_path, monkeypatch):
    monkeypatch.setenv("BACKTESTER_DATA", str(tmp_path / "empty"))
    done = command("run euro-2020")
    assert done.status == 2 and str(tmp_path / "empty") in done.errors
    runs = command("demo --json").json["runs"]
    assert all(run["simulated"] for run in runs) and len({run["model"] for run in runs}) > 2
    assert "simulated" in command("demo").output.lower()


def test_list_names_every_plug_in_and_its_parameters():
    listed = command("list --json").json
    assert {each["name"] for each in listed["models"]} == set(registry("model"))
    assert all(each["description"] for each in listed["models"] + listed["strategies"])
    assert backtester.list("kelly").filter(parameter="fraction")["default"].item() == "0.25"


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_and_a_python_call_of_its_name(name):
    assert command(f"{name} --help").output.startswith(f"Usage: backtester {name}")
    call = getattr(backtester, name)
    assert callable(call.check if name == "data" else call)


def test_the_typed_keywords_are_the_settings():
    keywords = typing.get_type_hints(Options).keys() - typing.get_type_hints(LoadOptions).keys()
    assert keywords == {*Settings.model_fields, "config"}


def test_what_a_plugin_prints_stays_out_of_the_json(tmp_path):
    (tmp_path / "chatty.py").write_text(
        "class Chatty:\n  def predict(self, fixture):\n    print('hello')\n    return 0.4, 0.3, 0.3\n"
    )
    done = command("run matches.csv --model chatty.py:Chatty --json")
    assert done.json["matches"] == 2
    assert "hello" in done.errors


def test_a_result_can_be_sent_to_another_process():
    result = backtester.run("matches.csv", forecasts="mine.csv", strategy="flat")
    again = pickle.loads(pickle.dumps(result))
    assert again.summary == result.summary
    assert again.bets.equals(result.bets)


def test_a_model_that_skips_matches_is_not_shown_as_the_best(tmp_path):
    (tmp_path / "easy.csv").write_text("match_id,p_home,p_draw,p_away\na,0.9,0.05,0.05\n")
    both = "matches.csv --forecasts easy.csv --forecasts mine.csv --strategy flat"
    pairs = [line.split()[:2] for line in command(f"compare {both}").output.splitlines()]
    assert ["forecasts:easy.csv", "forecasts:mine.csv"] in pairs
    assert "their log losses do not compare" in command(f"sweep {both}").output


def test_a_repeated_option_of_load_keeps_every_value(tmp_path):
    assert command("run matches.csv --model uniform --aliases Ajax=A --aliases Brest=B --out out").status == 0
    assert pl.read_csv(tmp_path / "out/forecasts.csv")["home"].to_list() == ["A", "B"]


@pytest.mark.parametrize("entry", ['aliases = ["Ajax=A"]', 'columns = ["home=Heim"]', "timezone = 1"])
def test_a_config_value_of_the_wrong_kind_gets_a_message(tmp_path, entry):
    (tmp_path / "mine.toml").write_text(entry)
    done = command("run matches.csv --model uniform --config mine.toml")
    assert done.status == 2 and done.errors.startswith(f"Error: Bad option {entry.split()[0]}=")


@pytest.mark.parametrize("call", ["run", "sweep --jobs 1", "simulate --runs 1"])
def test_a_saved_run_records_how_its_data_was_read(call, tmp_path, monkeypatch):
    monkeypatch.setenv("BACKTESTER_SWEEPS", str(tmp_path))
    options = "--timezone Asia/Tokyo --aliases Ajax=A --sport football"
    done = command(f"{call} matches.csv --model uniform {options} --out out")
    assert done.status == 0, done.errors
    saved = backtester.reopen("out").configuration
    assert (saved["timezone"], saved["aliases"], saved["sport"]) == ("Asia/Tokyo", {"Ajax": "A"}, "football")
