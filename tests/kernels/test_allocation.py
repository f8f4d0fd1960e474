import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

from qkhw.kernels.allocation import thinned, two_looks, unsure_rows
from qkhw.kernels.fidelity import exact_gram
from qkhw.kernels.pair_forecast import PairForecast
from qkhw.kernels.repair import denoised, noise_floor, repaired
from qkhw.maps import z_map
from qkhw.runs.racing import race
from qkhw.search import Score, ScoredCandidate
from qkhw.tasks.classification import Classification

rng = np.random.default_rng(0)
SMOOTH = exact_gram(z_map(2, 1), rng.uniform(0, 1, size=(120, 2)))
NOISE = np.triu(rng.normal(scale=0.05, size=SMOOTH.shape), 1)
NOISE += NOISE.T


def test_repair_gives_a_real_symmetric_semidefinite_matrix_and_leaves_one_alone():
    fixed = repaired(SMOOTH + NOISE).matrix
    assert fixed.dtype == float
    np.testing.assert_array_equal(fixed, fixed.T)
    assert np.linalg.eigvalsh(fixed).min() >= -1e-10
    valid = 0.7 * np.eye(5) + 0.3
    np.testing.assert_array_equal(repaired(valid).matrix, valid)


def test_the_floor_is_the_edge_of_the_noise_and_cutting_there_beats_clipping():
    errors = np.full(SMOOTH.shape, 0.05)
    assert noise_floor(errors) == pytest.approx(np.linalg.eigvalsh(NOISE).max(), rel=0.1)
    cut, clipped = denoised(SMOOTH + NOISE, errors).matrix, repaired(SMOOTH + NOISE).matrix
    assert np.linalg.norm(cut - SMOOTH) < 0.6 * np.linalg.norm(clipped - SMOOTH)


def test_thinned_columns_decide_as_well_for_the_same_shots():
    repair = denoised(SMOOTH + NOISE, np.full(SMOOTH.shape, 0.05))
    weights = repair.projected(np.random.default_rng(1).normal(size=(120, 1)))
    columns, refitted = thinned(repair.matrix, weights, 0.01)
    bias = np.mean((repair.matrix[:, columns] @ refitted - repair.matrix @ weights) ** 2)
    assert len(columns) < 120
    assert bias + 0.01 * len(columns) / 120 * (refitted**2).sum() < 0.01 * (weights**2).sum()


def test_a_second_look_at_the_unsure_rows_keeps_the_mean_shots():
    chances = np.linspace(0.01, 0.99, 100)
    unsure, (first, second) = (
        unsure_rows(Classification(("a", "b")).doubt(np.column_stack([chances, 1 - chances]))),
        two_looks(64),
    )
    assert abs(chances[unsure] - 0.5).max() < 0.13
    assert (100 * first + len(unsure) * (second - first)) / 100 == 64


def test_a_race_gives_the_full_shots_only_to_the_best():
    rounds = []

    def judge(entrants, shots):
        rounds.append((shots[0], len(entrants)))
        return [ScoredCandidate(each, Score(abs(each - 5), 0, 0, 1, {})) for each in entrants]

    assert race(range(8), 256, judge)[0][0] == 5
    assert rounds == [(64, 8), (256, 2)]


def test_a_concentrated_kernel_needs_far_more_shots():
    rows = np.random.default_rng(0).uniform(0, np.pi, size=(40, 30))
    assert PairForecast(exact_gram(z_map(30, 1), 0.1 * rows), 0, 0.8, 0.8).shots_needed() <= 128
    assert PairForecast(exact_gram(z_map(30, 1), rows), 0, 0.8, 0.8).shots_needed() > 4096


@pytest.mark.parametrize(("spread", "error"), [(0.3, 0.03), (1.0, 0.03), (1.0, 0.0001)])
def test_a_large_matrix_is_denoised_as_well_as_by_all_its_eigenvalues(spread, error):
    rng = np.random.default_rng(0)
    exact = rbf_kernel(rng.normal(0, spread, (600, 3)))
    noise = np.triu(rng.normal(0, error, exact.shape), 1)
    measured, errors = exact + noise + noise.T, np.full(exact.shape, error)
    values, vectors = np.linalg.eigh(measured)
    reference = (vectors * values * (values > noise_floor(errors))) @ vectors.T
    found = denoised(measured, errors).matrix
    assert np.linalg.norm(found - exact) < 1.1 * np.linalg.norm(reference - exact)
