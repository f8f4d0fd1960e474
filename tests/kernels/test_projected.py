import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import efficient_su2, zz_feature_map
from qiskit.quantum_info import Pauli, Statevector
from sklearn.metrics.pairwise import rbf_kernel

from qkhw import InputError, QuantumKernel
from qkhw.devices import choose_tiles, load_device
from qkhw.devices.circuits import parameter_rows, qiskit_circuit
from qkhw.kernels.projected import Projected
from qkhw.kernels.projected.bases import basis_programs
from qkhw.maps import Angle, FeatureMap, Gate, angle_table, z_map
from tests.circuits import followed_by, qiskit_expectations, random_map
from tests.recording import Recording, measured


def projected(circuit, backend="exact", **options):
    return QuantumKernel(circuit, backend, kernel="projected", **options)


@pytest.mark.parametrize("qubits", [1, 2, 3, 6])
def test_expectations_match_qiskit(qubits):
    rng = np.random.default_rng(qubits)
    for _ in range(40):
        feature_map, rows = random_map(rng, qubits, rng.integers(1, 25)), rng.normal(size=(3, 3))
        expected = qiskit_expectations(feature_map.to_qiskit(), rows)
        np.testing.assert_allclose(projected(feature_map).expectations(rows), expected, rtol=0, atol=1e-10)


def with_trailing_gates():
    circuit = zz_feature_map(3)
    circuit.t(0), circuit.sx(1), circuit.swap(0, 2), circuit.ccx(0, 1, 2), circuit.y(1), circuit.sdg(2)
    return circuit


@pytest.mark.parametrize(
    "circuit", [with_trailing_gates(), efficient_su2(3, reps=1)], ids=["trailing", "su2"]
)
def test_a_qiskit_circuit_gives_qiskits_values_and_their_gaussian_kernel(circuit):
    rows = np.random.default_rng(0).normal(size=(5, circuit.num_parameters))
    kernel, expected = projected(circuit, gamma=0.4), qiskit_expectations(circuit, rows)
    np.testing.assert_allclose(kernel.expectations(rows), expected, rtol=0, atol=1e-10)
    gram = rbf_kernel(expected.reshape(5, -1), gamma=0.4)
    np.testing.assert_allclose(kernel.evaluate(rows), gram, rtol=0, atol=1e-10)
    np.testing.assert_allclose(kernel.evaluate(rows[:2], rows), gram[:2], rtol=0, atol=1e-10)


@pytest.mark.parametrize("backend", ["exact", "depolarizing:0"])
def test_a_last_cx_counts_though_it_leaves_the_fidelity_as_it_is(backend):
    turns = FeatureMap(2, 2, (Gate("ry", (0,), Angle.feature(0)), Gate("ry", (1,), Angle.feature(1))))
    found = [
        projected(each, backend, shots=100_000).expectations([[1.0, 0.5]])[0, 1, 2]
        for each in (turns, followed_by(turns, Gate("cx", (0, 1))))
    ]
    assert found == pytest.approx([np.cos(0.5), np.cos(0.5) * np.cos(1.0)], abs=0.01)


@pytest.mark.parametrize("name", ["fake_fez", "fake_sherbrooke", "fake_cairo"])
@pytest.mark.slow(but="sherbrooke")
def test_the_native_circuits_measure_the_maps_own_qubits_after_routing(name):
    device, rng, swapped = load_device(name), np.random.default_rng(0), 0
    for _ in range(30):
        feature_map, rows = random_map(rng, rng.integers(2, 6), rng.integers(8, 18)), rng.normal(size=(1, 3))
        expected = qiskit_expectations(feature_map.to_qiskit(), rows)[0]
        for axis, program in enumerate(basis_programs(feature_map, device).values()):
            if not program.angles:
                continue
            native = program.on(device, choose_tiles(device, program.shape)[-1], fold=3)
            circuit = qiskit_circuit([native._replace(tile=tuple(range(program.width)))], program.width)
            (values,) = parameter_rows([native], angle_table(program.angles, rows), np.zeros((1, 1, 1), int))
            state = Statevector(circuit.remove_final_measurements(inplace=False).assign_parameters(values))
            found = [state.expectation_value(Pauli("Z"), [at]).real for at in range(program.width)]
            np.testing.assert_allclose(found, expected[list(program.map_qubits), axis], atol=1e-10)
            swapped += list(program.map_qubits) != sorted(program.map_qubits)
    assert swapped > 20


def test_an_idle_qubit_keeps_its_place_and_takes_no_shots():
    x, circuit = ParameterVector("x", 1), QuantumCircuit(3)
    circuit.ry(x[0], 2)
    found = projected(circuit, "fake_fez", shots=20_000).expectations([[0.7]])[0]
    np.testing.assert_array_equal(found[:2], [[0, 0, 1]] * 2)
    np.testing.assert_allclose(found[2], [np.sin(0.7), 0, np.cos(0.7)], atol=0.03)


def test_the_cost_grows_with_the_rows_and_another_gamma_or_split_costs_nothing():
    rows = np.random.default_rng(0).random((400, 2))

    def bought(*matrices, **options):
        kernel = projected(z_map(2), "fake_fez", shots=256, tiles=1, **options)
        kernel.evaluate(*matrices)
        return kernel.usage.executions

    assert bought(rows) == (3 * 400 + 4) * 256  # the last four prepare known bits
    assert bought(rows, gamma=5.0) == bought(rows[:100], rows[100:]) == 0


def test_a_measured_matrix_is_the_gaussian_kernel_of_the_measured_values():
    rows, kernel = (
        np.random.default_rng(0).random((12, 2)),
        projected(zz_feature_map(2), "fake_fez", shots=64),
    )
    np.testing.assert_allclose(
        kernel.evaluate(rows), rbf_kernel(kernel.expectations(rows).reshape(12, -1), gamma=1)
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gamma": 2.0}, "fidelity kernel has no gamma"),
        ({}, "measures no expectation values; give kernel='projected'"),
        ({"kernel": "projected", "gamma": 0}, "gamma = 0"),
        ({"kernel": "projected", "gamma": float("inf")}, "gamma = inf"),
        ({"kernel": "projected", "mitigation": "rescale"}, "rescale does not apply"),
        ({"kernel": "projection"}, "should be 'fidelity'"),
    ],
)
def test_settings_that_do_not_fit_the_kernel_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        QuantumKernel(z_map(2), **options).expectations([[0, 1]])


def test_a_pilot_tells_rows_that_differ_from_rows_that_differ_by_shot_noise(store):
    rows, kernel = np.random.default_rng(0).random((12, 3)), Projected()
    pilots = (
        measured(store, Recording(), z_map(3), each, 1024, None, None, "readout", kernel)
        for each in (rows, rows / 1e4)
    )
    assert list(map(kernel.tells_rows_apart, pilots)) == [True, False]
