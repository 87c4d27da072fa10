"""A pass that is shared between two cores must give exactly what one core gives."""

import threading
from dataclasses import replace

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from backtester import cores, run
from odds_data.schema import QUOTES
from odds_data.simulated import simulated_world


def world_with(kept, totals):
    """Missing quotes leave some of the board's room unused. A second market overfills it."""
    world = simulated_world(rounds=9)
    quotes = world.quotes
    if totals:
        sides = pl.col("selection").replace_strict(
            {"home": "over", "away": "under"}, return_dtype=QUOTES["selection"]
        )
        lines = quotes.filter(pl.col("selection") != "draw").with_columns(
            market=pl.lit("total", QUOTES["market"]), selection=sides, line=2.5
        )
        quotes = pl.concat([quotes, lines])
    return replace(world, quotes=quotes.filter(kept))


MATCH, DRAW = pl.col("match"), pl.col("selection") == "draw"


@pytest.mark.parametrize(
    ("kept", "totals", "options"),
    [
        (True, False, {"model": "market", "price": "best"}),
        (MATCH % 7 != 2, False, {"model": "elo"}),
        (~DRAW | (MATCH % 3 > 0), False, {"model": "elo"}),
        (MATCH % 7 != 2, False, {"model": "elo", "strategy": "kelly", "max_stake": 1}),
        (MATCH > 60, False, {"model": "elo", "strategy": "sharp-soft:sharp=Book 1,min_edge=0"}),
        (MATCH < 20, False, {"model": "elo", "bet_at": "every-quote"}),
        (MATCH % 5 != 1, False, {"model": "elo", "bet_at": "every-quote"}),
        (MATCH % 7 != 2, True, {"model": "poisson", "market": "1x2,total", "screen": False}),
    ],
)
def test_a_second_core_changes_nothing(kept, totals, options, monkeypatch):
    options = {"strategy": "flat"} | options
    alone = run(world_with(kept, totals), **options)
    alone_bets, figures = alone.bets, alone.figures
    monkeypatch.setattr(cores, "MANY_QUOTES", 1)
    shared = run(world_with(kept, totals), **options)
    assert alone_bets.height
    assert shared.figures == figures
    assert_frame_equal(shared.bets, alone_bets, check_exact=True)
    for name in ("forecasts", "bankroll", "set_aside"):
        assert_frame_equal(getattr(shared, name), getattr(alone, name), check_exact=True)


def test_one_core_starts_no_thread():
    def threads():
        return {*cores.side_by_side(lambda _: threading.get_ident(), cores.halves(2, cores.MANY_QUOTES))}

    assert len(threads()) == 2
    with cores.one_core():
        assert len(threads()) == 1
