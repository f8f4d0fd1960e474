"""What the scheduler asks of a backend, simulated or real."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Protocol

import numpy as np

from qkhw.devices import Device, Overlap, Template, Tile
from qkhw.errors import QkhwError


@dataclass(frozen=True)
class Pub:
    """One circuit and its rows: tile t of row r measures the overlap of the `angles` rows `pairs[r, t]`."""

    template: Template
    tiles: tuple[Tile, ...]
    fold: int
    angles: np.ndarray  # (inputs, slots)
    pairs: np.ndarray  # (rows, tiles, 2)
    twirled: bool = False  # IBM twirls whole jobs, so one such pub twirls the others too

    def overlaps(self, device: Device) -> list[Overlap]:
        return [self.template.overlap(device, tile, self.fold) for tile in self.tiles]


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
    """Per row and tile: the shots that read all zeros, then those that read a lone 1 at each position."""

    outcomes: np.ndarray  # (rows, tiles, 1 + width)
    shots: int  # as run, which twirling may round up


def tally(bits: np.ndarray, tiles: int) -> Counts:
    """Counts from booleans of shape (rows, shots, bits), where bit t·width + p is position p of tile t."""
    by_tile = bits.reshape(*bits.shape[:2], tiles, -1)
    ones = by_tile.sum(axis=3, dtype=np.uint8, keepdims=True)
    outcomes = np.concatenate([(ones == 0).sum(axis=1), (by_tile & (ones == 1)).sum(axis=1)], axis=2)
    return Counts(outcomes, bits.shape[1])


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
    in_flight: int = 3
    submissions: tuple[int, float] | None = None  # at most so many in so many seconds
    poll_interval: float = 0.0
    backoff: float = 0.0  # the first wait after a passing fault; it doubles
    listing_delay: float = 0.0  # how long an accepted job may be missing from `find`
    deadline: float | None = None  # for one call


class Backend(Protocol):
    """Calls block, come from several threads and raise only BackendError; the scheduler retries them."""

    identity: str  # counts are shared between backends of equal identity
    paid: bool
    # A job's counts follow from its contents. A run then reads no job that it would not have sent itself.
    replayable: bool
    limits: Limits

    def device(self) -> Device:
        """The current calibration; the same object until it changes."""

    def allowance(self) -> float | None:
        """The device seconds left to the account, if it has a limit."""

    def submit(self, job: Job) -> str: ...

    def find(self, tag: str) -> list[str]:
        """The ids of all accepted jobs with this tag, oldest first."""

    def poll(self, job_id: str) -> Status: ...

    def fetch(self, job_id: str, job: Job) -> list[Counts]:
        """The counts of each pub of a job that is done."""

    def cancel(self, job_id: str) -> None:
        """Does nothing to a job that has ended."""

    def billed(self, job_id: str) -> float | None:
        """The device seconds charged for a job that has ended, or None while the bill is pending."""
