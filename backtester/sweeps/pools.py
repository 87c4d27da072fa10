"""Where tasks run: in this process, in local worker processes, or on a Dask cluster."""

import logging
import warnings
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from backtester.reporting.terminal import show
from backtester.sweeps.job import Task, Worker
from backtester.sweeps.tasks import Answer, forget, prepare, work_on, work_remotely
from backtester.sweeps.worker_start import start_worker
from odds_data import InputError

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"), "1"
)
_IDLE_SECONDS, _CONNECT_SECONDS = 60, 10


class Pool:
    deaths: tuple[type[Exception], ...] = ()
    """What a task raises when its worker has died."""

    def workers(self) -> int:
        return 1

    def room(self) -> int:
        """How many tasks keep every worker busy."""
        return 2 * self.workers()

    def submit(self, task: Task, forecasts: Path | None) -> "Future[Answer]":
        raise NotImplementedError

    def prepare(self, idle: int) -> None:
        """Have this many workers load the job. Any error comes again with their first task."""

    def restart(self) -> None:
        """Recover from a death. Tasks that were under way are given up."""

    def close(self) -> None:
        """Stop the workers, if they are the pool's own."""


class InProcess(Pool):
    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def room(self) -> int:
        return 1

    def submit(self, task: Task, forecasts: Path | None) -> "Future[Answer]":
        done: Future[Answer] = Future()
        done.set_result(work_on(self._worker, task, forecasts))
        return done


class Processes(Pool):
    def __init__(self, job: Path, workers: int) -> None:
        import loky

        self._job, self._workers, self.deaths = job, workers, (loky.BrokenProcessPool,)
        self._start = partial(
            loky.ProcessPoolExecutor,
            workers,
            timeout=_IDLE_SECONDS,
            env=_ONE_THREAD,
            initializer=start_worker,
        )
        self._executor = self._start()
        self._executor.submit(int)  # The processes start with the first task.

    def workers(self) -> int:
        return self._workers

    def submit(self, task: Task, forecasts: Path | None) -> "Future[Answer]":
        return self._executor.submit(work_remotely, str(self._job), self._job, task, forecasts)

    def prepare(self, idle: int) -> None:
        for _ in range(idle):
            self._executor.submit(prepare, str(self._job), self._job)

    def restart(self) -> None:
        self.close()
        self._executor = self._start()

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)


class Cluster(Pool):
    def __init__(self, job: Path, address: str) -> None:
        try:
            from distributed import Client, KilledWorker
            from distributed.utils import silence_logging_cmgr
        except ImportError:
            raise InputError("--scheduler needs Dask: pip install 'odds-backtester[cluster]'.") from None
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address}: {error}. Start one with `dask scheduler`."
            ) from None
        self._quiet = ExitStack()  # Dask logs tracebacks for a lost connection, which we report in a line.
        self._quiet.enter_context(silence_logging_cmgr(logging.CRITICAL))
        if not self._client.nthreads():
            show(f"Waiting for a worker. Start one with `dask worker {address}`.", error=True)
        self._executor, self.deaths = self._client.get_executor(pure=False), (KilledWorker,)
        self._job, self._sent = job, dict[Path, Any]()

    def workers(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def submit(self, task: Task, forecasts: Path | None) -> "Future[Answer]":
        self._sent = {file: sent for file, sent in self._sent.items() if file.exists()}
        job, made = self._send(self._job), forecasts and self._send(forecasts)
        return self._executor.submit(work_remotely, str(self._job), job, task, made)

    def _send(self, file: Path) -> Any:
        """As a task, which the scheduler can run again. Scattered data is lost with its worker."""
        if file not in self._sent:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._sent[file] = self._client.submit(bytes, file.read_bytes(), pure=False)
        return self._sent[file]

    def close(self) -> None:
        with self._quiet, closing(self._client), suppress(OSError):
            if self._client.status == "running":
                self._client.run(forget, str(self._job), on_error="ignore")
