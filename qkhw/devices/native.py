"""Writing routed gates in a device's own basis: rz, sx, x and each coupler's gate in its direction."""

import cmath
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from qkhw.maps import Gate


class Op(NamedTuple):
    """A native gate on positions of a tile. An rz turns by `offset + sign * angles[slot]`."""

    name: str
    qubits: tuple[int, ...]
    offset: float = 0.0
    slot: int | None = None
    sign: int = 1


PAULIS = {"x": np.array([[0, 1], [1, 0]]), "y": np.array([[0, -1j], [1j, 0]]), "z": np.diag([1, -1])}
# One-qubit gates wait as (name, angle) until a two-qubit gate or a data angle forces them into pulses.
_Turn = tuple[str, float]
_H: _Turn = ("h", 0.0)
_INTO_Z: dict[str, tuple[list[_Turn], list[_Turn]]] = {
    "rx": ([_H], [_H]),
    "ry": ([("rx", math.pi / 2)], [("rx", -math.pi / 2)]),
    "rz": ([], []),
}


def to_native(
    gates: Sequence[Gate], couplers: Mapping[frozenset[int], tuple[str, tuple[int, ...]]], open_ended: bool
) -> list[Op]:
    """Gates that depend on data take slots 0, 1, … in order. `open_ended` omits the constant last turns.

    A coupler is its gate and its direction, which is empty if it runs either way.
    """
    waiting: dict[int, list[_Turn]] = {qubit: [] for gate in gates for qubit in gate.qubits}
    ops: list[Op] = []
    slots = 0

    def flush(*qubits: int) -> None:
        for qubit in qubits:
            ops.extend(_ops(tuple(waiting[qubit]), qubit))
            waiting[qubit].clear()

    for gate in gates:
        last = gate.qubits[-1]
        if len(gate.qubits) == 2:
            native, direction = couplers[frozenset(gate.qubits)]
            control, target = direction or gate.qubits
            # Every entangler is a cz between H gates, and those that meet cancel.
            frames = [last] * (gate.name == "cx") + [target] * (native != "cz")
            for qubit in frames:
                waiting[qubit].append(_H)
            if native == "ecr":
                waiting[control] += [("rz", -math.pi / 2), ("ry", math.pi)]
                waiting[target].append(("rx", math.pi / 2))
            flush(control, target)
            ops.append(Op(native, (control, target)))
            for qubit in frames:
                waiting[qubit].append(_H)
        elif gate.depends_on_data:
            there, back = _INTO_Z[gate.name]
            waiting[last] += there
            flush(last)
            ops.append(Op("rz", (last,), slot=slots))
            slots += 1
            waiting[last] += back
        else:
            waiting[last].append((gate.name, gate.angle.evaluate(()) if gate.angle else 0.0))
    if not open_ended:
        flush(*waiting)
    return _with_rz_merged(ops)


def inverted(ops: Sequence[Op]) -> list[Op]:
    """The inverse, still native: x and the entanglers undo themselves, and sx† is sx between two Z turns."""
    inverse: list[Op] = []
    for op in reversed(ops):
        half_turn = [Op("rz", op.qubits, math.pi)] if op.name == "sx" else []
        inverse += [*half_turn, op._replace(offset=-op.offset, sign=-op.sign), *half_turn]
    return _with_rz_merged(inverse)


def folded(ops: Iterable[Op], fold: int) -> list[Op]:
    """Each two-qubit gate repeated an odd number of times: the same circuit with more noise."""
    return [op for op in ops for _ in range(fold if len(op.qubits) == 2 else 1)]


@lru_cache(maxsize=8192)
def _ops(turns: tuple[_Turn, ...], qubit: int) -> list[Op]:
    return [Op(name, (qubit,), angle) for name, angle in _pulses(turns)]


@lru_cache(maxsize=4096)
def _pulses(turns: tuple[_Turn, ...]) -> tuple[_Turn, ...]:
    """The product of the turns in as few pulses as possible."""
    matrix = np.eye(2, dtype=complex)
    for name, angle in turns:
        if name == "h":
            matrix = 1j * (PAULIS["x"] + PAULIS["z"]) / math.sqrt(2) @ matrix
        else:
            matrix = (math.cos(angle / 2) * np.eye(2) - 1j * math.sin(angle / 2) * PAULIS[name[1]]) @ matrix
    # matrix = rz(after) · ry(tilt) · rz(before)
    tilt = 2 * math.atan2(abs(matrix[1, 0]), abs(matrix[1, 1]))
    half_sum, half_difference = cmath.phase(matrix[1, 1]), cmath.phase(matrix[1, 0])
    before, after = half_sum - half_difference, half_sum + half_difference
    if abs(tilt) < 1e-12:
        return (("rz", before + after),)
    if abs(tilt - math.pi) < 1e-12:
        return (("x", 0.0), ("rz", after - before + math.pi))
    if abs(tilt - math.pi / 2) < 1e-12:
        return (("rz", before - math.pi / 2), ("sx", 0.0), ("rz", after + math.pi / 2))
    return (("rz", before), ("sx", 0.0), ("rz", tilt + math.pi), ("sx", 0.0), ("rz", after + math.pi))


def _with_rz_merged(ops: Iterable[Op]) -> list[Op]:
    merged: list[Op] = []
    open_rz: dict[int, int] = {}  # where a qubit's latest gate is, if it is an rz
    for op in ops:
        at = open_rz.get(op.qubits[0]) if op.name == "rz" else None
        if at is not None and None in (op.slot, merged[at].slot):
            kept = merged[at] if op.slot is None else op
            merged[at] = Op("rz", op.qubits, merged[at].offset + op.offset, kept.slot, kept.sign)
            continue
        for qubit in op.qubits:
            open_rz.pop(qubit, None)
        if op.name == "rz":
            open_rz[op.qubits[0]] = len(merged)
        merged.append(op)
    return [
        op
        for op in merged
        if op.name != "rz" or op.slot is not None or abs(math.remainder(op.offset, math.tau)) > 1e-12
    ]
