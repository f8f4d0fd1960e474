"""The generated data sets. Each is always the same rows; a run's seed only changes the split."""

from itertools import combinations, product

import numpy as np

ROWS = 600
_ADHOC_GAP = 0.3
_ADHOC_GRID = {2: 100, 3: 20}  # points per axis


def moons() -> tuple[np.ndarray, np.ndarray]:
    from sklearn.datasets import make_moons

    return make_moons(ROWS, noise=0.2, random_state=0)


def paper_moons() -> tuple[np.ndarray, np.ndarray]:
    """Chen and Chern's 40 training and 10 selection rows, scaled to [-1, 1], then fresh rows scaled alike."""
    from sklearn.datasets import make_moons
    from sklearn.model_selection import train_test_split
    from sklearn.preprocessing import MinMaxScaler

    X, y = make_moons(50, noise=0.2, random_state=10)
    order = np.concatenate(train_test_split(np.arange(50), test_size=10, random_state=10))
    fresh_X, fresh_y = make_moons(ROWS - 50, noise=0.2, random_state=11)
    scaler = MinMaxScaler((-1, 1)).fit(X)
    return scaler.transform(np.vstack([X[order], fresh_X])), np.concatenate([y[order], fresh_y])


def adhoc(features: int) -> tuple[np.ndarray, np.ndarray]:
    """Havlíček et al.'s set: the sign of a randomly rotated parity, measured on the ZZ feature state.

    No grid point is drawn twice, and the classes alternate, so that any first rows are balanced.
    """
    from scipy.linalg import hadamard
    from scipy.stats import unitary_group

    rng = np.random.default_rng(0)
    axis = np.linspace(0, 2 * np.pi, _ADHOC_GRID[features], endpoint=False)
    X = rng.permutation(np.array(list(product(axis, repeat=features))))
    z = np.array(list(product([1, -1], repeat=features)))  # each qubit's Z in each basis state
    angles = X @ z.T
    for i, j in combinations(range(features), 2):
        angles += np.outer((np.pi - X[:, i]) * (np.pi - X[:, j]), z[:, i] * z[:, j])
    phases = np.exp(1j * angles)
    states = phases * (phases @ hadamard(len(z))) / len(z)
    parity = np.abs(states @ unitary_group.rvs(len(z), random_state=rng)) ** 2 @ z.prod(axis=1)
    by_class = [np.flatnonzero(sign * parity > _ADHOC_GAP)[: ROWS // 2] for sign in (-1, 1)]
    rows = np.column_stack(by_class).ravel()
    return X[rows], np.sign(parity[rows]).astype(int)
