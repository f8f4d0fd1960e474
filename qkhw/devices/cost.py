"""What a program costs on a device: native gates, duration and error."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from qkhw.devices.device import Device
from qkhw.devices.native import Op
from qkhw.devices.program import NativeProgram, Program
from qkhw.devices.shapes import Tile
from qkhw.devices.summary import Summary

ErrorOf = Callable[[Op, Device, Tile], float]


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
    every = program.on(device, tile, fold).sections[section]
    ops = [op for op in every if op.name != "rz"]
    depths, clocks, fidelity = [0] * len(tile), [0.0] * len(tile), 1.0
    for op in ops:
        error, duration = error_and_duration(op, device, tile)
        fidelity *= 1 - error
        a, b = op.qubits[0], op.qubits[-1]
        depths[a] = depths[b] = max(depths[a], depths[b]) + 1
        clocks[a] = clocks[b] = max(clocks[a], clocks[b]) + duration
    entanglers = sum(len(op.qubits) == 2 for op in ops)
    counts = len(ops) - entanglers, entanglers, max(depths)
    if device.translation:
        counts = device.translation.gates_and_depth(every, tile)
    return NativeCost(*counts, max(clocks), 1 - fidelity)


@lru_cache(maxsize=4096)
def expected_survival(program: Program, device: Device, tile: Tile, fold: int = 1) -> float:
    """The share of the signal that calibration predicts: of the mean qubit, or of a shot of all zeros."""
    if program.summary is Summary.MARGINALS:
        native = program.on(device, tile, fold)
        return float(np.mean(kept_by_gates(native) * kept_by_readout(native)))
    costs = (native_cost(program, device, tile, fold, section) for section in program.costed_sections)
    gates = math.prod(1 - cost.estimated_error for cost in costs)
    return gates * math.prod(1 - device.qubits[qubit].flip_to_one for qubit in tile[: program.width])


def calibrated_error(op: Op, device: Device, tile: Tile) -> float:
    return error_and_duration(op, device, tile)[0]


def survival_of_gates(program: NativeProgram, error_of: ErrorOf = calibrated_error) -> float:
    """The chance that no gate errs."""
    ops = (op for section in program.sections for op in section if op.name != "rz")
    return math.prod(1 - error_of(op, program.device, program.tile) for op in ops)


@lru_cache(maxsize=1024)
def survival_of_parts(program: Program, device: Device, tile: Tile) -> np.ndarray:
    """For each part, the chance that no gate errs and no qubit is misread."""
    kept = np.array([1 - device.qubits[qubit].readout_error for qubit in tile])
    for op in (op for section in program.on(device, tile).sections for op in section if op.name != "rz"):
        kept[op.qubits[0]] *= 1 - calibrated_error(op, device, tile)
    return np.array([kept[list(part)].prod() for part in program.parts])


def kept_by_readout(program: NativeProgram) -> np.ndarray:
    """For each position, what readout leaves of its ⟨Z⟩."""
    return np.array([1 - 2 * program.device.qubits[qubit].readout_error for qubit in program.tile])


def kept_by_gates(program: NativeProgram, error_of: ErrorOf = calibrated_error) -> np.ndarray:
    """For each position, the chance that no gate errs in the light cone of its reading."""
    width = len(program.tile)
    reaches = [1 << position for position in range(width)]  # the readings that each position can still change
    logarithms: dict[int, float] = defaultdict(float)  # by the readings that gates reach
    for op in reversed([op for section in program.sections for op in section if op.name != "rz"]):
        a, b = op.qubits[0], op.qubits[-1]
        reaches[a] = reaches[b] = reaches[a] | reaches[b]
        logarithms[reaches[a]] += math.log1p(-error_of(op, program.device, program.tile))
    masks = np.frombuffer(b"".join(mask.to_bytes(width, "little") for mask in logarithms), np.uint8)
    is_reached = np.unpackbits(masks.reshape(-1, width), axis=1, count=width, bitorder="little")
    return np.exp(list(logarithms.values()) @ is_reached)
