"""The default compositional step: add, stretch or drop one rotation, which always changes the kernel."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np

from qkhw.maps import Angle, Gate
from qkhw.search.ansatz import Ansatz, Slot, two_digits

_BANDWIDTH_STEPS = (0.75, 1.5)
_PRICE_OF_RESCALING = 5.0  # in BIC
# Factors are drawn evenly on a log scale, up to one that turns a qubit by this many radians for each
# standard deviation of a feature. The large ones resolve periodic and discrete features.
_SMALLEST_FACTOR, _FASTEST_TURN = 0.25, 32.0
_SHARE_OF_STRETCHES = 0.5


def edit_children(
    parent: Ansatz, X: np.ndarray, count: int, rng: np.random.Generator, *, rescale: bool
) -> list[Ansatz]:
    """Up to `count` other kernels one edit away. `rescale` allows changing the scale of all inputs."""
    turning = [at for at, slot in enumerate(parent.slots) if slot.gate.depends_on_data]
    coarse = [_dropped(parent, at) for at in turning]
    for step in _BANDWIDTH_STEPS if rescale else ():
        coarse.append(replace(parent.rescaled(step), handicap=parent.handicap.plus(_PRICE_OF_RESCALING)))
    children = [coarse[at] for at in rng.permutation(len(coarse))[: (count + 2) // 3]]

    rotations = _rotations(parent.qubits, parent.features)
    deviation = float(np.sqrt(parent.candidate.inputs(X).var(axis=0).mean())) or 1.0
    while len(children) < count:
        factor = _SMALLEST_FACTOR * (_FASTEST_TURN / deviation / _SMALLEST_FACTOR) ** rng.random()
        if turning and rng.random() < _SHARE_OF_STRETCHES:
            children.append(_stretched(parent, turning[rng.integers(len(turning))], factor, rng))
        else:
            added = Slot(rotations[rng.integers(len(rotations))], two_digits(factor * rng.choice((-1, 1))))
            children.append(replace(parent, slots=(*parent.slots, added)))
    return [child for child in children if child.candidate.key != parent.candidate.key]


def _dropped(parent: Ansatz, at: int) -> Ansatz:
    """Silencing a rotation of the starting map is fitting its angle to zero, and is charged as such."""
    if at < parent.given:
        return _with_slots(parent, at, Slot(parent.slots[at].gate, 0.0))
    return _with_slots(parent, at)


def _stretched(parent: Ansatz, at: int, factor: float, rng: np.random.Generator) -> Ansatz:
    gate, theta = parent.slots[at]
    if theta and rng.random() < 0.5:
        factor = theta * 2 ** rng.normal(0, 0.25)
    return _with_slots(parent, at, Slot(gate, two_digits(factor)))


def _with_slots(parent: Ansatz, at: int, *slots: Slot) -> Ansatz:
    return replace(parent, slots=(*parent.slots[:at], *slots, *parent.slots[at + 1 :]))


@cache
def _rotations(qubits: int, features: int) -> list[Gate]:
    """By any feature, about any Pauli on one qubit or on two neighbours of a line, which needs no routing."""
    axes: list[tuple[str, tuple[int, ...]]] = [(f"r{a}", (q,)) for q, a in product(range(qubits), "xyz")]
    axes += [(f"r{a}{b}", (q, q + 1)) for q, a, b in product(range(qubits - 1), "xyz", "xyz")]
    return [Gate(name, on, Angle.feature(feature)) for (name, on), feature in product(axes, range(features))]
