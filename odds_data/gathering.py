"""Files and frames sorted by their format, which is told from their content, and read into parts."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from odds_data import converted
from odds_data.archives import inflating_ahead, unpacked
from odds_data.errors import InputError, UnrecognisedError
from odds_data.files import File, files_under
from odds_data.part import SOURCE, Part, aside_entry
from odds_data.reading import Reading
from odds_data.sources import (
    average_odds,
    football_data,
    international_results,
    kickoffai,
    nflverse,
    odds_api,
    openfootball,
    own_table,
    tennis_data,
    world_cup_workbook,
)
from odds_data.sources.own_columns import Roles
from odds_data.sources.records import shaped_like
from odds_data.spreadsheets import tables_in
from odds_data.table import Table
from odds_data.validation import default_ids

if TYPE_CHECKING:
    from odds_data.sources.betfair import Streams

TableReader = Callable[[Sequence[Table], Reading], Part]
_TABLE_FORMATS: tuple[tuple[Callable[[Table], bool], TableReader], ...] = (
    (football_data.recognises, football_data.read),
    (international_results.recognises, international_results.read),
    (world_cup_workbook.recognises, world_cup_workbook.read),
    (tennis_data.recognises, tennis_data.read),
    (nflverse.recognises, nflverse.read),
    (average_odds.has_scores, average_odds.read_with_scores),
    (average_odds.has_prices_only, average_odds.read_prices_only),
)
_LARGE_FILE = 1 << 20
_JSON_START = re.compile(rb"\s*[\[{]\s*[\[\]{}\"]")
_TITLE_LINES = rb"(?:(?!%b)[^\n]*+\n){0,30}+" % _JSON_START.pattern
_STREAM_START = re.compile(_TITLE_LINES + rb'\s*\{[^\n]{0,400}"(op"\s*:\s*"(mcm|connection|status)|mc)"')


class Gathering:
    """Collects sources. A publisher's files are read together, since that is far quicker."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.inputs: dict[str, str] = {}
        self.set_aside: list[pl.DataFrame] = []
        self._seen: set[Path | None] = set()
        self._parts: list[Part] = []
        self._tables: dict[TableReader, list[Table]] = defaultdict(list)
        self._keyed: list[tuple[Table, Roles]] = []
        self._snapshots = odds_api.Snapshots(reading)
        self._streams: Streams | None = None
        self._folders: list[Path | None] = []

    def add_path(self, path: Path) -> None:
        if path.is_dir():
            self._add_several(path.name, inflating_ahead(files_under(path)), self.add_file)
        else:
            self.add_file(File.at(path))

    def add_file(self, file: File) -> None:
        if self._is_new(file):
            with self._checksum_of(file):
                self._add_several(file.name, unpacked(file), self._add_content)

    def add_checked(self, file: File, check: Callable[[Table], None]) -> None:
        """A file that must be a table of a certain kind."""
        if self._is_new(file):
            with self._checksum_of(file):
                for table in tables_in(file):
                    check(table)
                    self.add_table(table)

    def add_part(self, part: Part, folder: Path | None = None) -> None:
        self._parts.append(part)
        self._folders.append(folder)

    def add_table(self, table: Table) -> None:
        if converted.is_set_aside(table):
            self.set_aside.append(converted.set_aside_in(table))
            return
        reader = next((read for recognises, read in _TABLE_FORMATS if recognises(table)), None)
        if reader:
            self._tables[reader].append(table)
            return
        reading = self._reading_of(table)
        roles = Roles(table, reading)
        if own_table.is_keyed(table, roles, reading):
            self._keyed.append((table, roles))
        else:
            self.add_part(own_table.read(table, roles, reading), table.path and table.path.parent)

    def parts(self) -> list[Part]:
        for table in list(self._tables.get(international_results.read, ())):
            if table.path and international_results.is_results(table):
                self._add_companions(table.path)
        for read, tables in self._tables.items():
            self.add_part(read(tables, self.reading))
        for part in filter(None, (self._snapshots.part(), self._streams.part() if self._streams else None)):
            self.add_part(part)
        return self._parts

    def attach_keyed(self, parts: list[Part]) -> list[Part]:
        """Prices and forecasts by match id go to the matches beside them, or failing that to any.

        Of those beside it, `odds-2024` goes first to `matches-2024`.
        """
        while self._keyed:
            table, roles = self._keyed.pop(0)
            if not parts:
                raise InputError(
                    f"{table.name} knows its matches only by id. Name the matches file too, or their folder."
                )
            rows, folder = table.frame.height, table.path and table.path.parent
            twin = re.sub(r"(odds|forecasts)(?=[^/]*$)", "matches", table.name)
            distances = [
                (place != folder, not (part.matches[SOURCE].head(1) == twin).any())
                for part, place in zip(parts, self._folders, strict=True)
            ]
            for distance in sorted(set(distances)):
                nearest = [at for at in range(len(parts)) if distances[at] == distance]
                own_table.refuse_shared_ids(table, roles, [parts[at].matches for at in nearest])
                for at in nearest:
                    matches = parts[at].matches
                    ids = matches["match_id"] if "match_id" in matches else default_ids(matches)
                    parts[at], table = own_table.attach(parts[at], ids, table, roles, self._reading_of(table))
            if rows and table.frame.height == rows:
                example = table[roles["match_id"]][0]
                raise InputError(
                    f"{table.name}: none of its match ids, such as '{example}', is among the matches."
                )
            table.count(table[roles["match_id"]].is_not_null(), "unknown match id", table[roles["match_id"]])
            self.set_aside += table.set_aside
        return parts

    def _reading_of(self, table: Table) -> Reading:
        """Options that describe the user's own files must not change one that we wrote."""
        return Reading(odds_format="decimal") if converted.is_converted(table) else self.reading

    def _is_new(self, file: File) -> bool:
        """A file that is named twice is read once."""
        place = file.path and file.path.resolve()
        if place and place in self._seen:
            return False
        self._seen.add(place)
        return True

    @contextmanager
    def _checksum_of(self, file: File) -> Iterator[None]:
        """Record it. That of a large file is worked out on a second core while the file is read."""
        name, copy = file.name, 1
        while name in self.inputs:
            copy += 1
            name = f"{file.name} ({copy})"
        with ThreadPoolExecutor(1) as second_core:
            if len(file.data) > _LARGE_FILE:
                second_core.submit(lambda: self.inputs.update({name: file.sha256}))
            else:
                self.inputs[name] = file.sha256
            yield

    def _add_several(self, name: str, items: Iterable[Any], add: Callable[[Any], None]) -> None:
        """What holds no matches is counted and passed over, unless that is all there is."""
        errors, added = [], 0
        for item in items:
            try:
                add(item)
                added += 1
            except UnrecognisedError as error:
                if Path(item.name).stem.lower() in ("matches", "odds"):
                    raise InputError(str(error)) from None
                errors.append((item.name, error))
        if not added:
            raise errors[0][1] if errors else UnrecognisedError(f"{name}: there is nothing in it.")
        self.set_aside += [
            aside_entry("file holds no matches", source, None, str(error)) for source, error in errors
        ]

    def _add_content(self, file: File) -> None:
        is_text = not (file.is_workbook or file.is_parquet)
        if is_text and _STREAM_START.match(file.utf8):
            from odds_data.sources.betfair import Streams  # Its decoder is of no use to other formats.

            self._streams = self._streams or Streams(self.reading)
            self._streams.add(file)
            return
        if not (is_text and _JSON_START.match(file.utf8)):
            self._add_several(file.name, tables_in(file), self.add_table)
            return
        document = file.json()
        if odds_api.recognises(document):
            with shaped_like(file.name, "Odds API"):
                self._snapshots.add(file.name, document)
            return
        for reader, title in ((kickoffai, "Kickoff.ai"), (openfootball, "openfootball")):
            if reader.recognises(document):
                with shaped_like(file.name, title):
                    self.add_part(reader.read(file.name, document, self.reading))
                return
        raise UnrecognisedError(
            f"{file.name}: this JSON is not from The Odds API, Betfair, openfootball or Kickoff.ai. "
            "Save it as CSV."
        )

    def _add_companions(self, results: Path) -> None:
        for name in international_results.COMPANIONS:
            beside = results.with_name(name)
            if beside.is_file():
                self.add_file(File.at(beside))
