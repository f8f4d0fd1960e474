"""Noise-free overlaps and expectation values of chain-like maps of any width, from matrix product states."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from qkhw.errors import InputError
from qkhw.maps import Angle, FeatureMap, Gate, angle_table
from qkhw.maps.layering import layered, relabelled
from qkhw.simulate import short_chains
from qkhw.simulate.chain import Chain, TooEntangled, chain_order
from qkhw.simulate.compiling import compiled, is_worth_loading
from qkhw.simulate.overlaps import mirrored
from qkhw.simulate.unitaries import LETTERS, PROJECTORS, unitaries
from qkhw.threads import THREADS

# Two-qubit gates across one cut, each of which doubles the bond there.
FEW_CROSSINGS, MOST_CROSSINGS = 3, 6
_MOST_BOND, _TOLERANCE, _MOST_DISCARDED = 64, 1e-13, 1e-4
_MOST_MULTIPLICATIONS = 1e13  # about half an hour
_SECONDS_FOR_A_MULTIPLICATION = 3e-10
_AMPLITUDES_AT_ONCE = 1 << 24
_SAMPLE_ROWS, _ROWS_AT_ONCE, _LANES = 4, 256, 32


class Computed(NamedTuple):
    values: np.ndarray
    error: float = 0.0  # an estimate of the most that truncation did to a value


class _Laid(NamedTuple):
    """A map with its qubits in the chain's order."""

    order: list[int]
    gates: tuple[Gate, ...]
    crossings: int
    bonds: np.ndarray  # with both ends; those of states that need no truncation


class _Packed(NamedTuple):
    """Some rows' states with the rows side by side, as (blocks, amplitudes, real and imaginary, lanes)."""

    amplitudes: np.ndarray
    bonds: np.ndarray
    rows: int
    discarded: float


def crossings(feature_map: FeatureMap) -> int:
    """The most two-qubit gates across one cut. Up to MOST_CROSSINGS, the states are exact for any rows."""
    return _laid(feature_map).crossings


def is_short(feature_map: FeatureMap, rows: int, columns: int) -> bool:
    """Whether the overlaps of so many rows can come from states that are multiplied out."""
    laid = _laid(feature_map)
    return laid.crossings <= FEW_CROSSINGS and short_chains.fits(laid.bonds, rows + columns)


def squared_overlaps(feature_map: FeatureMap, X: np.ndarray, Y: np.ndarray | None = None) -> Computed:
    """|⟨ψ(x)|ψ(y)⟩|² for the rows of X against those of Y, or against themselves.

    Raises InputError within seconds if the states are too entangled, or too large for so many rows.
    """
    laid, columns = _laid(feature_map), X if Y is None else Y
    pairs = len(X) * len(columns) / (2 if Y is None else 1)
    if is_short(feature_map, len(X), len(columns)):
        compiled_seconds = pairs * _multiplications(laid.bonds) * _SECONDS_FOR_A_MULTIPLICATION
        saved = short_chains.seconds(laid.bonds, len(X), len(columns)) - compiled_seconds
        if saved <= 0 or not is_worth_loading(saved):
            own, others = _states(laid, X)[0], None if Y is None else _states(laid, Y)[0]
            return Computed(short_chains.squared_overlaps(own, others))
    first = _packed(*_states(laid, _sample(X)))
    if pairs * _multiplications(first.bonds) > _MOST_MULTIPLICATIONS:
        raise InputError(
            f"this map's states have a bond dimension of {first.bonds.max()}, and "
            f"{len(X):,} × {len(columns):,} overlaps of them would take hours; "
            "use fewer rows, a shallower map or the projected kernel"
        )
    held = max(_AMPLITUDES_AT_ONCE // first.amplitudes.shape[1], _LANES)
    step = min(held // 4 // _LANES * _LANES or _LANES, _ROWS_AT_ONCE)
    held, gram, discarded = held // step * step, np.empty((len(X), len(columns))), 0.0

    def prepared(rows: np.ndarray) -> _Packed:
        return _packed(*_states(laid, rows))

    with ThreadPoolExecutor(THREADS) as threads:
        for start in range(0, len(columns), held):
            places = range(start, min(start + held, len(columns)), step)
            rights = dict(
                zip(places, threads.map(prepared, (columns[at : at + step] for at in places)), strict=True)
            )
            for row in range(start if Y is None else 0, len(X), step):
                left = rights[row] if Y is None and row in rights else prepared(X[row : row + step])
                discarded = max(discarded, left.discarded, *(right.discarded for right in rights.values()))
                for column, right in rights.items():
                    if Y is not None or column <= row:
                        block = _block(threads, left, right, is_triangle=left is right)
                        gram[row : row + step, column : column + step] = block
                        if Y is None:
                            gram[column : column + step, row : row + step] = block.T
    return Computed(gram, _error(discarded))


def bloch_vectors(feature_map: FeatureMap, X: np.ndarray) -> Computed:
    """As (rows, qubits, 3). Raises InputError within seconds if the states are too entangled."""
    laid = _laid(feature_map)
    step = max(_AMPLITUDES_AT_ONCE // 4 // sum(site[..., 0].size for site in _states(laid, _sample(X))[0]), 1)
    found, discarded = np.empty((len(X), feature_map.qubits, 3)), 0.0
    for first in range(0, len(X), step):
        sites, lost = _states(laid, X[first : first + step])
        found[first : first + step, laid.order], discarded = _bloch_of_sites(sites), max(discarded, lost)
    return Computed(found, _error(discarded))


def _sample(X: np.ndarray) -> np.ndarray:
    """A few rows, whose states tell how large the others' will be."""
    return X[:: -(-len(X) // _SAMPLE_ROWS)]


def _multiplications(bonds: np.ndarray) -> float:
    """For one overlap in the compiled loop."""
    return 4 * (bonds**3).sum()


def _error(discarded: float) -> float:
    return 2 * discarded**0.5


@lru_cache(maxsize=256)
def _laid(feature_map: FeatureMap) -> _Laid:
    gates = layered(feature_map.gates)
    order, straddling = chain_order(
        feature_map.qubits, [gate.qubits for gate in gates if len(gate.qubits) == 2]
    )
    bonds = 2 ** straddling.clip(max=MOST_CROSSINGS)
    return _Laid(order, relabelled(gates, order), int(straddling.max()), bonds)


def _states(laid: _Laid, rows: np.ndarray) -> tuple[list[np.ndarray], float]:
    """Each site as (left bond, 2, right bond, rows), and the most squared length that a row lost."""
    angles = angle_table([gate.angle or Angle() for gate in laid.gates], rows).T
    reaches_far = any(abs(gate.qubits[0] - gate.qubits[-1]) > 1 for gate in laid.gates)
    if laid.crossings <= (MOST_CROSSINGS if reaches_far else FEW_CROSSINGS):
        return _stacked(len(laid.order), laid.gates, angles, len(rows)), 0.0
    start = [np.array([[1 + 0j], [0]])] * len(laid.order)
    chain = Chain(start, len(rows), _TOLERANCE, _MOST_BOND, _MOST_DISCARDED)
    try:
        for gate, own in zip(laid.gates, angles, strict=True):
            chain.apply(gate.qubits, unitaries(gate.name, own))
    except TooEntangled:
        raise InputError(
            f"this feature map entangles its {len(laid.order)} qubits too deeply to simulate; "
            "use a shallower map, or a real device, whose price `qkhw plan` gives"
        ) from None
    return [np.moveaxis(site[:, :, :, 0], 0, -1) for site in chain.sites], float(chain.discarded.max())


def _stacked(width: int, gates: Sequence[Gate], angles: np.ndarray, rows: int) -> list[np.ndarray]:
    """A two-qubit gate is a sum of two products, so the bonds that it crosses simply double."""
    sites = [np.broadcast_to(np.array([1 + 0j, 0])[None, :, None, None], (1, 2, 1, rows))] * width
    waiting: dict[int, np.ndarray] = {}  # a run of one-qubit gates is multiplied out, and costs one pass

    def turned(matrix: np.ndarray, site: np.ndarray) -> np.ndarray:
        if matrix.ndim == 2:
            return (matrix @ site.reshape(len(site), 2, -1)).reshape(site.shape)
        entries = np.ascontiguousarray(matrix.transpose(1, 2, 0))[:, :, None]
        result = entries[:, 0] * site[:, :1]
        result += entries[:, 1] * site[:, 1:]
        return result

    def catch_up(*places: int) -> None:
        for at in places:
            if at in waiting:
                sites[at] = turned(waiting.pop(at), sites[at])

    for gate, own in zip(gates, angles, strict=True):
        a, b = gate.qubits[0], gate.qubits[-1]
        if a == b:
            matrix = unitaries(gate.name, own)
            waiting[a] = matrix @ waiting[a] if a in waiting else matrix
            continue
        catch_up(a, b)
        on_a, on_b = (LETTERS[axis] for axis in gate.axes.values())
        if gate.angle is None:
            parts = [turned(projector, sites[a]) for projector in PROJECTORS]
        else:
            parts = [np.cos(own / 2) * sites[a], -1j * np.sin(own / 2) * turned(on_a, sites[a])]
        sites[a] = np.concatenate(parts, axis=2 if a < b else 0)
        sites[b] = np.concatenate([sites[b], turned(on_b, sites[b])], axis=0 if a < b else 2)
        for between in range(min(a, b) + 1, max(a, b)):
            sites[between] = np.kron(np.eye(2)[:, None, :, None], sites[between])
    catch_up(*waiting)
    return sites


def _bloch_of_sites(by_site: list[np.ndarray]) -> np.ndarray:
    sites = [np.ascontiguousarray(np.moveaxis(site, -1, 0)) for site in by_site]
    rows = len(sites[0])
    before = [np.ones((rows, 1, 1), complex)]
    for site in sites[:-1]:
        half = (before[-1] @ site.reshape(rows, site.shape[1], -1)).reshape(rows, -1, site.shape[-1])
        before.append(site.reshape(rows, -1, site.shape[-1]).conj().swapaxes(1, 2) @ half)
    after, densities = before[0], []
    for site, left in zip(sites[::-1], before[::-1], strict=True):
        half = (site.reshape(rows, -1, site.shape[-1]) @ after).reshape(rows, site.shape[1], -1)
        densities.append(np.einsum("rasb,ratb->rst", (left @ half).reshape(site.shape), site.conj()))
        after = half @ site.reshape(half.shape).conj().swapaxes(1, 2)
    values = np.einsum("qrst,pts->rqp", densities[::-1], list(LETTERS.values())).real
    return values[..., 1:] / values[..., :1]


def _packed(sites: list[np.ndarray], discarded: float) -> _Packed:
    rows = sites[0].shape[-1]
    flat = np.concatenate([site.reshape(-1, rows) for site in sites])
    amplitudes = np.zeros((-(-rows // _LANES), len(flat), 2, _LANES))
    for block, first in zip(amplitudes, range(0, rows, _LANES), strict=True):
        own = flat[:, first : first + _LANES]
        block[:, 0, : own.shape[1]], block[:, 1, : own.shape[1]] = own.real, own.imag
    return _Packed(amplitudes, np.array([1, *(site.shape[2] for site in sites)]), rows, discarded)


def _block(threads: ThreadPoolExecutor, left: _Packed, right: _Packed, is_triangle: bool) -> np.ndarray:
    block = np.zeros((left.rows, len(right.amplitudes) * _LANES))

    def fill(place: tuple[int, int]) -> None:
        row, column = place
        own = block[row * _LANES : (row + 1) * _LANES, column * _LANES : (column + 1) * _LANES]
        own[:] = _overlaps(left.amplitudes[row], left.bonds, len(own), right.amplitudes[column], right.bonds)

    places = np.ndindex(len(left.amplitudes), len(right.amplitudes))
    list(threads.map(fill, [(row, column) for row, column in places if column <= row or not is_triangle]))
    found = block[:, : right.rows]
    return mirrored(found) if is_triangle else found


@compiled(nogil=True, fastmath=True)
def _overlaps(
    left: np.ndarray, left_bonds: np.ndarray, rows: int, right: np.ndarray, right_bonds: np.ndarray
) -> np.ndarray:
    """The first rows of one block against all of another. Sites go outermost, and so stay in cache."""
    size = left_bonds.max() * right_bonds.max()
    so_far, half = np.zeros((rows, size, 2, _LANES)), np.empty((2 * size, 2, _LANES))
    so_far[:, 0, 0] = 1.0
    at_left, at_right, lanes = 0, 0, right.shape[2]  # loops of a known length would be unrolled, and slower
    for site in range(len(left_bonds) - 1):
        a_in, a_out, b_in, b_out = (
            left_bonds[site],
            left_bonds[site + 1],
            right_bonds[site],
            right_bonds[site + 1],
        )
        for row in range(rows):
            own = so_far[row]
            for a in range(a_in):
                for onward in range(2 * b_out):
                    into = half[a * 2 * b_out + onward]
                    for lane in range(lanes):
                        into[0, lane] = into[1, lane] = 0.0
                    for b in range(b_in):
                        u, v = own[a * b_in + b], right[at_right + b * 2 * b_out + onward]
                        for lane in range(lanes):
                            into[0, lane] += u[0, lane] * v[0, lane] - u[1, lane] * v[1, lane]
                            into[1, lane] += u[0, lane] * v[1, lane] + u[1, lane] * v[0, lane]
            for a in range(a_out):
                for b in range(b_out):
                    into = own[a * b_out + b]
                    for lane in range(lanes):
                        into[0, lane] = into[1, lane] = 0.0
                    for inward in range(2 * a_in):
                        amplitude, v = left[at_left + inward * a_out + a], half[inward * b_out + b]
                        real, imaginary = amplitude[0, row], amplitude[1, row]
                        for lane in range(lanes):
                            into[0, lane] += real * v[0, lane] + imaginary * v[1, lane]
                            into[1, lane] += real * v[1, lane] - imaginary * v[0, lane]
        at_left, at_right = at_left + 2 * a_in * a_out, at_right + 2 * b_in * b_out
    return so_far[:, 0, 0] ** 2 + so_far[:, 0, 1] ** 2
