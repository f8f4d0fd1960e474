"""Where devices come from: IBM's calibration records, snapshot files and uniform depolarizing noise."""

import difflib
import importlib.util
import json
import math
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from qkhw.devices.device import Coupler, Device, Qubit
from qkhw.errors import InputError
from qkhw.stored import loading

SNAPSHOT_FOLDER = Path("calibration")
_SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}
_USUAL_REP_DELAY_US = 250.0


def device_from_ibm(name: str, configuration: dict[str, Any], properties: dict[str, Any]) -> Device:
    """A device from IBM's records as the service sends them, with `default_rep_delay` in µs."""
    gates = {(gate["gate"], *gate["qubits"]): _values(gate["parameters"]) for gate in properties["gates"]}
    qubits = []
    for index, record in enumerate(properties["qubits"]):
        values = _values(record)
        # Devices from before the sx basis call the same pulse u2.
        sx = gates.get(("sx", index)) or gates.get(("u2", index), {})
        readout_error = values.get("readout_error", 0.0)
        qubits.append(
            Qubit(
                t1=values.get("T1") or None,
                t2=values.get("T2") or None,
                sx_error=_error(sx) if values.get("operational", 1) else 1.0,
                x_error=_error(gates.get(("x", index), sx)),
                gate_duration=sx.get("gate_length", 0.0),
                flip_to_one=values.get("prob_meas1_prep0", readout_error),
                flip_to_zero=values.get("prob_meas0_prep1", readout_error),
                readout_duration=values.get("readout_length", 0.0),
            )
        )
    couplers = tuple(
        Coupler(gate, (targets[0], targets[1]), _error(values), values.get("gate_length", 0.0))
        for (gate, *targets), values in gates.items()
        if gate in ("cz", "ecr", "cx") and gate in configuration["basis_gates"]
    )
    resets = [values.get("gate_length", 0.0) for key, values in gates.items() if key[0] == "reset"]
    rep_delay = (configuration.get("default_rep_delay") or _USUAL_REP_DELAY_US) * 1e-6
    calibrated_at = str(properties["last_update_date"])
    return Device(name, calibrated_at, tuple(qubits), couplers, rep_delay, max(resets, default=0.0))


def _values(records: list[dict[str, Any]]) -> dict[str, float]:
    return {r["name"]: r["value"] * _SECONDS.get(r["unit"], 1) for r in records if r["value"] is not None}


def _error(gate: dict[str, float]) -> float:
    return gate.get("gate_error", 1.0) if gate.get("operational", 1) else 1.0


@cache
def bundled_snapshots() -> dict[str, Path]:
    """The folder of each snapshot that IBM's client ships, found without importing the client."""
    package = importlib.util.find_spec("qiskit_ibm_runtime")
    assert package is not None and package.origin is not None
    folder = Path(package.origin).parent / "fake_provider" / "backends"
    return {f"fake_{path.parent.name}": path.parent for path in sorted(folder.glob("*/props_*.json"))}


def load_device(name: str) -> Device:
    """The simulated device that `--backend` names: `fake_*`, `depolarizing:P` or a snapshot file."""
    if name.startswith("depolarizing:"):
        return _depolarizing(name)
    if name.startswith("fake_") and name in bundled_snapshots():
        return _bundled(name)
    for path in (Path(name), SNAPSHOT_FOLDER / name, SNAPSHOT_FOLDER / f"{name}.json"):
        if path.is_file():
            with loading(f"{path} is not a snapshot from `qkhw calibration save`"):
                return Device.from_json(json.loads(path.read_bytes()))
    alike = difflib.get_close_matches(name, ["exact", "depolarizing:0.01", *bundled_snapshots()], n=1)
    hint = f"did you mean {alike[0]}? " if alike else ""
    raise InputError(f"unknown backend {name!r}; {hint}`qkhw backends` lists them")


def save_device(device: Device, path: Path) -> None:
    path.write_text(json.dumps(device.to_json()) + "\n", encoding="utf-8")


@cache
def typical_line(device: Device, width: int) -> Device:
    """A line of the device's median qubit and coupler, however long."""
    qubit = sorted(device.qubits, key=lambda each: each.sx_error)[len(device.qubits) // 2]
    coupler = sorted(device.couplers, key=lambda each: each.error)[len(device.couplers) // 2]
    couplers = tuple(coupler._replace(qubits=(at, at + 1)) for at in range(width - 1))
    return replace(
        device, name=f"a line of qubits like {device.name}'s", qubits=(qubit,) * width, couplers=couplers
    )


@cache
def _bundled(name: str) -> Device:
    folder = bundled_snapshots()[name]
    records = [json.loads(next(folder.glob(f"{kind}_*.json")).read_bytes()) for kind in ("conf", "props")]
    return device_from_ibm(name, *records)


@cache
def _depolarizing(name: str) -> Device:
    """Fez's lattice and timing, depolarizing with probability P after each cz and P/10 after each pulse."""
    try:
        probability = float(name.removeprefix("depolarizing:"))
    except ValueError:
        probability = math.nan
    if not 0 <= probability <= 1:
        raise InputError(f"backend {name!r} needs a probability from 0 to 1, as in depolarizing:0.01")
    lattice, pulse_error = _bundled("fake_fez"), probability / 10 / 2
    qubits = tuple(
        Qubit(None, None, pulse_error, pulse_error, qubit.gate_duration, 0.0, 0.0, qubit.readout_duration)
        for qubit in lattice.qubits
    )
    couplers = tuple(coupler._replace(error=probability * 3 / 4) for coupler in lattice.couplers)
    return replace(lattice, name=name, calibrated_at="", qubits=qubits, couplers=couplers)
