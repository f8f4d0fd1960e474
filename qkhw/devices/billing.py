"""The device time that IBM bills, by users' records of its bills."""

import math
from collections.abc import Sequence
from functools import lru_cache

from qkhw.devices.cost import error_and_duration, native_cost
from qkhw.devices.device import Device
from qkhw.devices.program import Program
from qkhw.devices.shapes import Tile

_JOB_SECONDS = 1.7
_EXECUTION_SECONDS = 9e-6  # beyond the circuit and the delay
_FRAME_SECONDS = 0.85e-3  # for each circuit that twirling adds
# Some bills suggest a charge of up to this for each bound circuit. It is not planned for, but given room.
POSSIBLE_CIRCUIT_SECONDS = 3e-3
_SHOTS_FOR_FRAMES = 16


def twirling_frames(shots: int) -> int:
    """How many random frames share an entry's shots. Each entry draws its own, so few are enough.

    They divide the shots, which IBM's client would otherwise round up.
    """
    most = max(math.isqrt(shots // _SHOTS_FOR_FRAMES), 1)
    return max(frames for frames in range(1, most + 1) if shots % frames == 0)


def job_seconds(running_seconds: float) -> int:
    return math.ceil(_JOB_SECONDS + running_seconds)


def row_seconds(
    program: Program, device: Device, tiles: Sequence[Tile], fold: int, shots: int, twirled: bool
) -> float:
    """The billed time of one parameter row, which the slowest tile sets."""
    gates = max(_duration(program, device, tile, fold, twirled) for tile in tiles)
    readout = max(device.qubits[qubit].readout_duration for tile in tiles for qubit in tile)
    execution = device.rep_delay + device.reset_duration + gates + readout + _EXECUTION_SECONDS
    return shots * execution + (twirling_frames(shots) - 1) * twirled * _FRAME_SECONDS


@lru_cache(maxsize=4096)  # every job is priced on every tile
def _duration(program: Program, device: Device, tile: Tile, fold: int, twirled: bool) -> float:
    return sum(_section_seconds(program, device, tile, fold, at, twirled) for at in program.costed_sections)


def _section_seconds(
    program: Program, device: Device, tile: Tile, fold: int, section: int, twirled: bool
) -> float:
    """Twirling puts a turn of two pulses before each two-qubit gate."""
    plain = native_cost(program, device, tile, fold, section).duration_seconds
    if not twirled:
        return plain
    clocks, turn = [0.0] * len(tile), 2 * device.qubits[tile[0]].gate_duration
    for op in program.on(device, tile, fold).sections[section]:
        if len(op.qubits) == 2:
            a, b = op.qubits
            clocks[a] = clocks[b] = max(clocks[a], clocks[b]) + turn + error_and_duration(op, device, tile)[1]
    return max(plain, *clocks)
