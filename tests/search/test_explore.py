import json
import tomllib
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError
from sklearn.datasets import make_blobs

from qkhw.data import DataOptions, prepare
from qkhw.kernels.fidelity import exact_gram
from qkhw.maps import Angle, FeatureMap, Gate
from qkhw.options import SearchOptions
from qkhw.search import Exploration, StopSearch, explore, fixed_candidates
from qkhw.search.pruning import prune
from qkhw.tasks.classification.classifier import fit_classifier
from qkhw.tasks.classification.metrics import accuracy_report
from tests.search.problems import ExactEvaluator, gram_of, moons_problem, problem_of, score

PRESETS = Path(__file__).parents[2] / "jobs"
PUBLISHED = {"scoring": "holdout", "C": 1.0, "scaling": "none"}


def explored(problem):
    evaluate = ExactEvaluator(problem)
    return explore(problem, evaluate), evaluate


def held_out_report(problem, X_test, y_test):
    winner = explored(problem)[0].finalists[0]
    classifier = fit_classifier(gram_of(problem, winner), problem.y)
    kernel_rows = exact_gram(winner.feature_map, winner.inputs(X_test), winner.inputs(problem.X))
    predicted = classifier.outputs(kernel_rows).argmax(axis=1)
    return accuracy_report(y_test, predicted, problem.y.max() + 1)


def test_the_result_follows_from_the_seed_and_survives_json():
    first, again, other = (explored(moons_problem(seed=seed))[0] for seed in (0, 0, 1))
    assert first == again != other
    assert Exploration.from_json(json.loads(json.dumps(first.to_json()))) == first
    assert first.to_json()["history"][0]["candidate"] == first.history[0].candidate.to_json()


def test_both_searches_share_batches_and_finalists():
    found, evaluate = explored(moons_problem())
    assert {candidate.search for candidate in evaluate.batches[1]} == {"bic", "ga"}
    assert {candidate.search for candidate in found.finalists} == {"bic", "ga"}
    assert len({candidate.key for candidate in found.finalists}) == 8
    asked = [candidate for batch in evaluate.batches for candidate in batch]
    assert found.scored == len(asked) == len(set(asked))
    for (_, cheaper), (_, dearer) in pairwise(found.front):
        assert cheaper.cost < dearer.cost
        assert cheaper.metric("balanced_accuracy") < dearer.metric("balanced_accuracy")


def test_a_large_ensemble_gets_as_many_finalists():
    assert len(explored(moons_problem(40, ensemble=12))[0].finalists) == 12


def test_progress_reaches_its_total():
    problem, reports = moons_problem(30), {}
    explore(problem, ExactEvaluator(problem), lambda name, *counts: reports.update({name: counts}))
    assert reports.keys() == {"bic", "ga"}
    assert all(done == total for done, total in reports.values())


def test_a_measured_search_is_short_and_measures_survivors_again():
    found, evaluate = explored(moons_problem(200, measures_all=True))
    assert len(evaluate.batches) <= 15
    assert max(map(len, evaluate.batches)) <= 40
    assert found.scored <= 350
    assert len(set(evaluate.batches[2]) & set(evaluate.batches[3])) >= 3


@pytest.mark.parametrize("affordable", [0, 2])
def test_a_stopped_search_still_has_finalists(affordable):
    problem = moons_problem()
    evaluate = ExactEvaluator(problem)

    def until_the_budget_ends(candidates):
        if len(evaluate.batches) == affordable:
            raise StopSearch
        return evaluate(candidates)

    found = explore(problem, until_the_budget_ends)
    assert found.finalists
    assert found.scored == sum(map(len, evaluate.batches))


def test_a_device_that_ruins_everything_still_leaves_a_finalist():
    problem = moons_problem(30)
    assert explore(problem, lambda batch: [score(problem, one, None) for one in batch]).finalists


def test_a_given_scaling_is_kept():
    _, evaluate = explored(moons_problem(40, scaling="pi"))
    assert {candidate.scaling.name for batch in evaluate.batches for candidate in batch} == {"pi"}


@pytest.mark.parametrize(
    ("rows", "features", "qubits", "classes"), [(2, 1, 1, 2), (9, 5, 2, 3), (20, 2, 3, 4)]
)
@pytest.mark.parametrize("options", [{}, {"bic": {"steps": "layers", "L": 1}, **PUBLISHED}])
def test_odd_shapes(rows, features, qubits, classes, options):
    X, y = make_blobs(rows, n_features=features, centers=classes, random_state=0)
    problem = problem_of(X, y, train=max(classes, rows // 2), qubits=qubits, **options)
    winner = explored(problem)[0].finalists[0]
    assert (winner.feature_map.qubits, winner.feature_map.features) == (qubits, features)


def test_the_default_finds_a_fast_period_beside_a_useless_feature():
    X = np.random.default_rng(0).uniform(0, 10, (660, 2))
    y = (np.sin(5 * X[:, 0]) > 0).astype(int)
    problem = problem_of(X[:160], y[:160], search="bic")
    assert held_out_report(problem, X[160:], y[160:])["balanced_accuracy"] > 0.9


def test_the_default_solves_three_feature_ad_hoc_data():
    data = prepare(DataOptions(data="adhoc3"))
    X, y = np.vstack([data.train.X, data.validation.X]), np.concatenate([data.train.y, data.validation.y])
    assert held_out_report(problem_of(X, y, effort=0.2), data.test.X, data.test.y)["balanced_accuracy"] > 0.95


def test_random_labels_give_chance_and_an_early_stop():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(600, 3)), rng.integers(2, size=600)
    problem = problem_of(X[:100], y[:100], search="bic")
    low, high = held_out_report(problem, X[100:], y[100:])["interval"]
    assert low < 0.5 < high
    assert explored(problem)[0].history[-1].step < problem.options.bic.L


@pytest.mark.parametrize("tuning", [{"M": 2}, {"tune_winner": True}])
def test_tuning_improves_on_untuned_layers(tuning):
    X = np.random.default_rng(0).uniform(0, 4, (80, 1))
    y = (np.sin(4.8 * X[:, 0]) > 0).astype(int)

    def best_bic(**settings):
        bic = {"steps": "layers", "K": 2, "L": 1, **settings}
        return explored(problem_of(X, y, search="bic", bic=bic, **PUBLISHED))[0].history[-1].score.bic

    assert best_bic(**tuning) < best_bic() - 10


def test_pruning_leaves_the_one_gate_that_matters():
    X = np.random.default_rng(0).uniform(-1, 1, (60, 2))
    problem = problem_of(X, (X[:, 0] > 0).astype(int), search="ga", ga={"fitness": "penalty"}, **PUBLISHED)
    needed, noise = Gate("ry", (0,), Angle.feature(0)), Gate("rx", (1,), Angle.feature(1))

    def propose(feature_map):
        return fixed_candidates(problem, feature_map)[0]

    evaluate = ExactEvaluator(problem)
    start = propose(FeatureMap(2, 2, (needed, Gate("cx", (0, 1)), noise)))
    pruning, seen = prune(problem, (start, evaluate([start])[0]), propose, step=1), []
    batch = next(pruning)
    with pytest.raises(StopIteration):
        while True:
            scores = evaluate(batch.candidates)
            seen += zip(batch.candidates, scores, strict=True)
            batch = pruning.send(scores)
    assert min(seen, key=lambda scored: scored[1].loss)[0].feature_map.gates == (needed,)


def preset(path):
    settings = tomllib.loads(path.read_text())
    data = DataOptions(
        **{key: settings.pop(key) for key in DataOptions.model_fields.keys() & settings.keys()}
    )
    del settings["backend"]
    return data, SearchOptions(**settings)


def test_every_preset_is_valid():
    paths = [*PRESETS.glob("chen-chern*.toml"), *PRESETS.glob("torabian-krems*.toml")]
    assert paths
    assert not any(preset(path)[1].refit for path in paths)


@pytest.mark.parametrize("name", ["chen-chern-moons", "chen-chern-moons-pareto"])
@pytest.mark.slow
def test_the_genetic_presets_reach_the_papers_moons_result(name):
    data_options, options = preset(PRESETS / f"{name}.toml")
    data = prepare(data_options)
    X, y = np.vstack([data.train.X, data.validation.X]), np.concatenate([data.train.y, data.validation.y])
    found, evaluate = explored(problem_of(X, y, train=40, options=options))
    [winner] = evaluate(found.finalists[:1])
    assert winner.metric("accuracy") == 1
    assert winner.cost <= 4


@pytest.mark.parametrize(
    "options",
    [{"scaling": "log"}, {"C": 0}, {"bic": {"K": 2, "M": 3}}, {"ga": {"population": 4}}, {"ga": {"flip": 1}}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(ValidationError):
        SearchOptions(**options)
