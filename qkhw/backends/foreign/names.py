"""The name under which a backend object is known to options, caches and saved models.

A name leads to its object only in a process that was handed the object. Nothing is ever imported by name.
"""

import hashlib
import json
from os import PathLike
from typing import Any
from weakref import WeakValueDictionary

from qkhw.devices import bundled_snapshots
from qkhw.errors import InputError

LOCAL, PAID = "simulator:", "provider:"
# By the class itself, since a subclass from elsewhere may send its jobs anywhere.
_LOCAL_MODULES = ("qiskit_aer.", "qiskit.providers.", "qiskit_ibm_runtime.fake_provider.")
_SET_FOR_EACH_JOB = ("shots", "memory")

_OBJECTS = WeakValueDictionary[str, Any]()


def backend_name(backend: Any) -> str:
    """A name as it is; for an object, one that changes with every setting that could change its counts."""
    if isinstance(backend, str | PathLike):
        return str(backend)
    from qiskit.providers import BackendV2

    if not isinstance(backend, BackendV2):
        raise InputError(f"backend must be a name or a Qiskit BackendV2, not a {type(backend).__name__}")
    module = type(backend).__module__
    if module.startswith("qiskit_ibm_runtime.ibm_backend"):
        from qkhw.backends.ibm import name_in_account

        return name_in_account(backend)
    is_local = module.startswith(_LOCAL_MODULES)
    if module.startswith("qiskit_ibm_runtime.fake_provider.") and backend.name in bundled_snapshots():
        return backend.name  # the same noise, by the fast simulator
    settings = [module, _plain_options(backend), _noise(backend), _calibration(backend) if is_local else None]
    digest = hashlib.blake2b(json.dumps(settings, default=repr).encode(), digest_size=8).hexdigest()
    _OBJECTS[name := f"{LOCAL if is_local else PAID}{backend.name}#{digest}"] = backend
    return name


def backend_object(name: str) -> Any:
    if (backend := _OBJECTS.get(name)) is None or backend_name(backend) != name:
        raise InputError(
            f"{name} was a Qiskit backend object; give it again from Python as backend=, or choose another"
        )
    return backend


def noise_model_of(backend: Any) -> Any:
    """An Aer simulator's. Other backends fill that option in at their first job, or mean something else."""
    is_aer = any(kind.__module__.startswith("qiskit_aer.") for kind in type(backend).__mro__)
    return getattr(backend.options, "noise_model", None) if is_aer else None


def coupling_beside_gates(target: Any) -> list[tuple[int, int]]:
    """Aer's `coupling_map` option, beside which its target still offers every gate on any qubits."""
    has_pairs = any(len(qubits or ()) == 2 for qubits in target.qargs or ())
    coupling = None if has_pairs else target.build_coupling_map()
    return sorted(coupling.get_edges()) if coupling else []


def _plain_options(backend: Any) -> dict[str, Any]:
    return {
        name: value
        for name, value in sorted(dict(backend.options.items()).items())
        if isinstance(value, str | int | float) and name not in _SET_FOR_EACH_JOB
    }


def _noise(backend: Any) -> Any:
    if (model := noise_model_of(backend)) is None:
        return None
    # Aer gives every error a random id.
    errors = (error | {"id": None} for error in model.to_dict(serializable=True)["errors"])
    return sorted(model.basis_gates), sorted(json.dumps(error, default=repr) for error in errors)


def _calibration(backend: Any) -> Any:
    """A simulator's noise may follow from it. A device's changes daily, and its counts stay of use."""
    target = backend.target
    gates = [
        (name, qubits, facts and (facts.error, facts.duration))
        for name in sorted(target.operation_names)
        for qubits, facts in target[name].items()
        if facts or len(qubits or ()) == 2
    ]
    lifetimes = [each and (each.t1, each.t2) for each in target.qubit_properties or ()]
    return sorted(target.operation_names), gates, lifetimes, coupling_beside_gates(target)
