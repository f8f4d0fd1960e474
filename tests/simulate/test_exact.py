import errno
import subprocess
import sys

import numpy as np
import pytest

from benchmarks.workloads import layered_circuit, two_layers
from qkhw.kernels.fidelity import exact_gram
from qkhw.maps import z_map, zz_map
from qkhw.maps.qiskit_io import from_qiskit
from qkhw.simulate import compiling, mps, short_chains, statevector
from tests.circuits import qiskit_gram, random_map


@pytest.mark.parametrize("qubits", [1, 2, 3, 5])
def test_exact_kernels_match_statevector(qubits):
    rng = np.random.default_rng(qubits)
    for _ in range(40):
        feature_map = random_map(rng, qubits, gates=rng.integers(1, 25))
        rows = rng.normal(size=(5, 3))
        expected = qiskit_gram(feature_map.to_qiskit(), rows)
        np.testing.assert_allclose(exact_gram(feature_map, rows), expected, rtol=0, atol=1e-10)
        np.testing.assert_allclose(exact_gram(feature_map, rows[:2], rows), expected[:2], rtol=0, atol=1e-10)


def test_blocks_of_rows_join_up(monkeypatch):
    rows = np.random.default_rng(0).normal(size=(37, 3))
    monkeypatch.setattr(statevector, "_AMPLITUDES_AT_ONCE", 8 * 20)
    np.testing.assert_allclose(
        exact_gram(zz_map(3), rows), qiskit_gram(zz_map(3).to_qiskit(), rows), atol=1e-10
    )


def test_a_hundred_points_take_a_hundred_state_preparations(monkeypatch):
    prepared, prepare = [], statevector._states
    monkeypatch.setattr(statevector, "_states", lambda *a: prepared.append(len(a[2])) or prepare(*a))
    exact_gram(zz_map(4), np.random.default_rng(0).normal(size=(100, 4)))
    assert prepared == [100]


def test_unconnected_qubits_are_simulated_apart():
    rows = np.random.default_rng(0).normal(scale=0.1, size=(4, 60))
    expected = np.prod(np.cos(rows[:, None] - rows[None]) ** 2, axis=2)
    np.testing.assert_allclose(exact_gram(z_map(60, reps=1), rows), expected, atol=1e-12)


@pytest.mark.parametrize("is_compiled", [False, True])
def test_numpy_and_the_compiled_loops_give_the_same_overlaps(is_compiled, monkeypatch):
    rows = np.random.default_rng(0).normal(size=(20, 5))
    for module in (statevector, mps):
        monkeypatch.setattr(module, "is_worth_loading", lambda seconds: is_compiled)
    np.testing.assert_allclose(
        exact_gram(zz_map(5), rows), qiskit_gram(zz_map(5).to_qiskit(), rows), atol=1e-10
    )
    expected = qiskit_gram((chain := zz_map(5, 1, "linear")).to_qiskit(), rows)
    np.testing.assert_allclose(mps.squared_overlaps(chain, rows).values, expected, atol=1e-10)
    np.testing.assert_allclose(mps.squared_overlaps(chain, rows[:3], rows).values, expected[:3], atol=1e-10)


@pytest.mark.parametrize("qubits", [1, 7, 10, 11, 13, 15])
def test_short_chains_match_qiskit_whole_and_by_halves(qubits, monkeypatch):
    monkeypatch.setattr(mps, "is_worth_loading", lambda seconds: False)
    monkeypatch.setattr(short_chains, "_NUMBERS_IN_CACHE", 1)  # several blocks
    rng = np.random.default_rng(qubits)
    rows = rng.normal(scale=0.15, size=(9, qubits))
    for circuit in (layered_circuit(qubits, rng.random((3, qubits))), two_layers(qubits)):
        chain, expected = from_qiskit(circuit), qiskit_gram(circuit, rows)
        np.testing.assert_allclose(mps.squared_overlaps(chain, rows).values, expected, atol=1e-10)
        np.testing.assert_allclose(exact_gram(chain, rows[:5], rows), expected[:5], atol=1e-10)


def test_in_a_run_the_choice_of_loop_depends_on_the_work_alone(monkeypatch):
    monkeypatch.setattr(compiling, "_is_repeatable", False)
    compiling.choose_repeatably()
    assert compiling.is_worth_loading(1.0)
    assert not any(compiling.is_worth_loading(1e-3) for _ in range(1000))
    with compiling.repeated_work():
        assert compiling.is_worth_loading(1e-9)
    assert not compiling.is_worth_loading(1e-9)


def test_a_loop_runs_although_its_cache_cannot_be_written(monkeypatch):
    def full_disk(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("numba.core.caching.Cache.save_overload", full_disk)
    monkeypatch.setattr("numba.core.caching.Cache.load_overload", lambda *arguments: None)
    assert compiling.compiled()(lambda number: 2 * number)(21) == 42


def test_a_small_exact_matrix_loads_no_large_library():
    script = """
import sys
from qiskit.circuit.library import zz_feature_map
from qkhw import QuantumKernel
QuantumKernel(zz_feature_map(3), "exact").evaluate([[0, 1, 2], [1, 1, 1]])
print(*sorted({"numba", "pandas", "sklearn", "scipy.linalg", "qiskit_aer"} & set(sys.modules)), end="")
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout == b""
