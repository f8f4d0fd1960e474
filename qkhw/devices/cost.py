"""What a program costs on a device: native gates, duration and error."""

import math
from functools import lru_cache
from typing import NamedTuple

from qkhw.devices.device import Device
from qkhw.devices.native import Op
from qkhw.devices.program import Program
from qkhw.devices.tiles import Tile


class NativeCost(NamedTuple):
    """Of one section of a program, after routing. An rz is virtual and counts for nothing."""

    one_qubit_gates: int
    two_qubit_gates: int
    depth: int
    duration_seconds: float
    estimated_error: float

    @property
    def weighted(self) -> int:
        """In the units of the paper's gate cost."""
        return self.one_qubit_gates + 5 * self.two_qubit_gates


def error_and_duration(op: Op, device: Device, tile: Tile) -> tuple[float, float]:
    """Of a pulse or a two-qubit gate."""
    first = tile[op.qubits[0]]
    if len(op.qubits) == 2:
        coupler = device.links[first][tile[op.qubits[1]]]
        return coupler.error, coupler.duration
    qubit = device.qubits[first]
    return qubit.sx_error if op.name == "sx" else qubit.x_error, qubit.gate_duration


@lru_cache(maxsize=4096)  # every job is priced on every tile
def native_cost(program: Program, device: Device, tile: Tile, fold: int = 1, section: int = 0) -> NativeCost:
    ops = [op for op in program.on(device, tile, fold).sections[section] if op.name != "rz"]
    depths, clocks, fidelity = [0] * len(tile), [0.0] * len(tile), 1.0
    for op in ops:
        error, duration = error_and_duration(op, device, tile)
        fidelity *= 1 - error
        a, b = op.qubits[0], op.qubits[-1]
        depths[a] = depths[b] = max(depths[a], depths[b]) + 1
        clocks[a] = clocks[b] = max(clocks[a], clocks[b]) + duration
    entanglers = sum(len(op.qubits) == 2 for op in ops)
    return NativeCost(len(ops) - entanglers, entanglers, max(depths), max(clocks), 1 - fidelity)


def expected_survival(program: Program, device: Device, tile: Tile, fold: int = 1) -> float:
    """The chance that calibration gives a shot of meeting no error, if it should read all zeros."""
    costs = (native_cost(program, device, tile, fold, section) for section in program.costed_sections)
    gates = math.prod(1 - cost.estimated_error for cost in costs)
    return gates * math.prod(1 - device.qubits[qubit].flip_to_one for qubit in tile[: program.width])
