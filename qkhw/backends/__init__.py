"""One small interface over simulated devices and IBM's; `qkhw.backends.ibm` imports IBM's client."""

from qkhw.backends.interface import Backend, BackendError, Counts, Fault, Job, Limits, Phase, Pub, Status
from qkhw.backends.load import Load, job_load, row_load
from qkhw.backends.simulated import Engine, SimulatedBackend

__all__ = [
    "Backend",
    "BackendError",
    "Counts",
    "Engine",
    "Fault",
    "Job",
    "Limits",
    "Load",
    "Phase",
    "Pub",
    "SimulatedBackend",
    "Status",
    "job_load",
    "row_load",
]
