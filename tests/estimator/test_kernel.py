import asyncio

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import zz_feature_map
from sklearn.svm import SVC

from qkhw import InputError, Paused, QuantumKernel
from tests.circuits import qiskit_gram

CIRCUIT = zz_feature_map(4, reps=1, entanglement="linear")
X = np.random.default_rng(0).uniform(0, 3, size=(20, 4))
EXACT = qiskit_gram(CIRCUIT, X)


def test_the_same_seed_repeats_and_another_differs(tmp_path):
    first, again, other = (
        QuantumKernel(CIRCUIT, seed=seed, store=tmp_path / name).evaluate(X)
        for seed, name in [(1, "a"), (1, "b"), (2, "a")]
    )
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_a_repeat_buys_nothing_and_twice_the_shots_buy_the_difference():
    bought = []
    for shots in (500, 500, 1000):
        kernel = QuantumKernel(CIRCUIT, shots=shots)
        kernel.evaluate(X)
        bought.append(kernel.usage.executions)
    assert bought == [bought[0], 0, bought[0]]
    assert bought[0] > 0


@pytest.mark.parametrize("tiles", [1, None])
def test_default_mitigation_cuts_the_error_five_times_at_high_shots(tiles):
    raw, mitigated = (
        QuantumKernel(CIRCUIT, shots=200_000, tiles=tiles, mitigation=m).evaluate(X) for m in ("none", None)
    )
    assert 5 * np.linalg.norm(mitigated - EXACT) < np.linalg.norm(raw - EXACT)


def test_a_square_block_is_never_taken_for_a_training_matrix():
    kernel = QuantumKernel(CIRCUIT, shots=4000)
    np.testing.assert_allclose(kernel.evaluate(X[:10], X[10:]), EXACT[:10, 10:], atol=0.05)
    assert np.linalg.eigvalsh(QuantumKernel(CIRCUIT, shots=8).evaluate(X)).min() >= -1e-10


@pytest.mark.parametrize("engine", ["fast", "aer"])
def test_twelve_features_with_one_idle_agree_between_sampled_and_exact(engine):
    parameters, circuit = [Parameter(f"x{index}") for index in range(12)], QuantumCircuit(3)
    circuit.rz(parameters[4], 0)
    for index, parameter in enumerate(parameters):
        if index != 4:
            circuit.ry((index + 1) / 9 * parameter, index % 3)
            circuit.crx(0.1 * parameter, index % 3, (index + 1) % 3)
    rows = np.random.default_rng(0).normal(scale=0.6, size=(4, 12))
    found = QuantumKernel(
        circuit, "depolarizing:0", engine=engine, shots=20_000, tiles=1, mitigation="none"
    ).evaluate(rows)
    np.testing.assert_allclose(found, qiskit_gram(circuit, rows, parameters), atol=0.015)


def test_aer_takes_over_where_density_matrices_get_too_large():
    circuit, rows = zz_feature_map(11, reps=1, entanglement="linear"), np.pi + X[:3, :1] * np.full(11, 0.1)
    found = QuantumKernel(circuit, "depolarizing:0.001", shots=300, tiles=1).evaluate(rows)
    np.testing.assert_allclose(found, qiskit_gram(circuit, rows), atol=0.12)


def test_a_budget_covers_all_calls_and_refuses_before_spending():
    kernel = QuantumKernel(CIRCUIT, shots=100, budget=4000)
    kernel.evaluate(X)
    spent = kernel.usage.executions
    with pytest.raises(Paused, match="nothing was sent"):
        kernel.evaluate(X + 1, X)
    kernel.evaluate(X)
    assert 0 < kernel.usage.executions == spent <= 4000


def test_it_works_in_a_running_event_loop_and_as_an_svc_kernel():
    async def cell():
        return SVC(kernel=QuantumKernel(CIRCUIT, shots=4000), C=100).fit(X, X[:, 0] > 1.5).predict(X)

    np.testing.assert_array_equal(asyncio.run(cell()), X[:, 0] > 1.5)


@pytest.mark.parametrize("rows", [X[:, :3], X * np.nan, [["a"] * 4], X[:0]])
def test_bad_rows_are_refused(rows):
    with pytest.raises(InputError):
        QuantumKernel(CIRCUIT, "exact").evaluate(rows)
