"""Hand out a sweep's tasks, and gather what comes back."""

import math
import pickle
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import closing
from pathlib import Path

import numpy as np

from backtester.sweeps.checkpoint import Checkpoint
from backtester.sweeps.crew import Crew
from backtester.sweeps.job import Made, Task, Worker
from backtester.sweeps.pools import InProcess, Pool
from backtester.sweeps.standings import Standings
from backtester.sweeps.tasks import Answer
from odds_data import InputError

HEAD_START = 1.0
"""By default a sweep works alone for this many seconds, since a small one is over before a worker starts."""
_START_UPS = 5
"""On large data it works alone for longer, since each worker must be sent the data and read its prices."""
MOST_DEATHS = 3
_RESUME = "The same command resumes the sweep."


class Runner:
    """A source's first task makes its forecasts. Later ones share them, through a scratch file."""

    def __init__(self, worker: Worker, standings: Standings, checkpoint: Checkpoint, crew: Crew) -> None:
        order = np.argsort(worker.job.families, kind="stable")  # A family shares its plan.
        self._worker, self._standings, self._checkpoint, self._crew = worker, standings, checkpoint, crew
        self._done = standings.done.reshape(-1, len(order))
        tasks = (Task(source, order[~done[order]]) for source, done in enumerate(self._done))
        self._queue = deque(task for task in tasks if len(task.strategies))
        self._kept: dict[int, Path] = {}

    def finish(self, advance: Callable[[int], None]) -> None:
        crew = self._crew
        if crew.starts_alone:
            started = time.monotonic()
            self._worker.replay(0).prices.read()
            alone = HEAD_START + _START_UPS * (time.monotonic() - started)
            self._run(InProcess(self._worker), advance, math.inf if crew.size == 1 else alone)
        if self._queue:
            with closing(crew.pool_for(self._worker.job, int(np.count_nonzero(~self._done)))) as pool:
                self._run(pool, advance, math.inf)

    def forecasts(self, source: int) -> Made:
        """Those of a source that was finished before an interruption are made again."""
        if source not in self._kept:
            self._keep(source, pickle.dumps(self._worker.forecast(source)))
        return pickle.loads(self._kept[source].read_bytes())

    def _run(self, pool: Pool, advance: Callable[[int], None], seconds: float) -> None:
        running: dict[Future[Answer], Task] = {}
        deadline, deaths, starting = time.monotonic() + seconds, 0, True
        while running or (self._queue and time.monotonic() < deadline):
            try:
                room = pool.room()
                while self._queue and len(running) < room:
                    task, idle = self._queue[0], pool.workers() - len(running) - len(self._queue)
                    forecasts = self._kept.get(task.source)
                    future = pool.submit(task._replace(awaited=idle > 0 and not forecasts), forecasts)
                    running[future] = self._queue.popleft()
                if starting:
                    pool.prepare(pool.workers() - len(running))
                    starting = False
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    answer, deaths = future.result(), 0
                    task = running.pop(future)
                    advance(self._take(task, answer, room - len(running) - len(self._queue)))
            except pool.deaths:
                if (deaths := deaths + 1) == MOST_DEATHS:
                    raise InputError(
                        f"Workers died {deaths} times running. They may lack memory (lower --jobs), or a "
                        f"plug-in may crash them. {_RESUME}"
                    ) from None
                pool.restart()
                self._queue.extendleft(running.values())
                running.clear()
            except (CancelledError, OSError) as error:
                raise InputError(f"The sweep lost its workers or its files: {error!r}. {_RESUME}") from None

    def _take(self, task: Task, answer: Answer, spare_room: int) -> int:
        batch, forecasts = answer
        if forecasts is not None:
            self._keep(task.source, forecasts)
        self._checkpoint.add(batch)
        self._standings.add(batch)
        rest = task.strategies[len(batch.variants) :]
        if len(rest):
            parts = np.array_split(rest, min(len(rest), max(1, spare_room)))
            self._queue.extendleft(Task(task.source, part) for part in reversed(parts))
        # Only the walk-forward needs a finished source's forecasts, and only if it leads some period.
        leading = {variant // self._done.shape[1] for variant in self._standings.leaders}
        for source in self._kept.keys() - leading:
            if self._done[source].all():
                self._kept.pop(source).unlink()
        return len(batch.variants)

    def _keep(self, source: int, forecasts: bytes) -> None:
        self._kept[source] = self._crew.scratch / f"forecasts-{source}"
        self._kept[source].write_bytes(forecasts)
