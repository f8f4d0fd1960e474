"""Removing the gates of a circuit that cannot change its state."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from qkhw.maps.gate import Gate


def simplify(
    gates: Sequence[Gate], further: Callable[[list[Gate]], list[Gate]] = list, keep_readings: bool = False
) -> tuple[Gate, ...]:
    """The same state up to a phase, less inverse pairs, rotations that merge and gates idle on |0⟩ or |+⟩.

    `further` may drop more in every pass, for a caller that needs less than the state. With
    `keep_readings`, the circuit's inverse also reads the same on each qubit, so gates that are idle on
    only one of their two qubits stay.
    """
    while True:
        fewer = further(_without_idle(_merged(gates), keep_readings))
        if len(fewer) == len(gates):
            return tuple(fewer)
        gates = fewer


def without_constant_tail(gates: Sequence[Gate]) -> list[Gate]:
    """For circuits that are followed by their inverse, where constant last gates cancel."""
    # On each qubit, the axis that all later gates share, or "" if they differ.
    later_axes: dict[int, str] = {}
    kept = []
    for gate in reversed(gates):
        if later_axes.get(gate.qubits[0]) == later_axes.get(gate.qubits[-1]) == "":  # nearly all gates
            kept.append(gate)
            continue
        axes = gate.axes
        if gate.depends_on_data or any(later_axes.get(q, axis) != axis for q, axis in axes.items()):
            kept.append(gate)
            for qubit, axis in axes.items():
                later_axes[qubit] = axis if later_axes.get(qubit, axis) == axis else ""
    return kept[::-1]


def _merged(gates: Sequence[Gate]) -> list[Gate]:
    kept: dict[int, Gate] = {}
    on_qubit: dict[int, list[int]] = defaultdict(list)  # the keys of the kept gates there, in order

    def twin_of(gate: Gate, axes: Mapping[int, str]) -> int | None:
        """The latest gate of its kind that it can be moved back to."""
        blocked_at, twin = -1, None
        for qubit, axis in axes.items():
            for at in reversed(on_qubit[qubit]):
                earlier = kept[at].axes
                if earlier == axes and (kept[at].angle is None) == (gate.angle is None):
                    twin = at
                    break
                if earlier[qubit] != axis:
                    blocked_at = max(blocked_at, at)
                    break
        return twin if twin is not None and twin > blocked_at else None

    for position, gate in enumerate(gates):
        if (twin := twin_of(gate, gate.axes)) is None:
            kept[position] = gate
            for qubit in gate.qubits:
                on_qubit[qubit].append(position)
        elif gate.angle is not None and (angle := kept[twin].angle) is not None:
            kept[twin] = kept[twin]._replace(angle=angle + gate.angle)
        else:
            for qubit in kept.pop(twin).qubits:
                on_qubit[qubit].remove(twin)
    return [gate for gate in kept.values() if gate.angle is None or gate.angle]


def _without_idle(gates: Sequence[Gate], keep_readings: bool) -> list[Gate]:
    # The axis whose +1 eigenstate a qubit is known to be in: "z" at the start, "" once unknown.
    fixed: dict[int, str] = {}
    kept = []
    for gate in gates:
        if gate.name == "h":
            (qubit,) = gate.qubits
            fixed[qubit] = {"z": "x", "x": "z"}.get(fixed.get(qubit, "z"), "")
            kept.append(gate)
            continue
        if fixed.get(gate.qubits[0]) == fixed.get(gate.qubits[-1]) == "":  # nearly all gates
            kept.append(gate)
            continue
        moving = {qubit: axis for qubit, axis in gate.axes.items() if fixed.get(qubit, "z") != axis}
        if len(moving) < (1 if keep_readings else len(gate.qubits)):
            if gate.angle is None or not moving:
                continue
            gate = Gate("r" + "".join(moving.values()), tuple(moving), gate.angle)
        fixed.update(dict.fromkeys(moving, ""))
        kept.append(gate)
    return kept
