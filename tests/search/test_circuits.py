import numpy as np
import pytest
from qiskit import QuantumCircuit

from qkhw.data import Scaling
from qkhw.kernels.fidelity import Fidelity, exact_gram
from qkhw.search import covariant_map
from qkhw.search.ansatz import Ansatz
from qkhw.search.edits import edit_children
from qkhw.search.genes import breed, decode
from qkhw.search.layers import all_layers, encoding_map, layer_children, with_layer
from qkhw.search.pareto import front, pareto_order
from qkhw.search.starts import angle_map
from tests.search.problems import qiskit_gram

X = np.random.default_rng(0).normal(size=(6, 6))


def ansatz_of(feature_map):
    return Ansatz.of(Fidelity(), feature_map, Scaling.fit("none", X[:, : feature_map.features]))


def test_genes_decode_to_the_papers_gates():
    genes = "000 000  110 111  001 010  011 000  101 000  001 000  111 100"

    def by_hand(x):
        circuit = QuantumCircuit(2)
        circuit.h(0)
        circuit.ry(np.pi / 8 * x[0], 1)
        circuit.cx(0, 1)
        circuit.rx(np.pi * x[1], 0)
        circuit.cx(1, 0)
        circuit.rz(np.pi / 2 * x[0], 0)
        return circuit

    feature_map = decode(np.array([int(bit) for bit in genes.replace(" ", "")]), qubits=2, features=2)
    np.testing.assert_allclose(exact_gram(feature_map, X[:, :2]), qiskit_gram(by_hand, X), atol=1e-10)
    assert feature_map.gate_cost == 3 + 2 + 2 * 5


def test_a_child_is_a_crossover_with_exactly_the_flips_asked_for():
    rng, zeros = np.random.default_rng(0), np.zeros(60, dtype=int)
    assert breed(zeros, zeros, 8, rng).sum() == 8
    assert np.diff(breed(zeros, zeros + 1, 0, rng)).tolist().count(0) == 58
    assert not zeros.any()


def test_layers_build_the_papers_circuit_and_descriptor():
    def by_hand(x):
        circuit = QuantumCircuit(3)
        for qubit in range(3):
            circuit.h(qubit)
            circuit.rz(2 * x[qubit], qubit)
        circuit.h(1)
        circuit.cx(0, 2)
        circuit.rz(2 * 0.7 * x[1], 1)
        circuit.rz(2 * 1.9 * x[2], 2)
        return circuit

    ansatz = with_layer(with_layer(ansatz_of(encoding_map(3, 3)), (0, 1, 4)), (0, 2, 2))
    candidate = ansatz.with_thetas([0.7, 1.9]).candidate
    gram = exact_gram(candidate.feature_map, X[:, :3])
    np.testing.assert_allclose(gram, qiskit_gram(by_hand, X), atol=1e-10)
    assert (candidate.descriptor, candidate.angles) == (((0, 0), (1, 2), (4, 2)), 2)


@pytest.mark.parametrize(("qubits", "layers"), [(3, 35), (4, 137), (6, 1959)])
def test_the_number_of_layers(qubits, layers):
    assert len(all_layers(qubits)) == layers


def test_sampled_layers_are_legal():
    children = layer_children(ansatz_of(encoding_map(6, 6)), np.random.default_rng(0))
    sampled = {child.layers[0] for child in children}
    assert len(sampled) > 100
    assert sampled <= set(all_layers(6))


def test_every_edit_changes_the_kernel_and_couples_only_neighbours():
    parent, rows = ansatz_of(angle_map(4, 4)), X[:, :4]
    before = exact_gram(parent.candidate.feature_map, rows)
    for child in edit_children(parent, rows, 100, np.random.default_rng(0), rescale=True):
        candidate = child.candidate
        assert not np.allclose(exact_gram(candidate.feature_map, candidate.inputs(rows)), before)
        assert all(np.ptp(gate.qubits) <= 1 for gate in candidate.feature_map.gates)
        assert candidate.angles == 1 or (candidate.scaling != parent.scaling and candidate.handicap.bic > 0)


def test_the_covariant_map():
    def by_hand(x):
        circuit = QuantumCircuit(3)
        circuit.h([0, 1, 2])
        circuit.cz([0, 0], [1, 2])
        for qubit in range(3):
            circuit.rz(-2 * x[2 * qubit + 1], qubit)
            circuit.rx(-2 * x[2 * qubit], qubit)
        return circuit

    gram = exact_gram(covariant_map(3, [(0, 1), (0, 2)]), X)
    np.testing.assert_allclose(gram, qiskit_gram(by_hand, X), atol=1e-10)


def test_pareto_ranking_takes_fronts_in_turn_and_their_ends_first():
    points = [(5.0, 5.0), (2.0, 3.0), (1.0, 4.0), (4.0, 1.0), (2.0, 4.0)]
    assert front(points) == [2, 1, 3]
    assert pareto_order(points) == [2, 3, 1, 4, 0]
