"""Programs that bind by position, although Qiskit orders a program's inputs by their names."""

import re

from qiskit import QuantumCircuit, qasm3


def input_name(index: int, inputs: int) -> str:
    """Padded with zeros, so that the order of the names is that of the features."""
    return f"_x_{index:0{len(str(inputs - 1))}}_"


def write_qasm(circuit: QuantumCircuit) -> str:
    """For a circuit over the whole vector of parameters x[0], x[1], …."""
    program = qasm3.dumps(circuit, disable_constants=True)
    program = re.sub(r"\ba(sin|cos|tan)\(", r"arc\1(", program)  # Qiskit's own names are not the language's
    return re.sub(r"\b_x_(\d+)_\b", lambda name: input_name(int(name[1]), circuit.num_parameters), program)
