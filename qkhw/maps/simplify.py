"""Removing the gates of a circuit that cannot change its state."""

from collections.abc import Callable, Sequence

from qkhw.maps.gate import Gate


def simplify(gates: Sequence[Gate], further: Callable[[list[Gate]], list[Gate]] = list) -> tuple[Gate, ...]:
    """The same state up to a phase, less inverse pairs, rotations that merge and gates idle on |0⟩ or |+⟩.

    `further` may drop more in every pass, for a caller that needs less than the state.
    """
    while True:
        fewer = further(_without_idle(_merged(gates)))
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
