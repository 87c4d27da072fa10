"""What runs in a worker process. Large things come as a file's path, or on a cluster as its bytes."""

import pickle
import threading
from importlib.metadata import version
from pathlib import Path

import cloudpickle

from backtester.cores import one_core
from backtester.sweeps.job import Batch, Job, Task, Worker
from backtester.sweeps.plugin_files import Unpacked, pack
from odds_data import InputError

Parcel = Path | bytes
Answer = tuple[Batch, bytes | None]
"""With the pickled forecasts, if the task had to make them."""
_jobs: dict[int, tuple[str, Unpacked, Worker]] = {}
"""The latest job of each thread."""
_CURE = "Name it as file.py:Class, or use --jobs 1."


def release() -> str:
    return version("odds-backtester")


def parcel_of(job: Job) -> bytes:
    try:
        return cloudpickle.dumps((release(), pack(job), job))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"A model or a strategy cannot be sent to the workers: {error}. {_CURE}") from None


@one_core()
def work_on(worker: Worker, task: Task, forecasts: Parcel | None) -> Answer:
    made = None
    if forecasts is None:
        worker.take_up(task.source, made := worker.forecast(task.source))
    elif worker.source != task.source:
        worker.take_up(task.source, pickle.loads(_contents(forecasts)))
    batch = worker.bet(task.strategies[:1] if task.awaited else task.strategies)
    return batch, made and pickle.dumps(made, protocol=5)


def work_remotely(name: str, job: Parcel, task: Task, forecasts: Parcel | None) -> Answer:
    unpacked, worker = _held(name, job)
    try:
        return work_on(worker, task, forecasts)
    except InputError as error:
        raise type(error)(unpacked.as_named(str(error))) from error


@one_core()
def prepare(name: str, job: Parcel) -> None:
    """What a worker can do while another makes the forecasts."""
    _held(name, job)[1].replay(0).prices.read()


def _held(name: str, job: Parcel) -> tuple[Unpacked, Worker]:
    thread = threading.get_ident()
    if thread not in _jobs or _jobs[thread][0] != name:
        unpacked = _unpack(job)
        _jobs[thread] = name, unpacked, Worker(unpacked.job, unpacked.as_named)
    return _jobs[thread][1:]


def forget(name: str) -> None:
    for thread, held in list(_jobs.items()):
        if held[0] == name:
            del _jobs[thread]


def _unpack(parcel: Parcel) -> Unpacked:
    try:
        theirs, files, job = pickle.loads(_contents(parcel))
    except (ImportError, AttributeError) as error:
        raise InputError(f"A worker cannot load a model or a strategy: {error}. {_CURE}") from None
    if theirs != release():
        raise InputError(f"A worker has backtester {release()}, and this machine {theirs}. Install the same.")
    return Unpacked(job, files)


def _contents(parcel: Parcel) -> bytes:
    return parcel if isinstance(parcel, bytes) else parcel.read_bytes()
