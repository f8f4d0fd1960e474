"""Overlaps of maps in unconnected groups: their separate counts, their factors and their landmarks."""

from dataclasses import replace

import numpy as np
import pytest

from qkhw.devices import choose_tiles, load_device
from qkhw.kernels import DeviceMeter, GramRequest
from qkhw.kernels.fidelity import kernel as fidelity
from qkhw.kernels.fidelity import overlap_program
from qkhw.kernels.fidelity.states import FidelityOfStates
from qkhw.maps import Angle, FeatureMap, Gate
from qkhw.maps.layering import relabelled
from qkhw.maps.qiskit_io import to_qiskit
from qkhw.options import MeasureOptions
from qkhw.scheduler import Scheduler
from tests.circuits import qiskit_gram
from tests.recording import FIDELITY, Recording, measured

X = [Angle.feature(at) for at in range(4)]
TURNS = tuple(Gate("ry", (at,), X[at]) for at in range(4))
APART = FeatureMap(4, 4, TURNS)
PAIRED = FeatureMap(4, 4, (*TURNS, Gate("cx", (0, 1)), Gate("rx", (0,), X[1]), Gate("rz", (1,), X[0])))
ROWS, NEW = np.random.default_rng(0).normal(size=(2, 80, 4)) * 0.8
BETWEEN = np.triu_indices(len(ROWS), 1)
both = pytest.mark.parametrize("feature_map", [APART, PAIRED], ids=["apart", "paired"])


def distance(first, second):
    return np.sqrt(np.mean((first - second) ** 2))


def measure(store, backend, request):
    with Scheduler(store, backend) as scheduler:
        run = store.runs.create("kernel", {}, "running")
        meter = DeviceMeter(scheduler, backend.device(), MeasureOptions(), 0, run, lambda *_: None)
        return meter.grams("kernel", [request])[0]


def test_unconnected_groups_fill_the_chip_without_sharing_a_qubit():
    device = load_device("fake_fez")
    for feature_map in (APART, PAIRED):
        tiles = choose_tiles(device, overlap_program(feature_map, device).shape)
        assert len(tiles) >= 34 and len({qubit for tile in tiles for qubit in tile}) == 4 * len(tiles)


@both
def test_separate_counts_are_unbiased_and_steadier_than_the_count_of_all_zeros(store, feature_map):
    gram = measure(store, Recording(), GramRequest(FIDELITY, feature_map, ROWS, None, 16))
    exact = qiskit_gram(to_qiskit(feature_map), ROWS)[BETWEEN]
    errors = gram.values[BETWEEN] - exact
    assert abs(errors.mean()) < 0.01
    assert errors.std() == pytest.approx(np.sqrt(np.mean(gram.errors[BETWEEN] ** 2)), rel=0.15)
    assert errors.std() < 0.95 * np.sqrt(np.mean(exact * (1 - exact)) / 16)


@both
def test_factors_remove_most_noise_as_forecast_and_landmarks_give_all_of_a_new_row(store, feature_map):
    backend, request = Recording(), GramRequest(FIDELITY, feature_map, ROWS, None, 128)
    gram, exact = (
        measure(store, backend, request),
        qiskit_gram(to_qiskit(feature_map), np.vstack([ROWS, NEW])),
    )
    known, new = exact[: len(ROWS), : len(ROWS)], exact[len(ROWS) :, : len(ROWS)]
    error = distance(FIDELITY.repaired(gram).matrix, known)
    assert error < 0.6 * distance(gram.values, known)
    assert (
        0.6 < error / distance(FIDELITY.forecast(request, backend.device()).drawn(128, 1).values, known) < 1.6
    )
    landmarks = FIDELITY.landmarks(gram.expectations)
    found = measure(
        store, backend, GramRequest(FIDELITY, feature_map, NEW, ROWS, 256, "", gram.expectations, landmarks)
    )
    assert backend.jobs[-1].pubs[0].rows[..., 0].size < 1.1 * len(NEW) * len(landmarks) < len(NEW) * len(ROWS)
    assert distance(found.values, new) < 2 * error


@pytest.mark.parametrize("kernel", [FIDELITY, FidelityOfStates()], ids=["overlap", "states"])
def test_a_decisions_variance_is_that_of_repeated_measurements(store, kernel):
    backend, weights = Recording(), np.random.default_rng(1).normal(size=(len(ROWS), 1))
    columns = measure(store, backend, GramRequest(kernel, PAIRED, ROWS, None, 512)).expectations
    request = GramRequest(kernel, PAIRED, NEW, ROWS, 64, "", columns, kernel.landmarks(columns))
    first, second = (measure(store, backend, request._replace(experiment=name)) for name in "ab")
    scatter = np.mean(((first.values - second.values) @ weights) ** 2) / 2
    assert scatter == pytest.approx(kernel.decision_variances(first, weights, columns).mean(), rel=0.45)


def test_counts_of_the_whole_tile_from_an_earlier_release_still_serve(store, monkeypatch):
    backend, rows = Recording(), ROWS[:12]
    with monkeypatch.context() as earlier:
        earlier.setattr(
            fidelity, "overlap_program", lambda *given: replace(overlap_program(*given), groups=())
        )
        then = measured(store, backend, APART, rows, 1024)
    now = measured(store, backend, APART, rows, 1024)
    assert len(backend.jobs) == 1 and now.expectations is None
    np.testing.assert_array_equal(now.values, then.values)
    topped_up = measured(store, backend, APART, rows, 4096)
    assert backend.jobs[-1].shots == 3072
    assert distance(topped_up.values, qiskit_gram(to_qiskit(APART), rows)) < 0.02


@pytest.mark.parametrize("kernel", [FIDELITY, FidelityOfStates()], ids=["overlap", "states"])
def test_without_noise_new_rows_meet_the_columns_as_they_were_measured(store, kernel):
    shuffled = FeatureMap(5, 4, relabelled(PAIRED.gates, [2, 0, 9, 3, 1]))
    columns = measure(store, Recording(), GramRequest(kernel, shuffled, ROWS, None, 16)).expectations
    request = GramRequest(kernel, shuffled, NEW, ROWS, 100_000, "", columns, kernel.landmarks(columns))
    found, exact = measure(store, Recording("depolarizing:0"), request).values, kernel.exact(request).values
    assert (
        distance(found, exact)
        < 0.003
        < 0.01
        < distance(found, kernel.exact(request._replace(column_expectations=None)).values)
    )


def test_copies_of_a_row_add_no_evidence_and_a_new_copy_gets_the_same_entries(store):
    backend, rows = Recording(), np.tile(ROWS[:15], (6, 1))
    request = GramRequest(FIDELITY, APART, rows, None, 16)
    gram, exact = measure(store, backend, request), qiskit_gram(to_qiskit(APART), rows)
    trained_on = FIDELITY.repaired(gram).matrix
    forecast = FIDELITY.forecast(request, backend.device())
    forecast_error = np.mean([distance(forecast.drawn(16, draw).values, exact) for draw in range(5)])
    assert 0.6 < distance(trained_on, exact) / forecast_error < 1.6
    landmarks, new = FIDELITY.landmarks(gram.expectations), np.vstack([NEW[:2], ROWS[:15]])
    request = GramRequest(FIDELITY, APART, new, rows, 16, "", gram.expectations, landmarks)
    for found in (measure(store, backend, request), FIDELITY.exact(request)):
        np.testing.assert_allclose(found.values[2:], trained_on[:15])
