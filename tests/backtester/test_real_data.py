"""The main job on real files, against figures that were worked out from those files by other means."""

import json

import numpy as np
import polars as pl
import pytest

from backtester import run
from tests.commands import command

SWAPPED = {
    "SBOBET": (72761, 72766, 72769, 72781, 72787, 72793, 72794, 72805, 72806, 72807),
    "188Bet": (72773, 72776),
}
LEAGUES, SOFT = ("E0", "D1", "SP1", "I1", "F1"), ("B365", "WH", "BW", "IW", "VC")


def test_euro_2020_scores_51_matches_and_writes_ledgers_that_add_up(shared, tmp_path):
    summary = command(f"run euro-2020 --model kickscore --strategy kelly --json --out '{tmp_path}'").json
    forecasts, bets, bankroll = (
        pl.read_csv(tmp_path / f"{name}.csv") for name in ("forecasts", "bets", "bankroll")
    )
    assert summary["matches"] == forecasts.height == 51
    chances = [row[f"p_{row['outcome']}"] for row in forecasts.iter_rows(named=True)]
    assert summary["log_loss"] == pytest.approx(-np.log(chances).mean())
    assert summary["bets"] == bets.height > 0
    assert bankroll["bankroll"][-1] == pytest.approx(100 + bets["profit"].sum())
    assert summary["final_bankroll"] == pytest.approx(bankroll["bankroll"][-1])


@pytest.mark.parametrize("price", ["median", "best"])
def test_euro_2020s_swapped_quotes_are_set_aside(shared, price):
    source = json.loads((shared / "data/kickoffai/euro2020.json").read_text(encoding="utf-8"))
    result = run("euro-2020", "elo", "kelly", price=price)
    swapped = result.set_aside.filter(reason="quote with the sides swapped")
    for bookmaker, numbers in SWAPPED.items():
        for number in numbers:
            entry = source[str(number)]
            that_day = pl.col("match_id").str.starts_with(entry["kickoff_time"][:10])
            its_match = that_day & pl.col("match_id").str.contains_any([entry["team_a"], entry["team_b"]])
            assert swapped.filter(its_match, pl.col("detail").str.starts_with(bookmaker)).height == 3
            assert result.bets.filter(its_match, bookmaker=bookmaker).is_empty()


def test_bet365s_log_loss_in_the_premier_league_of_2023_24(shared):
    summary = run(
        shared / "data/football-data/2324/E0.csv", "market", bookmakers="B365", devig="proportional"
    ).summary
    assert (summary["matches"], round(summary["log_loss"], 4)) == (380, 0.9092)


def test_sharp_against_soft_agrees_with_a_direct_calculation(shared):
    files = [shared / f"data/football-data/{y}{y + 1}/{code}.csv" for y in range(12, 25) for code in LEAGUES]
    rows = pl.concat(
        [pl.read_csv(file, infer_schema=False, encoding="utf8-lossy") for file in files], how="diagonal"
    )

    def prices(bookmaker):
        found = rows.select(pl.col(bookmaker + each).cast(float, strict=False) for each in "HDA").to_numpy()
        return np.where(found > 1, found, np.nan)

    def fair(odds):
        low, high = np.zeros((len(odds), 1)), np.full((len(odds), 1), 2.0)
        for _ in range(50):
            power = (low + high) / 2
            too_low = (odds**-power).sum(axis=1, keepdims=True) > 1
            low, high = np.where(too_low, power, low), np.where(too_low, high, power)
        return odds**-power + 0 * odds.sum(axis=1, keepdims=True)

    best = np.fmax.reduce([prices(name) for name in SOFT])
    edges = fair(prices("PS")) * best - 1
    edges = np.where((edges >= 0.02) & (edges <= 0.3), edges, 0)
    bet = np.flatnonzero(edges.max(axis=1))
    chosen = edges[bet].argmax(axis=1)
    won = rows["FTR"].to_numpy()[bet] == np.array(list("HDA"))[chosen]
    played = rows["HTHG"].is_not_null().to_numpy()[bet]  # An awarded match has no half-time score.

    summary = run(files, "uniform", "sharp-soft", bookmakers=SOFT, screen=False).summary
    assert summary["bets"] == len(bet) == pytest.approx(3900, abs=20)
    assert summary["profit"] == pytest.approx((won * best[bet, chosen] - 1)[played].sum())
    assert summary["clv"] == pytest.approx(
        np.nanmean((fair(prices("PSC")) * best - 1)[bet, chosen]), abs=2e-4
    )
    assert round(summary["clv"], 3) == 0.035
