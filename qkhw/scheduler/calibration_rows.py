"""The calibration that every job carries, and the check of its tiles by it."""

import math
from collections.abc import Sequence

import numpy as np

from qkhw.backends import Counts, Pub
from qkhw.devices import NARROW, Program, Summary, Tile, readout_program
from qkhw.store.cache import BlockCounts, BlockLayout

_CHECK_SHARE = 0.02
_LEAST_CHECK_SHOTS = 256
_LEAST_READOUT_SHOTS = {Summary.LONE_ONES: 128, Summary.MARGINALS: 512}
_STANDARD_ERRORS = 4
# Hardware falls short of its calibration everywhere, so a tile is judged by its peers where it has any.
_LEAST_OF_PEERS, _LEAST_ALONE, _PEERS_NEEDED = 0.5, 0.2, 3
# A qubit that reads at random has two flips of a half, and no correction can undo those.
_WORST_FLIP, _WORST_FLIPS_TOGETHER = 0.5, 0.75


def check_rows(program: Program, entry_rows: int, shots: int) -> int:
    """How many rows on each tile should read all zeros. Other programs are checked by their readout rows."""
    if not program.has_check_rows:
        return 0
    return max(math.ceil(_LEAST_CHECK_SHOTS / shots), math.ceil(_CHECK_SHARE * entry_rows))


def readout_pub(tiles: tuple[Tile, ...], shots: int, summary: Summary) -> Pub:
    """Prepares known bits on every tile; repeated if shots are few.

    Those are all zeros, and then all ones for marginals, or else a lone 1 at each position.
    """
    program = readout_program(width := len(tiles[0]), summary)
    ones = np.ones(width) if summary is Summary.MARGINALS else np.eye(width)
    angles = np.vstack([np.zeros(width), math.pi * ones])
    prepared = np.tile(np.arange(len(angles)), math.ceil(_LEAST_READOUT_SHOTS[summary] / shots))
    rows = np.zeros((len(prepared), len(tiles), len(program.sections)), dtype=np.intp)
    rows[..., 0] = prepared[:, None]
    return Pub(program, tiles, 1, angles, rows)


def job_pubs(layouts: Sequence[BlockLayout], shots: int) -> tuple[Pub, ...]:
    """The blocks' pubs, then one readout pub for each set of tiles and kind of calibration among them."""
    kinds = dict.fromkeys((layout.pub.tiles, layout.calibration) for layout in layouts)
    return (
        *(layout.pub for layout in layouts),
        *(readout_pub(tiles, shots, summary) for tiles, summary in kinds),
    )


def block_counts(
    layouts: Sequence[BlockLayout], pubs: Sequence[Pub], counts: Sequence[Counts]
) -> list[BlockCounts]:
    """Each block's counts with its own tiles' readout rows and verdicts."""
    readouts = {
        (pub.tiles, pub.program.summary): (len(pub.angles), tallies)
        for pub, tallies in zip(pubs[len(layouts) :], counts[len(layouts) :], strict=True)
    }
    results = []
    for layout, own in zip(layouts, counts, strict=False):
        prepared, (rows, shots, _) = readouts[layout.pub.tiles, layout.calibration]
        repeats = rows.reshape(-1, prepared, *rows.shape[1:])
        readout, readout_shots = repeats.sum(axis=0).transpose(1, 0, 2), shots * len(repeats)
        good = _is_stuck(layout, readout, readout_shots).sum(axis=1) == 0
        if layout.pub.program.has_check_rows:
            zeros, tries = check_counts(layout, own.outcomes, own.shots)
            of_parts = zeros[:, [outcomes.start for outcomes in layout.pub.program.outcomes_of_parts]]
            good &= _keeps_signal((of_parts / tries[:, None]).prod(axis=1), tries, layout.expected_survival)
        results.append(BlockCounts(own.outcomes, own.shots, readout, readout_shots, good))
    return results


def check_counts(layout: BlockLayout, counts: np.ndarray, shots: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows that check a tile have one input throughout. Their counts and their shots, by tile."""
    rows, tiles = np.nonzero(~layout.is_entry)
    sums = np.zeros(counts.shape[1:], int)
    np.add.at(sums, tiles, counts[rows, tiles].astype(int))
    return sums, np.bincount(tiles, minlength=len(sums)) * shots


def failed_qubits(layout: BlockLayout, result: BlockCounts) -> list[Tile]:
    """What to avoid from now on: each tile that failed, or of a wide one only the qubits to blame."""
    failed: list[Tile] = []
    stuck = _is_stuck(layout, result.readout, result.readout_shots)
    for tile, is_good, is_stuck in zip(layout.pub.tiles, result.good_tiles, stuck, strict=True):
        if len(tile) > NARROW and is_stuck.any():
            failed += [(tile[position],) for position in np.flatnonzero(is_stuck)]
        elif not is_good:
            failed.append(tile)
    return failed


def misreadings(layout: BlockLayout, readout: np.ndarray, shots: int) -> tuple[np.ndarray, np.ndarray]:
    """How often each qubit read wrongly and rightly, as (prepared 0 and 1, tiles, positions)."""
    readout = readout.astype(float)
    if layout.calibration is Summary.MARGINALS:
        wrong = np.array([readout[:, 0], shots - readout[:, 1]])
        return wrong, shots - wrong
    # Two outcomes that differ in one bit, so that the other bits' errors cancel in their ratio.
    read_one = np.diagonal(readout, axis1=1, axis2=2)[:, 1:]
    all_zeros = np.broadcast_to(readout[:, 0, :1], read_one.shape)
    return np.array([readout[:, 0, 1:], readout[:, 1:, 0]]), np.array([all_zeros, read_one])


def _keeps_signal(survival: np.ndarray, shots: np.ndarray, expected: np.ndarray) -> np.ndarray:
    error = np.sqrt((survival * (1 - survival) + 1 / shots) / shots)
    at_best = (survival + _STANDARD_ERRORS * error) / expected
    if len(survival) < _PEERS_NEEDED:
        return at_best >= _LEAST_ALONE
    return at_best >= _LEAST_OF_PEERS * min(np.median(survival / expected), 1)


def _is_stuck(layout: BlockLayout, readout: np.ndarray, shots: int) -> np.ndarray:
    """As (tiles, positions). A qubit stuck at 0 passes every check of all zeros, but not a prepared 1."""
    wrong, right = misreadings(layout, readout, shots)
    flips = (wrong - 1) / np.maximum(wrong + right, 1)
    # A wide tile has to take qubits that are calibrated as poor one way, which correction can still undo.
    is_narrow = flips.shape[-1] <= NARROW
    return is_narrow & (flips.max(axis=0) >= _WORST_FLIP) | (flips.sum(axis=0) >= _WORST_FLIPS_TOGETHER)
