"""`QuantumKernel` in the place of qiskit-machine-learning's kernel, through the steps of its tutorials."""

import pickle

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import ZZFeatureMap, zz_feature_map
from qiskit.primitives import BackendSamplerV2, StatevectorSampler
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit_aer.noise import NoiseModel
from qiskit_aer.primitives import SamplerV2
from qiskit_machine_learning.algorithms import QSVC, QSVR, PegasosQSVC
from qiskit_machine_learning.datasets import ad_hoc_data
from qiskit_machine_learning.kernels import FidelityStatevectorKernel
from qiskit_machine_learning.state_fidelities import ComputeUncompute
from qiskit_machine_learning.utils import algorithm_globals
from sklearn.base import clone
from sklearn.cluster import SpectralClustering
from sklearn.decomposition import KernelPCA
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from qkhw import InputError, QuantumKernel

CIRCUIT = zz_feature_map(2, reps=2, entanglement="linear")


@pytest.fixture(scope="module")
def data():
    algorithm_globals.random_seed = 12345
    return ad_hoc_data(training_size=12, test_size=5, n=2, gap=0.3, plot_data=False, one_hot=False)


def precomputed(kernel, X, y, new):
    machine = SVC(kernel="precomputed").fit(kernel.evaluate(x_vec=X), y)
    return machine.decision_function(kernel.evaluate(x_vec=new, y_vec=X))


def principal_components(kernel, X, y, new):
    analysis = KernelPCA(n_components=2, kernel="precomputed").fit(kernel.evaluate(x_vec=X))
    return analysis.transform(kernel.evaluate(x_vec=new, y_vec=X))


def clusters(kernel, X, y, new):
    return SpectralClustering(2, affinity="precomputed", random_state=0).fit_predict(kernel.evaluate(x_vec=X))


STEPS = {
    "callable": lambda kernel, X, y, new: SVC(kernel=kernel.evaluate).fit(X, y).decision_function(new),
    "precomputed": precomputed,
    "QSVC": lambda kernel, X, y, new: QSVC(quantum_kernel=kernel).fit(X, y).decision_function(new),
    "QSVR": lambda kernel, X, y, new: QSVR(quantum_kernel=kernel, tol=1e-9).fit(X, X[:, 0]).predict(new),
    "Pegasos": lambda kernel, X, y, new: (
        PegasosQSVC(quantum_kernel=kernel, num_steps=30, seed=1).fit(X, y).decision_function(new)
    ),
    "cross-validation": lambda kernel, X, y, new: cross_val_score(QSVC(quantum_kernel=kernel), X, y, cv=2),
    "clustering": clusters,
    "kernel PCA": principal_components,
}


@pytest.mark.parametrize("step", STEPS)
def test_the_results_are_the_same(step, data):
    ours = QuantumKernel(feature_map=CIRCUIT, fidelity=ComputeUncompute(sampler=StatevectorSampler()))
    found, expected = (
        STEPS[step](each, *data[:3]) for each in (ours, FidelityStatevectorKernel(feature_map=CIRCUIT))
    )
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_on_a_device_a_fit_is_one_job(data):
    X, y, new, labels = data
    kernel = QuantumKernel(feature_map=CIRCUIT, backend="fake_fez")
    machine = QSVC(quantum_kernel=kernel).fit(X, y)
    assert kernel.usage.jobs == 1 and machine.score(new, labels) >= 0.9
    assert PegasosQSVC(quantum_kernel=kernel, num_steps=20, seed=1).fit(X, y).score(new, labels) >= 0.7


def test_pair_by_pair_works_without_noise_and_is_refused_on_a_device(data):
    X, exact, noisy = data[0][:10], QuantumKernel(CIRCUIT, "exact"), QuantumKernel(CIRCUIT)
    expected = KernelPCA(2, kernel="precomputed").fit_transform(exact.evaluate(X))
    np.testing.assert_allclose(KernelPCA(2, kernel=exact).fit_transform(X), expected, atol=1e-9)
    with pytest.raises(InputError, match="precomputed"):
        KernelPCA(2, kernel=noisy).fit(X)
    assert noisy.usage.jobs == 0
    with pytest.raises(InputError, match="precomputed"):
        [noisy.evaluate(row, other) for row in X for other in X]
    assert noisy.usage.jobs <= 2


def test_a_sampler_gives_the_backend_and_the_shots():
    for sampler, name in [
        (SamplerV2(default_shots=77), "aer_simulator"),
        (BackendSamplerV2(backend=GenericBackendV2(3), options={"default_shots": 77}), "generic_backend"),
    ]:
        options = QuantumKernel(feature_map=CIRCUIT, fidelity=ComputeUncompute(sampler, local=True)).options
        assert name in options.backend and (options.shots, options.kernel) == (77, "local")


def test_noise_that_a_sampler_only_adds_when_it_runs_is_not_dropped_in_silence():
    sampler = SamplerV2(options={"run_options": {"noise_model": NoiseModel()}})
    with pytest.raises(InputError, match="backend=AerSimulator"):
        QuantumKernel(feature_map=CIRCUIT, fidelity=ComputeUncompute(sampler))


@pytest.mark.parametrize("option", ["backend", "shots", "gamma", "budget"])
def test_an_option_cannot_be_assigned_to_no_effect(option):
    with pytest.raises(AttributeError, match=f"another {option}"):
        setattr(QuantumKernel(feature_map=CIRCUIT), option, 1)


def test_parameters_keep_qiskits_order_and_shots_add_their_noise():
    circuit, rows = QuantumCircuit(2), np.random.default_rng(0).uniform(0, 0.5, (3, 12))
    for at in range(12):
        circuit.ry(Parameter(f"x{at}"), at % 2)
        circuit.cx(0, 1)
    expected = FidelityStatevectorKernel(feature_map=circuit).evaluate(rows)
    np.testing.assert_allclose(QuantumKernel(feature_map=circuit).evaluate(rows), expected, atol=1e-9)
    sampled = QuantumKernel(feature_map=circuit, shots=10, enforce_psd=False).evaluate(rows)
    np.testing.assert_allclose(sampled, sampled.round(1), atol=1e-9)
    assert 0.001 < np.abs(sampled - expected).max() < 0.5


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_feature_map_class_is_resized_to_the_rows_and_a_plain_circuit_is_not():
    rows, small = np.random.default_rng(0).random((5, 3)), ZZFeatureMap(2)
    kernel = QuantumKernel(feature_map=small)
    expected = FidelityStatevectorKernel(feature_map=ZZFeatureMap(2)).evaluate(rows)
    np.testing.assert_allclose(kernel.evaluate(rows), expected, atol=1e-10)
    assert (kernel.num_features, small.num_qubits) == (3, 2)
    for wrong in ((rows, rows[:, :2]), (rows[:, :2], rows), (rows[:, :1],)):
        with pytest.raises(InputError, match="rows of 3 features"):
            kernel.evaluate(*wrong)
    for fixed in (QuantumKernel(feature_map=CIRCUIT), QuantumKernel(small, "exact")):
        with pytest.raises(InputError, match="2 features"):
            fixed.evaluate(rows)
        with pytest.raises(InputError, match="2 features"):
            fixed.evaluate(np.zeros((2, 500)))  # more columns than any map may have qubits


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_circuit_that_is_edited_or_replaced_takes_effect():
    rows, kernel = np.random.default_rng(0).random((4, 2)), QuantumKernel(feature_map=ZZFeatureMap(2))

    def check():
        expected = FidelityStatevectorKernel(feature_map=kernel.feature_map).evaluate(rows)
        for each in (kernel, pickle.loads(pickle.dumps(kernel))):
            np.testing.assert_allclose(each.evaluate(rows), expected, atol=1e-10)

    check()
    kernel.feature_map.reps = 1
    check()
    kernel.feature_map = zz_feature_map(2, reps=3)
    check()
    kernel.feature_map.ry(kernel.feature_map.parameters[0], 1)
    check()


def test_what_clones_bought_is_told_and_outlasts_clear_cache():
    rows = np.random.default_rng(0).uniform(2.5, 3.8, (8, 2))
    kernel = QuantumKernel(feature_map=CIRCUIT, backend="fake_manila")
    assert kernel.total_usage().executions == 0
    twin = clone(QSVC(quantum_kernel=kernel)).fit(rows, [0, 1] * 4).quantum_kernel
    kernel.clear_cache()
    kernel.evaluate(rows)
    assert kernel.total_usage().executions == twin.usage.executions > 0
