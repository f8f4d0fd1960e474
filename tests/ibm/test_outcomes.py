"""Every bit that a device gave is kept, and exported with what it measured."""

import numpy as np
import pandas as pd
import pytest
from ibm_quantum_schemas.common import CompressedTensorModel

from qkhw import QuantumKernel
from qkhw.maps import Angle, FeatureMap, Gate
from qkhw.store import Store
from tests.ibm.commands import RUN, qkhw, qkhw_json, write_table


def exported(*run):
    qkhw("export", *run, "-o", "out")
    return pd.read_csv("out/outcomes.csv"), np.load("out/outcomes.npz"), np.load("out/gram.npz")


def bits_of(arrays, circuit):
    """As (rows, shots, tiles, positions), by the manual's recipe."""
    bits = np.unpackbits(arrays[f"{circuit.circuit}_bits"], axis=-1, bitorder="little")
    return bits[..., : circuit.tiles * circuit.width].reshape(circuit.rows, circuit.shots, circuit.tiles, -1)


def test_the_export_holds_exactly_the_bits_that_the_service_sent(standin):
    write_table(features=3)
    first = qkhw_json(*RUN, "--no-twirling")["run_id"]
    sent = [
        CompressedTensorModel(**item["results"]["outcome"]).to_numpy()
        for job in standin.ledger.jobs
        for item in job.result["data"]
    ]
    assert qkhw_json(*RUN, "--no-twirling")["usage"]["executions"] == 0
    for run in ([first], []):  # the second read them from the cache
        index, arrays, _ = exported(*run)
        assert list(index.measures) == ["overlap", "readout calibration"] * 2
        for circuit, bits in zip(index.itertuples(), sent, strict=True):
            np.testing.assert_array_equal(bits_of(arrays, circuit).reshape(bits.shape), bits)
    assert (bits_of(arrays, index.iloc[0]).sum(axis=-1) > 1).any()


def test_the_raw_matrix_can_be_rebuilt_from_the_export():
    qkhw(*RUN)
    index, arrays, gram = exported()
    zeros, is_entry = (~bits_of(arrays, index.iloc[0]).any(axis=-1)).mean(axis=1), arrays["0_is_entry"]
    first, second = arrays["0_table_rows"][arrays["0_inputs"][is_entry]].T
    assert len(first) == 14 * 13 / 2
    np.testing.assert_allclose(gram["raw"][first, second], zeros[is_entry])


@pytest.mark.slow
def test_projected_values_can_be_rebuilt_from_the_export():
    write_table(features=3)  # all pairs are coupled, so routing moves the qubits
    qkhw(*RUN, "--kernel", "projected", "--mitigation", "none")
    index, arrays, gram = exported()
    for axis, circuit in enumerate(index[:3].itertuples()):
        assert circuit.measures == f"{'XYZ'[axis]} basis"
        own = {name: arrays[f"{axis}_{name}"] for name in ("is_entry", "inputs", "table_rows", "map_qubits")}
        values = 1 - 2 * bits_of(arrays, circuit).mean(axis=1)[own["is_entry"]]
        rows = own["table_rows"][own["inputs"][own["is_entry"], 0]]
        np.testing.assert_allclose(gram["expectations"][rows][:, own["map_qubits"], axis], values, atol=1e-12)


def test_bits_take_little_more_room_than_they_must_and_go_with_their_counts(standin):
    qkhw(*RUN, "--shots", 2000)
    measured = sum(
        item.rows * 2000 * len(item.measured) for job in standin.ledger.jobs for item in job.program.items
    )
    qkhw("export", "-o", "archive"), qkhw("export", "-o", "archive")
    with Store() as store:
        ((size,),) = store.query("SELECT total(length(packed)) FROM bits")
        assert 0 < size < 1.2 * measured / 8
        assert qkhw_json("cache", "info")["backends"][0]["bytes"] > size
        qkhw("cache", "prune")
        assert store.query("SELECT 1 FROM bits")
        qkhw("cache", "prune", "--paid", "--yes")
        assert not store.query("SELECT 1 FROM bits")
    assert "outcomes" not in qkhw("export", "-o", "out").stdout
    assert "shots from a device" in qkhw("export", "-o", "archive", status=2).stderr
    assert len(np.load("archive/outcomes.npz")["0_bits"])


@pytest.mark.parametrize("kernel", ["fidelity", "projected"])
def test_a_map_that_lies_on_a_branching_tile_is_measured(kernel):
    layer = [Gate("ry", (qubit,), Angle.feature(qubit)) for qubit in range(4)]
    star = FeatureMap(4, 4, (*layer, *(Gate("cz", (0, leaf)) for leaf in (1, 2, 3)), *layer))
    rows = np.random.default_rng(0).random((3, 4))
    found, exact = (
        QuantumKernel(star, backend, kernel=kernel, budget="60s", tiles=1).evaluate(rows)
        for backend in ("ibm_smallcz", "exact")
    )
    np.testing.assert_allclose(found, exact, atol=0.12)


def test_a_tile_that_reads_at_random_is_noticed_without_a_diagonal(standin):
    turns = FeatureMap(2, 2, tuple(Gate("ry", (qubit,), Angle.feature(qubit)) for qubit in range(2)))
    rows = np.random.default_rng(0).random((12, 2))

    def expectations(backend, shift=0):
        return QuantumKernel(turns, backend, kernel="projected", budget="60s").expectations(rows + shift)

    expectations("ibm_smallcz", 1)
    standin.chips["ibm_smallcz"].bad_qubits = {standin.ledger.jobs[0].program.items[0].measured[0]}
    np.testing.assert_allclose(expectations("ibm_smallcz"), expectations("exact"), atol=0.15)
    assert len(standin.ledger.jobs) == 3
