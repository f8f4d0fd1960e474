"""Noise like the hardware's: what a calibration does not record, as further ops among a program's gates.

The coherent share was fitted to one experiment on ibm_fez, and the other numbers are round guesses.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np

from qkhw.devices import Coupler, Device, NativeProgram, Op, Qubit
from qkhw.devices.cost import error_and_duration
from qkhw.simulate.disturbances import CROSSTALK, OVERTURN, PHASE, TWIRLED, WAIT

DRIFT = 1.5  # errors are typically so many times their calibration, and scatter by the same factor
COHERENT_SHARE = 2.0  # a two-qubit gate's coherent error, over its calibrated error
COUPLING = math.tau * 20e3  # in rad/s: how fast neighbours turn each other, and how far a qubit is off tune
_WORST_DRIFTED = 0.25
_PULSES_IN_A_WINDOW = 4  # a shorter wait has no room for decoupling


@lru_cache(maxsize=16)
def drifted(device: Device, twirls_readout: bool) -> Device:
    """The device on a bad day, which is the same day for every run."""

    def moved(error: float, *part: int) -> float:
        return error if error > _WORST_DRIFTED else min(error * DRIFT ** (1 + _luck(*part)), _WORST_DRIFTED)

    def of_qubit(at: int, qubit: Qubit) -> Qubit:
        up, down = moved(qubit.flip_to_one, 0, at), moved(qubit.flip_to_zero, 0, at)
        if twirls_readout:
            up = down = (up + down) / 2
        pulses = {name: moved(getattr(qubit, name), 1, at) for name in ("sx_error", "x_error")}
        worse = qubit._replace(flip_to_one=up, flip_to_zero=down, **pulses)
        return worse if worse.alive == qubit.alive else qubit

    def of_coupler(coupler: Coupler) -> Coupler:
        return coupler._replace(error=moved(coupler.error, 2, *sorted(coupler.qubits)))

    qubits = tuple(map(of_qubit, range(len(device.qubits)), device.qubits))
    return replace(device, qubits=qubits, couplers=tuple(map(of_coupler, device.couplers)))


@lru_cache(maxsize=1024)
def disturbed(
    program: NativeProgram, busy: frozenset[int], twirling: bool | None, decoupling: bool
) -> NativeProgram:
    """On the drifted device, beside the `busy` qubits of all tiles.

    `twirling` is True for gates and readout, None for gates alone, and False for neither.
    """
    schedule = _Schedule(program, busy, twirling is not False and bool(program.source.coupled), decoupling)
    sections = tuple(tuple(schedule.through(ops)) for ops in program.sections)
    return program._replace(sections=sections, device=drifted(program.device, twirling is True))


class _Schedule:
    """Every gate runs as soon as its qubits are free, and a section ends when its slowest qubit does."""

    def __init__(self, program: NativeProgram, busy: frozenset[int], twirls: bool, decouples: bool) -> None:
        self._device, self._tile = program.device, program.tile
        self._twirl, self._decouples = TWIRLED * twirls, decouples
        self._pairs = sorted({(min(pair), max(pair)) for pair in program.source.coupled})
        partners = {frozenset(program.tile[at] for at in pair) for pair in self._pairs}
        others = {frozenset(each.qubits) for each in program.device.couplers} - partners
        self._strangers = [sum(qubit in pair and pair <= busy for pair in others) for qubit in program.tile]
        self._clocks = [0.0] * len(program.tile)
        # The seconds for which a pair, or a qubit and its strangers, have been turning each other.
        self._coupled_for = dict.fromkeys([*self._pairs, *((at,) for at in range(len(program.tile)))], 0.0)

    def through(self, ops: tuple[Op, ...]) -> Iterator[Op]:
        for op in ops:
            yield from [op] if op.name == "rz" else self._gate(op)
        end = max(self._clocks)
        for position in range(len(self._tile)):
            yield from self._wait(position, end)
            yield from self._crosstalk(position)
        for pair in self._pairs:
            yield self._phase(pair, 0.0)

    def _gate(self, op: Op) -> Iterator[Op]:
        error, duration = error_and_duration(op, self._device, self._tile)
        start = max(self._clocks[at] for at in op.qubits)
        sign = math.copysign(1, _luck(3, *sorted(self._tile[at] for at in op.qubits)))
        for at in op.qubits:
            yield from self._wait(at, start)
            self._pass(at, duration, is_coupled=True)
        yield op
        # A turn by θ has an average infidelity of θ²/6, and a conditional phase one of 3θ²/20.
        if len(op.qubits) == 1:
            yield Op(OVERTURN, op.qubits, sign * math.sqrt(6 * error))
            return
        pair = min(op.qubits), max(op.qubits)
        yield self._phase(pair, sign * math.sqrt(20 / 3 * COHERENT_SHARE * error))
        for at in op.qubits:
            yield from self._crosstalk(at)
            yield from _two_pulses(at) if self._twirl else ()

    def _wait(self, position: int, until: float) -> Iterator[Op]:
        if (seconds := until - self._clocks[position]) < 1e-12:
            return
        qubit = self._tile[position]
        echoes = self._decouples and seconds >= _PULSES_IN_A_WINDOW * self._device.qubits[qubit].gate_duration
        self._pass(position, seconds, is_coupled=not echoes)
        yield Op(WAIT, (position,), seconds)
        if echoes:
            yield from _two_pulses(position)
        else:
            yield Op(PHASE + self._twirl, (position,), COUPLING * seconds * _luck(4, qubit))

    def _pass(self, position: int, seconds: float, is_coupled: bool) -> None:
        self._clocks[position] += seconds
        for part in [(position,), *(pair for pair in self._pairs if position in pair)]:
            self._coupled_for[part] += is_coupled * seconds / len(part)

    def _phase(self, pair: tuple[int, int], angle: float) -> Op:
        seconds, self._coupled_for[pair] = self._coupled_for[pair], 0.0
        return Op(PHASE + self._twirl, pair, angle + COUPLING * seconds)

    def _crosstalk(self, position: int) -> list[Op]:
        seconds, self._coupled_for[position,] = self._coupled_for[position,], 0.0
        return [Op(CROSSTALK, (position,), COUPLING * seconds)] * self._strangers[position]


def _two_pulses(position: int) -> list[Op]:
    """They cancel, but for their errors."""
    return [Op("x", (position,))] * 2


@lru_cache(maxsize=4096)
def _luck(*part: int) -> float:
    """A standard normal number that belongs to one part of the chip."""
    return float(np.random.default_rng(part).normal())
