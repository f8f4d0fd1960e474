"""The noisy simulator of chain-like programs: P = Tr[E(second) ρ(first)], each a matrix product operator.

Every outcome of a summary asks the same of all positions but one. So E keeps two variants at each position,
the usual reading and the exception, and one E serves all the outcomes.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from qkhw.devices import NativeProgram, Summary
from qkhw.simulate.chain import Chain, TooEntangled, chain_order
from qkhw.simulate.interface import drawn_counts
from qkhw.simulate.noise import chance_of_one, readings
from qkhw.simulate.transfer import Channel, fused_for_rows, fused_steps
from qkhw.threads import THREADS

_MOST_BOND, _MOST_DISCARDED = 64, 0.02
_TOLERANCES = {Summary.LONE_ONES: 2e-5, Summary.MARGINALS: 1e-6}
_WEIGHT_OF_EXCEPTIONS = {Summary.LONE_ONES: 0.1, Summary.MARGINALS: 0.5}  # when bonds are cut
_NUMBERS_HELD, _NUMBERS_PER_PASS = 1 << 26, 1 << 21
_ZERO_STATE = np.array([[1.0], [0.0], [0.0], [1.0]])


class _Side(NamedTuple):
    """The states, or the effects. Its steps and start are in the chain's order of the positions."""

    start: np.ndarray  # (sites, Paulis, variants), each of length 1
    lengths: np.ndarray  # that the sites had
    steps: list[Channel]
    site_of: np.ndarray
    tolerance: float

    def chain(self, angles: np.ndarray, most_discarded: float = np.inf) -> Chain:
        chain = Chain(self.start, len(angles), self.tolerance, _MOST_BOND, most_discarded)
        for positions, matrices in fused_for_rows(self.steps, angles):
            chain.apply(self.site_of[list(positions)].tolist(), matrices)
        return chain


class _Trial(NamedTuple):
    """What one row of random angles showed. The rows of a table are seldom as entangled."""

    sides: tuple[_Side, _Side]
    numbers: int  # in the larger of the two chains
    discarded: float


class OperatorChains:
    """A `Simulator` of programs of one or two sections. It drops the faintest correlations."""

    def can_run(self, program: NativeProgram) -> bool:
        return len(program.sections) <= 2 and not program.source.groups and _trial(program) is not None

    def error(self, program: NativeProgram, shots: int) -> float:
        trial = _trial(program)
        assert trial
        # A reading of all qubits meets what was discarded twice over, and that of one qubit only once.
        return (
            trial.discarded if program.summary.is_exclusive else (trial.discarded / len(program.tile)) ** 0.5
        )

    def sample(
        self,
        program: NativeProgram,
        angles: np.ndarray,
        rows: np.ndarray,
        shots: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        return drawn_counts(program.summary, self.probabilities(program, angles, rows), shots, rng)

    def probabilities(self, program: NativeProgram, angles: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The chance of each outcome of the program's summary, as (rows, outcomes)."""
        trial = _trial(program)
        assert trial
        if len(program.sections) == 1:
            rows = np.column_stack([rows, np.zeros_like(rows)])
        found, (states, effects) = _contracted(trial, angles, rows), trial.sides
        usual, exceptions = (
            found[:, :1],
            found[:, 1 + states.site_of] / _WEIGHT_OF_EXCEPTIONS[program.summary],
        )
        if program.summary is Summary.LONE_ONES:
            return (np.hstack([usual, exceptions]) * np.prod(states.lengths * effects.lengths)).clip(0, 1)
        return chance_of_one(program.device, program.tile, exceptions / usual)


@lru_cache(maxsize=64)
def _trial(program: NativeProgram) -> _Trial | None:
    sections, device, tile, summary = *program[:3], program.summary
    pairs = [op.qubits for ops in sections for op in ops if len(op.qubits) == 2]
    order, _ = chain_order(len(tile), pairs, tile)
    if summary is Summary.LONE_ONES:
        read = np.array([readings(device.qubits[tile[at]])[:, :2] for at in order])
    else:
        read = np.tile(np.eye(4)[:, [0, 3]], (len(tile), 1, 1))

    def side(start: np.ndarray, steps: list[Channel]) -> _Side:
        lengths = np.linalg.norm(start, axis=(1, 2))
        units = (start / lengths[:, None, None]).astype(np.float32)
        return _Side(units, lengths, steps, np.argsort(order), _TOLERANCES[summary])

    before, after = (*sections, ())[:2]
    sides = (
        side(np.tile(_ZERO_STATE, (len(tile), 1, 1)), fused_steps(before, device, tile)),
        side(read * [1, _WEIGHT_OF_EXCEPTIONS[summary]], fused_steps(after, device, tile, backwards=True)),
    )
    slots = 1 + max(step.slot for each in sides for step in [Channel((), None), *each.steps])
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, (1, slots))
    try:
        chains = [each.chain(angles, _MOST_DISCARDED) for each in sides]
    except TooEntangled:
        return None
    numbers = max(sum(site.size for site in chain.sites) for chain in chains)
    return _Trial(sides, numbers, sum(float(chain.discarded[0]) for chain in chains))


def _contracted(trial: _Trial, angles: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """With the usual reading everywhere, and then the exception at each site, as (rows, 1 + sites)."""
    (lefts, left_of), (rights, right_of) = (np.unique(side, return_inverse=True) for side in rows.T)
    held, per_pass = (max(numbers // trial.numbers, 1) for numbers in (_NUMBERS_HELD, _NUMBERS_PER_PASS))
    states, effects = trial.sides
    found = np.empty((len(rows), 1 + len(states.start)))

    def fill(group: np.ndarray, state_chains: list[Chain], first_left: int, size: int) -> None:
        """For the rows of some right inputs, whose effects are made here."""
        needed, effect_of = np.unique(right_of[group], return_inverse=True)
        effect = effects.chain(angles[rights[needed]])
        chain_of, state_of = np.divmod(left_of[group] - first_left, size)
        for at, state in enumerate(state_chains):
            own = np.flatnonzero(chain_of == at)
            for some in np.split(own, range(4 * per_pass, len(own), 4 * per_pass)) if len(own) else ():
                found[group[some]] = _pairs(state.sites, effect.sites, state_of[some], effect_of[some])

    with ThreadPoolExecutor(THREADS) as threads:
        for first in range(0, len(lefts), held):
            inputs, entries = lefts[first : first + held], np.flatnonzero(left_of // held == first // held)
            size = min(per_pass, -(-len(inputs) // THREADS))
            chains = list(threads.map(states.chain, np.split(angles[inputs], range(size, len(inputs), size))))
            part = right_of[entries] // min(per_pass, -(-len(rights) // THREADS))
            jobs = [
                threads.submit(fill, entries[part == each], chains, first, size) for each in np.unique(part)
            ]
            for job in jobs:
                job.result()
    return found


def _pairs(
    states: Sequence[np.ndarray], effects: Sequence[np.ndarray], left: np.ndarray, right: np.ndarray
) -> np.ndarray:
    """One sweep keeps what lies left of each site, and one back closes it with that site's exception."""
    count = len(left)
    sites = [(a[left, :, :, 0], b[right, :, :, 0]) for a, b in zip(states, effects, strict=True)]
    before = [np.ones((count, 1, 1), np.float32)]
    for a, b in sites:
        half = (before[-1] @ b.reshape(count, b.shape[1], -1)).reshape(count, -1, b.shape[-1])
        before.append(a.reshape(count, -1, a.shape[-1]).swapaxes(1, 2) @ half)
    found, after = np.empty((count, 1 + len(sites))), before[0]
    found[:, 0] = before[-1][:, 0, 0]
    for at, (a, b) in reversed(list(enumerate(sites))):
        half = (a.reshape(count, -1, a.shape[-1]) @ after).reshape(count, a.shape[1], -1)
        after, closed = (
            half @ each.reshape(count, b.shape[1], -1).swapaxes(1, 2)
            for each in (b, effects[at][right, :, :, 1])
        )
        found[:, 1 + at] = np.einsum("pab,pab->p", before[at], closed)
    return found
