"""Walk each match's quotes in time order, and read the books that stand at given moments."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from backtester.compiled import int64, lean
from backtester.markets.payoffs import (
    BACK,
    CORRECT_SCORE,
    DOUBLE_CHANCE,
    ONE_X_TWO,
    PLACES,
    Floats,
    Records,
)
from backtester.replay.quotes import CLOSING, NEVER, SNAPSHOT, STAMPED, Integers, QuoteArrays, value_at
from backtester.replay.screen import (
    NOT_A_PRICE,
    OVERTAKEN,
    STALE,
    SUSPECT,
    Standing,
    insert_sorted,
    screen_books,
)

BOOK = np.dtype(
    [("consensus_tick", "i8"), ("sharp_tick", "i8"), ("look", "i4"), ("line", "f4"), ("market", "i1")],
    align=True,
)
IGNORED, READ, OFFERED = range(3)
"""What becomes of a market."""
UNUSED, FALLBACK, CHOSEN = range(3)
"""What becomes of a venue's quotes. A fallback counts only where no chosen venue quotes."""
WIDEST_BOOK_SUM = 1.35
"""A wider book, like an empty exchange's, says little, and is a consensus only where there is no other."""
_MARKET_STRIDE = 2**40


class Looks(NamedTuple):
    """`order[starts[m]:starts[m + 1]]` are the looks at match m, earliest first."""

    order: Integers
    starts: Integers
    tick: Integers
    age_from: Integers
    """The time at which a quote's age is taken."""


class Policy(NamedTuple):
    markets: NDArray[np.int8]
    venues: NDArray[np.int8]
    rates: Floats
    """Each venue's commission, where the user has set one; else NaN."""
    usual_rates: Floats
    sharp: int
    maximum: int
    best: bool
    screen: bool
    closing: bool
    """Take each book's last prices, however long before the look they came."""
    max_age: int
    tax: float
    haircut: float


class Reading(NamedTuple):
    """What the looks find. Books and offers that do not fit are counted and not written."""

    books: Records
    consensus: Floats
    """Implied probabilities, one row a book, padded with 0."""
    sharp: Floats
    offers: Records
    first_offer: Integers
    last_offer: Integers
    marks: NDArray[np.uint8]


@lean
def read_books(
    quotes: QuoteArrays,
    looks: Looks,
    policy: Policy,
    table: Integers,
    index: Integers,
    book: Standing,
    span: tuple[int, int, int, int],
    out: Reading,
) -> tuple[int, int]:
    """`table[slot, venue, side, place]` holds the latest quotes; `index` pairs book codes with slots.

    `span` has a range of matches, and the rows for their first book and offer. Returns the rows after them.
    """
    first_match, last_match, books, offers = span
    for match in range(first_match, last_match):
        cursor, known = quotes.starts[match], int64(0)
        for look in looks.order[looks.starts[match] : looks.starts[match + 1]]:
            while cursor < quotes.starts[match + 1] and quotes.tick[quotes.order[cursor]] <= looks.tick[look]:
                if policy.markets[quotes.market[quotes.order[cursor]]] != IGNORED:
                    known = _post(quotes, quotes.order[cursor], table, index, known)
                cursor += 1
            out.first_offer[look] = offers
            # Once the close is known, a snapshot's prices are not to be had: it would show which have value.
            closed = cursor > quotes.starts[match] and quotes.timing[quotes.order[cursor - 1]] == CLOSING
            closed, now = closed and not policy.closing, looks.age_from[look]
            for entry in range(known):
                market = (index[entry, 0] + _MARKET_STRIDE // 2) // _MARKET_STRIDE
                width = 1 if market == CORRECT_SCORE else 3 if market in (ONE_X_TWO, DOUBLE_CHANCE) else 2
                latest = table[index[entry, 1]]
                _stand(quotes, policy, latest, match, now, closed, market, width, book, out.marks)
                if policy.screen:
                    screen_books(book, quotes.price, width, policy.maximum, out.marks)
                if books < len(out.books):
                    record = out.books[books]
                    record.look, record.market = look, market
                    record.line = (index[entry, 0] - market * _MARKET_STRIDE) / 4
                    record.consensus_tick = _pool(
                        quotes, policy, book, width, int64(-1), out.consensus[books]
                    )
                    if len(out.sharp):
                        record.sharp_tick = _pool(quotes, policy, book, width, policy.sharp, out.sharp[books])
                if policy.markets[market] == OFFERED:
                    offers = _offer(quotes, policy, book, width, match, books, out.offers, offers)
                books += 1
            out.last_offer[look] = offers
    return books, offers


@lean
def _post(quotes: QuoteArrays, row: int, table: Integers, index: Integers, known: int) -> int:
    market, selection, side = quotes.market[row], quotes.selection[row], quotes.side[row]
    line = float(selection) if market == CORRECT_SCORE else value_at(quotes.line, row, 0.0)
    code = int64(market) * _MARKET_STRIDE + int64(4 * line)
    entry = 0
    while entry < known and index[entry, 0] < code:
        entry += 1
    if entry == known or index[entry, 0] != code:
        for later in range(known, entry, -1):
            index[later, 0], index[later, 1] = index[later - 1, 0], index[later - 1, 1]
        index[entry, 0], index[entry, 1] = code, known
        for venue in range(table.shape[1]):
            for each_side in range(table.shape[2]):
                for place in range(3):
                    table[known, venue, each_side, place] = -1
        known += 1
    place = PLACES[market, selection]
    if len(quotes.line) and quotes.timing[row] == CLOSING:
        # A bookmaker's closing line replaces its snapshot's, even where the line has moved.
        for slot in range(known):
            old_row = table[slot, quotes.venue[row], side, place]
            if old_row >= 0 and quotes.timing[old_row] == SNAPSHOT and quotes.market[old_row] == market:
                table[slot, quotes.venue[row], side, place] = -1
    cell = (index[entry, 1], quotes.venue[row], side, place)
    rival = table[cell]
    if rival >= 0 and quotes.tick[rival] == quotes.tick[row]:
        # Of two quotes at one instant the worse stands, so that row order decides nothing.
        sign = 1.0 if side == BACK else -1.0
        new, old = sign * value_at(quotes.price, row, np.nan), sign * value_at(quotes.price, rival, np.nan)
        smaller = value_at(quotes.size, row, np.inf) < value_at(quotes.size, rival, np.inf)
        if not (new != new or new < old or (new == old and smaller)):
            return known
    table[cell] = row
    return known


@lean
def _stand(
    quotes: QuoteArrays,
    policy: Policy,
    latest: Integers,
    match: int,
    now: int,
    closed: bool,
    market: int,
    width: int,
    book: Standing,
    marks: NDArray[np.uint8],
) -> None:
    """Copy into `book` the latest quotes that are neither withdrawn, stale nor unreal in themselves."""
    oldest = NEVER
    if policy.closing:
        newest = NEVER
        for each in latest.flat:
            if each >= 0:
                newest = max(newest, quotes.tick[each])
        now = newest >> 1
        if newest & 1:
            oldest = newest  # Where the source marks closing prices, no snapshot is mixed in.
    for venue in range(latest.shape[0]):
        total = 0.0 if width > 1 else np.nan
        for side in range(latest.shape[1]):
            for place in range(width):
                row = latest[venue, side, place]
                price = value_at(quotes.price, row, np.nan) if row >= 0 else np.nan
                if price != price or value_at(quotes.size, row, np.inf) == 0:
                    row = -1
                else:
                    # With only a date to go by, later stamps are unusable, so age stops there.
                    until = min(now, quotes.last_stamp[match]) if quotes.timing[row] == STAMPED else now
                    stale = until - (quotes.tick[row] >> 1) > policy.max_age or quotes.tick[row] < oldest
                    overtaken = closed and quotes.timing[row] == SNAPSHOT
                    if stale or overtaken:
                        if not policy.closing and policy.venues[venue] == CHOSEN and not marks[row]:
                            marks[row] = OVERTAKEN if overtaken else STALE
                        row = -1
                    elif not 1 < price < np.inf:
                        marks[row], row = NOT_A_PRICE, -1
                    elif policy.screen and quotes.suspect[row]:
                        marks[row], row = SUSPECT, -1
                book.rows[venue, side, place] = row
                if side == BACK:
                    total += 1 / price if row >= 0 else np.nan
        book.sums[venue] = total / 2 if market == DOUBLE_CHANCE else total


@lean
def _pool(quotes: QuoteArrays, policy: Policy, book: Standing, width: int, only: int, implied: Floats) -> int:
    """Average the whole books of the best class of venue (or `only` one), and return their latest tick."""
    best_rank, count, tick = 1, 0, NEVER
    implied[0] = implied[1] = implied[2] = 0.0
    for venue in range(len(book.sums)):
        role = policy.venues[venue] if only < 0 else CHOSEN * (venue == only)
        if role == UNUSED or not book.sums[venue] > 0:
            continue
        rank = role + (CHOSEN if book.sums[venue] <= WIDEST_BOOK_SUM else 0)
        if rank > best_rank:
            best_rank, count, tick = rank, 0, NEVER
            implied[0] = implied[1] = implied[2] = 0.0
        if rank == best_rank:
            count += 1
            for place in range(width):
                row = book.rows[venue, BACK, place]
                implied[place] += 1 / quotes.price[row]
                tick = max(tick, quotes.tick[row])
    if count != 1:
        for place in range(3):
            implied[place] /= count  # No book at all gives NaN.
    return tick


@lean
def _offer(
    quotes: QuoteArrays,
    policy: Policy,
    book: Standing,
    width: int,
    match: int,
    number: int,
    out: Records,
    offers: int,
) -> int:
    """Write the median or the best quote of each selection and side, compared net of commission."""
    for side in range(book.rows.shape[1]):
        for place in range(width):
            count, total = int64(0), 0.0
            for role in (CHOSEN, FALLBACK):
                for venue in range(len(book.sums) if count == 0 else 0):
                    row = book.rows[venue, side, place]
                    if row >= 0 and policy.venues[venue] == role:
                        kept, odds = 1 - _rate(quotes, policy, row), quotes.price[row] - 1
                        insert_sorted(
                            book.values, book.items, count, kept * odds if side == BACK else kept / odds, row
                        )
                        count, total = count + 1, total + quotes.price[row]
            if count and offers < len(out):
                row, offer = book.items[count - 1 if policy.best else (count - 1) // 2], out[offers]
                odds = quotes.price[row] - 1
                cut = odds * policy.haircut
                offer.price = quotes.price[row] + (-cut if side == BACK else cut / (1 - policy.haircut))
                offer.risk = (1.0 if side == BACK else offer.price - 1) + policy.tax
                offer.commission = _rate(quotes, policy, row)
                offer.size, offer.line = value_at(quotes.size, row, np.inf), value_at(quotes.line, row, 0.0)
                offer.mean_price, offer.quotes = total / count, count
                offer.match, offer.quote, offer.book, offer.venue = match, row, number, quotes.venue[row]
                offer.market, offer.selection, offer.side = quotes.market[row], quotes.selection[row], side
            offers += count > 0
    return offers


@lean
def _rate(quotes: QuoteArrays, policy: Policy, row: int) -> float:
    venue = quotes.venue[row]
    return value_at(policy.rates, venue, value_at(quotes.commission, row, policy.usual_rates[venue]))
