"""Amplitude encoding in RY and CX gates, after Möttönen et al."""

from collections.abc import Iterator, Sequence

from qkhw import limits
from qkhw.maps.angle import Angle
from qkhw.maps.gate import Gate


def amplitude_gates(amplitudes: Sequence[Angle]) -> Iterator[Gate]:
    """From |0…0⟩ to the state with these 2ⁿ real amplitudes, normalised. Qubit 0 is an index's lowest bit.

    Each qubit in turn shares out what the higher ones left to each of their values.
    """
    limit = limits.ANGLE_FACTORS._replace(fix="encode fewer amplitudes")
    limit.check(len(amplitudes), f"The encoding of {len(amplitudes):,} amplitudes")
    for target in reversed(range(len(amplitudes).bit_length() - 1)):
        size = 2**target
        sizes = [_size(amplitudes[at : at + size]) for at in range(0, len(amplitudes), size)]
        if len(sizes) == 2:  # so that a row of zeros, which is no state, gives no angle
            per_length = Angle.call("power", Angle.call("norm", *amplitudes), Angle.constant(-1))
            sizes = [each * per_length for each in sizes]
        halves = [Angle.call("arctan2", one, zero) for zero, one in zip(sizes[::2], sizes[1::2], strict=True)]
        yield from _multiplexed([2 * each for each in halves], target)


def _size(amplitudes: Sequence[Angle]) -> Angle:
    """A single amplitude keeps its sign."""
    return amplitudes[0] if len(amplitudes) == 1 else Angle.call("norm", *amplitudes)


def _multiplexed(angles: Sequence[Angle], target: int) -> Iterator[Gate]:
    """RY(angles[v]) on the target if the qubits above it hold v.

    The CX gates follow a Gray code, so each rotation acts forwards or backwards by another parity of v.
    """
    count = len(angles)
    codes = [step ^ step >> 1 for step in range(count)]
    for code, following in zip(codes, [*codes[1:], 0], strict=True):
        shares = [(-1) ** (code & value).bit_count() / count for value in range(count)]
        yield Gate("ry", (target,), Angle.weighted_sum(angles, shares))
        if count > 1:
            yield Gate("cx", (target + (code ^ following).bit_length(), target))
