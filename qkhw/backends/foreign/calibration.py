"""A Qiskit backend as a `Device`: its couplers, and its errors as they fall on qkhw's own gates."""

from functools import cache
from itertools import permutations
from statistics import fmean
from typing import Any

from qiskit.quantum_info import average_gate_fidelity

from qkhw import limits
from qkhw.backends.foreign.compiler import DIRECT_ENTANGLERS, VIRTUAL_GATES, Compiler
from qkhw.backends.foreign.names import coupling_beside_gates, noise_model_of
from qkhw.devices import Coupler, Device, Op, Qubit
from qkhw.devices.device import Translation

# Assumed where a device that is no simulator tells none: of a turn, a two-qubit gate and a reading.
_USUAL_ERRORS = 1e-3, 1e-2, 1e-2
# IBM's, in seconds. Time only serves to share out shots, so any plausible pace will do.
_TURN_SECONDS, _ENTANGLER_SECONDS, _READOUT_SECONDS, _DELAY_SECONDS = 30e-9, 100e-9, 1.5e-6, 250e-6


def foreign_device(backend: Any, compiler: Compiler, is_local: bool) -> Device:
    target, errors = compiler.target, _Errors(backend, compiler.target)
    of_turn, of_entangler, of_reading = (0.0, 0.0, 0.0) if is_local else _USUAL_ERRORS
    edges = coupling_beside_gates(target)
    width = 1 + max(map(max, edges)) if edges else target.num_qubits
    size = min(width or limits.QUBITS.most, limits.QUBITS.most)
    pulses = [name for name in compiler.turns if name not in (*VIRTUAL_GATES, "id")]
    qubits = []
    for qubit in range(size):
        known = [each for name in pulses if (each := errors.of_gate(name, (qubit,))) is not None]
        error = fmean(known or [of_turn])
        flips = errors.flips(qubit) or (of_reading, of_reading)
        qubits.append(Qubit(None, None, error, error, _TURN_SECONDS, *flips, _READOUT_SECONDS))

    couplers: dict[tuple[int, int], Coupler] = {}
    is_open = target.build_coupling_map() is None
    for name in compiler.entanglers[: 1 if is_open else None]:
        taken = set(map(frozenset, couplers))
        pairs = target.qargs_for_operation_name(name) or edges or permutations(range(size), 2)
        if new := [pair for pair in pairs if max(pair) < size and frozenset(pair) not in taken]:
            own = name if name in DIRECT_ENTANGLERS else "cz"
            times = 1 if own == name else compiler.count([Op("cz", (0, 1))], new[0])[1]
            for pair in new:
                error = of_entangler if (told := errors.of_gate(name, pair)) is None else told
                couplers[pair] = Coupler(own, pair, 1 - (1 - error) ** times, times * _ENTANGLER_SECONDS)
    two_way: set[tuple[int, int]] = set()
    if noise_model_of(backend):
        # Noise that was put on one direction must not be evaded, and a cx runs the way that it was written.
        two_way = {pair for pair, each in couplers.items() if each.gate == "cx" and pair[::-1] in couplers}
        couplers = {
            pair: each
            for pair, each in couplers.items()
            if each.error >= couplers.get(pair[::-1], each).error
        }
    translation = Translation(compiler.count, is_open, frozenset(two_way))
    return Device(backend.name, "", tuple(qubits), tuple(couplers.values()), _DELAY_SECONDS, 0.0, translation)


class _Errors:
    """From Aer's noise model, or else from the target. None is an error that is not told."""

    def __init__(self, backend: Any, target: Any) -> None:
        self._model, self._target, self._infidelity = noise_model_of(backend), target, cache(self._of_channel)

    def of_gate(self, name: str, qubits: tuple[int, ...]) -> float | None:
        if self._model is None:
            facts = self._target[name].get(qubits) if name in self._target else None
            return facts.error if facts else None
        has_its_own = qubits in self._model._local_quantum_errors.get(name, {})
        return self._infidelity(name, qubits if has_its_own else None)

    def flips(self, qubit: int) -> tuple[float, float] | None:
        """The chances of reading 0 as 1, and 1 as 0."""
        if self._model is None:
            return None if (error := self.of_gate("measure", (qubit,))) is None else (error, error)
        before = 1.5 * (self.of_gate("measure", (qubit,)) or 0)  # a bit flip's infidelity is two thirds of it
        reading = self._model._local_readout_errors.get((qubit,), self._model._default_readout_error)
        up, down = (0, 0) if reading is None else (reading.probabilities[0, 1], reading.probabilities[1, 0])
        return min(float(up + before), 1), min(float(down + before), 1)

    def _of_channel(self, name: str, qubits: tuple[int, ...] | None) -> float | None:
        model = self._model
        error = (
            model._local_quantum_errors[name][qubits] if qubits else model._default_quantum_errors.get(name)
        )
        return None if error is None else max(1 - average_gate_fidelity(error.to_quantumchannel()), 0.0)
