import json

import pytest

from backtester.cli.app import main
from odds_data import load
from tests.odds_data.samples import INTERNATIONALS, LEAGUE


@pytest.fixture
def command(capsys):
    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main([*map(str, arguments)])
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return json.loads(printed.out) if "--json" in arguments else printed.out + printed.err

    return run


@pytest.fixture
def league(tmp_path, monkeypatch):
    monkeypatch.setenv("BACKTESTER_DATA", str(tmp_path))
    path = tmp_path / "football-data/2324/N1.csv"
    path.parent.mkdir(parents=True)
    path.write_text(LEAGUE.replace("2.5,3.2,2.9", "[bold]x,3.2,2.9").replace("1.8,3.5,4.5", "3.8,3.5,4.5"))
    return path


def test_list_counts_the_files_that_are_held(command, league):
    held = {row["name"]: row["held"] for row in command("data", "list", "--json")["names"]}
    assert (held["N1"], held["euro-2020"], held["ARG"]) == (1, 0, 0)
    assert "Eredivisie" in command("data", "list")


def test_fetch_shows_files_and_missing_seasons(command, league):
    printed = command("data", "fetch", "n1", "--from", "2022-08-01", "--to", "2024-05-01")
    assert printed.startswith(f"{league}\nN1 lacks 2022/23")
    assert "Did you mean 'euro-2016'" in command("data", "fetch", "euro2016", status=2)
    assert "save it as" in command("data", "fetch", "euro-2016", status=2)


def test_check_gives_coverage_margins_and_each_row_set_aside(command, league, tmp_path):
    found = command("data", "check", league, "--json", "--out", tmp_path / "out")
    assert [(row["season"], row["matches"], row["priced"]) for row in found["seasons"]] == [("2023/24", 3, 3)]
    books = [(2.0, 3.5, 3.9), (1.7, 3.6, 5.0), (2.6, 3.2, 2.8)]
    (close,) = (row for row in found["bookmakers"] if row["timing"] == "close")
    assert close["margin"] == pytest.approx(sum(1 / price for book in books for price in book) / 3 - 1)
    assert found["counts"] == {"unreadable price": 1, "book that sums well under 1": 3}
    assert len((tmp_path / "out/set_aside.csv").read_text().splitlines()) == 1 + len(found["set_aside"]) == 5
    assert "N1.csv, row 4: unreadable price: B365H: [bold]x" in command("data", "check", league)


def test_check_without_prices(command, tmp_path):
    (tmp_path / "results.csv").write_text(INTERNATIONALS)
    assert "2 matches (2 played, 0 priced)" in command("data", "check", tmp_path / "results.csv")


def test_a_converted_folder_replays_like_its_source(command, league, tmp_path):
    command("data", "convert", league, "--out", tmp_path / "out")
    before, after = (
        command("run", data, "--strategy", "always:selection=away", "--json")
        for data in (league, tmp_path / "out")
    )
    assert before["bets"] > 0
    assert before | {"data": None} == after | {"data": None}
    assert "--out" in command("data", "convert", league, status=2)


def test_a_converted_folder_is_not_replaced_by_a_part_of_itself(command, league, tmp_path):
    out = tmp_path / "out"
    command("data", "convert", league, "--out", out)
    before = command("data", "check", out, "--json")
    last_day = str(load(out).matches["kickoff"].dt.date().max())
    assert "another folder" in command(
        "data", "convert", out, "--out", out, "--train-from", last_day, status=2
    )
    assert command("data", "check", out, "--json") == before
    command("data", "convert", league, "--out", out, "--train-from", last_day)
    assert command("data", "check", out, "--json")["matches"] < before["matches"]
