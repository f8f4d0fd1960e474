"""Choosing the quickest way to a map's one-qubit expectation values without noise."""

from functools import lru_cache

import numpy as np

from qkhw.maps import FeatureMap, simplify
from qkhw.maps.paulis import PauliForm, pauli_form, product
from qkhw.simulate import cones, mps, statevector
from qkhw.simulate.mps import Computed

# Up to here a state vector is quicker than looking for a better way.
_SMALL_STATE = 6
_QUICK_WORK_FOR_A_ROW = 10_000_000  # amplitudes times gates


def has_bloch_vectors(feature_map: FeatureMap) -> bool:
    """Whether `bloch_vectors` is exact and quick for any rows. If not, it may still do."""
    return (
        len(feature_map.gates) << feature_map.qubits <= _QUICK_WORK_FOR_A_ROW
        or cones.bloch_tapes(feature_map) is not None
        or mps.crossings(feature_map) <= mps.FEW_CROSSINGS
    )


def bloch_vectors(feature_map: FeatureMap, X: np.ndarray) -> Computed:
    """Each qubit's ⟨X⟩, ⟨Y⟩ and ⟨Z⟩, as (rows, qubits, 3). Raises InputError if no method reaches them."""
    if feature_map.qubits > _SMALL_STATE:
        state_work = len(feature_map.gates) << feature_map.qubits
        if tapes := cones.bloch_tapes(feature_map, min(state_work, cones.MOST_TERMS)):
            return Computed(cones.bloch_vectors(feature_map, tapes, X))
    rotations, xs, zs = _state_form(feature_map)
    if not statevector.can_simulate(rotations):
        return mps.bloch_vectors(feature_map, X)
    observables = [
        each for x, z in zip(xs, zs, strict=True) for each in (x, product((0, 0, 1), product(x, z)), z)
    ]
    return Computed(statevector.expectations(rotations, observables, X).reshape(len(X), -1, 3))


@lru_cache(maxsize=1024)
def _state_form(feature_map: FeatureMap) -> PauliForm:
    return pauli_form(feature_map.qubits, simplify(feature_map.gates))
