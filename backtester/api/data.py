"""`data list`, `data fetch`, `data check` and `data convert`."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import polars as pl

from backtester.api.subjects import listed, load_for
from backtester.replay.engine import Replay
from backtester.replay.tally import Tally
from backtester.reporting.saving import save_files
from backtester.settings import Options, resolve
from odds_data import InputError, catalogue, coverage
from odds_data.converted import write_converted
from odds_data.files import File
from odds_data.reading import Reading
from odds_data.tape import pre_match

__all__ = ["DataCheck", "check", "convert", "fetch", "list"]


@dataclass(frozen=True)
class DataCheck:
    summary: dict[str, Any]
    seasons: pl.DataFrame
    bookmakers: pl.DataFrame
    """Coverage and margin by season, market, bookmaker and timing."""
    set_aside: pl.DataFrame
    """What the readers dropped, and the quotes that a replay would screen out."""

    def frames(self) -> dict[str, pl.DataFrame]:
        return {"seasons": self.seasons, "bookmakers": self.bookmakers, "set_aside": self.set_aside}

    def save(self, folder: str | PathLike[str], file_format: str = "csv") -> None:
        files = {f"{name}.{file_format}": frame for name, frame in self.frames().items()}
        save_files(folder, {"kind": "data check", **self.summary}, files)


def list() -> pl.DataFrame:
    """The catalogue: each `name`, its `description`, its number of `files` and how many are `held`."""
    return catalogue.listing()


def fetch(data: str | Sequence[str] | None = None, **options: Unpack[Options]) -> pl.DataFrame:
    """Download what the data folder lacks of these catalogue names. Returns each `name`'s `file`s.

    `start` and `end` choose a league's seasons. A season that could not be had has a `note` and no file.
    """
    settings, loading, own = resolve(options, data=data)
    if not listed(own["data"]):
        raise InputError(
            "Name what to fetch, such as euro-2020 or E0. `backtester data list` shows the names."
        )
    names = [catalogue.named(name) for name in listed(own["data"])]
    rows: Any = []
    for name in names:
        start, refresh = settings.train_from or settings.start, Reading.of(loading).refresh
        paths, notes = catalogue.fetch(name, start, settings.end, refresh)
        rows += [(name, str(path), None) for path in paths] + [(name, None, note) for note in notes]
    return pl.DataFrame(rows, dict.fromkeys(("name", "file", "note"), pl.String), orient="row")


def check(data: Any = None, **options: Unpack[Options]) -> DataCheck:
    """Coverage by season and bookmaker, margins, and every row that is set aside."""
    replay = _replay(data, options)
    dataset, tally = replay.dataset, Tally(replay.dataset)
    if dataset.quotes.height:
        prices = replay.prices
        tally.quotes(np.maximum(prices.board().marks, prices.close.marks), prices.quotes.in_play)
    seasons = coverage.by_season(dataset)
    summary = {
        "data": dataset.name,
        "sport": dataset.sport.name,
        "simulated": dataset.simulated,
        **seasons.select(pl.col("matches", "played", "priced").sum()).row(0, named=True),
        "training_matches": (~dataset.matches["in_scope"]).sum(),
        "teams": len(dataset.filter(pl.col("in_scope")).teams),
        "quotes": dataset.quotes.height,
        "forecasts": [*dataset.forecasts],
        "counts": tally.counts,
        "notes": [*dataset.notes],
        "inputs": dict(dataset.inputs),
    }
    return DataCheck(summary, seasons, coverage.by_bookmaker(dataset, pre_match(dataset)), tally.frame())


def convert(
    data: Any = None, out: str | PathLike[str] | None = None, **options: Unpack[Options]
) -> Sequence[Path]:
    """Write the joined data to the folder `out`, in the project's own format as Parquet. Returns the files.

    Matches before `start` are kept, to train on; those before `train_from` or after `end` are not.
    """
    if out is None:
        raise InputError("Name the folder to write to, with --out.")
    replay = _replay(data, options)
    is_cut, read = replay.settings.train_from or replay.settings.end, replay.dataset.inputs.values()
    if is_cut and any(File.at(path).sha256 in read for path in Path(out).glob("*.parquet")):
        raise InputError(
            f"{out} holds the data that is read, and a part would replace it. Choose another folder."
        )
    return write_converted(replay.dataset, Path(out))


def _replay(data: Any, options: Options) -> Replay:
    settings, loading, own = resolve(options, data=data)
    return Replay(load_for(own["data"], settings, loading), settings)
