"""A circuit as the steps that a tape is recorded through, in an order that keeps its strings few."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from qkhw.maps.layering import graph_of, walk
from qkhw.simulate.compiling import compiled
from qkhw.simulate.tape import CUT, FIRST, FIXED, SECOND
from qkhw.simulate.unitaries import transfer_matrix, unitaries

# At |0⟩, I and Z have the value 1, and X and Y have none.
_START = np.array([[1.0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0], [1, 0, 0, 0]])


class Step(NamedTuple):
    """A Pauli transfer matrix; or, given a column of angles, a rotation with this quarter turn."""

    positions: tuple[int, ...]
    matrix: np.ndarray
    angle: int = FIXED


@lru_cache(maxsize=1024)
def gate_matrix(name: str, angle: float) -> np.ndarray:
    """Of a `Gate` at this angle, without noise."""
    return transfer_matrix(unitaries(name, angle))


def backwards(
    width: int, steps: Sequence[Step], after_cut: Sequence[Step] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """The steps and tables of a `Recorder`, for these steps from |0…0⟩ and then those after a cut.

    The steps before the cut go qubit by qubit and not layer by layer. A qubit that is back at |0⟩ leaves the
    strings, so on a chain only a few are ever in them together.
    """
    every = [*(Step((position,), _START) for position in range(width)), *steps, *after_cut]
    matrices = {id(step.matrix): step.matrix for step in every}
    numbers, tables = {key: at for at, key in enumerate(matrices)}, np.zeros((len(matrices), 16, 16))
    for table, matrix in zip(tables, matrices.values(), strict=True):
        table[: len(matrix), : len(matrix)] = matrix
    coded = np.array([(*(*at, -1)[:2], numbers[id(matrix)], angle) for at, matrix, angle in every])
    early, late = np.split(coded, [width + len(steps)])
    along = np.array(walk(graph_of(width, {step.positions for step in steps if len(step.positions) == 2})))
    order, _ = min(
        (_sideways(early, qubits) for qubits in (along, along[::-1].copy())), key=lambda each: each[1]
    )
    return np.vstack([late[::-1], [[0, -1, 0, CUT]], early[order]]), tables


@compiled(nogil=True)
def _sideways(steps: np.ndarray, qubits: np.ndarray) -> tuple[np.ndarray, float]:
    """For each qubit in turn, all that still stands between the end and its start; and the work to expect.

    Step q is the start of qubit q.
    """
    later, latest = np.full((len(steps), 2), -1), np.full(len(qubits) + 1, -1)
    for step in range(len(steps) - 1, -1, -1):
        first, second = steps[step, FIRST], steps[step, SECOND]
        later[step, 0], later[step, 1] = latest[first], latest[second]
        latest[first], latest[second], latest[-1] = step, step, -1
    order, is_done = np.empty(len(steps), np.int64), np.zeros(len(steps) + 1, np.bool_)
    is_open, is_done[-1] = np.zeros(len(qubits), np.bool_), True
    done, opened, work = 0, 0, 0.0
    for qubit in qubits:
        stack = [qubit]
        while stack:
            step = stack[-1]
            if not is_done[later[step, 0]] or not is_done[later[step, 1]]:
                stack.append(later[step, 1] if is_done[later[step, 0]] else later[step, 0])
                continue
            order[done], is_done[step] = stack.pop(), True
            for position in (steps[step, FIRST], steps[step, SECOND]):
                if position >= 0 and not is_open[position]:
                    is_open[position], opened = True, opened + 1
            done, work = done + 1, work + 4.0**opened
        opened -= 1
    return order, work
