"""What the scheduler asks of a backend, simulated or real."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Protocol

import numpy as np

from qkhw.devices import Device, NativeProgram, Program, Tile
from qkhw.errors import QkhwError


class BackendDescription(NamedTuple):
    """What is known of a backend from its name alone, before anything is opened."""

    name: str
    # Kernels are computed directly: there is no device, job or store.
    exact: bool = False
    # Jobs run elsewhere and cannot be repeated from their contents. So a run shares every stored count,
    # and keeps the calibration that it first met. A local backend's runs read only their own jobs.
    remote: bool = False
    # Nothing is sent without a budget.
    billed: bool = False
    # A Qiskit object. It neither tells device time nor finds a job by its tag, so it is paid for in
    # executions, and a job that may have been sent stays in doubt.
    foreign: bool = False


@dataclass(frozen=True)
class Pub:
    """One program on its tiles: section s of tile t in row r takes the input `angles[rows[r, t, s]]`."""

    program: Program
    tiles: tuple[Tile, ...]
    fold: int
    angles: np.ndarray  # (inputs, slots)
    rows: np.ndarray  # (rows, tiles, sections)
    twirled: bool = False  # IBM twirls whole jobs, so one such pub twirls the others too

    def copies(self, device: Device) -> list[NativeProgram]:
        return [self.program.on(device, tile, self.fold) for tile in self.tiles]


@dataclass(frozen=True)
class Job:
    tag: str  # unique, and on record before the job is sent
    pubs: tuple[Pub, ...]
    shots: int
    seed: int  # for simulators
    time_limit: int  # the device seconds that the job may be billed
    group: str | None = None  # shared by the jobs of one round, if it has several

    @property
    def twirled(self) -> bool:
        return any(pub.twirled for pub in self.pubs)


class Counts(NamedTuple):
    """The result of one pub."""

    outcomes: np.ndarray  # (rows, tiles, outcomes of the program's summary)
    shots: int  # as run, which twirling may round up
    # Every shot of a device, as bytes of shape (rows, shots, bytes). Position p of tile t is bit
    # t·width + p, counted from the lowest bit of the first byte. A billed backend must give them.
    bits: np.ndarray | None = None


class Fault(Enum):
    PASSING = auto()  # try again later; a submission was certainly not accepted
    UNCERTAIN = auto()  # a submission may have been accepted
    ALLOWANCE = auto()  # the account has no device time left
    TOO_LARGE = auto()
    TIME_LIMIT = auto()  # the job ran past its time limit
    OUTDATED = auto()  # a recalibration took away a qubit or coupler that the job uses
    UNKNOWN_JOB = auto()
    UNEXPLAINED = auto()  # a failure of no known kind
    FATAL = auto()  # trying again cannot help


class BackendError(QkhwError):
    def __init__(self, fault: Fault, message: str) -> None:
        super().__init__(message)
        self.fault = fault


class Phase(Enum):
    QUEUED = auto()
    RUNNING = auto()
    DONE = auto()
    FAILED = auto()
    CANCELLED = auto()


class Status(NamedTuple):
    phase: Phase
    fault: Fault | None = None  # of a failed job; PASSING if it is worth running again
    reason: str = ""


class Limits(NamedTuple):
    """Sizes are per job and times are seconds. The defaults suit a simulator in this process."""

    executions: int = 10_000_000
    bits: float = float("inf")  # measured bits, which bound the memory that a result takes
    parameters: int = 8_000_000  # values uploaded
    instructions: int = 26_800_000  # for the control hardware of one qubit, over all circuits
    rows: float = float("inf")
    shots: int = 100_000  # for one row
    in_flight: int = 3
    submissions: tuple[int, float] | None = None  # at most so many in so many seconds
    poll_interval: float = 0.0
    backoff: float = 0.0  # the first wait after a passing fault; it doubles
    listing_delay: float = 0.0  # how long an accepted job may be missing from `find`
    deadline: float | None = None  # for one call


class Backend(Protocol):
    """A device or its simulation, which runs jobs.

    Calls block, come from several threads and raise only BackendError, whose `Fault` tells the scheduler
    what to do next. Retries, caps and recovery are the scheduler's, so a backend repeats nothing itself.
    A remote one knows its jobs in any process, and raises Fault.UNKNOWN_JOB for an id that is none of them.

    Attributes:
        description: As `describe_backend` gives it for the backend's name.
        identity: Counts are shared between backends of equal identity. It is part of every cache key,
            and must differ with every option that changes the counts.
        limits: What a job must keep to, and how long to wait.
    """

    description: BackendDescription
    identity: str
    limits: Limits

    def device(self) -> Device:
        """The current calibration; the same object until it changes."""

    def allowance(self) -> float | None:
        """The device seconds left to the account, if it has a limit."""

    def submit(self, job: Job) -> str:
        """Send the job once, and return its id. A billed backend must not charge beyond its `time_limit`.

        Raises Fault.UNCERTAIN if it may have been accepted, and Fault.OUTDATED if a tile no longer works.
        """

    def find(self, tag: str) -> list[str]:
        """The ids of all accepted jobs with this tag, oldest first."""

    def poll(self, job_id: str) -> Status:
        """How far the job has come."""

    def fetch(self, job_id: str, job: Job) -> list[Counts]:
        """The counts of each pub of a job that is done."""

    def cancel(self, job_id: str) -> None:
        """Does nothing to a job that has ended."""

    def bill(self, job_id: str) -> float | None:
        """The device seconds charged for a job that has ended, or None while the bill is pending."""
