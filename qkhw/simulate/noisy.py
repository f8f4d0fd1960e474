"""The fast noisy simulator: P(outcome | x, x′) = Tr[E(x′) ρ(x)].

ρ is pushed forward through the first half of the template and each outcome's effect E is pulled back
through the second, both as real vectors over Pauli strings. N² circuits become 2N and a matrix product.
"""

import numpy as np

from qkhw.devices import Device, Overlap, Qubit, Tile
from qkhw.simulate.evolution import evolved
from qkhw.simulate.transfer import noisy_steps

MAX_GROUP_QUBITS = 9
_NUMBERS_HELD = 1 << 24
_MOST_ROWS_AT_ONCE = 1024


def entangled_groups(overlap: Overlap, width: int) -> list[list[int]]:
    groups = [{position} for position in range(width)]
    for pair in {op.qubits for op in overlap.forward if len(op.qubits) == 2}:
        joined = set().union(*(group for group in groups if group.intersection(pair)))
        groups = [group for group in groups if not group & joined] + [joined]
    return sorted(map(sorted, groups))


def outcome_probabilities(
    overlap: Overlap, device: Device, tile: Tile, angles: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    """For each pair of `angles` rows, the chance of all zeros and of a lone 1 at each position."""
    probabilities = np.ones((len(pairs), len(tile) + 1))
    for group in entangled_groups(overlap, len(tile)):
        # To this group, a lone 1 anywhere else looks like all zeros.
        own_outcome = [0] + [group.index(p) + 1 if p in group else 0 for p in range(len(tile))]
        probabilities *= _group_probabilities(overlap, device, tile, group, angles, pairs)[:, own_outcome]
    return probabilities.clip(0, 1)


def _group_probabilities(
    overlap: Overlap, device: Device, tile: Tile, group: list[int], angles: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    forward, mirror = (tuple(op for op in half if op.qubits[0] in group) for half in overlap)
    push, pull = noisy_steps(forward, device, tile), noisy_steps(mirror, device, tile, backwards=True)
    # Products are quickest along a slow index, and the last gates meet the largest operators.
    order = sorted(group, reverse=bool(push) and push[-1].positions[0] >= group[len(group) // 2])
    zero_state = {position: np.array([[1.0], [0.0], [0.0], [1.0]]) for position in order}
    readings = {position: _readings(device.qubits[tile[position]], position, group) for position in order}
    outcomes = len(group) + 1
    (lefts, left_of), (rights, right_of) = (np.unique(side, return_inverse=True) for side in pairs.T)
    left_step = min(max(_NUMBERS_HELD // 4 ** len(group), 1), _MOST_ROWS_AT_ONCE * outcomes)
    right_step = min(max(left_step // outcomes // 2, 1), _MOST_ROWS_AT_ONCE)
    found = np.empty((len(pairs), outcomes))
    for first_left in range(0, len(lefts), left_step):
        states = evolved(zero_state, push, angles[lefts[first_left : first_left + left_step]])[:, 0]
        entries = np.flatnonzero(left_of // left_step == first_left // left_step)
        needed, needed_of = np.unique(right_of[entries], return_inverse=True)
        for first in range(0, len(needed), right_step):
            effects = evolved(readings, pull, angles[rights[needed[first : first + right_step]]])
            table = (states @ effects.reshape(-1, states.shape[1]).T).reshape(len(states), -1, outcomes)
            here = needed_of // right_step == first // right_step
            found[entries[here]] = table[left_of[entries[here]] - first_left, needed_of[here] - first]
    return found


def _readings(qubit: Qubit, position: int, group: list[int]) -> np.ndarray:
    """One position's factor in the effect of all zeros, and of a lone 1 at each position of the group."""
    bias, sharpness = qubit.flip_to_zero - qubit.flip_to_one, 1 - 2 * qubit.readout_error
    factors = np.tile([[(1 + bias) / 2], [0], [0], [sharpness / 2]], len(group) + 1)
    factors[:, group.index(position) + 1] = [(1 - bias) / 2, 0, 0, -sharpness / 2]
    return factors
