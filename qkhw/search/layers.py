"""The published compositional step: a layer of H, RZ and CNOT gates on disjoint qubits.

A layer is a column of the paper's matrix descriptor, with one code for each qubit: 0 no gate (or a control),
1 H, 2 RZ, and 3, 4 or 5 a CNOT controlled by the qubit 1, 2 or 3 places before it.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np

from qkhw.maps import Angle, FeatureMap, Gate
from qkhw.search.ansatz import Ansatz, Slot

Layer = tuple[int, ...]

_NOTHING, _H, _RZ = 0, 1, 2
_CODES = 6
_WIDEST_ENUMERATED = 4
_SAMPLED_LAYERS = 150


def encoding_map(qubits: int, features: int) -> FeatureMap:
    """H, then the paper's RZ by the feature. Features beyond the qubits go round again."""
    gates = []
    for feature in range(features):
        gates += [Gate("h", (feature % qubits,)), _rotation(feature % qubits, feature)]
    return FeatureMap(qubits, features, tuple(gates))


def layer_children(parent: Ansatz, rng: np.random.Generator) -> list[Ansatz]:
    """The parent followed by every layer, or by a sample of them where they are too many."""
    if parent.qubits <= _WIDEST_ENUMERATED:
        layers = all_layers(parent.qubits)
    else:
        layers = list(dict.fromkeys(_random_layer(parent.qubits, rng) for _ in range(_SAMPLED_LAYERS)))
    return [with_layer(parent, layer) for layer in layers if any(layer)]


def with_layer(parent: Ansatz, layer: Layer) -> Ansatz:
    slots = parent.slots + tuple(_slots(layer, parent.features))
    return replace(parent, slots=slots, layers=(*parent.layers, layer))


@cache
def all_layers(qubits: int) -> list[Layer]:
    return [layer for layer in product(range(_CODES), repeat=qubits) if any(layer) and _is_disjoint(layer)]


def _is_disjoint(layer: Layer) -> bool:
    controls = [qubit - (code - _RZ) for qubit, code in enumerate(layer) if code > _RZ]
    return len(set(controls)) == len(controls) and all(c >= 0 and layer[c] == _NOTHING for c in controls)


def _random_layer(qubits: int, rng: np.random.Generator) -> Layer:
    layer, controls = [_NOTHING] * qubits, set()
    for qubit in reversed(range(qubits)):
        if qubit not in controls:
            cnots = [
                c for c in range(_RZ + 1, min(_CODES, _RZ + qubit + 1)) if qubit - (c - _RZ) not in controls
            ]
            layer[qubit] = int(rng.choice([_NOTHING, _H, _RZ, *cnots]))
            controls.add(qubit - max(layer[qubit] - _RZ, 0))
    return tuple(layer)


def _slots(layer: Layer, features: int) -> Iterator[Slot]:
    for qubit, code in enumerate(layer):
        if code == _H:
            yield Slot(Gate("h", (qubit,)))
        elif code == _RZ:
            yield Slot(_rotation(qubit, qubit % features), theta=1.0)
        elif code > _RZ:
            yield Slot(Gate("cx", (qubit - (code - _RZ), qubit)))


@cache
def _rotation(qubit: int, feature: int) -> Gate:
    # The paper's RZ(θ) turns twice as far as Qiskit's.
    return Gate("rz", (qubit,), Angle.feature(feature) * 2.0)
