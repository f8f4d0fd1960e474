"""From a backend's name to its description, and to the backend itself. No other module reads the name."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, NamedTuple

from qkhw.backends.foreign.names import LOCAL, PAID
from qkhw.backends.interface import Backend, BackendDescription
from qkhw.backends.simulated import SimulatedBackend
from qkhw.devices import Device, load_device
from qkhw.errors import InputError
from qkhw.options import MeasureOptions


class Provider(NamedTuple):
    """A kind of backend that has a device.

    Attributes:
        claims: Whether a name is one of its own.
        open: Takes the name, a run's snapshot or None, and its `options` as keywords.
        options: The attributes of `MeasureOptions` that `open` takes. Runs that agree in them share jobs.
        remote: As in `BackendDescription`.
        billed: As in `BackendDescription`.
        foreign: As in `BackendDescription`.
    """

    claims: Callable[[str], bool]
    open: Callable[..., Backend]
    options: tuple[str, ...]
    remote: bool
    billed: bool
    foreign: bool = False


def _open_ibm(name: str, snapshot: Device | None, twirling: bool | None, decoupling: bool) -> Backend:
    from qkhw.backends.ibm import IbmBackend

    return IbmBackend(name, twirling=bool(twirling), decoupling=decoupling)


def _open_simulation(name: str, snapshot: Device | None, simulator_seed: int, **options: Any) -> Backend:
    return SimulatedBackend(snapshot or load_device(name), seed=simulator_seed, **options)


def _open_local(name: str, snapshot: Device | None, simulator_seed: int) -> Backend:
    from qkhw.backends.foreign.backend import LocalBackend

    return LocalBackend(describe_backend(name), simulator_seed)


def _open_paid(name: str, snapshot: Device | None) -> Backend:
    from qkhw.backends.foreign.backend import PaidBackend

    return PaidBackend(describe_backend(name))


EXACT = "exact"
# The first to claim a name has it.
PROVIDERS = {
    "ibm": Provider(
        lambda name: name.startswith("ibm_"), _open_ibm, ("twirling", "decoupling"), remote=True, billed=True
    ),
    "local": Provider(
        lambda name: name.startswith(LOCAL),
        _open_local,
        ("simulator_seed",),
        remote=False,
        billed=False,
        foreign=True,
    ),
    "paid": Provider(
        lambda name: name.startswith(PAID), _open_paid, (), remote=True, billed=True, foreign=True
    ),
    "simulated": Provider(
        lambda name: True,
        _open_simulation,
        ("engine", "simulator_seed", "noise", "twirling", "decoupling"),
        remote=False,
        billed=False,
    ),
}


def describe_backend(name: str) -> BackendDescription:
    """Reads no file and reaches no service, so an unknown name is refused only when it is opened."""
    if name == EXACT:
        return BackendDescription(name, exact=True)
    provider = _provider_of(name)
    return BackendDescription(name, remote=provider.remote, billed=provider.billed, foreign=provider.foreign)


def open_backend(options: MeasureOptions, snapshot: Device | None = None) -> Backend:
    """Raises InputError for a wrong name or account, and BackendError if the service is out of reach."""
    if (description := describe_backend(options.backend)).foreign:
        _check_foreign(options, description)
    return _provider_of(options.backend).open(options.backend, snapshot, **_settings(options))


def backend_key(options: MeasureOptions, snapshot: Device | None) -> Hashable:
    """Equal if `open_backend` would open the same backend."""
    return options.backend, snapshot and snapshot.fingerprint, *_settings(options).values()


def simulated_device(name: str) -> Device | None:
    """The calibration that a local backend simulates. A run keeps it, and so needs its file no longer."""
    description = describe_backend(name)
    if description.exact or description.remote:
        return None
    return replace(current_device(name), translation=None) if description.foreign else current_device(name)


def current_device(name: str) -> Device:
    if describe_backend(name).exact:
        raise InputError("the exact backend has no calibration")
    return open_backend(MeasureOptions(backend=name)).device()


def _check_foreign(options: MeasureOptions, description: BackendDescription) -> None:
    if description.billed and options.cap and options.cap.unit == "seconds":
        raise InputError("this backend does not tell its device time; give the budget in executions, as 1e5")
    for name in ("twirling", "decoupling"):
        if getattr(options, name):
            raise InputError(f"{name} needs an IBM device or its simulation, not a Qiskit backend object")
    if options.noise != "calibrated":
        raise InputError("a Qiskit backend object brings its own noise; leave out noise")


def _provider_of(name: str) -> Provider:
    if name.endswith(".json"):  # a snapshot is named after its device, but is a file
        return PROVIDERS["simulated"]
    return next(provider for provider in PROVIDERS.values() if provider.claims(name))


def _settings(options: MeasureOptions) -> dict[str, Any]:
    return {name: getattr(options, name) for name in _provider_of(options.backend).options}
