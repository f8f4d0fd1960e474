"""Removing the gates of a circuit that cannot change its kernel."""

from collections.abc import Sequence

from qkhw.maps.gate import Gate


def simplify(gates: Sequence[Gate]) -> tuple[Gate, ...]:
    """Less inverse pairs, rotations that merge, gates idle on |0⟩ or |+⟩, and constant last gates."""
    while True:
        fewer = _without_constant_tail(_without_idle(_merged(gates)))
        if len(fewer) == len(gates):
            return tuple(fewer)
        gates = fewer


def _commute(a: dict[int, str], b: dict[int, str]) -> bool:
    return all(b.get(qubit, axis) == axis for qubit, axis in a.items())


def _merged(gates: Sequence[Gate]) -> list[Gate]:
    kept: list[tuple[Gate, dict[int, str]]] = []
    for gate in gates:
        axes, twin = gate.axes, None
        for position in reversed(range(len(kept))):
            earlier, earlier_axes = kept[position]
            if earlier_axes == axes and (earlier.angle is None) == (gate.angle is None):
                twin = position
            if twin is not None or not _commute(axes, earlier_axes):
                break
        if twin is None:
            kept.append((gate, axes))
        elif gate.angle is not None and earlier.angle is not None:
            kept[twin] = (earlier._replace(angle=earlier.angle + gate.angle), axes)
        else:
            del kept[twin]
    return [gate for gate, _ in kept if gate.angle is None or gate.angle]


def _without_idle(gates: Sequence[Gate]) -> list[Gate]:
    # The axis whose +1 eigenstate a qubit is known to be in: "z" at the start, "" once unknown.
    fixed: dict[int, str] = {}
    kept = []
    for gate in gates:
        if gate.name == "h":
            (qubit,) = gate.qubits
            fixed[qubit] = {"z": "x", "x": "z"}.get(fixed.get(qubit, "z"), "")
            kept.append(gate)
            continue
        moving = {qubit: axis for qubit, axis in gate.axes.items() if fixed.get(qubit, "z") != axis}
        if len(moving) < len(gate.qubits):
            if gate.angle is None or not moving:
                continue
            gate = Gate("r" + "".join(moving.values()), tuple(moving), gate.angle)
        fixed.update(dict.fromkeys(moving, ""))
        kept.append(gate)
    return kept


def _without_constant_tail(gates: Sequence[Gate]) -> list[Gate]:
    later_axes: dict[int, set[str]] = {}
    kept = []
    for gate in reversed(gates):
        axes = gate.axes
        if gate.depends_on_data or any(later_axes.get(q, set()) - {axis} for q, axis in axes.items()):
            kept.append(gate)
            for qubit, axis in axes.items():
                later_axes.setdefault(qubit, set()).add(axis)
    return kept[::-1]
