"""The robust and rank scalings."""

import json

import numpy as np
import pytest
from scipy.stats import rankdata

from qkhw.data import Scaling


def columns(seed):
    normal = np.random.default_rng(seed).normal(size=(200, 6))
    shapes = [normal[:, 0], np.exp(2 * normal[:, 1]), 1e9 + normal[:, 2], 1e-12 * normal[:, 3] ** 3]
    return np.column_stack([*shapes, normal[:, 4] > 1.5, np.maximum(normal[:, 5], 0.8), np.full(200, 0.1)])


@pytest.mark.parametrize("name", ["rank", "robust"])
@pytest.mark.parametrize("seed", range(4))
def test_they_keep_the_order_of_any_values_and_standardise(name, seed):
    X = columns(seed)
    scaling = Scaling.fit(name, X)
    grid = X.mean(axis=0) + np.sinh(np.linspace(-12, 12, 2001))[:, None] * 0.01 * X.std(axis=0).clip(1e-14)
    assert (np.diff(scaling.apply(grid)[:, :-1], axis=0) > 0).all()
    np.testing.assert_allclose(scaling.apply(X).std(axis=0), [1] * 6 + [0], atol=1e-9)
    again = Scaling.from_json(json.loads(json.dumps(scaling.times(0.5).to_json())))
    np.testing.assert_array_equal(again.apply(X[:1]), scaling.times(0.5).apply(X)[:1])


def test_rank_follows_the_ranks_of_a_skewed_column():
    X = columns(0)[:, 1:2]
    agreement = {
        name: np.corrcoef(Scaling.fit(name, X).apply(X)[:, 0], rankdata(X))[0, 1]
        for name in ("standard", "rank")
    }
    assert agreement["standard"] < 0.5 and agreement["rank"] > 0.95


def test_robust_leaves_the_other_rows_their_spread_beside_an_outlier():
    X = np.append(np.random.default_rng(0).normal(size=199), 1e4)[:, None]
    assert (
        Scaling.fit("standard", X).apply(X)[:-1].std()
        < 0.01
        < 0.6
        < Scaling.fit("robust", X).apply(X)[:-1].std()
    )
