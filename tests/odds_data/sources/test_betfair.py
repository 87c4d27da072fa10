import bz2
import io
import tarfile

import pytest

import backtester
from odds_data import load
from odds_data.schema import AWAY
from tests.odds_data.samples import BETFAIR, content, definition, message, quoted, reasons, stream, utc


def home_prices(write, *messages):
    dataset = load(
        write("1.1", stream(definition(-90), *messages, definition(0), definition(115, winner=22)))
    )
    return [(time.minute, price) for time, price in quoted(dataset, "time", "price", selection="home")]


def test_deltas_give_the_best_price_and_its_size_until_the_off(write):
    dataset = load(write("1.1", BETFAIR))
    assert quoted(dataset, "side", "price", "size", "commission") == [
        ("back", 2.0, 30, 0.02),
        ("lay", 2.2, 10, 0.02),
        ("back", 1.9, 99, 0.02),
    ]
    assert dataset.matches.select("home", "outcome", "result_time").row(0) == (
        "Ayr",
        AWAY,
        utc("2024-06-11 20:55"),
    )


def test_ladders_keyed_by_level(write):
    first, second = (
        {"id": 11, "batb": [[0, 2.0, 5], [1, 1.9, 5]]},
        {"id": 11, "batb": [[0, 1.9, 5], [1, 0, 0]]},
    )
    assert home_prices(write, message(-50, first), message(-40, second)) == [(10, 2.0), (20, 1.9)]


def test_an_image_replaces_the_state(write):
    first, second = {"id": 11, "atb": [[2.0, 5]]}, {"id": 11, "atb": [[1.5, 5]]}
    assert home_prices(write, message(-50, first), message(-40, second, img=True)) == [(10, 2.0), (20, 1.5)]


def test_nothing_is_offered_during_a_suspension(write):
    offer = message(-50, {"id": 11, "atb": [[2.0, 5]]})
    prices = home_prices(write, offer, definition(-40, status="SUSPENDED"), definition(-30))
    assert prices == [(10, 2.0), (20, None), (30, 2.0)]


def test_odd_lines_all_load_and_what_is_skipped_is_counted(write):
    odd = stream(
        message(-85, {"id": 22, "atb": [[4.0, 7]], "novel": [1]}, novel=1) | {"clk": None},
        message(-84, {"id": 99, "atb": [[3.0, 7]]}),
        {"op": "mcm", "pt": 1, "mc": None},
    )
    dataset = load(write("1.1", BETFAIR.replace("\n", f"\n{odd}{{broken\n", 1)))
    assert quoted(dataset, "selection", "price")[0] == ("away", 4.0)
    assert set(reasons(dataset)) == {
        "update for an undefined runner",
        "unreadable line",
        "update outside pre-match betting",
    }


def test_a_tar_of_bz2_files(write, tmp_path):
    packed = bz2.compress(BETFAIR.encode())
    with tarfile.open(tmp_path / "data.tar", "w") as archive:
        entry = tarfile.TarInfo("PRO/2024/Jun/11/5/1.1.bz2")
        entry.size = len(packed)
        archive.addfile(entry, io.BytesIO(packed))
    assert content(load(tmp_path / "data.tar")) == content(load(write("1.1", BETFAIR)))


def test_a_market_that_closes_with_no_winner_is_void(write):
    dataset = load(write("1.1", stream(definition(-90), definition(-5, status="CLOSED"))))
    assert dataset.matches["status"].to_list() == ["void"]


def test_last_traded_prices_are_called_so_in_the_output(write):
    trades = message(-70, *({"id": runner, "ltp": 3.0} for runner in (11, 22, 58805)))
    path = write("1.1", stream(definition(-90), trades, definition(0), definition(115, winner=22)))
    run = backtester.run(path, "uniform", "always:selection=away,stake=10")
    assert run.figures["profit"] == pytest.approx(20 * 0.98)
    assert any("nobody was offering" in note for note in run.figures["notes"])


@pytest.mark.parametrize(
    ("next_definition", "offered"),
    [(definition(20), [2.0]), (definition(-20), [2.0, None, 9.0])],
    ids=["in play", "still open"],
)
def test_nothing_is_offered_from_a_damaged_definition_to_the_next(write, next_definition, offered):
    def offer(minute, price):
        return message(minute, {"id": 11, "atb": [[price, 5]]})

    before = stream(definition(-90), offer(-80, 2.0), message(-60, {"id": 22, "atb": [[3.0, 5]]}))
    after = stream(offer(-40, 9.0), next_definition, definition(30))
    dataset = load(write("1.1", f"{before}{stream(definition(-50))[:-40]}\n{after}"))
    assert [price for (price,) in quoted(dataset, "price", selection="home")] == offered
