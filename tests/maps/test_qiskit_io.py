import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3, qpy
from qiskit.circuit import (
    AnnotatedOperation,
    ControlModifier,
    InverseModifier,
    Parameter,
    ParameterVector,
    PowerModifier,
)
from qiskit.circuit.library import (
    HamiltonianGate,
    PauliEvolutionGate,
    pauli_feature_map,
    z_feature_map,
    zz_feature_map,
)
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import SparseObservable, SparsePauliOp, random_hermitian, random_pauli_list
from qiskit.synthesis import QDrift, SuzukiTrotter

from qkhw.errors import InputError
from qkhw.kernels.fidelity import Fidelity, exact_gram
from qkhw.maps import z_map, zz_map
from qkhw.maps.files import read_circuit
from qkhw.maps.qiskit_io import from_qiskit, with_every_feature
from tests.circuits import qiskit_gram, random_map

ROWS = np.random.default_rng(0).uniform(0.1, 0.9, size=(5, 3))


def assert_imports(circuit, rows=ROWS, parameters=None):
    found = exact_gram(from_qiskit(circuit), rows)
    np.testing.assert_allclose(found, qiskit_gram(circuit, rows, parameters), rtol=0, atol=1e-10)


@pytest.mark.parametrize("seed", range(15))
def test_random_qiskit_circuits_import(seed):
    x, circuit = ParameterVector("x", 3), QuantumCircuit(3)
    for layer, gate in enumerate([circuit.crx, circuit.cp, circuit.ryy]):
        circuit.compose(random_circuit(3, 2, max_operands=3, seed=3 * seed + layer), inplace=True)
        gate(x[layer] * x[layer - 1] + 1, layer, layer - 1)
    assert_imports(circuit)


def random_expression(rng, x, depth):
    if depth == 0:
        return x[rng.integers(3)]
    a, b, c = (
        random_expression(rng, x, depth - 1),
        random_expression(rng, x, rng.integers(depth)),
        rng.normal(),
    )
    options = [a + b, a - b, a * b, a / (b * b + 1), c - a, c * a, -a, a**2, a.sin(), a.arctan(), 2 / a.exp()]
    return [*options, (a * a + 1) ** 0.5, (a * a + 2).log(), a.abs(), -(a**3), a - (b - c)][rng.integers(16)]


def test_any_real_expression_is_an_angle():
    rng, x = np.random.default_rng(0), ParameterVector("x", 3)
    for _ in range(150):
        circuit = QuantumCircuit(1)
        circuit.rx(x[0] + x[1] + x[2].arccos(), 0)
        circuit.ry(random_expression(rng, x, 3), 0)
        assert_imports(circuit)
        np.testing.assert_allclose(
            qiskit_gram(from_qiskit(circuit).to_qiskit(), ROWS), qiskit_gram(circuit, ROWS), atol=1e-9
        )


def test_standard_maps_equal_qiskits():
    assert Fidelity().canonical(from_qiskit(zz_feature_map(3))) == Fidelity().canonical(zz_map(3))
    assert Fidelity().canonical(from_qiskit(z_feature_map(3))) == Fidelity().canonical(z_map(3))
    assert_imports(pauli_feature_map(3, paulis=["Y", "XZ", "ZZZ"]))


def test_parameters_bind_in_natural_order():
    parameters, circuit = [Parameter(f"x{index}") for index in range(12)], QuantumCircuit(3)
    for index, parameter in enumerate(parameters):
        (circuit.rx if index % 2 else circuit.ry)((index + 1) / 7 * parameter, index % 3)
    assert_imports(circuit, np.random.default_rng(0).normal(size=(4, 12)), parameters)


@pytest.mark.parametrize("suffix", [".qasm", ".qpy"])
def test_exported_files_read_back_with_unused_features_in_place(tmp_path, suffix):
    feature_map = random_map(np.random.default_rng(3), gates=8, features=12)
    circuit, path = with_every_feature(feature_map).to_qiskit(), tmp_path / f"map{suffix}"
    with path.open("wb") as stream:
        qpy.dump(circuit, stream) if suffix == ".qpy" else stream.write(qasm3.dumps(circuit).encode())
    rows = np.random.default_rng(0).normal(size=(4, 12))
    np.testing.assert_allclose(
        exact_gram(read_circuit(path), rows), exact_gram(feature_map, rows), atol=1e-10
    )


def test_circuits_that_are_no_feature_map_are_refused(tmp_path):
    circuit = QuantumCircuit(1)
    with pytest.raises(InputError, match="no parameters"):
        from_qiskit(circuit)
    circuit.rx(Parameter("x"), 0)
    circuit.reset(0)
    with pytest.raises(InputError, match="unitary"):
        from_qiskit(circuit)
    (tmp_path / "bad.qasm").write_text("OPENQASM 3; qubit[")
    with pytest.raises(InputError, match="cannot read"):
        read_circuit(tmp_path / "bad.qasm")


def test_opening_resets_and_loops_are_read():
    x, looped, plain = ParameterVector("x", 3), QuantumCircuit(2), QuantumCircuit(2)
    looped.reset(0)
    looped.initialize([0.6, 0.8], 1)
    plain.ry(2 * np.arccos(0.6), 1)
    with looped.for_loop(range(1, 6, 2)) as step:
        looped.ry(x[0].arccos() * step, 0)
        looped.crx(x[1] ** 2 + x[2], 1, 0)
    for step in (1, 3, 5):
        plain.ry(x[0].arccos() * step, 0)
        plain.crx(x[1] ** 2 + x[2], 1, 0)
    np.testing.assert_allclose(exact_gram(from_qiskit(looped), ROWS), qiskit_gram(plain, ROWS), atol=1e-10)


@pytest.mark.parametrize("seed", range(12))
def test_evolutions_are_exact_as_in_qiskits_state_vector(seed):
    rng, x, circuit = np.random.default_rng(seed), ParameterVector("x", 3), QuantumCircuit(5)
    terms = SparsePauliOp(random_pauli_list(3, 4, seed=seed, phase=False), rng.normal(size=4))
    hamiltonian = [terms, [terms[:2], terms[2:]], SparseObservable(terms)][seed % 3]
    inner = QuantumCircuit(3)
    inner.append(PauliEvolutionGate(hamiltonian, x[0] * x[1]), [2, 0, 1])
    circuit.ry(x[2], range(5))
    circuit.append(inner.to_gate(), [4, 1, 2])
    circuit.append(PauliEvolutionGate(terms, 0.7, synthesis=SuzukiTrotter()), [0, 3, 1])
    circuit.append(HamiltonianGate(random_hermitian(4, seed=seed), 2 * x[1]), [3, 2])
    circuit.append(PauliEvolutionGate(SparsePauliOp(["ZZ", "XX"], [1, 2]), x[0], synthesis=QDrift()), [0, 4])
    assert_imports(circuit)


@pytest.mark.parametrize(
    "modifiers",
    [[InverseModifier()], [ControlModifier(1, 0)], [PowerModifier(2), ControlModifier(1), InverseModifier()]],
)
def test_controls_inverses_and_powers_keep_the_meaning_of_the_gate_inside(modifiers):
    x, circuit = ParameterVector("x", 3), QuantumCircuit(4)
    misnamed = QuantumCircuit(2, name="cx", global_phase=x[1])
    misnamed.rxx(x[0], 0, 1)
    terms = SparsePauliOp(["XI", "ZZ", "IY", "II"], [1, 0.7, 0.3, 2])
    nested = AnnotatedOperation(PauliEvolutionGate(terms, 0.8), InverseModifier())
    circuit.ry(x[0] + x[1], range(4))
    for gate in (misnamed.to_gate(), PauliEvolutionGate(terms, x[2]), nested):
        modified = AnnotatedOperation(gate, modifiers)
        circuit.append(modified, range(modified.num_qubits))
    assert_imports(circuit)


def test_a_huge_power_is_refused():
    x, circuit, inner = Parameter("x"), QuantumCircuit(1), QuantumCircuit(1)
    inner.rx(x, 0)
    circuit.append(inner.to_gate().power(10**9, annotated=True), [0])
    with pytest.raises(InputError, match="limit"):
        from_qiskit(circuit)


def test_a_wide_evolution_imports_if_its_terms_clash_only_on_a_few_qubits():
    x, circuit = ParameterVector("x", 3), QuantumCircuit(6)
    circuit.ry(x[0] + x[1], range(6))
    terms = SparsePauliOp(["IIIIXX", "IIIIZI", "YZIIII", "IXIIII", "IIZZII", "IIIIII"], [1, 2, 3, 4, 5, 6])
    circuit.append(PauliEvolutionGate(terms, x[2]), range(6))
    assert_imports(circuit)


def test_an_evolution_too_wide_to_be_exact_is_refused_but_its_steps_are_not():
    x, whole, steps = ParameterVector("x", 3), QuantumCircuit(5), QuantumCircuit(5)
    gate = PauliEvolutionGate(SparsePauliOp(["XXXXX", "ZIIII"]), x[0] + x[1] * x[2])
    whole.append(gate, range(5))
    with pytest.raises(InputError, match=r"5 qubits that do not commute.*gate\.definition"):
        from_qiskit(whole)
    steps.append(gate.definition, range(5))
    assert_imports(steps)
