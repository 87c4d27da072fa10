"""A run on a loaded dataset may reuse the one before it, and must give what a first run gives."""

import gc
import weakref
from dataclasses import replace

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from backtester import run
from backtester.replay.reuse import replay_of
from backtester.settings import Settings
from odds_data.simulated import simulated_world

CHANGES = [
    *({"bankroll": 7, "strategy": "flat"}, {"max_stake": 0.5}, {"model": "market"}, {"price": "best"}),
    *({"bet_at": "5h"}, {"devig": "shin"}, {"haircut": 0.1}, {"tax": 0.02}, {"commission": 0.05}),
    *({"bookmakers": "Book 2"}, {"start": "2031-08-20"}, {"train_from": "2031-08-20"}),
    *({"strategy": "consensus:margin=0"}, {"model": None, "forecasts": "truth"}),
]


@pytest.mark.parametrize("change", CHANGES, ids=str)
def test_an_earlier_run_changes_nothing_in_a_later_one_nor_the_reverse(change):
    usual, world = {"model": "elo"}, simulated_world(rounds=8)
    earlier, later = run(world, **usual), run(world, **usual | change)
    assert later.figures != earlier.figures
    for result, options in ((earlier, usual), (later, usual | change)):
        fresh = run(simulated_world(rounds=8), **options)
        assert result.summary == fresh.summary
        assert_frame_equal(result.bets, fresh.bets)


def test_other_quotes_on_the_same_matches_are_read_anew():
    world = simulated_world(rounds=8)
    usual = run(world, "uniform", "always").bets
    longer = replace(world, quotes=world.quotes.with_columns(pl.col("price") * 1.01))
    assert run(longer, "uniform", "always").bets["price"].to_list() == pytest.approx(usual["price"] * 1.01)


def test_an_edit_in_place_is_seen():
    world = simulated_world(rounds=8)
    earlier = run(world, "uniform", "always", screen=False)
    world.quotes.replace_column(world.quotes.get_column_index("price"), world.quotes["price"] + 1)
    later = run(world, "uniform", "always", screen=False)
    assert later.bets["price"].to_list() == pytest.approx(earlier.bets["price"] + 1)
    world.matches[0, "in_scope"] = False
    assert run(world, "uniform", "always", screen=False).figures["matches"] == later.figures["matches"] - 1


def test_a_runs_arrays_go_with_its_dataset_and_its_result():
    world = simulated_world(rounds=8)
    gc.disable()
    try:
        assert run(world, "elo").summary["bets"]
        offers = weakref.ref(replay_of(world, Settings()).prices.board())
        assert offers() is not None
        del world
        assert offers() is None
    finally:
        gc.enable()
