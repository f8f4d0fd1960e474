"""The default compositional step: add, stretch or drop one rotation, which always changes the kernel."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np

from qkhw.maps import Angle, Gate
from qkhw.search.draft import Draft, Slot

_NEW_THETAS = (0.5, 1.0, 2.0, -1.0)
_STRETCHES = (0.5, 2.0, 4.0)
_BANDWIDTH_STEPS = (0.75, 1.5)


def edit_children(parent: Draft, count: int, rng: np.random.Generator, *, rescale: bool) -> list[Draft]:
    """Up to `count` circuits one edit away. `rescale` allows changing the scale of all inputs at once."""
    changed = _changed(parent, rescale)
    children = [changed[at] for at in rng.permutation(len(changed))[: (count + 1) // 2]]
    rotations = _rotations(parent.qubits, parent.features)
    for at in rng.permutation(len(rotations) * len(_NEW_THETAS))[: count - len(children)]:
        rotation, theta = divmod(at, len(_NEW_THETAS))
        children.append(replace(parent, slots=(*parent.slots, Slot(rotations[rotation], _NEW_THETAS[theta]))))
    return children


def _changed(parent: Draft, rescale: bool) -> list[Draft]:
    children = [replace(parent, bandwidth=parent.bandwidth * step) for step in _BANDWIDTH_STEPS if rescale]
    for at, (gate, theta) in enumerate(parent.slots):
        before, after = parent.slots[:at], parent.slots[at + 1 :]
        children.append(replace(parent, slots=before + after))
        if gate.angle is not None:
            stretched = (Slot(gate, (theta or 1.0) * stretch) for stretch in _STRETCHES)
            children += [replace(parent, slots=(*before, slot, *after)) for slot in stretched]
    return children


@cache
def _rotations(qubits: int, features: int) -> list[Gate]:
    """By any feature, about any Pauli on one qubit or on two neighbours of a line, which needs no routing."""
    axes: list[tuple[str, tuple[int, ...]]] = [(f"r{a}", (q,)) for q, a in product(range(qubits), "xyz")]
    axes += [(f"r{a}{b}", (q, q + 1)) for q, a, b in product(range(qubits - 1), "xyz", "xyz")]
    return [Gate(name, on, Angle.feature(feature)) for (name, on), feature in product(axes, range(features))]
