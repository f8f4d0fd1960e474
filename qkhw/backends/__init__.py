"""One small interface over simulated devices, IBM's and Qiskit's. Only `ibm` imports IBM's client."""

from qkhw.backends.catalog import (
    backend_key,
    current_device,
    describe_backend,
    open_backend,
    simulated_device,
)
from qkhw.backends.foreign.names import backend_name
from qkhw.backends.interface import (
    Backend,
    BackendDescription,
    BackendError,
    Counts,
    Fault,
    Job,
    Limits,
    Phase,
    Pub,
    Status,
)
from qkhw.backends.load import Load, job_load, row_load
from qkhw.backends.simulated import SimulatedBackend, simulation_error

__all__ = [
    "Backend",
    "BackendDescription",
    "BackendError",
    "Counts",
    "Fault",
    "Job",
    "Limits",
    "Load",
    "Phase",
    "Pub",
    "SimulatedBackend",
    "Status",
    "backend_key",
    "backend_name",
    "current_device",
    "describe_backend",
    "job_load",
    "open_backend",
    "row_load",
    "simulated_device",
    "simulation_error",
]
