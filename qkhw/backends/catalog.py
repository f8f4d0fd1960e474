"""From a backend's name to its description, and to the backend itself. No other module reads the name."""

from collections.abc import Callable
from typing import NamedTuple

from qkhw.backends.interface import Backend, BackendDescription
from qkhw.backends.simulated import SimulatedBackend
from qkhw.devices import Device, load_device
from qkhw.errors import InputError
from qkhw.options import MeasureOptions


class Provider(NamedTuple):
    """A kind of backend that has a device."""

    claims: Callable[[str], bool]  # whether a name is one of its own
    open: Callable[[MeasureOptions, Device | None], Backend]  # given a run's snapshot, if it has one
    remote: bool
    billed: bool


def _open_ibm(options: MeasureOptions, snapshot: Device | None) -> Backend:
    from qkhw.backends.ibm import IbmBackend

    return IbmBackend(options.backend, twirling=bool(options.twirling), decoupling=options.decoupling)


def _open_simulation(options: MeasureOptions, snapshot: Device | None) -> Backend:
    return SimulatedBackend(snapshot or load_device(options.backend), options.engine, options.simulator_seed)


EXACT = "exact"
# The first to claim a name has it.
PROVIDERS = {
    # A snapshot of a real device is named after it, but is a file.
    "ibm": Provider(
        lambda name: name.startswith("ibm_") and not name.endswith(".json"),
        _open_ibm,
        remote=True,
        billed=True,
    ),
    "simulated": Provider(lambda name: True, _open_simulation, remote=False, billed=False),
}


def describe_backend(name: str) -> BackendDescription:
    """Reads no file and reaches no service, so an unknown name is refused only when it is opened."""
    if name == EXACT:
        return BackendDescription(name, exact=True)
    provider = _provider_of(name)
    return BackendDescription(name, remote=provider.remote, billed=provider.billed)


def open_backend(options: MeasureOptions, snapshot: Device | None = None) -> Backend:
    """Raises InputError for a wrong name or account, and BackendError if the service is out of reach."""
    return _provider_of(options.backend).open(options, snapshot)


def simulated_device(name: str) -> Device | None:
    """The calibration that a local backend simulates. A run keeps it, and so needs its file no longer."""
    description = describe_backend(name)
    return None if description.exact or description.remote else current_device(name)


def current_device(name: str) -> Device:
    if describe_backend(name).exact:
        raise InputError("the exact backend has no calibration")
    return open_backend(MeasureOptions(backend=name)).device()


def _provider_of(name: str) -> Provider:
    return next(provider for provider in PROVIDERS.values() if provider.claims(name))
