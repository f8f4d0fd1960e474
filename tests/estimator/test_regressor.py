import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from qkhw import InputError, QuantumKernelRegressor, QuantumKernelSVC


def rows(count, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (count, 2))
    return X, 300 + 10 * (np.sin(X[:, 0]) + X[:, 1] ** 2 / 4 + 0.05 * rng.normal(size=count))


def coverage(model, X, y):
    means, deviations = model.predict(X, return_std=True)
    return np.mean(np.abs(y - means) < 1.645 * deviations)


@parametrize_with_checks([QuantumKernelRegressor(effort=0.02)])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", ["fidelity", "local", "projected"])
def test_intervals_follow_the_shots(kernel):
    (X, y), new = rows(120), rows(400, 1)
    settings = {"feature_map": "z", "kernel": kernel, "backend": "fake_fez"}
    model = QuantumKernelRegressor(**settings).fit(X, y)
    usual = model.predict(new[0], return_std=True)[1].mean()
    assert model.score(*new) > 0.9 and 0.8 < coverage(model, *new) < 0.97
    with pytest.warns(UserWarning, match="Refitted"):
        assert model.set_params(shots=16).predict(new[0], return_std=True)[1].mean() > 1.2 * usual
    assert 0.8 < coverage(model, *new) < 0.97


def test_a_saved_model_gives_the_same_intervals_in_python_and_on_the_command_line(qkhw):
    X, y = rows(60)
    model = QuantumKernelRegressor(effort=0.1, ensemble=2).fit(X, y)
    model.save("model.json")
    wanted = model.predict(X, return_std=True)
    np.testing.assert_array_equal(
        QuantumKernelRegressor.load("model.json").predict(X, return_std=True), wanted
    )
    np.savetxt("new.csv", X, delimiter=",")
    qkhw("predict", "model.json", "new.csv", "--intervals", "--output", "out.csv")
    means, deviations, low, high = np.loadtxt("out.csv", delimiter=",", skiprows=1).T
    np.testing.assert_allclose([means, deviations], wanted)
    np.testing.assert_allclose([means - low, high - means], [1.645 * deviations] * 2, rtol=1e-3)
    with pytest.raises(InputError, match="QuantumKernelRegressor"):
        QuantumKernelSVC.load("model.json")


@pytest.mark.parametrize(
    ("y", "message"), [([2.5] * 30, "every row"), (["a", "b"] * 15, "must hold numbers")]
)
def test_a_constant_or_a_text_gets_one_line(y, message):
    with pytest.raises(InputError, match=message):
        QuantumKernelRegressor().fit(rows(30)[0], y)


def test_a_code_for_missing_is_dropped_and_another_wild_label_is_named():
    X, y = rows(60)
    with pytest.warns(UserWarning, match=r"missing: y\[3\] = -999"):
        model = QuantumKernelRegressor(effort=0.1).fit(X, np.where(np.arange(60) == 3, -999, y))
    assert model.score(*rows(100, 1)) > 0.9
    with pytest.warns(UserWarning, match="dominate"):
        QuantumKernelRegressor(effort=0.1).fit(X, np.where(np.arange(60) == 3, 5321, y))


@pytest.mark.parametrize(("count", "copies"), [(12, 1), (12, 5), (20, 1)])
@pytest.mark.slow(but="12-1")
def test_the_intervals_of_a_few_rows_are_wide_enough(count, copies):
    covered = []
    for seed in range(12):
        X, y = rows(count, seed)
        X, y = np.repeat(X, copies, axis=0), np.random.default_rng(seed).normal(np.repeat(y, copies), 0.5)
        covered.append(coverage(QuantumKernelRegressor(effort=0.1).fit(X, y), *rows(200, 99)))
    assert np.mean(covered) > 0.8


@pytest.mark.filterwarnings("ignore:Refitted")
def test_intervals_hold_without_mitigation_on_a_model_that_was_moved():
    for seed in range(4):
        model = QuantumKernelRegressor(kernel="local", effort=0.2).fit(*rows(60, seed))
        assert (
            coverage(model.set_params(backend="fake_fez", shots=256, mitigation="none"), *rows(200, 9)) > 0.75
        )
