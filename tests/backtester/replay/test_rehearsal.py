import json
import os
import subprocess
import sys

import pytest
from loky import cpu_count

import backtester
from backtester.replay import rehearsal
from backtester.settings import Settings
from backtester.specs import registry
from backtester.staking.base import as_strategy
from odds_data import InputError, load
from tests.odds_data.samples import BETFAIR

MATCHES = "kickoff,home,away,home_score,away_score,home_odds,draw_odds,away_odds\n2024-01-01,A,B,1,0,4,2,4\n"
FIRST_RUN = """
import backtester
from backtester.replay.books import read_books
from backtester.replay.planned_betting import _follow

run = backtester.run("matches.csv", "uniform", "kelly:fraction=1", statistics=False)
print([run.figures["profit"], *(len(each.for_python.stats.cache_hits) for each in (read_books, _follow))])
"""


@pytest.fixture
def matches(tmp_path):
    path = tmp_path / "matches.csv"
    path.write_text(MATCHES)
    return path


@pytest.fixture
def as_if_new(monkeypatch):
    monkeypatch.setattr(rehearsal, "awaits_first_use", lambda _: True)


@pytest.mark.skipif(cpu_count() < 2, reason="it needs a second core")
def test_a_first_run_finds_the_betting_pass_compiled_and_nothing_that_it_does_not_use(matches):
    folder = matches.parent
    (folder / "pickle.py").write_text("raise SystemExit")  # The second process ignores the user's folder.
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    output = subprocess.check_output([sys.executable, "-P", "-c", FIRST_RUN], cwd=folder, env=environment)
    # A reserve of (1/3) / (1/2) leaves 1/6 of the bankroll on each price of 4.
    assert json.loads(output) == [pytest.approx(100 / 6 * 3 - 100 / 6), 0, 1]
    compiled = [path.name for path in folder.glob("cache/*/*.nbc")]
    assert all(name.endswith(".1.nbc") for name in compiled)
    assert not [name for name in compiled if name.startswith(("luck.", "kelly.general"))]


@pytest.mark.parametrize("text", [MATCHES, BETFAIR], ids=["a bookmaker", "an exchange"])
@pytest.mark.parametrize("name", sorted(set(registry("strategy")) - {"sharp-soft"}))
def test_each_strategy_gets_through_its_rehearsal(matches, monkeypatch, name, text):
    matches.write_text(text)
    strategies, reported = [as_strategy(name)], []
    report = rehearsal.Reporter.result
    monkeypatch.setattr(
        rehearsal.Reporter, "result", lambda *given: reported.append(given[1]) or report(*given)
    )
    rehearsal._rehearse(strategies, rehearsal._bare_boards(load(matches), Settings(), strategies), None, True)
    assert reported == strategies


@pytest.mark.parametrize("python", [None, "no-such-program"])
def test_a_run_goes_on_where_no_second_process_can_start(matches, as_if_new, monkeypatch, python):
    monkeypatch.setattr(sys, "executable", python)
    assert backtester.run(matches, "uniform", "always:selection=home,stake=1").figures["profit"] == 3


def test_a_first_run_gives_the_usual_message_for_a_bad_setting(matches, as_if_new):
    with pytest.raises(InputError, match="no total prices"):
        backtester.run(matches, "uniform", market="total")
