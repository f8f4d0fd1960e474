"""The exact noisy simulator of small groups: P(outcome | first input, second input) = Tr[E(second) ρ(first)].

ρ is pushed forward through a program's first section and each outcome's effect E is pulled back through
its second, if it has one, both as real vectors over Pauli strings. N² rows become 2N and a matrix product.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from qkhw.devices import NativeProgram
from qkhw.maps.layering import groups_of
from qkhw.simulate.evolution import evolved
from qkhw.simulate.interface import drawn_counts
from qkhw.simulate.noise import readings
from qkhw.simulate.transfer import noisy_steps

MAX_GROUP_QUBITS = 10
_NUMBERS_HELD = 1 << 24
_MOST_ROWS_AT_ONCE = 1024
_FEW_INPUTS = 10
# For each section, its distinct inputs and the place of each row among them.
_Sides = list[tuple[np.ndarray, np.ndarray]]
_Table = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class PauliTransfer:
    """A `Simulator` that draws counts from exactly computed probabilities."""

    most_qubits: float = np.inf

    def can_run(self, program: NativeProgram) -> bool:
        is_small = len(program.sections) <= 2 and len(program.tile) <= self.most_qubits
        return is_small and max(map(len, _entangled_groups(program))) <= MAX_GROUP_QUBITS

    def error(self, program: NativeProgram, shots: int) -> float:
        return 0.0

    def sample(
        self,
        program: NativeProgram,
        angles: np.ndarray,
        rows: np.ndarray,
        shots: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        if len(angles) <= _FEW_INPUTS:
            kept = _remembered(program, *(tuple(map(tuple, each.tolist())) for each in (angles, rows)))
        else:
            # Seven digits are more than any number of shots can tell, and take two thirds of the time.
            kept = outcome_probabilities(program, angles, rows, np.float32)
        parts = program.source.outcomes_of_parts
        return np.hstack([drawn_counts(program.summary, kept[:, part], shots, rng) for part in parts])


def outcome_probabilities(
    program: NativeProgram, angles: np.ndarray, rows: np.ndarray, precision: type = float
) -> np.ndarray:
    """The chance of each outcome of the program's summary, as (rows, outcomes)."""
    if len(program.sections) == 1:  # nothing follows the state, so one set of effects serves every row
        program = program._replace(sections=(*program.sections, ()))
        rows = np.column_stack([rows, np.zeros_like(rows)])
    sides = [np.unique(side, return_inverse=True) for side in rows.T]
    return np.hstack(
        [_part_probabilities(program, part, angles, sides, precision) for part in program.source.parts]
    )


def _part_probabilities(
    program: NativeProgram, part: tuple[int, ...], angles: np.ndarray, sides: _Sides, precision: type
) -> np.ndarray:
    patterns = program.summary.patterns(len(part))
    probabilities = np.ones((len(sides[0][1]), len(patterns)))
    for group in (group for group in _entangled_groups(program) if group[0] in part):
        # Outcomes that differ only outside the group look alike to it.
        seen = [tuple(pattern) for pattern in patterns[:, list(map(part.index, group))].tolist()]
        distinct = list(dict.fromkeys(seen))
        own = _group_probabilities(program, group, np.array(distinct), angles, sides, precision)
        probabilities *= own[:, [distinct.index(pattern) for pattern in seen]]
    return probabilities.clip(0, 1)


@lru_cache(maxsize=512)
def _remembered(program: NativeProgram, angles: _Table, rows: _Table) -> np.ndarray:
    """Every job repeats the same few calibration rows on each of its tiles."""
    return outcome_probabilities(program, np.array(angles), np.array(rows))


def _entangled_groups(program: NativeProgram) -> list[list[int]]:
    return groups_of(len(program.tile), program.source.coupled)


def _group_probabilities(
    program: NativeProgram,
    group: list[int],
    patterns: np.ndarray,
    angles: np.ndarray,
    sides: _Sides,
    precision: type,
) -> np.ndarray:
    sections, device, tile = program[:3]
    before, after = (tuple(op for op in section if op.qubits[0] in group) for section in sections)
    push, pull = noisy_steps(before, device, tile), noisy_steps(after, device, tile, backwards=True)
    # Products are quickest along a slow index, and the last gates meet the largest operators.
    order = sorted(group, reverse=bool(push) and push[-1].positions[0] >= group[len(group) // 2])
    zero_state = {position: np.array([[1.0], [0.0], [0.0], [1.0]]) for position in order}
    read = {at: readings(device.qubits[tile[at]]).take(patterns[:, group.index(at)], axis=1) for at in order}
    outcomes = len(patterns)
    (lefts, left_of), (rights, right_of) = sides
    left_step = min(max(_NUMBERS_HELD // 4 ** len(group), 1), _MOST_ROWS_AT_ONCE * outcomes)
    right_step = min(max(left_step // outcomes // 2, 1), _MOST_ROWS_AT_ONCE)
    found = np.empty((len(left_of), outcomes))
    for first_left in range(0, len(lefts), left_step):
        states = evolved(zero_state, push, angles[lefts[first_left : first_left + left_step]], precision)[
            :, 0
        ]
        entries = np.flatnonzero(left_of // left_step == first_left // left_step)
        needed, needed_of = np.unique(right_of[entries], return_inverse=True)
        for first in range(0, len(needed), right_step):
            effects = evolved(read, pull, angles[rights[needed[first : first + right_step]]], precision)
            here = needed_of // right_step == first // right_step
            places = left_of[entries[here]] - first_left
            paired = states[: places.max() + 1]  # half of them, in a triangle of pairs
            table = (paired @ effects.reshape(-1, paired.shape[1]).T).reshape(len(paired), -1, outcomes)
            found[entries[here]] = table[places, needed_of[here] - first]
    return found
