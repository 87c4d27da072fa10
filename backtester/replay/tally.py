"""Count every row that was dropped, stale, voided or capped, and list them on demand."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from backtester.replay.account import CUTS, Ledger
from backtester.replay.ledgers import describe_offers
from backtester.replay.screen import REASONS
from odds_data import Dataset
from odds_data.schema import SET_ASIDE, conform

IN_PLAY = "quote that may be in play"


class Tally:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.counts: dict[str, int] = {}
        self._listings: list[Callable[[], pl.DataFrame]] = [lambda: dataset.set_aside]
        if not dataset.set_aside.is_empty():
            self.counts.update(sorted(dataset.set_aside["reason"].value_counts().rows()))

    def frame(self) -> pl.DataFrame:
        """Everything that was counted, in the SET_ASIDE schema."""
        return pl.concat([conform(listing(), SET_ASIDE)[list(SET_ASIDE)] for listing in self._listings])

    def matches(self, reason: str, rows: NDArray[Any], details: list[str] | None = None) -> None:
        ids = self.dataset.matches["match_id"]
        self._add(reason, len(rows), lambda: pl.DataFrame({"match_id": ids.gather(rows), "detail": details}))

    def quotes(self, marks: NDArray[np.uint8], in_play: pl.Series) -> None:
        if marks.any():
            for code in range(1, len(REASONS)):
                self._quotes(REASONS[code], np.flatnonzero(marks == code))
        if in_play.any():
            self._quotes(IN_PLAY, in_play.arg_true().to_numpy())

    def _quotes(self, reason: str, rows: NDArray[Any]) -> None:
        def listing() -> pl.DataFrame:
            facts: list[str | pl.Expr] = [
                "bookmaker",
                "market",
                "line",
                "side",
                "selection",
                pl.lit("at"),
                "price",
            ]
            detail = pl.concat_str(
                *facts, pl.col("time").dt.strftime("(%FT%TZ)"), separator=" ", ignore_nulls=True
            )
            match_id = pl.lit(self.dataset.matches["match_id"]).gather(pl.col("match"))
            chosen = self.dataset.quotes[rows].with_columns(match_id=match_id, detail=detail)
            return chosen.sort("match", "detail").select("match_id", "detail")

        self._add(reason, len(rows), listing)

    def cuts(self, ledger: Ledger) -> None:
        cut = ledger.bets["cut"].copy()
        if cut.any():
            for code in range(1, len(CUTS)):
                self._cuts(CUTS[code], ledger, np.flatnonzero(cut == code))

    def _cuts(self, reason: str, ledger: Ledger, numbers: NDArray[Any]) -> None:
        def listing() -> pl.DataFrame:
            bets = ledger.bets.take(numbers)
            offers = ledger.offers.take(bets["offer"])
            wanted, stake = (pl.Series(bets[name]).round_sig_figs(6) for name in ("wanted", "stake"))
            selection = describe_offers(self.dataset, offers)["selection"]
            return pl.select(
                match_id=self.dataset.matches["match_id"].gather(offers["match"].copy()),
                detail=pl.format("{}: wanted {}, placed {}", selection, wanted, stake),
            )

        self._add(reason, len(numbers), listing)

    def _add(self, reason: str, count: int, listing: Callable[[], pl.DataFrame]) -> None:
        if count:
            self.counts[reason] = self.counts.get(reason, 0) + count
            self._listings.append(lambda: listing().with_columns(reason=pl.lit(reason)))
