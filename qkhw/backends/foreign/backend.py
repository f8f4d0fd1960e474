"""Qiskit backends behind the interface that the scheduler uses: local simulators, and all others."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np
from qiskit import QuantumCircuit
from qiskit.providers import JobStatus

from qkhw.backends.foreign.calibration import foreign_device
from qkhw.backends.foreign.compiler import Compiler
from qkhw.backends.foreign.names import backend_object
from qkhw.backends.foreign.results import pub_counts
from qkhw.backends.interface import (
    BackendDescription,
    BackendError,
    Counts,
    Fault,
    Job,
    Limits,
    Phase,
    Status,
)
from qkhw.backends.simulated import InProcess
from qkhw.devices import Device
from qkhw.errors import InputError

_Result = TypeVar("_Result")

_CIRCUITS_IN_A_JOB = 300  # at least, so that calibration rows stay a small part of it
_CIRCUITS_SIMULATED_AT_ONCE = 1000
_LONGEST_POLL_SECONDS = 15
_LIKE_A_KEY = re.compile(r"(?=[\w.~+=-]*\d)[\w.~+=-]{20,}")
_PHASES = {JobStatus.DONE: Phase.DONE, JobStatus.ERROR: Phase.FAILED, JobStatus.CANCELLED: Phase.CANCELLED}

# Qiskit has no common way to find a job again, so this process keeps those that it sent, by tag.
_SENT: dict[str, list[Any]] = {}


@lru_cache(maxsize=8)
def _studied(description: BackendDescription) -> tuple[Compiler, Device]:
    compiler = Compiler(backend := backend_object(description.name))
    return compiler, foreign_device(backend, compiler, is_local=not description.remote)


class _Foreign:
    """Raises InputError if the name's object is not at hand, or cannot run circuits."""

    def __init__(self, description: BackendDescription) -> None:
        self.description, self.identity = description, description.name
        self._backend = backend_object(description.name)
        # A simulator's name covers its calibration, while a device's may have changed.
        self._compiler, self._device = (_studied.__wrapped__ if description.remote else _studied)(description)

    def device(self) -> Device:
        return self._device

    def _circuits(self, job: Job) -> Iterator[QuantumCircuit]:
        # A device with couplers expects circuits as wide as itself.
        qubits = 0 if self._device.keeps_qubits else len(self._device.qubits)
        for pub in job.pubs:
            yield from self._compiler.circuits(pub.copies(self._device), pub.angles, pub.rows, qubits)

    def _counts(self, job: Job, tables: Iterator[dict[str, int]]) -> list[Counts]:
        return [
            pub_counts(pub, list(islice(tables, len(pub.rows))), self.description.billed) for pub in job.pubs
        ]

    def _attempt(self, action: str, fault: Fault, call: Callable[[], _Result]) -> _Result:
        try:
            return call()
        except InputError as error:
            raise BackendError(Fault.FATAL, str(error)) from None
        except Exception as error:  # every vendor has its own, and may quote a key in it
            detail = _LIKE_A_KEY.sub("[hidden]", " ".join(str(error).split()))[:300] or type(error).__name__
        raise BackendError(fault, f"could not {action} {self._backend.name}: {detail}")


class LocalBackend(_Foreign, InProcess):
    limits = Limits(executions=10**9, rows=20_000)

    def __init__(self, description: BackendDescription, seed: int) -> None:
        super().__init__(description)
        self._seed, self.identity = seed, f"{self.identity}|{seed}"

    def fetch(self, job_id: str, job: Job) -> list[Counts]:
        def tables() -> Iterator[dict[str, int]]:
            rng = np.random.default_rng([self._seed, job.seed])
            for circuits in _batched(self._circuits(job), _CIRCUITS_SIMULATED_AT_ONCE):
                seed = int(rng.integers(2**31))
                yield from _tables(self._backend.run(circuits, shots=job.shots, seed_simulator=seed))

        return self._attempt("simulate on", Fault.FATAL, lambda: self._counts(job, tables()))


class PaidBackend(_Foreign):
    """A job goes as several of the vendor's if those hold few circuits. Its id is then all of theirs."""

    def __init__(self, description: BackendDescription) -> None:
        super().__init__(description)
        self._at_once = self._backend.max_circuits or _CIRCUITS_IN_A_JOB
        allowed = getattr(self._backend.options, "validator", {}).get("shots")
        shots = allowed[1] if isinstance(allowed, tuple) else getattr(self._backend, "max_shots", None)
        self.limits = Limits(
            rows=max(self._at_once, _CIRCUITS_IN_A_JOB),
            shots=shots or Limits().shots,
            in_flight=1,  # so that one job at most is in doubt after a crash
            backoff=0.05,
        )
        self._first_polls: dict[str, float] = {}

    def allowance(self) -> None:
        return None

    def submit(self, job: Job) -> str:
        circuits = self._attempt("compile for", Fault.FATAL, lambda: list(self._circuits(job)))

        def send() -> str:
            parts = [self._backend.run(some, shots=job.shots) for some in _batched(circuits, self._at_once)]
            _SENT[job.tag] = parts
            return _joint_id(parts)

        return self._attempt("send a job to", Fault.UNCERTAIN, send)

    def find(self, tag: str) -> list[str]:
        return [_joint_id(_SENT[tag])] if tag in _SENT else []

    def poll(self, job_id: str) -> Status:
        # It may be a simulator that is done at once, or a service with hours of queue and a limit on calls.
        now = time.monotonic()
        waited = now - self._first_polls.setdefault(job_id, now)
        time.sleep(min(waited / 10, _LONGEST_POLL_SECONDS))
        parts = self._parts(job_id)
        states = self._attempt("read a job of", Fault.PASSING, lambda: [part.status() for part in parts])
        phases = {_PHASES.get(state, Phase.RUNNING) for state in states}
        phase = next(
            each for each in (Phase.RUNNING, Phase.FAILED, Phase.CANCELLED, Phase.DONE) if each in phases
        )
        if phase is Phase.FAILED:
            try:  # asking for the result is the only common way to the reason
                self._attempt("run it on", Fault.FATAL, lambda: list(map(_tables, parts)))
            except BackendError as error:
                return Status(phase, Fault.FATAL, str(error))
        return Status(phase, Fault.FATAL if phase is Phase.FAILED else None)

    def fetch(self, job_id: str, job: Job) -> list[Counts]:
        parts = self._parts(job_id)
        tables = self._attempt("read a result of", Fault.PASSING, lambda: list(map(_tables, parts)))
        return self._attempt("use a result of", Fault.UNKNOWN_JOB, lambda: self._counts(job, chain(*tables)))

    def cancel(self, job_id: str) -> None:
        parts = self._parts(job_id)
        self._attempt("cancel a job of", Fault.PASSING, lambda: [part.cancel() for part in parts])

    def bill(self, job_id: str) -> float:
        return 0.0  # it is paid for by the execution

    def _parts(self, job_id: str) -> list[Any]:
        for parts in list(_SENT.values()):
            if _joint_id(parts) == job_id:
                return parts
        if not hasattr(self._backend, "retrieve_job"):
            raise BackendError(
                Fault.UNKNOWN_JOB, f"{self._backend.name} has no way to find job {job_id} again"
            )
        retrieve = self._backend.retrieve_job
        return self._attempt("find a job of", Fault.UNKNOWN_JOB, lambda: list(map(retrieve, job_id.split())))


def _batched(circuits: Iterable[QuantumCircuit], size: int) -> Iterator[list[QuantumCircuit]]:
    circuits = iter(circuits)
    while some := list(islice(circuits, size)):
        yield some


def _joint_id(parts: Sequence[Any]) -> str:
    return " ".join(str(part.job_id()) for part in parts)


def _tables(part: Any) -> list[dict[str, int]]:
    if not (result := part.result()).success:
        raise ValueError(next((each.status for each in result.results if not each.success), result.status))
    counts = result.get_counts()
    return counts if isinstance(counts, list) else [counts]
