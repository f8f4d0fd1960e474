"""Devices in a few figures, for listing and showing."""

from statistics import median
from typing import Any

from qkhw.devices.device import Device
from qkhw.devices.shapes import line
from qkhw.devices.snapshots import SNAPSHOT_FOLDER, bundled_snapshots, load_device
from qkhw.devices.tiles import choose_tiles


def simulated_devices() -> list[dict[str, Any]]:
    """Saved snapshots, then IBM's, the largest first."""
    saved = [str(path) for path in sorted(SNAPSHOT_FOLDER.glob("*.json"))]
    bundled = sorted(bundled_snapshots(), key=lambda name: -len(load_device(name).qubits))
    return [_figures(load_device(name)) | {"name": name} for name in saved + bundled]


def details(device: Device) -> dict[str, Any]:
    coupled = {tuple(sorted(coupler.qubits)) for coupler in device.couplers}
    return _figures(device) | {
        "calibrated": device.calibrated_at,
        "repetition_delay_us": round(device.rep_delay * 1e6),
        "dead_qubits": [index for index, qubit in enumerate(device.qubits) if not qubit.alive],
        "dead_couplers": [f"{a}-{b}" for a, b in sorted(coupled) if b not in device.links[a]],
        "tiles": {f"{width} qubits": len(choose_tiles(device, line(width))) for width in (2, 4, 6, 8)},
    }


def _figures(device: Device) -> dict[str, Any]:
    working = [coupler.error for links in device.links for coupler in links.values()]
    return {
        "name": device.name,
        "qubits": len(device.qubits),
        "gate": ",".join(device.two_qubit_gates),
        "median_gate_error": median(working) if working else None,
        "median_readout_error": median(qubit.readout_error for qubit in device.qubits),
        "calibrated": device.calibrated_at[:10],
    }
