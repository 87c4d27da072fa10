"""Which workers a sweep gets, when they start, and the scratch folder that it shares with them."""

import tempfile
from pathlib import Path

from backtester.sweeps.job import Job
from backtester.sweeps.pools import Cluster, Pool, Processes
from backtester.sweeps.tasks import parcel_of


class Crew:
    def __init__(self, jobs: int | None, scheduler: str | None, variants: int) -> None:
        """Processes that were asked for by number start now, and load our code while we load the data."""
        from loky import cpu_count

        self.size, self._scheduler = jobs or cpu_count(), scheduler
        self.starts_alone = not scheduler and jobs in (None, 1)
        self._folder = tempfile.TemporaryDirectory(prefix="backtester-sweep-")
        self.scratch = Path(self._folder.name)
        self._job_file = self.scratch / "job"
        self._early = None if scheduler or self.starts_alone else self._processes(variants)

    def pool_for(self, job: Job, variants_left: int) -> Pool:
        self._job_file.write_bytes(parcel_of(job))
        if self._scheduler:
            return Cluster(self._job_file, self._scheduler)
        return self._early or self._processes(variants_left)

    def close(self) -> None:
        with self._folder:
            if self._early:
                self._early.close()

    def _processes(self, variants: int) -> Processes:
        return Processes(self._job_file, min(self.size, variants))
