"""Pauli strings followed backwards through a circuit once, and recorded so that any rows can replay it.

A string's expectation value after a step is a weighted sum of the values of a few strings before it. The
weights are constants, or the cosine or sine of a row's angle. A tape lists those sums down to |0…0⟩. It holds
only an observable's light cone, and of that only the gates that fail to commute with it.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from qkhw.simulate.compiling import compiled

# The columns of a step. A rotation's ANGLE is a column of the table of angles, and any other's a kind below.
FIRST, SECOND, TABLE, ANGLE = range(4)
FIXED, CUT = -1, -2
LANES = 16

_MOST_STRINGS = 1 << 17
_MOST_QUBITS = 31  # on which the strings act at one time, at two bits each
_ROUNDING = 1e-14
_BEFORE_PRUNING = 2  # times the terms that a tape may keep


class Tape(NamedTuple):
    """Each term adds weight × factor × its child's value to its parent's.

    Attributes:
        terms: As (terms, 3): parent, child and factor. Factor 0 is 1; 2a + 1 and 2a + 2 are the cosine
            and sine of angle a.
        weights: One for each term.
        nodes: How many values there are. The first are the observables'.
        end: The node of the identity at |0…0⟩.
        cut: How many terms lie before the CUT step.
        at_cut: The nodes of the strings there.
        dropped: The root mean square, over random angles, of the weights that were too small to follow.
    """

    terms: np.ndarray
    weights: np.ndarray
    nodes: int
    end: int
    cut: int
    at_cut: np.ndarray
    dropped: float


class Recorder:
    """Records tapes through the same steps, until they hold `most_terms` together.

    Args:
        steps: Last to first, as (steps, 4). A step on one position has SECOND = −1.
        tables: Pauli transfer matrices, as (tables, 16, 16). A rotation's is that of a quarter turn.
        tolerance: A string is dropped if no angles could give it a greater weight.
    """

    def __init__(self, steps: np.ndarray, tables: np.ndarray, tolerance: float, most_terms: int) -> None:
        self._steps, self._tables, self._tolerance, self._most_terms = steps, tables, tolerance, most_terms
        # Memory is taken only as it is written to.
        self._terms, self._weights = (
            np.empty((room := _BEFORE_PRUNING * most_terms, 3), np.int32),
            np.empty(room),
        )
        self._strings, self._sizes = (
            np.empty((2, 2, _MOST_STRINGS), np.int64),
            np.empty((2, 2, _MOST_STRINGS)),
        )
        self._index = np.empty(4 * _MOST_STRINGS, np.int32)

    def record_each(self, positions: Iterable[int], letters: tuple[int, ...]) -> list[Tape] | None:
        """For these Paulis (0 to 3 for I, X, Y, Z) on each position. None if the strings grow too many."""
        tapes, room = [], self._most_terms
        for position in positions:
            arrays = (
                self._terms[: _BEFORE_PRUNING * room],
                self._weights,
                self._strings,
                self._sizes,
                self._index,
            )
            count, nodes, end, cut, at_cut, dropped = _record(
                self._steps, self._tables, position, np.array(letters), self._tolerance, *arrays
            )
            if not 0 <= count <= room:
                return None
            room -= count
            terms, weights = self._terms[:count].copy(), self._weights[:count].copy()
            tapes.append(Tape(terms, weights, nodes, end, cut, at_cut, dropped**0.5))
        return tapes


def in_lanes(angles: np.ndarray) -> np.ndarray:
    """From (rows, angles) to the factors that the next functions take, padded to a multiple of LANES rows."""
    padded = np.pad(angles, ((0, -len(angles) % LANES), (0, 0))).reshape(-(-len(angles) // LANES), LANES, -1)
    lanes = np.ones((len(padded), 1 + 2 * angles.shape[1], LANES))
    lanes[:, 1::2], lanes[:, 2::2] = np.cos(padded.transpose(0, 2, 1)), np.sin(padded.transpose(0, 2, 1))
    return lanes


def values(tape: Tape, lanes: np.ndarray, observables: int = 1) -> np.ndarray:
    """The expectation values, as (observables, rows)."""
    return _replay(*tape[:3], lanes, tape.end, np.arange(observables), True)


def values_at_cut(tape: Tape, lanes: np.ndarray) -> np.ndarray:
    """The expectation values of the strings at the cut, as (strings, rows)."""
    early = tape.terms[tape.cut :], tape.weights[tape.cut :], tape.nodes
    return _replay(*early, lanes, tape.end, tape.at_cut, True)


def weights_at_cut(tape: Tape, lanes: np.ndarray) -> np.ndarray:
    """The first observable as a sum of the strings at the cut, as (strings, rows)."""
    late = tape.terms[: tape.cut], tape.weights[: tape.cut], tape.nodes
    return _replay(*late, lanes, 0, tape.at_cut, False)


@compiled(nogil=True)
def _record(
    steps: np.ndarray,
    tables: np.ndarray,
    position: int,
    letters: np.ndarray,
    tolerance: float,
    terms: np.ndarray,
    weights: np.ndarray,
    strings: np.ndarray,
    sizes: np.ndarray,
    index: np.ndarray,
) -> tuple[int, int, int, int, np.ndarray, float]:
    # A string is a key of two bits for each qubit in use. Beside it are its node, the greatest weight that
    # any one way to it can have, and its mean squared weight. Each step reads one side and fills the other.
    shift_of = np.full(steps[:, FIRST].max() + 2, -1)  # the last is for SECOND = −1
    shift_of[position], live, nodes, side = 0, len(letters), len(letters), 0
    strings[0, 0, :live], strings[0, 1, :live], sizes[0, :, :live] = letters, np.arange(live), 1.0
    in_use, count, cut, dropped = 3, 0, 0, 0.0
    at_cut: np.ndarray = np.zeros(0, np.int64)
    failure = (-1, 0, 0, 0, at_cut, 0.0)
    for step in range(len(steps)):
        first, second, table, angle = (
            steps[step, FIRST],
            steps[step, SECOND],
            steps[step, TABLE],
            steps[step, ANGLE],
        )
        if angle == CUT:
            cut, at_cut = count, strings[side, 1, :live].copy()
            continue
        if shift_of[first] < 0 and shift_of[second] < 0:
            continue
        for qubit in (first, second):
            if qubit >= 0 and shift_of[qubit] < 0:
                shift = 0
                while in_use >> shift & 3:
                    shift += 2
                if shift >= 2 * _MOST_QUBITS:
                    return failure
                shift_of[qubit], in_use = shift, in_use | 3 << shift
        low, high = (shift_of[first], 62) if second < 0 else (shift_of[second], shift_of[first])
        matrix, size, others = tables[table], 4 if second < 0 else 16, ~(3 << low | (second >= 0) * 3 << high)
        capacity = 64
        while capacity < min(2 * size * live, len(index)):
            capacity *= 2
        index[:capacity] = -1
        made, acting = 0, 0
        for moved in range(2):  # strings that the step leaves alone keep their nodes, so they go first
            for at in range(live):
                key, node = strings[side, 0, at], strings[side, 1, at]
                own = (key >> low & 3) | (key >> high & 3) << 2
                if moved == (abs(matrix[own, own] - 1) < _ROUNDING):
                    continue
                for letter in range(0 if moved else own, size if moved else own + 1):
                    weight, factor = matrix[own, letter], 0
                    if moved and angle >= 0:
                        weight, factor = (1.0, 2 * angle + 1) if letter == own else (weight, 2 * angle + 2)
                    if abs(weight) < _ROUNDING:
                        continue
                    bound = sizes[side, 0, at] * abs(weight)
                    square = sizes[side, 1, at] * weight**2 * (0.5 if factor else 1.0)
                    child = key & others | (letter & 3) << low | letter >> 2 << high
                    place = _place_of(child, strings[1 - side, 0], index, capacity)
                    found = int(index[place])
                    if found < 0:
                        if bound < tolerance:
                            dropped += square
                            continue
                        if made == strings.shape[2]:
                            return failure
                        found, index[place] = made, made
                        strings[1 - side, 0, found], strings[1 - side, 1, found] = (
                            child,
                            nodes if moved else node,
                        )
                        sizes[1 - side, 0, found] = sizes[1 - side, 1, found] = 0.0
                        made, nodes, acting = made + 1, nodes + moved, acting | child
                    sizes[1 - side, 0, found] = max(sizes[1 - side, 0, found], bound)
                    sizes[1 - side, 1, found] += square
                    if moved:
                        if count == len(terms):
                            return failure
                        terms[count, 0], terms[count, 1] = node, strings[1 - side, 1, found]
                        terms[count, 2] = factor
                        weights[count] = weight
                        count += 1
        side, live = 1 - side, made
        for qubit in (first, second):
            if qubit >= 0 and not acting >> shift_of[qubit] & 3:
                shift_of[qubit], in_use = -1, in_use & ~(3 << shift_of[qubit])
    end = strings[side, 1, 0] if live else nodes
    count, nodes, end, cut, at_cut = _pruned(
        terms[:count], weights, nodes + 1, len(letters), end, cut, at_cut
    )
    return count, nodes, end, cut, at_cut, dropped


@compiled(inline="always")
def _place_of(key: int, keys: np.ndarray, index: np.ndarray, capacity: int) -> int:
    """In a hash table of places in `keys`, where this one is or belongs."""
    place = (key * 0x2545F4914F6CDD1D >> 40) & (capacity - 1)
    while index[place] >= 0 and keys[index[place]] != key:
        place = (place + 1) & (capacity - 1)
    return place


@compiled(nogil=True)
def _pruned(
    terms: np.ndarray,
    weights: np.ndarray,
    nodes: int,
    observables: int,
    end: int,
    cut: int,
    at_cut: np.ndarray,
) -> tuple[int, int, int, int, np.ndarray]:
    """Most strings end with an X or a Y on |0⟩. Without the terms that lead only there, and renumbered."""
    counts = np.zeros(nodes, np.bool_)
    counts[end] = True
    for term in range(len(terms) - 1, -1, -1):
        counts[terms[term, 0]] |= counts[terms[term, 1]]
    number, kept, before_cut = np.empty(nodes, np.int64), 0, 0
    for node in range(nodes):
        number[node] = kept
        kept += counts[node] or node < observables
    count = 0
    for term in range(len(terms)):
        parent, child, factor = terms[term, 0], terms[term, 1], terms[term, 2]
        if counts[child]:
            terms[count, 0], terms[count, 1], terms[count, 2] = number[parent], number[child], factor
            weights[count] = weights[term]
            count, before_cut = count + 1, before_cut + (term < cut)
    return count, kept, number[end], before_cut, number[at_cut[counts[at_cut]]]


@compiled(nogil=True, fastmath=True)
def _replay(
    terms: np.ndarray,
    weights: np.ndarray,
    nodes: int,
    blocks: np.ndarray,
    start: int,
    wanted: np.ndarray,
    upwards: bool,
) -> np.ndarray:
    """Upwards, values pass from children to parents. Downwards, weights pass the other way."""
    found, state = np.empty((len(wanted), len(blocks) * LANES)), np.empty((nodes, LANES))
    for block in range(len(blocks)):
        state[:] = 0.0
        state[start] = 1.0
        for at in range(len(terms)):
            term = len(terms) - 1 - at if upwards else at
            target, source = state[terms[term, 0 if upwards else 1]], state[terms[term, 1 if upwards else 0]]
            factor, weight = blocks[block, terms[term, 2]], weights[term]
            for lane in range(LANES):
                target[lane] += weight * factor[lane] * source[lane]
        for at in range(len(wanted)):
            for lane in range(LANES):
                found[at, block * LANES + lane] = state[wanted[at], lane]
    return found
