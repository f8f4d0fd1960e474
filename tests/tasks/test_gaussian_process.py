"""The likelihood and the variances against scikit-learn's Gaussian process, and the fitted weights."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.metrics.pairwise import rbf_kernel

from qkhw.tasks import KnownRows, Noise, Regression
from qkhw.tasks.relevance import likelihood_slopes, relevance

C = 100.0


def sample(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 2))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] + 0.1 * rng.normal(size=rows)


def test_the_score_is_the_marginal_likelihood_at_the_likeliest_amplitude():
    X, y = sample(60)
    found = Regression().validate(
        rbf_kernel(X, gamma=0.5), KnownRows(X, y, 30), C=C, is_noisy=False, by_holdout=False
    )
    shape = RBF(1.0, "fixed") + ConstantKernel(1.0, "fixed") + WhiteKernel(1 / C, "fixed")
    process = GaussianProcessRegressor(ConstantKernel() * shape, alpha=0, normalize_y=True).fit(X, y)
    assert found.nll == pytest.approx(-process.log_marginal_likelihood(), abs=1e-5)


def fitted(X, y, groups=None):
    task, gram, training = (
        Regression(),
        rbf_kernel(X, gamma=0.5),
        KnownRows(X, y, len(y), 0, groups).training(True, C),
    )
    head = task.fit(gram, training)
    return task.on_columns(head, gram, training, np.arange(len(y)), head.weights, Noise())


def test_the_variance_grows_as_the_processs_own_does():
    (X, y), new = sample(80), 2 * sample(30, 1)[0]
    head = fitted(X, y)
    shape = RBF(1.0, "fixed") + ConstantKernel(1.0, "fixed")
    means, deviations = (
        GaussianProcessRegressor(shape, alpha=1 / C).fit(X, y - y.mean()).predict(new, return_std=True)
    )
    wanted = np.column_stack([means + y.mean(), head.variance + head.growth * deviations**2])
    np.testing.assert_allclose(head.outputs(rbf_kernel(new, X, gamma=0.5)), wanted, atol=1e-8)


@pytest.mark.parametrize(("rows", "copies"), [(100, 1), (500, 1), (60, 4)])
def test_intervals_cover_nine_new_rows_in_ten(rows, copies):
    covered = []
    for seed in range(8):
        (X, y), (new, labels) = sample(rows, seed), sample(400, 100 + seed)
        X, y, groups = (np.repeat(each, copies, axis=0) for each in (X, y, np.arange(rows)))
        outputs = fitted(X, y, groups).outputs(rbf_kernel(new, X, gamma=0.5))
        covered.append(Regression().test_metrics(labels, outputs)["coverage"])
    assert 0.86 < np.mean(covered) < 0.94


def test_the_likelihoods_slopes_are_its_derivatives():
    X, y = sample(12)
    gram, direction = rbf_kernel(X), rbf_kernel(X[::-1], gamma=3)

    def at(step):
        return likelihood_slopes(gram + step[0] * direction, np.full(12, 0.1), y[:, None])

    wanted = approx_fprime([0.0], lambda step: at(step)[0], 1e-7)[0]
    assert np.vdot(at([0.0])[1], direction) == pytest.approx(wanted, rel=1e-4)


def test_weights_find_features_that_matter_only_together():
    X = np.random.default_rng(0).normal(size=(150, 8))
    weights, _ = relevance(X[:, :, None], np.eye(8), *Regression().targets(X[:, 2] * X[:, 5]))
    assert weights[[2, 5]].min() > 20 * np.delete(weights, [2, 5]).max()
