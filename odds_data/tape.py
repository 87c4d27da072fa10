"""The tape: the one place where the order of decisions and results is decided."""

import re
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from odds_data.dataset import Dataset
from odds_data.errors import InputError
from odds_data.timing import last_pre_match_stamp

DEFAULT_LEAD = timedelta(hours=1)
CLOSE = "close"
EVERY_QUOTE = "every-quote"
_UNITS = {"s": "seconds", "m": "minutes", "min": "minutes", "h": "hours", "d": "days", "w": "weeks"}


@dataclass(frozen=True)
class Tape:
    """Decisions and results, each in time order, as rows of `matches` and microseconds since 1970."""

    decision_match: NDArray[np.int64]
    decision_time: NDArray[np.int64]
    result_match: NDArray[np.int64]
    """Played, void and awarded matches alike."""
    result_time: NDArray[np.int64]

    @cached_property
    def known(self) -> NDArray[np.int64]:
        """For each decision, how many results came before it. At one instant, decisions come first."""
        time = self.decision_time
        firsts = np.flatnonzero(np.append(True, time[1:] != time[:-1])[: len(time)])  # Many share an instant.
        counts = np.searchsorted(self.result_time, time[firsts], side="left")
        return counts.repeat(np.diff(firsts, append=len(time))) if len(firsts) < len(time) else counts


def parse_duration(text: str) -> timedelta:
    """`90m`, `1h`, `2d`."""
    found = re.fullmatch(r"(\d{1,5}(?:\.\d+)?)\s*(s|m|min|h|d|w)", text.strip().lower())
    if not found:
        raise InputError(f"'{text}' is not a length of time. Write it like 30m, 1h or 2d.")
    return timedelta(**{_UNITS[found[2]]: float(found[1])})


def microseconds(times: pl.Series) -> NDArray[np.int64]:
    return times.cast(pl.Int64).to_numpy()


def as_slice(rows: NDArray[np.int64]) -> NDArray[np.int64] | slice:
    """Rows as a slice where they are consecutive, as they mostly are. A slice indexes without copying."""
    if len(rows) and int(rows[-1]) - int(rows[0]) == len(rows) - 1 and np.all(rows[1:] > rows[:-1]):
        return slice(rows[0], rows[-1] + 1)
    return rows


def pre_match(dataset: Dataset) -> pl.Series:
    """For each quote, whether it is sure to be from before its match."""
    quotes = dataset.quotes
    unstamped = quotes["timing"] != "stamped"
    if unstamped.all():
        return unstamped
    last = dataset.matches.select(last_pre_match_stamp()).to_series()
    return unstamped | (quotes["time"] <= last[quotes["match"]])


def build_tape(dataset: Dataset, bet_at: str | None = None) -> Tape:
    """Decide each match in scope at `bet_at`: a lead, `close`, `every-quote`, or the source's default."""
    if bet_at == EVERY_QUOTE:
        match, time = _every_quote(dataset)
    else:
        match = np.flatnonzero(dataset.matches["in_scope"].to_numpy())
        time = microseconds(_decision_times(dataset, bet_at))[as_slice(match)]
    return tape_of(dataset, match, time)


def tape_of(dataset: Dataset, match: NDArray[np.int64], time: NDArray[np.int64]) -> Tape:
    """The tape with the given decisions. Ties keep their given order."""
    matches = dataset.matches
    finished = np.flatnonzero((matches["status"] != "unplayed").to_numpy())
    finished, finished_at = _by_time(finished, microseconds(matches["result_time"])[as_slice(finished)])
    match, time = _by_time(match, time)
    time, finished_at = (np.require(each, requirements="W") for each in (time, finished_at))
    return Tape(match, time, finished, finished_at)


def _by_time(
    match: NDArray[np.int64], time: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    if np.all(time[1:] >= time[:-1]):
        return match, time
    order = np.argsort(time, kind="stable")
    return match[order], time[order]


def _decision_times(dataset: Dataset, bet_at: str | None) -> pl.Series:
    matches, kickoff = dataset.matches, pl.col("kickoff")
    if bet_at == CLOSE:
        return matches["kickoff"]
    if bet_at is not None:
        return matches["kickoff"] - parse_duration(bet_at)
    undated = np.zeros(matches.height, dtype=bool)
    undated[dataset.quotes["match"].filter(dataset.quotes["timing"] == "close").to_numpy()] = True
    at_kickoff = pl.lit(pl.Series(undated)) | ~pl.col("timed")
    usual = pl.when(at_kickoff).then(kickoff).otherwise(kickoff - DEFAULT_LEAD)
    return matches.select(pl.coalesce("snapshot", usual)).to_series()


def _every_quote(dataset: Dataset) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """A decision whenever a match's quotes change, or at kick-off if it has none."""
    in_scope, match = dataset.matches["in_scope"].to_numpy(), dataset.quotes["match"].to_numpy()
    wanted = pre_match(dataset).to_numpy() & in_scope[match]
    match, time = _without_repeats(match[wanted], microseconds(dataset.quotes["time"])[wanted])
    unquoted = np.flatnonzero(in_scope & (np.bincount(match, minlength=len(in_scope)) == 0))
    match = np.append(match, unquoted)
    time = np.append(time, microseconds(dataset.matches["kickoff"])[unquoted])
    order = np.lexsort((match, time))
    return _without_repeats(match[order], time[order])


def _without_repeats(
    match: NDArray[np.int64], time: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The pairs that differ from the one before."""
    differs = np.ones(len(match), dtype=bool)
    differs[1:] = (match[1:] != match[:-1]) | (time[1:] != time[:-1])
    return match[differs], time[differs]
