"""The noisy simulator of single qubits' readings in wide, shallow programs: it replays their light cones."""

from functools import lru_cache
from math import pi

import numpy as np

from qkhw.devices import NativeProgram, Summary
from qkhw.simulate import tape
from qkhw.simulate.cones import MOST_TERMS
from qkhw.simulate.interface import drawn_counts
from qkhw.simulate.noise import chance_of_one
from qkhw.simulate.steps import Step, backwards, gate_matrix
from qkhw.simulate.tape import Recorder, Tape
from qkhw.simulate.transfer import fused_steps

# Relaxation gives a string many faint descendants. They are followed only if the shots could show them.
_COARSE, _FINE = 1e-3, 1e-5
_SHOTS_FOR_FINE = 4096
_Z = (3,)
_ANGLES_AT_ONCE = 1 << 21


class LightCones:
    """A `Simulator` of programs of one or two sections whose summary is the marginals."""

    def can_run(self, program: NativeProgram) -> bool:
        return (
            program.summary is Summary.MARGINALS and len(program.sections) <= 2 and bool(_tapes(program, 1))
        )

    def error(self, program: NativeProgram, shots: int) -> float:
        return max(each.dropped for each in _tapes(program, shots)) / 2

    def sample(
        self,
        program: NativeProgram,
        angles: np.ndarray,
        rows: np.ndarray,
        shots: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        return drawn_counts(program.summary, self.probabilities(program, angles, rows, shots), shots, rng)

    def probabilities(
        self, program: NativeProgram, angles: np.ndarray, rows: np.ndarray, shots: int
    ) -> np.ndarray:
        """The chance that each position reads 1, as (rows, positions)."""
        find = _after_one_section if len(program.sections) == 1 else _after_two_sections
        return chance_of_one(program.device, program.tile, find(_tapes(program, shots), angles, rows).T)


def _tapes(program: NativeProgram, shots: int) -> list[Tape]:
    """Empty if the cones are too large."""
    return (_recorded(program, _FINE) if shots > _SHOTS_FOR_FINE else []) or _recorded(program, _COARSE)


@lru_cache(maxsize=6)  # each can take 160 MB
def _recorded(program: NativeProgram, tolerance: float) -> list[Tape]:
    steps = [
        [
            Step(at, gate_matrix("rz", sign * pi / 2), slot) if matrix is None else Step(at, matrix)
            for at, matrix, slot, sign in fused_steps(ops, program.device, program.tile)
        ]
        for ops in program.sections
    ]
    recorder = Recorder(*backwards(len(program.tile), *steps), tolerance, MOST_TERMS)
    return recorder.record_each(range(len(program.tile)), _Z) or []


def _after_one_section(tapes: list[Tape], angles: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """⟨Z⟩ as (positions, rows)."""
    found = np.empty((len(tapes), len(rows)))
    step = max(_ANGLES_AT_ONCE // (1 + angles.shape[1]), tape.LANES)
    for first in range(0, len(rows), step):
        lanes, own = tape.in_lanes(angles[rows[first : first + step, 0]]), found[:, first : first + step]
        own[:] = np.vstack([tape.values(each, lanes) for each in tapes])[:, : own.shape[1]]
    return found


def _after_two_sections(tapes: list[Tape], angles: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The tapes are cut between the sections, so N² rows become 2N and a product."""
    (lefts, left_of), (rights, right_of) = (np.unique(side, return_inverse=True) for side in rows.T)
    left, right = tape.in_lanes(angles[lefts]), tape.in_lanes(angles[rights])
    found = np.empty((len(tapes), len(rows)))
    for own, each in zip(found, tapes, strict=True):
        own[:] = (tape.values_at_cut(each, left).T @ tape.weights_at_cut(each, right))[left_of, right_of]
    return found
