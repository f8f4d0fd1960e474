"""OpenQASM in and out. The oracle is Statevector, on a circuit that no reader of QASM has touched."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import get_standard_gate_name_mapping, n_local
from qiskit.quantum_info import Operator, Statevector

from qkhw.errors import InputError
from qkhw.kernels.fidelity import exact_gram
from qkhw.maps.files import read_circuit
from qkhw.maps.qasm import write_qasm
from qkhw.maps.qiskit_io import from_qiskit, with_every_feature
from tests.circuits import qiskit_gram

HEAD = 'OPENQASM 3;\ninclude "stdgates.inc";\n'
QUBITS = 3
STANDARD = get_standard_gate_name_mapping()
BUILT_IN = ("h", "s", "t", "sx", "rx", "ry", "rz", "p", "u2", "u3", "cx", "cz", "swap", "crx", "cp", "cu")
# Names that Qiskit knows but stdgates.inc does not, so that a program may give them any meaning.
GATE_NAMES = ("load", "rzz", "sxdg", "ecr", "r", "rxx", "u", "unitary")
ARGUMENT_NAMES = ("tilt", "spin", "a", "x1", "x0", "p10", "p2", "Z")


@pytest.fixture
def read(tmp_path):
    def from_text(text):
        (tmp_path / "map.qasm").write_text(text, "utf-8")
        return read_circuit(tmp_path / "map.qasm")

    return from_text


class RandomProgram:
    """The text of a program with nested definitions, and its meaning as a function of the inputs."""

    def __init__(self, rng):
        self.rng, self.inputs = rng, [f"x{at}" for at in range(rng.integers(1, 31))]
        self.gates = {name: (len(STANDARD[name].params), STANDARD[name].num_qubits) for name in BUILT_IN}
        self.bodies, self.text = {}, HEAD
        self.text += "".join(f"input float {name};\n" for name in rng.permutation(self.inputs))
        for name in rng.choice(GATE_NAMES, rng.integers(1, 5), replace=False).tolist():
            arguments = rng.choice(ARGUMENT_NAMES, rng.integers(0, 5), replace=False).tolist()
            wires = [f"w{at}" for at in range(rng.integers(1, 3))]
            body, lines = self._calls(arguments, wires, 3)
            self.bodies[name], self.gates[name] = (arguments, body), (len(arguments), len(wires))
            self.text += f"gate {name}({', '.join(arguments)}) {', '.join(wires)} {{ {' '.join(lines)} }}\n"
        self.main, lines = self._calls(self.inputs, [f"q[{at}]" for at in range(QUBITS)], 10)
        self.text += f"qubit[{QUBITS}] q;\n" + "\n".join(lines)

    def _calls(self, names, wires, count):
        calls, lines = [], []
        for _ in range(count):
            pool = self.bodies if self.bodies and self.rng.random() < 0.5 else self.gates
            fitting = [name for name in pool if self.gates[name][1] <= len(wires)] or ["ry"]
            gate = str(self.rng.choice(fitting))
            arguments, width = self.gates[gate]
            modifiers = ["", "", "", "inv", *["ctrl", "negctrl"] * (width < len(wires) and gate != "cu")]
            modifier = str(self.rng.choice(modifiers))
            targets = self.rng.permutation(len(wires))[: width + ("ctrl" in modifier)].tolist()
            angles = [self._angle(names) for _ in range(arguments)]
            calls.append((modifier, gate, angles, targets))
            lines.append(
                f"{modifier and modifier + ' @ '}{gate}({', '.join(angles)}) "
                f"{', '.join(wires[at] for at in targets)};"
            )
        return calls, lines

    def _angle(self, names):
        a, b = self.rng.choice(names, 2) if names else ("0.4", "1.1")
        forms = [a, a, f"-{a}", f"{a} - {b}", f"0.7 * {a} + 0.2", f"{a} / 2", f"1.5 - ({a} - 2.0 * {b})"]
        return str(self.rng.choice(forms + [f"{a} * {b}"] * (names is self.inputs)))

    def _circuit(self, calls, values, width):
        circuit = QuantumCircuit(width)
        for modifier, gate, angles, targets in calls:
            numbers = [eval(angle, {}, values) for angle in angles]
            if gate in self.bodies:
                arguments, body = self.bodies[gate]
                part = self._circuit(body, dict(zip(arguments, numbers, strict=True)), self.gates[gate][1])
            else:
                part = STANDARD[gate].base_class(*numbers)
            matrix = Operator(part).data
            matrix = matrix.conj().T if modifier == "inv" else matrix
            if "ctrl" in modifier:
                on = np.diag([0, 1] if modifier == "ctrl" else [1, 0])
                matrix = np.kron(matrix, on) + np.kron(np.eye(len(matrix)), np.eye(2) - on)
            circuit.unitary(matrix, targets)
        return circuit

    def gram(self, rows):
        circuits = (
            self._circuit(self.main, dict(zip(self.inputs, row, strict=True)), QUBITS) for row in rows
        )
        states = np.array([Statevector(circuit).data for circuit in circuits])
        return np.abs(states.conj() @ states.T) ** 2


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_random_programs_are_read_and_written_exactly_or_refused(read, seed):
    rng, refused = np.random.default_rng(seed), 0
    for _ in range(10):
        program = RandomProgram(rng)
        rows = rng.uniform(-2, 2, (4, len(program.inputs)))
        try:
            feature_map = read(program.text)
        except InputError:
            refused += 1
            continue
        expected = pytest.approx(program.gram(rows), abs=1e-9)
        assert exact_gram(feature_map, rows) == expected, program.text
        written = write_qasm(with_every_feature(feature_map).to_qiskit())
        assert exact_gram(read(written), rows) == expected, program.text
        by_position = qasm3.loads(written)
        assert qiskit_gram(by_position, rows, by_position.parameters) == expected, program.text
    assert refused <= 1


def test_a_defined_gate_takes_its_arguments_by_position(read):
    program = "input float x0; input float x1; qubit q; gate g(tilt, spin) a { ry(tilt) a; rz(spin) a; }"
    feature_map = read(HEAD + program + "g(x0, x1) q;")
    assert exact_gram(feature_map, np.array([[0, 0], [np.pi, 0]]))[0, 1] == pytest.approx(0)


def test_qiskits_export_of_a_wrapped_circuit_of_twelve_parameters_is_read_exactly(read):
    circuit, rows = QuantumCircuit(3), np.array([np.zeros(12), np.arange(12) / 6])
    circuit.append(n_local(3, "ry", "cx", "reverse_linear", reps=3).to_gate(), range(3))
    assert exact_gram(read(qasm3.dumps(circuit)), rows)[0, 1] == pytest.approx(0.157117, abs=1e-6)


@pytest.mark.parametrize("name", ["rz", "h", "iswap"])
def test_a_gate_is_what_its_definition_says_whatever_its_name(name):
    x, inner, circuit = ParameterVector("x", 1), QuantumCircuit(1, name=name), QuantumCircuit(1)
    inner.ry(x[0], 0)
    circuit.append(inner.to_gate(), [0])
    assert exact_gram(from_qiskit(circuit), np.array([[0], [np.pi]]))[0, 1] == pytest.approx(0)


def test_a_power_of_a_defined_gate_is_exact_or_refused(read):
    program = HEAD + "input float x0; qubit q; gate g a { h a; t a; } rx(x0) q; pow(3) @ g q; ry(x0) q;"
    x, circuit, rows = Parameter("x"), QuantumCircuit(1), np.array([[0.3], [1.9]])
    circuit.rx(x, 0)
    for _ in range(3):
        circuit.h(0)
        circuit.t(0)
    circuit.ry(x, 0)
    assert exact_gram(read(program), rows) == pytest.approx(qiskit_gram(circuit, rows, [x]))


@pytest.mark.parametrize(
    "statements",
    [
        "qubit[3] q; h q; ry(x0) q[0:1]; cx q[{0, 1}], q[2]; let r = q[2:-1:1]; rz(x0) r[0]; rx(x0) q[-1];",
        "h $0; ry(x0) $2; cx $2, $0; barrier $0; delay[5ns] $2; U(x0, 0.3, pi/2) $0; bit c = measure $0;",
        "qubit[3] q; h q; gate g(t) a { gphase(t); rx(t) a; } ctrl @ negctrl @ g(x0) q[0], q[1], q[2];",
        "qubit[2] q; h q; gate g(t) a { gphase(t); } ctrl @ g(x0) q[0], q[1]; pow(0.5) @ x q; ry(x0) q;",
    ],
)
def test_registers_modifiers_and_phases_mean_what_they_do_to_qiskit(read, statements):
    program, rows = HEAD + "input float x0;" + statements, np.array([[0.3], [1.9], [-1.0]])
    circuit = qasm3.loads(program).remove_final_measurements(inplace=False)
    assert exact_gram(read(program), rows) == pytest.approx(qiskit_gram(circuit, rows, circuit.parameters))


def test_functions_and_powers_come_back_from_an_export(read):
    (x, y), circuit = ParameterVector("x", 2), QuantumCircuit(1)
    circuit.ry(x.sin() * y.arccos() - x**2, 0)
    circuit.rx(-((y + 2) ** 0.5) / x.exp(), 0)
    rows = np.random.default_rng(0).uniform(0, 1, (4, 2))
    assert exact_gram(read(write_qasm(circuit)), rows) == pytest.approx(qiskit_gram(circuit, rows))


@pytest.mark.parametrize(
    ("statements", "cause"),
    [
        ("ry(1/2 * x0) q[0];", "rounds 1/2 down"),
        ("ry(x0) q[0]\nh q[1];", "line 5"),
        ("ry(x0) q[0]; bit c; c = measure q[0]; ry(x0) q[0];", "unitary"),
        ("ry(x0) q[2];", "line 4: a register of 2 has no qubit 2"),
        ("ry(x0, x0) q[0];", "ry takes 1 angle"),
        ("gate g a { g a; } g q[0];", "cannot read"),
        ("ry(x0) q[0]; bit c; if (c) { h q[0]; }", "unitary"),
    ],
)
def test_what_cannot_be_read_exactly_is_refused(read, statements, cause):
    with pytest.raises(InputError, match=cause):
        read(HEAD + "input float x0; qubit[2] q;\n" + statements)
