"""The ladders against a slow, obvious replay of seeded random streams."""

import json
import random
from collections import defaultdict

import pytest

from odds_data import InputError, load
from tests.odds_data.samples import OFF, definition, message, quoted, stream

SELECTIONS = {11: "home", 22: "away", 58805: "draw"}
FEEDS = {"by price": ("atb", "atl"), "by level": ("batb", "batl"), "with virtual bets": ("bdatb", "bdatl")}


def of_market(number, one):
    """The message for another market, in an event of its own."""
    (change,) = one["mc"]
    change = change | {"id": f"1.{number}"}
    if market := change.get("marketDefinition"):
        runners = [runner | {"name": f"{runner['name']} {number}"} for runner in market["runners"]]
        change["marketDefinition"] = market | {"eventId": str(number), "runners": runners}
    return one | {"mc": [change]}


def random_messages(rng, feeds, markets):
    def delta(feed):
        entry = [round(1.5 + 0.05 * rng.randrange(40), 2), rng.choice([0, 5, 100 * rng.random()])]
        return entry if len(feed) == 3 else [rng.randrange(5), *entry]

    def update():
        lists = {feed: [delta(feed) for _ in range(rng.randrange(4))] for feed in feeds}
        return {"id": rng.choice([*SELECTIONS]), **lists}

    messages = [of_market(number, definition(-1000)) for number in range(markets)]
    for minute in sorted(rng.choices(range(-999, -1), k=600)):
        if rng.random() < 0.05:
            one = definition(minute, status=rng.choice(["OPEN", "OPEN", "SUSPENDED"]))
        else:
            one = message(minute, *(update() for _ in range(rng.randrange(3))), img=rng.random() < 0.01)
        messages.append(of_market(rng.randrange(markets), one))
    ends = (definition(-1), definition(0))
    return messages + [of_market(number, one) for one in ends for number in range(markets)]


def best_offers(messages, feeds):
    """For each ladder and time, its best price and size, found afresh after every message."""
    books, status, offers = defaultdict(dict), {}, defaultdict(dict)
    for one in messages:
        (change,) = one["mc"]
        event = change["id"].removeprefix("1.")
        if "marketDefinition" in change:
            status[event] = change["marketDefinition"]["status"]
        ladders = [(event, selection, side) for selection in SELECTIONS.values() for side in ("back", "lay")]
        for ladder in ladders if change.get("img") else ():
            books[ladder].clear()
        for update in change["rc"]:
            for side, feed in zip(("back", "lay"), feeds, strict=True):
                for delta in update[feed]:
                    books[event, SELECTIONS[update["id"]], side][delta[0]] = tuple(delta[-2:])
        for ladder in ladders:
            keys = [key for key, (_, size) in books[ladder].items() if size and status[event] == "OPEN"]
            pick = max if (ladder[2], feeds[0]) == ("back", "atb") else min
            offers[ladder][one["pt"]] = books[ladder][pick(keys)] if keys else (None, None)
    return offers


def offers_in(dataset):
    offers = defaultdict(dict)
    for match, selection, side, time, *offer in quoted(
        dataset, "match", "selection", "side", "time", "price", "size"
    ):
        offers[dataset.matches["match_id"][match], selection, side][time.timestamp() * 1000] = tuple(offer)
    return offers


def changes(offers):
    listed = []
    for ladder, by_time in sorted(offers.items()):
        standing = (None, None)
        for time, offer in by_time.items():
            if offer != standing:
                listed.append((ladder, time, offer))
            standing = offer
    return listed


def shuffled(value, rng):
    if isinstance(value, dict):
        return {key: shuffled(value[key], rng) for key in rng.sample([*value], len(value))}
    return [shuffled(item, rng) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("feed", FEEDS)
@pytest.mark.parametrize("seed", range(6))
def test_interleaved_markets_over_two_files_in_any_spelling(write, feed, seed):
    rng = random.Random(seed)
    messages = random_messages(rng, FEEDS[feed], markets=1 + seed)
    spacings = [(",", ":"), (" ,\t", " : ")]
    lines = [json.dumps(shuffled(one, rng), separators=rng.choice(spacings)) for one in messages]
    dataset = load(write("1", "\r\n".join(lines[:300])), write("2", "\n".join(lines[300:])))
    expected = changes(best_offers(messages, FEEDS[feed]))
    assert len(expected) > 100
    assert changes(offers_in(dataset)) == expected


def test_one_line_can_hold_a_very_deep_ladder(write):
    levels = [[round(1 + cents / 100, 2), cents] for cents in range(1, 40_001)]
    removed = [[price, 0] for price, _ in levels[:2:-1]]
    changed = message(-50, {"id": 11, "atb": levels}), message(-40, {"id": 11, "atb": removed})
    dataset = load(write("1.1", stream(definition(-90), *changed, definition(0))))
    assert quoted(dataset, "price", "size") == [(401, 40_000), (1.03, 3)]


def test_a_long_stream_loses_no_quote(write):
    sizes = range(1, 30_001)
    changed = [message(-80, {"id": 11, "atb": [[2.0, size]]}) | {"pt": OFF - 40_000 + size} for size in sizes]
    dataset = load(write("1.1", stream(definition(-90), *changed, definition(0))))
    assert dataset.quotes["size"].to_list() == [*sizes]


def test_each_kind_of_line_that_is_passed_over_is_counted(write):
    offer = {"id": 11, "atb": [[2.0, 5]]}
    unreadable = [
        message(-70, offer) | {"pt": None},
        message(-70, {"id": 11, "atb": [[3.0, 5], [2.0]]}),
        message(-70, {"id": 11, "atb": [["3.0", 5]]}),
        message(-70, {"atb": [[3.0, 5]]}),
        message(-70, {"id": 11, "atb": [[3.0, 5]]}, marketDefinition={"status": "SUSPENDED"}),
    ]
    text = stream(
        definition(-90),
        message(-80, offer, {"id": 11, "hc": 1, "atb": [[3.0, 5]]}),
        *[message(-85, offer)] * 2,
        *[message(-75, offer, id="1.2")] * 3,
        *unreadable,
        definition(0),
        *[message(5, offer)] * 4,
        definition(115, winner=22),
    )
    dataset = load(write("1.1", text.replace("\n", "\n \n\n", 1)))
    assert quoted(dataset, "price", "size") == [(2.0, 5)]
    assert dict(dataset.set_aside.select("reason", "detail").rows()) == {
        "update for an undefined runner": "1 in all",
        "update is repeated or out of order": "2 in all",
        "update for an undefined market": "3 in all",
        "update outside pre-match betting": "4 in all",
        "unreadable line": "5 in all",
    }


@pytest.mark.parametrize("opening", ['{"op":"mcm","ct":"HEARTBEAT"}', '{"op":"mcm","mc":[{"id"'])
def test_a_market_goes_on_in_a_file_that_opens_with_another_line(write, opening):
    first = write("1", stream(definition(-90), message(-80, {"id": 11, "atb": [[2.0, 5]]})))
    second = write("2", f"{opening}\n" + stream(message(-70, {"id": 11, "atb": [[2.1, 5]]}), definition(0)))
    assert quoted(load(first, second), "price") == [(2.0,), (2.1,)]


def pieces(write, count):
    """One market over several files, in each of which a new best price replaces the last."""
    moves = [message(-80 + n, {"id": 11, "atb": [[1 + n, 0], [2 + n, 5]]}) for n in range(count - 2)]
    return [write(f"f{n}", stream(one)) for n, one in enumerate([definition(-90), *moves, definition(0)], 1)]


def test_a_folder_of_numbered_pieces_is_played_in_the_order_of_the_numbers(write):
    dataset = load(pieces(write, 12)[0].parent)
    assert dataset.quotes["price"].to_list() == [*range(2, 12)]
    assert dataset.set_aside.is_empty()


@pytest.mark.parametrize("order", [(0, 2, 1, 3), (1, 0, 2, 3), (3, 2, 1, 0)])
def test_pieces_of_a_market_in_the_wrong_order_are_refused(write, order):
    files = pieces(write, 4)
    with pytest.raises(InputError, match=r"market 1\.\d+ goes on in f\d, which was read first"):
        load([files[place] for place in order])


def test_a_copy_of_a_market_or_of_its_pieces_changes_nothing(write):
    files = pieces(write, 4)
    copies = [write(f"copy of {file.name}", file.read_text()) for file in files]
    whole = write("whole", stream(definition(-95)) + "".join(file.read_text() for file in files))
    for again in (copies, [whole]):
        assert quoted(load(*files, *again), "price") == [(2.0,), (3.0,)]


@pytest.mark.parametrize(("between", "end"), [("\n", "\n"), ("\n", ""), ("\n\n", "\n\n"), ("\r\n\r\n", "")])
def test_blank_lines_are_not_updates(write, between, end):
    offer = {"id": 11, "atb": [[2.0, 5]]}
    lines = map(json.dumps, [definition(-90), message(-80, offer), definition(0), *[message(5, offer)] * 3])
    assert load(write("1.1", between.join(lines) + end)).set_aside["detail"].to_list() == ["3 in all"]
