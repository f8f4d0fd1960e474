"""The calibration that every job carries, and the check of its tiles by it."""

import math
from collections.abc import Sequence

import numpy as np

from qkhw.backends import Counts, Pub
from qkhw.devices import Program, Tile, readout_program
from qkhw.store.cache import BlockCounts, BlockLayout

_CHECK_SHARE = 0.02
_LEAST_CHECK_SHOTS, _LEAST_READOUT_SHOTS = 256, 128
_STANDARD_ERRORS = 4
# Hardware falls short of its calibration everywhere, so a tile is judged by its peers where it has any.
_LEAST_OF_PEERS, _LEAST_ALONE, _PEERS_NEEDED = 0.75, 0.4, 3
_LEAST_READOUT = 0.5


def check_rows(program: Program, entry_rows: int, shots: int) -> int:
    """How many rows on each tile should read all zeros. Other programs are checked by their readout rows."""
    if not program.has_check_rows:
        return 0
    return max(math.ceil(_LEAST_CHECK_SHOTS / shots), math.ceil(_CHECK_SHARE * entry_rows))


def readout_pub(tiles: tuple[Tile, ...], shots: int) -> Pub:
    """Prepares all zeros, then a lone 1 at each position, on every tile; repeated if shots are few."""
    width = len(tiles[0])
    angles = np.vstack([np.zeros(width), math.pi * np.eye(width)])
    prepared = np.tile(np.arange(width + 1), math.ceil(_LEAST_READOUT_SHOTS / shots))
    rows = np.zeros((len(prepared), len(tiles), 2), dtype=np.intp)
    rows[..., 0] = prepared[:, None]
    return Pub(readout_program(width), tiles, 1, angles, rows)


def job_pubs(layouts: Sequence[BlockLayout], shots: int) -> tuple[Pub, ...]:
    """The blocks' pubs, then one readout pub for each set of tiles among them."""
    tile_sets = dict.fromkeys(layout.pub.tiles for layout in layouts)
    return (*(layout.pub for layout in layouts), *(readout_pub(tiles, shots) for tiles in tile_sets))


def block_counts(
    layouts: Sequence[BlockLayout], pubs: Sequence[Pub], counts: Sequence[Counts]
) -> list[BlockCounts]:
    """Each block's counts with its own tiles' readout rows and verdicts."""
    readouts = {
        pub.tiles: tallies for pub, tallies in zip(pubs[len(layouts) :], counts[len(layouts) :], strict=True)
    }
    results = []
    for layout, own in zip(layouts, counts, strict=False):
        rows, shots, _ = readouts[layout.pub.tiles]
        repeats = rows.reshape(-1, rows.shape[2], *rows.shape[1:])
        readout, readout_shots = repeats.sum(axis=0).transpose(1, 0, 2), shots * len(repeats)
        if layout.pub.program.has_check_rows:
            is_check = ~layout.is_entry
            zeros, tries = (own.outcomes[..., 0] * is_check).sum(axis=0), is_check.sum(axis=0) * own.shots
        else:
            zeros, tries = readout[:, 0, 0], readout_shots
        good = _keeps_signal(zeros, tries, layout.expected_survival) & _reads_its_bits(readout)
        results.append(BlockCounts(own.outcomes, own.shots, readout, readout_shots, good))
    return results


def _keeps_signal(zeros: np.ndarray, shots: np.ndarray, expected: np.ndarray) -> np.ndarray:
    survival = zeros / shots
    error = np.sqrt((survival * (1 - survival) + 1 / shots) / shots)
    at_best = (survival + _STANDARD_ERRORS * error) / expected
    if len(survival) < _PEERS_NEEDED:
        return at_best >= _LEAST_ALONE
    return at_best >= _LEAST_OF_PEERS * min(np.median(survival / expected), 1)


def _reads_its_bits(readout: np.ndarray) -> np.ndarray:
    """A qubit stuck at 0 would pass every check of all zeros, but not for a prepared 1."""
    read_one, read_zero = np.diagonal(readout, axis1=1, axis2=2)[:, 1:], readout[:, 1:, 0]
    return (read_one + 1 > _LEAST_READOUT * (read_one + read_zero)).all(axis=1)
