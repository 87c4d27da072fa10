"""A dataset's prices at a tape's decisions and at the close. Each is read when first needed."""

from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from threading import Lock

import numpy as np
import polars as pl

from backtester.markets.payoffs import Floats
from backtester.replay.account import Ledger
from backtester.replay.board import Board, read_board
from backtester.replay.closing import closing_values, fair_close, read_close
from backtester.replay.policies import Pricing, decision_policy
from backtester.replay.quotes import Integers, Quotes, arrange
from backtester.settings import Settings
from odds_data import Dataset
from odds_data.tape import CLOSE, EVERY_QUOTE, Tape, as_slice, build_tape, microseconds

_READING = Lock()
"""A model may ask for the board that another thread is reading."""


class Prices:
    def __init__(self, dataset: Dataset, settings: Settings, tape: Tape, at_latest_price: bool) -> None:
        self._dataset, self._settings, self._tape = dataset, settings, tape
        self._at_latest_price = at_latest_price
        self._boards: dict[Pricing, Board] = {}

    @cached_property
    def quotes(self) -> Quotes:
        return arrange(self._dataset)

    def board(self, pricing: Pricing = Pricing()) -> Board:  # noqa: B008
        with _READING:
            if pricing not in self._boards:
                policy = decision_policy(self.quotes, self._settings, pricing, self._dataset.sport.draws)
                looks = (self._tape.decision_match, self.ticks, self.age_from())
                self._boards[pricing] = read_board(self.quotes, policy, self._settings.devig, *looks)
        return self._boards[pricing]

    def read(self) -> None:
        """Read now what every backtest needs."""
        self.board()
        if self.has_later_quotes:
            _ = self.close

    @property
    def is_read(self) -> bool:
        return bool(self._boards)

    def of_every_match(self) -> Floats:
        """The consensus at each match's last decision, as if all were in scope."""
        whole = replace(self._dataset, matches=self._dataset.matches.with_columns(in_scope=True))
        at_close = self._at_latest_price or self._settings.bet_at == EVERY_QUOTE
        tape = build_tape(whole, CLOSE if at_close else self._settings.bet_at)
        prices = Prices(whole, self._settings, tape, self._at_latest_price)
        prices.quotes = self.quotes
        outcomes = np.empty((whole.matches.height, 3))
        outcomes[tape.decision_match] = prices.board().outcomes
        return outcomes

    @cached_property
    def ticks(self) -> Integers:
        """Each decision on the clock of quotes. One made at a snapshot never sees the close."""
        ticks, snapshot = 2 * self._tape.decision_time, self._dataset.matches["snapshot"]
        if self._settings.bet_at is None and not self._at_latest_price and snapshot.count():
            ticks += snapshot.is_null().to_numpy()[self._tape.decision_match]
        else:
            ticks += 1
        return ticks

    def age_from(self) -> Integers:
        """The latest price may be a source's one snapshot, which then counts however old it is."""
        matches, rows = self._dataset.matches, self._tape.decision_match
        if not self._at_latest_price or not matches["snapshot"].count():
            return self._tape.decision_time
        taken = microseconds(matches["snapshot"].fill_null(matches["kickoff"]))
        is_last = self.quotes.last_tick <= 2 * taken
        return np.where(is_last[rows], taken[rows], self._tape.decision_time)

    @cached_property
    def close(self) -> Board:
        return read_close(self._dataset, self.quotes, self._settings)

    @cached_property
    def fair_close(self) -> pl.DataFrame:
        return fair_close(self._dataset, self.close)

    @cached_property
    def has_later_quotes(self) -> bool:
        if self._dataset.quotes.is_empty():
            return False
        return bool((self.quotes.last_tick[as_slice(self._tape.decision_match)] > self.ticks).any())

    def closing_values(self, ledger: Ledger, decisions: Integers) -> tuple[Floats, Floats]:
        """The fair closing price and the closing-line value of each of a ledger's bets."""
        if not self.has_later_quotes:
            return (np.full(len(decisions), np.nan),) * 2
        max_age = self._settings.max_quote_age // timedelta(microseconds=1)
        return closing_values(self.close, self.quotes, max_age, ledger, self.ticks[decisions])
