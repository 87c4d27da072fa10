"""The finished part of a sweep, kept in the user's cache until all of it is done."""

import hashlib
import inspect
import os
import pickle
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import cloudpickle
import polars as pl
from platformdirs import user_cache_path

from backtester.plugin import Plugin
from backtester.reporting.terminal import show
from backtester.sweeps.job import Batch, Job
from backtester.sweeps.plugin_files import named_files, specs_of
from backtester.sweeps.tasks import release
from odds_data import Dataset

DAYS_KEPT = 30
_OWN_NAME = re.compile(r"[0-9a-f]{32}(\.batch)?")


class Checkpoint:
    def __init__(self, job: Job) -> None:
        root = os.environ.get("BACKTESTER_SWEEPS") or user_cache_path("odds-backtester") / "sweeps"
        digest = hashlib.sha256()
        for fact in _facts(job):
            digest.update(fact if isinstance(fact, bytes) else repr(fact).encode())
        self.folder = Path(root, digest.hexdigest()[:32])
        self._has_failed = False

    def batches(self) -> Iterator[Batch]:
        for file in self.folder.glob("*.batch"):
            with suppress(OSError, EOFError, pickle.UnpicklingError):  # Its variants are run again.
                yield pickle.loads(file.read_bytes())

    def add(self, batch: Batch) -> None:
        partial = self.folder / uuid.uuid4().hex
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):  # The same sweep has just finished elsewhere, and cleared up.
                partial.write_bytes(pickle.dumps(batch))
                partial.replace(partial.with_suffix(".batch"))
        except OSError as error:
            if not self._has_failed:
                cure = "It goes on, but could not be resumed. BACKTESTER_SWEEPS names another folder."
                show(f"The sweep's progress cannot be saved: {error}. {cure}", error=True)
            self._has_failed = True

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def prune_others(self) -> None:
        """Remove the checkpoints of other sweeps that have long had nothing added."""
        for folder in self.folder.parent.glob("?" * len(self.folder.name)):
            with suppress(OSError):
                if folder != self.folder and _is_abandoned(folder):
                    shutil.rmtree(folder)  # It refuses a link.


def _is_abandoned(folder: Path) -> bool:
    """The user names the parent folder, and may keep other things there."""
    if time.time() - folder.stat().st_mtime < DAYS_KEPT * 86_400:
        return False
    files = list(folder.iterdir())
    ours = all(_OWN_NAME.fullmatch(each.name) for each in (folder, *files))
    return ours and any(file.suffix == ".batch" for file in files)


def _facts(job: Job) -> Iterator[object]:
    """All that a row depends on. If any of it has changed, the sweep starts over."""
    yield release(), Batch._fields, job.settings.as_config(), sorted(job.settings.model_fields_set)
    yield job.block_ends.tolist(), job.period_starts.tolist(), [source.forecasts for source in job.sources]
    for dataset in dict.fromkeys(source.dataset for source in job.sources):
        yield from _contents(dataset)
    plugins = specs_of(job)
    code, values = {*map(Path, named_files(plugins))}, set()
    for plugin in plugins:
        spec = plugin.spec if isinstance(plugin, Plugin) else plugin
        if isinstance(spec, str):
            values.update(re.findall(r"=([^=,()]+)", spec))
        if isinstance(plugin, str):
            yield plugin
            continue
        try:
            yield cloudpickle.dumps(plugin)
        except (pickle.PicklingError, TypeError):
            yield uuid.uuid4()  # What cannot be told from its next version is never resumed.
        with suppress(TypeError, OSError):
            code.add(Path(inspect.getfile(plugin if isinstance(plugin, type) else type(plugin))))
    beside = {each for folder in {file.parent for file in code} for each in folder.glob("*.py")}
    for file in sorted(beside | {*map(Path, values)}):
        with suppress(OSError, ValueError):
            yield str(file), file.stat().st_mtime_ns, file.stat().st_size


def _contents(dataset: Dataset) -> Iterator[object]:
    yield dataset.name, dataset.sport, dataset.domain, dataset.notes, dataset.simulated
    for frame in (dataset.matches, dataset.quotes, dataset.set_aside, *dataset.forecasts.values()):
        spelled = frame.with_columns(pl.selectors.categorical().cast(pl.String))
        yield frame.columns, int(spelled.hash_rows().to_numpy().sum())
