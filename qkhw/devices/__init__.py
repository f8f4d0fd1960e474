"""Calibration, tiles, the native overlap template and its costs."""

from qkhw.devices.billing import POSSIBLE_CIRCUIT_SECONDS, job_seconds, row_seconds, twirling_frames
from qkhw.devices.cost import NativeCost, expected_survival, native_cost
from qkhw.devices.device import Coupler, Device, Qubit
from qkhw.devices.native import Op
from qkhw.devices.snapshots import (
    SNAPSHOT_FOLDER,
    bundled_snapshots,
    device_from_ibm,
    load_device,
    save_device,
)
from qkhw.devices.template import Overlap, Template, compile_map, readout_template
from qkhw.devices.tiles import Tile, choose_tiles, line

__all__ = [
    "POSSIBLE_CIRCUIT_SECONDS",
    "SNAPSHOT_FOLDER",
    "Coupler",
    "Device",
    "NativeCost",
    "Op",
    "Overlap",
    "Qubit",
    "Template",
    "Tile",
    "bundled_snapshots",
    "choose_tiles",
    "compile_map",
    "device_from_ibm",
    "expected_survival",
    "job_seconds",
    "line",
    "load_device",
    "native_cost",
    "readout_template",
    "row_seconds",
    "save_device",
    "twirling_frames",
]
