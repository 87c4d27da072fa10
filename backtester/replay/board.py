"""The board: the offers and the market's fair probabilities at each decision."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from backtester.cores import halves, scratch, side_by_side
from backtester.markets.margins import remove_margin
from backtester.markets.payoffs import DOUBLE_CHANCE, MONEYLINE, OFFER, ONE_X_TWO, PLACES, Floats, Records
from backtester.replay import books
from backtester.replay.quotes import Integers, Quotes, group_by_match
from backtester.replay.screen import Standing
from odds_data.schema import MARKETS


@dataclass(frozen=True)
class Board:
    """`offers[first_offer[d]:last_offer[d]]` stand at decision d."""

    offers: Records
    first_offer: Integers
    last_offer: Integers
    books: Records
    consensus: Floats
    """De-vigged probabilities, one row a book."""
    sharp: Floats
    marks: NDArray[np.uint8]
    """For each quote, why it was set aside (an index into `screen.REASONS`), or 0."""
    markets: tuple[str, ...]
    """Those that are offered."""
    has_sizes: bool
    has_lays_or_commission: bool

    @cached_property
    def outcomes(self) -> Floats:
        """The consensus on home, draw and away at each decision; NaN where there is none."""
        market, look = self.books["market"], self.books["look"]
        if np.array_equal(look, np.arange(len(self.first_offer))) and (market == ONE_X_TWO).all():
            return self.consensus
        outcomes, priced = np.full((len(self.first_offer), 3), np.nan), ~np.isnan(self.consensus[:, 0])
        two_way = np.flatnonzero(priced & (market == MONEYLINE))
        outcomes[look[two_way]] = self.consensus[two_way][:, [0, 2, 1]]
        three_way = np.flatnonzero(priced & (market == ONE_X_TWO))
        _rows(outcomes)[look[three_way]] = _rows(self.consensus)[three_way]
        return outcomes

    @cached_property
    def fair(self) -> tuple[Floats, Floats]:
        """For each offer, its selection's probability in the consensus and in the sharp bookmaker's book."""
        cells = np.multiply(self.offers["book"], 3, dtype=np.intp)
        cells += PLACES[self.offers["market"], self.offers["selection"]]
        sharp = self.sharp.take(cells) if len(self.sharp) else np.full(len(cells), np.nan)
        return self.consensus.take(cells), sharp


def _rows(array: Floats) -> Records:
    """Each row as one item, which numpy moves several times faster."""
    return array.view("V24")[:, 0]


def read_board(
    quotes: Quotes, policy: books.Policy, devig: str, match: Integers, tick: Integers, age_from: Integers
) -> Board:
    """Look at each `match` as it stood at its `tick`."""
    arrays = quotes.arrays
    if not quotes.venues:
        return bare_board(quotes, policy, len(match))
    order, starts = group_by_match(match, np.ones(len(match), dtype=bool), tick, len(arrays.starts) - 1)
    looks = books.Looks(order, starts, tick, np.require(age_from, requirements="W"))
    parts, usual_offers = [], 3 * (1 + quotes.has_lays)
    for half in halves(len(match), max(len(arrays.tick), usual_offers * len(match))):
        first, last = np.searchsorted(starts, [half.start, half.stop])
        count = int(starts[last] - starts[first])
        parts.append(_Part(int(first), int(last), books=count, offers=usual_offers * count))
    out, found = _read(quotes, policy, devig, looks, parts)
    if not all(map(_Part.holds, parts, found)):
        parts = found
        out, found = _read(quotes, policy, devig, looks, parts)
    return replace(bare_board(quotes, policy, 0), **_without_gap(out, looks, parts[0], found)._asdict())


def bare_board(quotes: Quotes, policy: books.Policy, looks: int) -> Board:
    """A board on these terms, with nothing on offer."""
    arrays, nowhere, nothing = quotes.arrays, np.zeros(looks, dtype=np.int64), np.empty((0, 3))
    rates = np.where(np.isnan(policy.rates), policy.usual_rates, policy.rates)[policy.venues != books.UNUSED]
    return Board(
        *(np.empty(0, OFFER), nowhere, nowhere, np.empty(0, books.BOOK), nothing, nothing),
        marks=np.empty(0, dtype=np.uint8),
        markets=tuple(MARKETS[code] for code in np.flatnonzero(policy.markets == books.OFFERED)),
        has_sizes=len(arrays.size) > 0,
        has_lays_or_commission=quotes.has_lays or len(arrays.commission) > 0 or bool(rates.any()),
    )


class _Part(NamedTuple):
    """A range of matches, and how many books and offers it has, or has room for."""

    first: int
    last: int
    books: int
    offers: int

    def holds(self, other: "_Part") -> bool:
        return other.books <= self.books and other.offers <= self.offers


def _read(
    quotes: Quotes, policy: books.Policy, devig: str, looks: books.Looks, parts: list[_Part]
) -> tuple[books.Reading, list[_Part]]:
    """Fill each part's room, and say how much each needed."""
    book_rows = [0, *accumulate(part.books for part in parts)]
    offer_rows = [0, *accumulate(part.offers for part in parts)]
    out = books.Reading(
        books=np.empty(book_rows[-1], dtype=books.BOOK),
        consensus=np.empty((book_rows[-1], 3)),
        sharp=np.empty((book_rows[-1] if policy.sharp >= 0 else 0, 3)),
        offers=np.empty(offer_rows[-1], dtype=OFFER),
        first_offer=np.empty(len(looks.tick), dtype=np.int64),
        last_offer=np.empty(len(looks.tick), dtype=np.int64),
        marks=np.zeros(len(quotes.arrays.tick), dtype=np.uint8),
    )

    def read(number: int) -> _Part:
        part, book, offer = parts[number], book_rows[number], offer_rows[number]
        room = out._replace(books=out.books[: book + part.books], offers=out.offers[: offer + part.offers])
        span = part.first, part.last, book, offer
        ends = books.read_books(quotes.arrays, looks, policy, *_scratch(quotes), span, room)
        found = part._replace(books=ends[0] - book, offers=ends[1] - offer)
        if part.holds(found):
            for implied in (out.consensus, out.sharp):
                _make_fair(implied[book : ends[0]], out.books[book : ends[0]], devig)
        return found

    return out, side_by_side(read, range(len(parts)))


def _scratch(quotes: Quotes) -> tuple[Integers, Integers, Standing]:
    venues, sides = len(quotes.venues), 1 + quotes.has_lays
    table = scratch((quotes.most_books, venues, sides, 3), np.int64)
    index = scratch((quotes.most_books, 2), np.int64)
    rows, items = scratch((venues, sides, 3), np.int64), scratch(venues, np.int64)
    return table, index, Standing(rows, scratch(venues), scratch(venues), items)


def _make_fair(implied: Floats, records: Records, devig: str) -> None:
    if not len(implied):
        return
    two_winners = np.flatnonzero(records["market"] == DOUBLE_CHANCE)
    fair = remove_margin(implied, devig)
    if len(two_winners):
        fair[two_winners] = remove_margin(implied[two_winners], devig, winners=2)
    implied[:] = fair


def _without_gap(out: books.Reading, looks: books.Looks, room: _Part, found: list[_Part]) -> books.Reading:
    """Move the second part down over any room that the first did not use, and cut off the rest."""
    first = found[0]
    book_count, offer_count = sum(part.books for part in found), sum(part.offers for part in found)
    book_gap, offer_gap = room.books - first.books, room.offers - first.offers
    for array, start, end, gap in (
        *((array, first.books, book_count, book_gap) for array in (out.books, out.consensus, out.sharp)),
        (out.offers, first.offers, offer_count, offer_gap),
    ):
        if gap:  # As bytes, numpy moves it in place.
            flat, width = array.reshape(-1).view(np.uint8), array.strides[0]
            flat[start * width : end * width] = flat[(start + gap) * width : (end + gap) * width]
    if book_gap:
        out.offers["book"][first.offers : offer_count] -= book_gap
    for bounds in (out.first_offer, out.last_offer) if offer_gap else ():
        bounds[looks.order[looks.starts[first.last] :]] -= offer_gap
    by_book = {name: getattr(out, name)[:book_count] for name in ("books", "consensus", "sharp")}
    return out._replace(**by_book, offers=out.offers[:offer_count])
