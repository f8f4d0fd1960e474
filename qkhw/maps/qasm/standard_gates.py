"""The gates of stdgates.inc, raised to a power and controlled, in the gates of a feature map."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import get_standard_gate_name_mapping

from qkhw.maps.angle import Angle
from qkhw.maps.gate import Gate
from qkhw.maps.qiskit_io import gates_of

_NAMES = "p x y z h s sdg t tdg sx rx ry rz cx cy cz cp crx cry crz ch swap ccx cswap cu id u1 u2 u3"
_SPELLINGS = {name: name for name in _NAMES.split()} | {"U": "u", "CX": "cx", "phase": "p", "cphase": "cp"}
_QISKITS = get_standard_gate_name_mapping()
STANDARD_GATES = {name: _QISKITS[in_qiskit] for name, in_qiskit in _SPELLINGS.items()}
_MOST_CONTROLS = 6


def standard_gate(
    name: str, angles: Sequence[Angle], qubits: Sequence[int], power: float, controls: tuple[bool, ...]
) -> Iterator[Gate]:
    """`qubits` starts with one for each of `controls`, which holds the states that switch the gate on."""
    if len(controls) > _MOST_CONTROLS:
        raise ValueError(f"a gate may have at most {_MOST_CONTROLS} controls")
    for part, positions, angle in _decomposed(name, power, controls):
        bound = None if angle is None else Angle() + angle.evaluate(angles)
        yield Gate(part, tuple(qubits[position] for position in positions), bound)


@lru_cache(maxsize=256)
def _decomposed(name: str, power: float, controls: tuple[bool, ...]) -> tuple[Gate, ...]:
    """With the gate's arguments as the features."""
    arguments = ParameterVector("argument", len(STANDARD_GATES[name].params))
    gate = STANDARD_GATES[name].base_class(*arguments)
    if power != 1:
        gate = gate.inverse() if power == -1 else gate.power(power)
    if controls:
        state = sum(on << at for at, on in enumerate(controls))
        gate = gate.control(len(controls), ctrl_state=state, annotated=False)
    circuit = QuantumCircuit(gate.num_qubits)
    circuit.append(gate, range(gate.num_qubits))
    return gates_of(circuit, {argument: at for at, argument in enumerate(arguments)})
