"""`load`: any mix of names, files, folders and frames as one dataset."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from odds_data import catalogue, timing
from odds_data.aliases import user_aliases
from odds_data.dataset import Dataset
from odds_data.divisions import fetch_league
from odds_data.downloads import data_folder
from odds_data.duplicates import each_fixture_once, each_match_once
from odds_data.editions import EDITIONS
from odds_data.errors import InputError
from odds_data.files import File
from odds_data.gathering import Gathering
from odds_data.internationals import internationals
from odds_data.joining import join_all
from odds_data.options import LoadOptions
from odds_data.part import INFERRED_SNAPSHOT, ROW, SOURCE, Authority, Part, column_of
from odds_data.reading import Reading
from odds_data.schema import FEATURE, SET_ASIDE
from odds_data.sports import FOOTBALL, Sport
from odds_data.spreadsheets import table_of_frame
from odds_data.teams import one_spelling, renamed, teams_in

Source = str | PathLike[str] | pl.DataFrame | Dataset | Any
"""A catalogue name, a file, a folder, a polars or pandas frame, or a dataset."""
NO_RESULTS = "The data holds no results, so nothing can be scored or settled. Name a results file too."


def load(
    *sources: Source,
    start: date | str | None = None,
    end: date | str | None = None,
    **options: Unpack[LoadOptions],
) -> Dataset:
    """Read and join the sources. Each file's format is told from its content.

    `start` and `end` only choose which seasons of a league code are read. They cut no match from any
    source: `run` and `Dataset.filter` do that.
    """
    listed = [
        item for source in sources for item in (source if isinstance(source, list | tuple) else [source])
    ]
    if not listed:
        raise InputError("No data was named. Give a catalogue name such as euro-2020, a file or a folder.")
    if len(listed) == 1 and isinstance(listed[0], Dataset):
        return listed[0]
    reading = Reading.of(options)
    gathering = Gathering(reading)
    names, notes = _gather(gathering, listed, _day(start), _day(end))
    aliases = user_aliases(reading.aliases, gathering.inputs)
    parts = gathering.attach_keyed([_tidied(part, aliases) for part in gathering.parts()])
    parts = list(map(each_fixture_once, parts))  # Only now, so that the odds under either id are kept.
    name = " + ".join(names) if len(names) < 4 else f"{names[0]} and {len(names) - 1} more"
    sport = _one_sport(parts, reading)
    joined = join_all(parts)
    _check(joined, name, reading)
    domains = Counter[str]()
    for part in parts:
        if part.domain:
            domains[part.domain] += part.matches.height
    if all(part.authority == Authority.PRICES for part in parts):
        notes.append(NO_RESULTS)
    set_aside = pl.concat([SET_ASIDE.to_frame(), *gathering.set_aside, *joined.set_aside])
    return Dataset.build(
        _finished(joined.matches, sport),
        joined.quotes,
        forecasts=joined.forecasts,
        set_aside=set_aside.sort("source", "row", "reason", "detail") if set_aside.height else set_aside,
        sport=sport,
        name=name,
        simulated=joined.simulated,
        inputs=gathering.inputs,
        notes=tuple(dict.fromkeys([*notes, *joined.notes])),
        **({"domain": domains.most_common(1)[0][0]} if domains else {}),
    )


def _day(value: date | str | None) -> date | None:
    try:
        return None if value is None else date.fromisoformat(str(value)[:10])
    except ValueError:
        raise InputError(f"'{value}' is not a date. Write it like 2024-06-14.") from None


def _gather(
    gathering: Gathering, sources: Sequence[Source], start: date | None, end: date | None
) -> tuple[list[str], list[str]]:
    """Hand over each source. Returns their names, and notes."""
    names, notes, national = [], [], []
    for position, source in enumerate(sources, 1):
        name = catalogue.dataset_named(source) if isinstance(source, str) else None
        if name == catalogue.INTERNATIONAL or name in EDITIONS:
            national.append(name)
        elif name:
            files, lacking = fetch_league(name, start, end, gathering.reading.refresh)
            notes += lacking
            for file in files:
                gathering.add_checked(File.at(file.path, file.name), file.check)
        elif isinstance(source, Dataset):
            name = source.name
            gathering.add_part(_as_part(source))
            gathering.inputs |= source.inputs
        elif isinstance(source, str | PathLike):
            path = located(source)
            name = path.resolve().name
            gathering.add_path(path)
        else:
            name = "frame" if len(sources) == 1 else f"frame {position}"
            gathering.add_table(table_of_frame(source, name))
        names.append(name)
    if national:
        gathering.add_part(internationals(national, lambda *files: _catalogue_part(gathering, files)))
    return list(dict.fromkeys(names)), notes


def located(source: str | PathLike[str]) -> Path:
    """A path as given, or under the data folder."""
    for path in (Path(source).expanduser(), data_folder() / source):
        if str(source) and os.path.exists(path):  # noqa: PTH110 (it does not raise for an impossible name)
            return path
    likely = get_close_matches(str(source), catalogue.dataset_names(), n=1)
    hint = f"Did you mean '{likely[0]}'?" if likely else "`backtester data list` shows the names."
    raise InputError(f"'{source}' is not a file, a folder or a name in the catalogue. {hint}")


def _catalogue_part(outer: Gathering, names: Sequence[str]) -> Part:
    # The user's options are for the user's files.
    gathering = Gathering(Reading())
    for name in names:
        gathering.add_file(catalogue.opened(name))
    (part,) = gathering.parts()
    outer.inputs |= gathering.inputs
    return each_match_once(part)


def _as_part(dataset: Dataset) -> Part:
    matches = dataset.matches.with_row_index(ROW, 1).with_columns(
        pl.lit(dataset.name, pl.Categorical).alias(SOURCE)
    )
    authority = Authority.SCORES if matches["outcome"].count() else Authority.PRICES
    return Part(
        # A result's time is worked out again, in case another source knows the kick-off better.
        matches.with_columns(result_time=pl.when("timed").then("result_time")),
        dataset.quotes,
        dataset.forecasts,
        [dataset.set_aside],
        authority,
        dataset.sport,
        dataset.domain,
        dataset.notes,
        dataset.simulated,
    )


def _tidied(part: Part, aliases: Mapping[str, str]) -> Part:
    matches = renamed(part.matches, one_spelling(teams_in(part.matches), aliases))
    return each_match_once(replace(part, matches=matches))


def _one_sport(parts: Sequence[Part], reading: Reading) -> Sport:
    sports = {part.sport for part in parts if part.sport} | ({reading.sport} if reading.sport else set())
    if len(sports) > 1:
        named = " and ".join(sorted(sport.name for sport in sports))
        raise InputError(f"The data and options mix {named}. Replay one sport at a time.")
    return sports.pop() if sports else FOOTBALL


def _check(part: Part, name: str, reading: Reading) -> None:
    if part.matches.is_empty():
        reasons = sorted({reason for frame in part.set_aside for reason in frame["reason"]})
        why = f" Its rows were set aside: {'; '.join(reasons)}." if reasons else ""
        raise InputError(f"{name}: there are no matches in it.{why}")
    for feature in reading.features:
        if FEATURE + feature not in part.matches:
            raise InputError(f"{name}: --features names '{feature}', but there is no such column.")


def _finished(matches: pl.DataFrame, sport: Sport) -> pl.DataFrame:
    if "snapshot" in matches and matches["snapshot"].count():
        known = matches.with_columns(column_of(matches, "extra_time_possible").fill_null(False))
        matches = matches.with_columns(
            timing.safe_snapshots(known, column_of(matches, INFERRED_SNAPSHOT), sport)
        )
    if "match_id" in matches and matches[SOURCE].n_unique() > 1:
        # Files that each number their matches from 1 would clash.
        clashing = pl.col("match_id").is_duplicated() & pl.col("match_id").is_not_null()
        own = pl.format("{}:{}", SOURCE, "match_id")
        matches = matches.with_columns(match_id=pl.when(clashing).then(own).otherwise("match_id"))
    return matches.drop(SOURCE, ROW, INFERRED_SNAPSHOT, strict=False)
