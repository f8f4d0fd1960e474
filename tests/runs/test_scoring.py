from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from qkhw.devices import load_device
from qkhw.maps import z_map
from qkhw.runs.training import model_weights
from qkhw.search import fixed_candidates
from qkhw.tasks.classification.platt import row_losses
from qkhw.tasks.classification.validation import leave_one_out_decisions
from tests.search.problems import gram_of, moons_problem, problem_of, score

PUBLISHED = {"scoring": "holdout", "C": 1.0, "scaling": "none"}


def z_candidate(problem):
    return fixed_candidates(problem, z_map(problem.features, 1))[0]


@pytest.mark.parametrize("groups", [np.arange(21), np.random.default_rng(0).integers(9, size=21)])
def test_closed_form_leave_one_out_matches_refitting(groups):
    X, y = make_blobs([14, 7], random_state=0)
    gram, weights = rbf_kernel(X), np.where(y, 21 / 14, 21 / 28)
    refitted = []
    for left_out in range(len(y)):
        rest = groups != groups[left_out]
        ridge = KernelRidge(alpha=1 / 3, kernel="precomputed")
        ridge.fit(gram[rest][:, rest] + 1, 2 * y[rest] - 1, sample_weight=weights[rest])
        refitted.append(ridge.predict(gram[[left_out]][:, rest] + 1))
    np.testing.assert_allclose(leave_one_out_decisions(gram, y, 2, 3, groups), refitted, atol=1e-9)


def test_published_score_uses_an_svm_on_the_training_rows():
    problem = moons_problem(search="ga", ga={"fitness": "penalty", "w": 40}, **PUBLISHED)
    candidate = z_candidate(problem)
    gram, y = gram_of(problem, candidate), problem.y
    machine = SVC(kernel="precomputed", class_weight="balanced").fit(gram[:40, :40], y[:40])
    accuracy = machine.score(gram[40:, :40], y[40:])
    told = score(problem, candidate, gram)
    assert told.metric("accuracy") == pytest.approx(accuracy)
    assert told.loss == pytest.approx(6 + 40 / accuracy**2)
    # Each qubit takes one pulse, where the paper counts an H and a rotation.
    assert score(problem, candidate, gram, load_device("fake_fez")).loss == pytest.approx(told.loss - 4)


def test_published_bic_sums_over_validation_rows_and_charges_each_angle():
    problem = problem_of(np.arange(80.0)[:, None], np.arange(80) % 2, search="bic", **PUBLISHED)
    candidate = replace(z_candidate(problem), angles=3)
    coin_tosses = 2 * 40 * np.log(2)
    assert score(problem, candidate, np.eye(80)).bic == pytest.approx(coin_tosses + 3 * np.log(40), rel=1e-3)


@pytest.mark.parametrize("options", [{}, {"search": "bic", **PUBLISHED}])
def test_native_cost_breaks_ties_and_a_ruined_circuit_comes_last(options):
    problem = moons_problem(**options)
    candidate = z_candidate(problem)
    gram = gram_of(problem, candidate)
    dearer = replace(candidate, feature_map=z_map(2, 2))
    cases = [(candidate, gram), (dearer, gram), (candidate, np.ones_like(gram)), (candidate, None)]
    losses = [score(problem, *case, load_device("fake_fez")).loss for case in cases]
    assert np.isfinite(losses).all()
    assert (np.diff(losses) > 0).all()


def test_repeated_rows_do_not_reward_memorising():
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.normal(size=(50, 2)), (2, 1)), np.tile(rng.integers(2, size=50), 2)
    problem = problem_of(X, y)
    assert score(problem, z_candidate(problem), rbf_kernel(X, gamma=1e6)).metric("balanced_accuracy") < 0.65


def test_many_rows_are_scored_in_blocks():
    problem = moons_problem(700)
    assert score(problem, z_candidate(problem), rbf_kernel(problem.X, gamma=2)).metric("accuracy") > 0.93


def test_a_device_gets_no_huge_C():
    faint = rbf_kernel(moons_problem().X, gamma=2) / 100
    problem = moons_problem()
    exact, noisy = (score(problem, z_candidate(problem), faint, on) for on in (None, load_device("fake_fez")))
    assert noisy.C <= 30 < exact.C


def test_model_weights_follow_bic():
    problem = moons_problem()
    one = replace(score(problem, z_candidate(problem), None), bic=5000.0)
    np.testing.assert_allclose(model_weights([one, replace(one, bic=5000 + 2 * np.log(3))]), [0.75, 0.25])


def test_a_fixed_map_is_tried_unscaled_unless_a_scaling_is_given():
    def scalings(**options):
        return [one.scaling.name for one in fixed_candidates(moons_problem(**options), z_map(2, 1))]

    assert "none" in scalings()
    assert scalings(scaling="pi") == ["pi"]


def test_a_rare_class_weighs_as_much_as_a_common_one_but_adds_no_evidence():
    y = np.repeat([0, 1], [90, 10])
    effective_rows = 4 / (1 / 90 + 1 / 10)
    assert row_losses(np.zeros((2, 100)), y).sum() == pytest.approx(effective_rows * np.log(2))
