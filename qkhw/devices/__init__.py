"""Calibration, placement, billing, and the programs that run on a device."""

from qkhw.devices.billing import POSSIBLE_CIRCUIT_SECONDS, job_seconds, row_seconds, twirling_frames
from qkhw.devices.cost import NativeCost, expected_survival, native_cost
from qkhw.devices.device import Coupler, Device, Qubit
from qkhw.devices.native import Op
from qkhw.devices.program import NativeProgram, Program, Section, readout_program
from qkhw.devices.routing import Routed, route
from qkhw.devices.shapes import NARROW, Tile, line
from qkhw.devices.snapshots import (
    SNAPSHOT_FOLDER,
    bundled_snapshots,
    device_from_ibm,
    load_device,
    save_device,
)
from qkhw.devices.summary import Summary
from qkhw.devices.tiles import choose_tiles, typical_tile

__all__ = [
    "NARROW",
    "POSSIBLE_CIRCUIT_SECONDS",
    "SNAPSHOT_FOLDER",
    "Coupler",
    "Device",
    "NativeCost",
    "NativeProgram",
    "Op",
    "Program",
    "Qubit",
    "Routed",
    "Section",
    "Summary",
    "Tile",
    "bundled_snapshots",
    "choose_tiles",
    "device_from_ibm",
    "expected_survival",
    "job_seconds",
    "line",
    "load_device",
    "native_cost",
    "readout_program",
    "route",
    "row_seconds",
    "save_device",
    "twirling_frames",
    "typical_tile",
]
