"""Write results to a folder, so that a failed write leaves earlier results whole."""

import json
import re
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from backtester.reporting.frame_files import FILE_FORMATS, layout_of, write_frame
from backtester.reporting.terminal import as_json
from odds_data.errors import InputError, unknown_name

if TYPE_CHECKING:
    from backtester.result import Backtest

FORMAT_VERSION = 1
SUMMARY = "summary.json"
LAYOUTS = "columns.json"
"""Each table's length and column types, which CSV cannot hold."""
USUAL_PAGE = "report.html"
_PAGE_MARK = b"<footer>Made by odds-backtester."


def save_runs(runs: Sequence["Backtest"], folder: str | PathLike[str], file_format: str = "csv") -> None:
    """One run's files go in the folder. Several get a numbered subfolder each, and a summary of all."""
    files: dict[str, Any] = {}
    names = [""] if len(runs) == 1 else [_folder_name(place, run) for place, run in enumerate(runs, 1)]
    for name, run in zip(names, runs, strict=True):
        frames = {f"{ledger}.{file_format}": frame for ledger, frame in run.frames().items()}
        record = {"kind": "run", **run.summary, "configuration": run.configuration, "inputs": run.inputs}
        if not name:
            return save_files(folder, record, frames)
        files |= {name + file: content for file, content in _described(record, frames).items()}
    overview = [{**run.summary, "folder": name[:-1]} for name, run in zip(names, runs, strict=True)]
    return save_files(folder, {"kind": "comparison", "runs": overview}, files)


def _folder_name(place: int, run: "Backtest") -> str:
    label = re.sub(r"[^A-Za-z0-9.=]+", "-", "{model} {strategy}".format(**run.summary))
    return f"{place:02}-{label[:80].strip('-.')}/"


def save_files(folder: str | PathLike[str], summary: Mapping[str, Any], files: Mapping[str, Any]) -> None:
    """Write `summary.json` and the files: frames as their names' endings say, anything else as JSON.

    They replace the folder's earlier results and the usual page of those, and never any other file.
    """
    target, everything = Path(folder), _described(summary, files)
    earlier = _earlier_files(target)
    try:
        for name in everything:
            if (target / name).exists() and name not in earlier:
                raise InputError(
                    f"{target / name} is not from an earlier run, so it is kept. Choose another folder."
                )
        target.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target, prefix=".writing-") as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            for name, content in everything.items():
                _write(new / name, content)
            # The summary leaves first and arrives last, so a half-changed folder never opens as a run.
            leaving = [(target / name, old / name) for name in earlier]
            _move_all([*leaving, *((new / name, target / name) for name in everything)])
        _remove_empty({(target / name).parent for name in earlier})
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{target}: the results could not be written: {error}") from None


def save_page(file: str | PathLike[str], page: str) -> None:
    target = Path(file)
    try:
        if target.exists() and target.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{target} exists and is no web page, so it is kept. Name an .html file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".writing-") as scratch:
            Path(scratch, "page").write_text(page, encoding="utf-8", errors="replace")
            Path(scratch, "page").replace(target)
    except OSError as error:
        raise InputError(f"{target}: the page could not be written: {error}") from None


def is_inside(folder: Path, name: str) -> bool:
    """A summary may come from anyone, so the names that it lists must not lead out of its folder."""
    return folder.resolve() in (folder / name).resolve().parents


def _described(summary: Mapping[str, Any], files: Mapping[str, Any]) -> dict[str, Any]:
    """The files, their layouts, and last the summary that lists them."""
    frames = {name: each for name, each in files.items() if isinstance(each, pl.DataFrame)}
    for name in frames:
        if not name.endswith(tuple(f".{ending}" for ending in FILE_FORMATS)):
            raise unknown_name("file format", name.rpartition(".")[2], FILE_FORMATS)
    layouts = {name: layout_of(frame) for name, frame in frames.items() if "/" not in name}
    files = {**files, LAYOUTS: layouts} if layouts else files
    return {**files, SUMMARY: {"format_version": FORMAT_VERSION, **summary, "files": list(files)}}


def _earlier_files(folder: Path) -> Collection[str]:
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
        listed = [SUMMARY, *summary["files"]] if summary["format_version"] == FORMAT_VERSION else []
        names = [name for name in listed if (folder / name).is_file() and is_inside(folder, name)]
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return ()
    # A page that stayed would show the earlier figures beside the new ledgers.
    pages = (name.removesuffix(SUMMARY) + USUAL_PAGE for name in names if Path(name).name == SUMMARY)
    return dict.fromkeys([*names, *(name for name in pages if _is_our_page(folder / name))])


def _is_our_page(path: Path) -> bool:
    try:
        return _PAGE_MARK in path.read_bytes()
    except OSError:
        return False


def _write(path: Path, content: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, pl.DataFrame):
        write_frame(content, path)
    else:
        path.write_text(as_json(content) + "\n", encoding="utf-8")


def _move_all(moves: Sequence[tuple[Path, Path]]) -> None:
    """All of the moves, or after a failure or Ctrl-C none."""
    begun = []
    try:
        for source, destination in moves:
            destination.parent.mkdir(parents=True, exist_ok=True)
            begun.append((source, destination))
            source.replace(destination)
    except BaseException:
        for source, destination in reversed(begun):
            if not source.exists():
                destination.replace(source)
        raise


def _remove_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        if not any(folder.iterdir()):
            folder.rmdir()
