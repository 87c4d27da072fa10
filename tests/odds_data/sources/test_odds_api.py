import json
from datetime import datetime

import polars as pl
import pytest

import backtester
from odds_data import InputError, load
from tests.odds_data.samples import api_event, api_snapshot, quoted, reasons, utc


def totals(line):
    outcomes = [{"name": name, "price": 1.9, "point": line} for name in ("Over", "Under")]
    return [{"key": "totals", "outcomes": outcomes}]


@pytest.mark.parametrize("prices", [(1.5, 4.0, 7.0), (-200, 300, 600)])
def test_the_live_shape_takes_its_time_from_its_name(write, prices):
    dataset = load(write("20240610T120000Z.json", [api_event(prices=prices)]))
    assert quoted(dataset, "selection", "price") == [("home", 1.5), ("draw", 4.0), ("away", 7.0)]
    assert set(dataset.quotes["time"]) == {utc("2024-06-10 12:00")}


def test_prices_with_no_time_are_refused(write):
    with pytest.raises(InputError, match="nothing says when"):
        load(write("odds.json", [api_event()]))


def test_a_folder_of_snapshots(write):
    moved = "2024-06-11T20:00:00Z"
    write("odds/c.json", api_snapshot("2024-06-10T12:00:00Z", api_event(markets=totals(2.5))))
    write("odds/b.json", api_snapshot("2024-06-11T12:00:00Z", api_event(start=moved, markets=totals(2.75))))
    last = write("odds/a.json", api_snapshot("2024-06-11T20:30:00Z", api_event(start=moved)))
    dataset = load(last.parent)
    assert dataset.matches["kickoff"].to_list() == [utc("2024-06-11 20:00")]
    assert set(quoted(dataset, "time", "line", "price", selection="over")) == {
        (utc("2024-06-10 12:00"), 2.5, 1.9),
        (utc("2024-06-11 12:00"), 2.5, None),
        (utc("2024-06-11 12:00"), 2.75, 1.9),
    }
    assert reasons(dataset) == {"quote is in play": 3}


def test_lay_prices_and_unknown_markets(write):
    markets = [{"key": key, "outcomes": [{"name": "Ayr", "price": 2.1}]} for key in ("h2h_lay", "corners")]
    dataset = load(write("odds.json", api_snapshot("2024-06-10T12:00:00Z", api_event(markets=markets))))
    assert quoted(dataset, "side", "price", selection="home") == [("back", 2.0), ("lay", 2.1)]
    assert reasons(dataset) == {"market is not supported": 1}


def test_the_world_cup_snapshots_join_to_all_results_and_none_is_in_play(shared):
    folder = shared / "data/odds-api/world-cup-2026"
    dataset = load(folder, shared / "data/openfootball/worldcup-2026.json")
    assert dataset.matches["status"].to_list() == ["played"] * 104
    assert dataset.quotes["match"].n_unique() == 104
    live = 0
    for path in folder.iterdir():
        for event in json.loads(path.read_bytes()):
            if datetime.fromisoformat(event["commence_time"]) < datetime.fromisoformat(path.stem):
                live += sum(len(one["outcomes"]) for book in event["bookmakers"] for one in book["markets"])
    assert reasons(dataset)["quote is in play"] >= live > 0
    assert dataset.quotes.filter(
        pl.col("time") > dataset.matches["kickoff"].gather(dataset.quotes["match"])
    ).is_empty()
    assert backtester.run(dataset, "market", bet_at="close").figures["matches"] == 104


def test_a_response_for_one_event_withdraws_no_price_of_another(write):
    write("odds/20240611T120000Z.json", api_event(markets=totals(2.5)))
    write("odds/20240611T120005Z.json", api_event("Cork", "Deal", markets=totals(3.5)))
    write("odds/20240611T130000Z.json", api_event(markets=totals(2.75)))
    last = write("odds/20240611T140000Z.json", [api_event(markets=totals(2.75))])
    gone = load(last.parent).quotes.filter(pl.col("price").is_null(), selection="over")
    assert sorted(gone["line", "time"].rows()) == [
        (2.5, utc("2024-06-11 13:00")),
        (3.5, utc("2024-06-11 14:00")),
    ]
