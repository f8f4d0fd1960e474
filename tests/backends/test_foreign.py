"""Qiskit backends that are handed over as objects."""

import pickle
import re
from unittest.mock import Mock

import numpy as np
import pytest
from mqt.ddsim import DDSIMProvider
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import zz_feature_map
from qiskit.providers import JobStatus
from qiskit.providers.basic_provider import BasicSimulator
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import CouplingMap, Target
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, amplitude_damping_error, depolarizing_error
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from sklearn.base import clone
from sklearn.datasets import make_moons

from qkhw import InputError, Paused, QuantumKernel, QuantumKernelSVC
from qkhw.backends import backend_name, open_backend
from qkhw.backends.foreign import backend as adapter
from qkhw.kernels import KERNELS
from qkhw.maps import zz_map
from qkhw.options import MeasureOptions
from tests.circuits import qiskit_gram

CIRCUIT = zz_feature_map(3, reps=1)
X = np.random.default_rng(0).uniform(2.6, 3.6, (4, 3))
EXACT = qiskit_gram(CIRCUIT, X)


def noise_model(strength=0.08):
    model = NoiseModel(basis_gates=["u", "cx"])
    model.add_all_qubit_quantum_error(amplitude_damping_error(0.02), "u")
    model.add_quantum_error(depolarizing_error(strength, 2), "cx", [2, 1])
    model.add_readout_error([[0.9, 0.1], [0.2, 0.8]], [1])
    return model


class Vendor(GenericBackendV2):
    """No known simulator. It refuses what is not native, and can fail after taking a job."""

    def __init__(self, basis=("r", "rxx")):
        super().__init__(5, list(basis), coupling_map=CouplingMap.from_line(5), noise_info=False)
        self.sent, self.fault, self.status = {}, None, None
        self.options.set_validator("shots", (1, 500))

    max_circuits = 8

    def run(self, circuits, shots):
        assert len(circuits) <= 8 and shots <= 500
        for circuit in circuits:
            for step in circuit.data:
                qubits = tuple(circuit.find_bit(qubit).index for qubit in step.qubits)
                assert step.name == "barrier" or self.target.instruction_supported(step.name, qubits)
        job = super().run(circuits, shots=shots, seed_simulator=len(self.sent))
        job.status = lambda: self.status() if self.status else JobStatus.DONE
        self.sent[job.job_id()] = job, len(circuits) * shots
        if self.fault:
            raise self.fault
        return job

    @property
    def executions(self):
        return sum(executions for _, executions in self.sent.values())


def test_a_noise_model_gives_the_probabilities_of_aer_on_the_qubits_that_it_names():
    x, circuit, shots = ParameterVector("x", 3), QuantumCircuit(3), 40_000
    for layer in range(2):
        for qubit in range(3):
            circuit.ry(x[qubit], qubit)
        if not layer:
            circuit.cx(2, 1)
            circuit.cx(0, 1)
    simulator = AerSimulator(noise_model=noise_model(), seed_simulator=0)
    found = QuantumKernel(circuit, simulator, shots=shots, mitigation="none").estimate(X[:2], X[2:])
    for (row, column), value in np.ndenumerate(found.values):
        overlap = circuit.assign_parameters(X[row])
        overlap.barrier()
        overlap.compose(circuit.assign_parameters(X[2 + column]).inverse(), inplace=True)
        overlap.measure_all()
        native = transpile(overlap, basis_gates=["u", "cx"], optimization_level=1)
        expected = simulator.run(native, shots=10 * shots).result().get_counts()["000"] / (10 * shots)
        assert abs(value - expected) < 4 * found.errors[row, column]
        assert expected < 0.9 * qiskit_gram(circuit, X)[row, 2 + column]


def test_counts_are_shared_by_equal_noise_models_and_by_no_others():
    def bought(simulator):
        kernel = QuantumKernel(CIRCUIT, simulator, shots=100)
        pickle.loads(pickle.dumps(kernel)).evaluate(X)
        kernel.evaluate(X)
        return kernel.usage.executions

    first, again = (bought(AerSimulator(noise_model=noise_model())) for _ in range(2))
    assert first > 0 == again
    changed = AerSimulator(noise_model=noise_model())
    kernel = QuantumKernel(CIRCUIT, changed, shots=100)
    changed.set_options(noise_model=noise_model(0.09))
    kernel.evaluate(X)
    assert kernel.usage.executions == first


@pytest.mark.parametrize(("gate", "warning"), [("h", "cannot be made of h alone"), ("id", "idle gates")])
def test_noise_on_gates_that_cannot_make_a_circuit_is_warned_of(gate, warning):
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(0.1, 1), gate)
    with pytest.warns(UserWarning, match=warning):
        QuantumKernel(CIRCUIT, AerSimulator(noise_model=model))


def test_a_backend_that_lost_its_gates_is_refused_for_that():
    class Unpickled(BasicSimulator):
        target = Target(num_qubits=5)

    with pytest.raises(InputError, match="lists no gates"):
        QuantumKernel(CIRCUIT, Unpickled(), budget=1000).evaluate(X)


@pytest.mark.parametrize(
    "make",
    [
        lambda: GenericBackendV2(4, ["r", "rxx"], noise_info=False),
        lambda: GenericBackendV2(5, ["u", "ecr"], coupling_map=[[0, 1], [2, 1], [2, 3], [4, 3]], seed=0),
        lambda: GenericBackendV2(4, ["rx", "rz", "cz"], coupling_map=CouplingMap.from_ring(4), seed=0),
        lambda: AerSimulator.from_backend(FakeManilaV2()),
        lambda: AerSimulator(coupling_map=[[0, 1], [2, 1]]),
        BasicSimulator,
        lambda: DDSIMProvider().get_backend("qasm_simulator"),
    ],
)
@pytest.mark.parametrize("kind", [{}, {"kernel": "projected", "gamma": 0.3}, {"method": "states"}], ids=str)
@pytest.mark.slow(but="^{}|lambda>1")
def test_every_kernel_comes_out_right_in_any_basis(make, kind):
    found = QuantumKernel(CIRCUIT, make(), shots=4000, budget=1e6, **kind).evaluate(X[:3])
    np.testing.assert_allclose(found, QuantumKernel(CIRCUIT, "exact", **kind).evaluate(X[:3]), atol=0.07)


def test_the_coupling_map_of_an_aer_simulator_costs_swaps_and_their_noise():
    model, line = NoiseModel(), [[0, 1], [1, 2]]
    model.add_all_qubit_quantum_error(depolarizing_error(0.05, 2), "cx")

    def measured(**coupling):
        kernel = QuantumKernel(
            zz_feature_map(3), AerSimulator(noise_model=model, **coupling), mitigation="none", shots=4000
        )
        couplers = open_backend(kernel.options).device().couplers
        return [list(each.qubits) for each in couplers], kernel.estimate(X[:1], X[:1] + 0.01).raw.item()

    (couplers, routed), (_, direct) = measured(coupling_map=line), measured()
    assert couplers == line and routed < direct - 0.03


def test_cost_is_counted_in_the_gates_of_the_backend():
    def cost(basis):
        backend = GenericBackendV2(3, basis, seed=0)
        device = open_backend(MeasureOptions(backend=backend_name(backend))).device()
        return KERNELS["fidelity"]().native_cost(zz_map(2, 2), device)

    assert cost(["u", "iswap"]).two_qubit_gates == 2 * cost(["u", "cx"]).two_qubit_gates == 6
    assert cost(["u", "cx"]).one_qubit_gates < cost(["rx", "ry", "cx"]).one_qubit_gates


def test_one_of_ibms_fakes_goes_to_the_fast_simulator():
    assert QuantumKernel(CIRCUIT, FakeManilaV2()).options.backend == "fake_manila"


def test_an_unknown_backend_is_paid_for_in_executions():
    vendor = Vendor()
    for budget in (None, 1000):
        with pytest.raises(Paused, match=r"nothing was sent.*executions"):
            QuantumKernel(CIRCUIT, vendor, budget=budget).evaluate(X)
    with pytest.raises(InputError, match="in executions"):
        QuantumKernel(CIRCUIT, vendor, budget="60s").evaluate(X)
    assert not vendor.sent
    kernel = QuantumKernel(CIRCUIT, vendor, shots=2000, budget=20_000)
    np.testing.assert_allclose(kernel.evaluate(X), EXACT, atol=0.08)
    QuantumKernel(CIRCUIT, vendor, shots=2000).evaluate(X)  # from the cache
    assert kernel.usage.executions == vendor.executions <= 20_000


def test_a_job_in_doubt_is_sent_again_only_when_it_is_given_up(qkhw):
    vendor = Vendor()
    kernel = QuantumKernel(CIRCUIT, vendor, shots=200, budget=1e5)
    vendor.fault = TimeoutError("no answer from /jobs?key=k3y0123456789abcdefghijkl")
    for _ in range(2):
        with pytest.raises(Paused, match="may have reached the device") as stop:
            kernel.evaluate(X)
        vendor.fault = None
        assert len(vendor.sent) == 1 and "k3y" not in str(stop.value)
    qkhw(*re.search("`qkhw (.*)`", str(stop.value))[1].split())
    np.testing.assert_allclose(kernel.evaluate(X), EXACT, atol=0.2)
    assert kernel.usage.executions >= vendor.executions


@pytest.mark.parametrize("can_retrieve", [True, False])
def test_a_sent_job_is_collected_after_a_restart_or_else_left_alone(can_retrieve, monkeypatch):
    monkeypatch.setattr("qkhw.scheduler.calls._LONGEST_BACKOFF", 0)
    vendor = Vendor()
    kernel = QuantumKernel(CIRCUIT, vendor, shots=200, budget=1e5)
    vendor.status = Mock(side_effect=ConnectionError)
    with pytest.raises(Paused, match="could not read a job"):
        kernel.evaluate(X)
    sent, vendor.status = vendor.executions, None
    monkeypatch.setattr(adapter, "_SENT", {})
    if can_retrieve:
        vendor.retrieve_job = lambda job_id: vendor.sent[job_id][0]
        np.testing.assert_allclose(kernel.evaluate(X), EXACT, atol=0.2)
    else:
        with pytest.raises(Paused, match="not sent again"):
            kernel.evaluate(X)
    assert vendor.executions == sent


def test_a_failed_job_is_not_repeated_and_counts_as_spent():
    vendor = Vendor()
    vendor.status = lambda: JobStatus.ERROR
    kernel = QuantumKernel(CIRCUIT, vendor, shots=200, budget=4000)
    with pytest.raises(Paused, match="failed"):
        kernel.evaluate(X)
    with pytest.raises(Paused, match="nothing was sent"):
        kernel.evaluate(X)
    assert vendor.executions <= 4000


def test_a_name_alone_leads_to_no_object():
    with pytest.raises(InputError, match="give it again"):
        QuantumKernel(CIRCUIT, "simulator:os.system#0")
    with pytest.raises(InputError, match="BackendV2"):
        QuantumKernel(CIRCUIT, noise_model())


def test_a_search_completes_in_gates_that_are_not_ibms_and_its_model_needs_the_object_again(tmp_path):
    rows, labels = make_moons(60, noise=0.1, random_state=0)
    backend = GenericBackendV2(3, ["r", "rxx"], coupling_map=[[0, 1], [1, 2]], noise_info=False)
    model = clone(QuantumKernelSVC(backend=backend, effort=0.05, shots=256)).fit(rows[:24], labels[:24])
    assert model.backend is backend and model.usage_.executions > 0
    predictions = model.predict(rows[24:])
    assert np.mean(predictions == labels[24:]) > 0.75
    model.save(path := tmp_path / "model.json")
    np.testing.assert_array_equal(
        QuantumKernelSVC.load(path, backend=backend).predict(rows[24:]), predictions
    )
    backend.set_options(shots=1, seed_simulator=7)
    with pytest.raises(InputError, match="give it again"):
        QuantumKernelSVC.load(path).predict(rows[24:])


def test_heavy_noise_on_one_qubit_or_one_direction_is_neither_evaded_nor_underrated():
    model, circuit = NoiseModel(), zz_feature_map(2)
    model.add_readout_error([[0.65, 0.35], [0.35, 0.65]], [1])
    raw = QuantumKernel(circuit, AerSimulator(noise_model=model), shots=4000).estimate(X[:2, :2]).raw
    assert raw[0, 0] == pytest.approx(0.65, abs=0.03)
    model = NoiseModel()
    model.add_quantum_error(depolarizing_error(0.2, 2), "cx", [0, 1])
    found = QuantumKernel(circuit, AerSimulator(noise_model=model), shots=40_000).evaluate(X[:, :2])
    np.testing.assert_allclose(found, qiskit_gram(circuit, X[:, :2]), atol=0.06)


def test_a_result_that_lacks_circuits_pauses_with_a_way_out(monkeypatch):
    monkeypatch.setattr("qkhw.scheduler.calls._LONGEST_BACKOFF", 0)
    vendor = Vendor()
    vendor.run = lambda circuits, shots: Vendor.run(vendor, circuits[1:], shots)
    with pytest.raises(Paused, match=r"lacks the counts.*qkhw cancel"):
        QuantumKernel(CIRCUIT, vendor, shots=200, budget=1e5).evaluate(X)
