"""The stand-in's queue and its own books, which judge what qkhw bought."""

import math
import threading
import time
from collections import deque
from dataclasses import dataclass, field

from tests.ibm.standin.chips import Chip
from tests.ibm.standin.program import Program


@dataclass
class Accepted:
    id: str
    instance: str
    backend: str
    chip: Chip
    tags: list
    batch: str | None
    time_limit: float
    program: Program
    is_copy: bool  # made by the service, not asked for
    created: float = field(default_factory=time.time)
    state: dict = field(default_factory=lambda: {"status": "Queued"})
    billed: float = 0.0
    result: dict | None = None
    fetched: bool = False

    @property
    def status(self):
        return self.state["status"]

    @property
    def is_open(self):
        return self.status in ("Queued", "Running")

    def end(self, status, code=None, reason=None):
        self.state = {"status": status, "reason_code": code, "reason": reason}


class Ledger:
    """Runs jobs in order on a thread of its own, whether or not anyone polls them."""

    def __init__(self):
        self.jobs = []
        self.most_open = 0
        self.allowance = None  # seconds
        self.run_at_most = None  # later jobs stay queued
        self.queue_seconds = 0.0
        self.slowdown = 1.0  # billed time over the documented estimate
        self.seconds_per_circuit = 0.0  # some bills suggest 2 to 3 ms
        self.max_circuits = math.inf  # that the control hardware holds, after twirling
        self.ends_too_long_as = ("Failed", 1304, "Job exceeded its maximum execution time.")
        self.failures = deque()  # for the next jobs: (code, reason) and any bill, or None to let one through
        self.lock = threading.RLock()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    @property
    def billed(self):
        return sum(job.billed for job in self.jobs)

    @property
    def completed(self):
        return [job for job in self.jobs if job.status == "Completed"]

    @property
    def executions(self):
        return sum(job.program.executions for job in self.completed)

    @property
    def open_jobs(self):
        return [job for job in self.jobs if job.is_open]

    @property
    def allowance_spent(self):
        return self.allowance is not None and self.billed >= self.allowance

    @property
    def lost(self):
        """Jobs left in the queue, or paid for and never fetched."""
        return self.open_jobs + [job for job in self.completed if not job.fetched]

    @property
    def bought_twice(self):
        """Requested jobs with the tag or the contents of an earlier job that had not failed."""
        good = [job for job in self.jobs if not job.is_copy and job.status != "Failed"]
        return [
            job
            for index, job in enumerate(good)
            if any(
                job.tags == other.tags or job.program.digest == other.program.digest for other in good[:index]
            )
        ]

    def accept(self, **details):
        with self.lock:
            self.jobs.append(Accepted(f"job{len(self.jobs):05}", **details))
            self.most_open = max(self.most_open, len(self.open_jobs))
            return self.jobs[-1]

    def cancel(self, job):
        """Whether the job was still open. One that has started is billed."""
        with self.lock:
            was_open = job.is_open
            if was_open:
                job.end("Cancelled")
            return was_open

    def close(self):
        self._closed.set()
        self._thread.join()

    def _serve(self):
        while not self._closed.wait(0.005):
            if job := self._start_next():
                result = job.program.run(job.chip)
                with self.lock:
                    if job.is_open:
                        job.result = result
                        job.end("Completed")

    def _start_next(self):
        with self.lock:
            job = next(iter(self.open_jobs), None)
            held = self.run_at_most is not None and len(self.completed) >= self.run_at_most
            if job is None or held or self.allowance_spent or time.time() < job.created + self.queue_seconds:
                return None
            if self.failures and (failure := self.failures.popleft()):
                code, reason, job.billed = (*failure, 0.0)[:3]
                job.end("Failed", code, reason)
            elif job.program.circuits > self.max_circuits:
                job.end("Failed", 6073, "The size of the job exceeds the memory limits.")
            elif fault := job.program.fault_on(job.chip):
                job.end("Failed", 1517, fault)
            else:
                seconds = job.program.seconds(job.chip) + self.seconds_per_circuit * job.program.circuits
                seconds = math.ceil(seconds * self.slowdown)
                job.billed = min(seconds, job.time_limit)
                if seconds > job.time_limit:
                    job.end(*self.ends_too_long_as)
                else:
                    job.state = {"status": "Running"}
            return job if job.is_open else None
