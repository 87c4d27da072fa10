"""Saving a result, and getting it back."""

import csv
import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import backtester
from backtester import InputError, reopen, report
from backtester.cli.app import main
from tests.backtester.reporting.results import KINDS, NAMES, world

VERSION_1 = Path(__file__).parent / "saved_run_version_1"
"""Simulated data. Never write it again: every later release must open it as it is."""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("file_format", ["csv", "parquet"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_result_reopens_whole(result_of, tmp_path, kind, file_format):
    result = result_of(kind)
    result.save(tmp_path, file_format)
    again = reopen(tmp_path)
    for before, after in zip(result, again, strict=True) if kind == "comparison" else [(result, again)]:
        assert type(after) is type(before)
        assert (after.summary, after.configuration, after.inputs) == (
            before.summary,
            before.configuration,
            before.inputs,
        )
        assert list(after.frames()) == list(before.frames())
        for name, frame in before.frames().items():
            assert_frame_equal(after.frames()[name], frame, check_exact=True)
        assert str(after) == str(before)
    assert report(tmp_path).read_bytes() == report(result, tmp_path / "direct.html").read_bytes()


def test_a_run_without_bets_or_prices_reopens_and_has_a_page(tmp_path):
    backtester.run(world().matches["kickoff", "home", "away", "home_score", "away_score"], "elo").save(
        tmp_path
    )
    assert reopen(tmp_path).bets.is_empty()
    page = report(tmp_path).read_text(encoding="utf-8")
    assert "Calibration" in page
    assert "Bankroll and drawdown" not in page


@pytest.mark.parametrize("kind", KINDS)
def test_no_text_in_a_csv_file_is_a_formula(result_of, tmp_path, kind):
    result_of(kind).save(tmp_path)
    cells = set()
    for path in tmp_path.rglob("*.csv"):
        with path.open(encoding="utf-8", newline="") as file:
            cells.update(*csv.reader(file))
    assert {"'=1+1", "''=2+2", "[bold]", NAMES[0]} <= cells
    assert all(float(cell) <= 0 for cell in cells if cell.startswith(("=", "+", "-", "@")))


def test_names_stay_text_in_the_terminal(result_of):
    shown = str(result_of("simulation"))
    assert all(name in shown for name in NAMES[:4])


def test_the_first_format_version_still_opens(tmp_path):
    run = reopen(VERSION_1)
    assert run.summary["simulated"]
    assert run.bets.height == run.summary["bets"] > 0
    assert run.bets["profit"].sum() == pytest.approx(run.bankroll["bankroll"][-1] - 100)
    assert run.forecasts["log_loss"].mean() == pytest.approx(run.summary["log_loss"])
    assert "elo with kelly" in str(run)
    assert "Bankroll and drawdown" in report(VERSION_1, tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        (
            "summary.json",
            lambda text: text.replace('version": 1', 'version": 2'),
            "version 2, by a newer release",
        ),
        ("summary.json", lambda text: text[:200], "summary.json has been changed or damaged"),
        ("summary.json", lambda text: "[]", "summary.json has been changed or damaged"),
        ("summary.json", lambda text: text.replace('"yield"', '"x"'), "damaged: it lacks 'yield'"),
        ("summary.json", lambda text: text.replace('"bets.csv"', '"../bets.csv"'), "it lies outside"),
        ("summary.json", None, "holds no saved run"),
        ("columns.json", None, "columns.json has been changed or damaged"),
        ("bets.csv", None, "bets.csv has been changed or damaged"),
        (
            "bets.csv",
            lambda text: "".join(text.splitlines(True)[:-1]),
            "bets.csv has been changed or damaged",
        ),
        ("bankroll.csv", lambda text: text.replace("100.0", "lots"), "bankroll.csv has been changed"),
    ],
)
def test_a_folder_that_cannot_open_gets_one_message(tmp_path, capsys, file, change, message):
    path = shutil.copytree(VERSION_1, tmp_path / "run") / file
    path.write_text(change(path.read_text())) if change else path.unlink()
    with pytest.raises(SystemExit, match="2"):
        main(["report", str(tmp_path / "run")])
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run/report.html").exists()


@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), KeyboardInterrupt()])
@pytest.mark.parametrize(("owner", "step"), [(pl.DataFrame, "write_csv"), (Path, "replace")])
def test_a_write_that_fails_at_any_step_leaves_earlier_results_whole(
    tmp_path, monkeypatch, owner, step, error
):
    folder, real, run = shutil.copytree(VERSION_1, tmp_path / "run"), getattr(owner, step), reopen(VERSION_1)
    run.summary["notes"] = ["A later run."]
    run.__dict__["bets"] = run.bets.head(1)
    earlier, calls = contents(folder), []

    def failing(*arguments, **options):
        calls.append(step)
        if len(calls) == last_call:
            raise error
        return real(*arguments, **options)

    monkeypatch.setattr(owner, step, failing)
    for last_call in range(1, 100):  # noqa: B007
        calls.clear()
        try:
            run.save(folder)
        except (InputError, KeyboardInterrupt):
            assert contents(folder) == earlier
        else:
            break
    assert last_call > len(run.ledgers)
    assert reopen(folder).bets.height == 1


def test_a_save_replaces_earlier_results_and_nothing_else(result_of, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    result_of("comparison").save(tmp_path)
    result_of("run").save(tmp_path, "parquet")
    listed = json.loads((tmp_path / "summary.json").read_text())["files"]
    assert {path.name for path in tmp_path.iterdir()} == {*listed, "summary.json", "notes.txt"}

    (tmp_path / "forecasts.csv").write_text("mine")
    earlier = contents(tmp_path)
    with pytest.raises(InputError, match=r"forecasts\.csv is not from an earlier run"):
        result_of("run").save(tmp_path)
    with pytest.raises(InputError, match=r"forecasts\.csv exists and is no web page"):
        report(tmp_path, tmp_path / "forecasts.csv")
    with pytest.raises(InputError, match="Unknown file format 'xlsx'"):
        result_of("run").save(tmp_path, "xlsx")
    assert contents(tmp_path) == earlier


def test_a_save_removes_the_earlier_results_page_but_none_of_the_users(result_of, tmp_path):
    result_of("comparison").save(tmp_path)
    first_run = min(tmp_path.glob("01-*"))
    page, _, named = report(tmp_path), report(first_run), report(tmp_path, tmp_path / "keep.html")
    result_of("run").save(tmp_path)
    assert list(tmp_path.rglob("*.html")) == [named]
    assert not first_run.exists()

    page.write_text("<p>My own report</p>")
    result_of("run").save(tmp_path)
    assert page.read_text() == "<p>My own report</p>"

    unrelated = report(result_of("comparison"), tmp_path / "no results here/report.html")
    result_of("run").save(unrelated.parent)
    assert unrelated.exists()


@pytest.mark.parametrize(
    ("arguments", "title"),
    [
        (["run", "--model", "elo"], "Backtest"),
        (["compare", "--model", "elo", "--model", "uniform"], "Comparison"),
        (["sweep", "--model", "elo:k=10..20/2", "--jobs", "1"], "Sweep"),
        (["simulate", "--model", "elo", "--runs", "100", "--legs", "20"], "Simulation"),
    ],
)
def test_html_and_report_write_the_same_page(tmp_path, monkeypatch, capsys, arguments, title):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BACKTESTER_SWEEPS", str(tmp_path))
    matches = world().matches["kickoff", "home", "away", "home_score", "away_score"]
    matches.with_columns(home_odds=2.5, draw_odds=3.2, away_odds=2.9).write_csv("league.csv")
    with pytest.raises(SystemExit, match="0"):
        main(
            [*arguments, str(tmp_path / "league.csv"), "--out", "saved", "--html", "new/page.html", "--json"]
        )
    json.loads(capsys.readouterr().out)
    with pytest.raises(SystemExit, match="0"):
        main(["report", "saved"])
    page = Path("new/page.html").read_text(encoding="utf-8")
    assert f"<title>{title}: " in page
    assert str(tmp_path) not in page
    assert page == Path("saved/report.html").read_text(encoding="utf-8")
