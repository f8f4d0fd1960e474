"""Between a Gram matrix and the rows that have to be measured for it, each once in every basis."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from qkhw import limits
from qkhw.devices import Program
from qkhw.kernels.confusion import inverse_confusions
from qkhw.kernels.fidelity.states.bases import basis_angles
from qkhw.kernels.fidelity.states.fidelities import States, held
from qkhw.kernels.fidelity.states.reconstruction import by_linear_inversion, reconstructed
from qkhw.kernels.interface import Gram, GramRequest
from qkhw.kernels.mitigation import Estimate, Mitigation, extrapolated, frequencies, pooled, readout_flips
from qkhw.kernels.singles import Singles
from qkhw.scheduler import Coverage, Request, Sample


class Tomography:
    """An entry of its request is one input in one basis."""

    def __init__(self, wanted: GramRequest, program: Program, mitigation: Mitigation) -> None:
        self._wanted, self._program, self._mitigation = wanted, program, mitigation
        self._singles, self.requests = Singles(wanted, program), list[Request]()
        if not program.angles:
            return
        tables = self._singles.angles, basis_angles(program)
        counts = len(tables[0]) * len(tables[1]) * program.outcomes_of_parts[-1].stop * len(mitigation.folds)
        limits.OUTCOMES.check(counts, "The Gram matrix")
        slots = max(table.shape[1] for table in tables)
        padded = np.vstack([np.pad(table, ((0, 0), (0, slots - table.shape[1]))) for table in tables])
        angles, inputs = np.unique(padded, axis=0, return_inverse=True)
        rows = np.stack(np.meshgrid(*np.split(inputs, [len(tables[0])]), indexing="ij"), axis=-1)
        self.requests = [Request(program, angles, rows.reshape(-1, 2), wanted.shots)]

    def gram(self, coverages: Sequence[Sequence[Coverage]]) -> Gram:
        if not coverages:
            return Gram.noiseless(np.ones(self._wanted.shape))
        (by_scale,), groups = coverages, range(len(self._program.groups))
        states = held([self._states(by_scale, group) for group in groups])
        rows, columns = self._singles.sides(states)
        if columns and self._wanted.column_expectations is not None:
            # A head has learnt the plain fidelities of its columns, and takes its errors from the states'.
            values = raw = States().values(rows.values, columns.values)
            entry_errors = np.broadcast_to(np.nan, values.shape)
        else:
            values, variances = States().estimate(rows, columns or rows)
            raw_rows, raw_columns = self._singles.sides(
                held([self._raw_states(by_scale[0], each) for each in groups])
            )
            raw, entry_errors = (
                States().values(raw_rows.values, (raw_columns or raw_rows).values),
                np.sqrt(variances),
            )
        shots, errors = by_scale[0].mean_shots, np.sqrt(rows.variances)
        return Gram(values, entry_errors, raw, 1.0, shots, rows.values, errors)

    def _states(self, by_scale: Sequence[Coverage], group: int) -> Estimate:
        estimates = [
            pooled(
                each.samples, [self._corrected(sample, group) for sample in each.samples], len(each.missing)
            )
            for each in by_scale
        ]
        values, variances = map(
            self._by_basis, extrapolated(estimates, self._mitigation.folds, self._mitigation.fit)
        )
        # Inputs that differ only outside the group give it the same state, so they share their shots.
        state_of = self._states_of_inputs(group)
        repeats = np.bincount(state_of)[:, None, None] * values.shape[1]
        order = np.argsort(state_of, kind="stable")
        firsts = np.searchsorted(state_of[order], np.arange(len(repeats)))
        values, variances = (np.add.reduceat(each.sum(axis=1)[order], firsts) for each in (values, variances))
        found = reconstructed(Estimate(values / repeats, variances / repeats**2), self._mitigation.rescale)
        return Estimate(found.values[state_of], found.variances[state_of])

    def _states_of_inputs(self, group: int) -> np.ndarray:
        """Equal numbers for inputs that turn the group by the same angles."""
        gates = (gate for gate in self._program.sections[0].circuit.gates if gate.depends_on_data)
        is_own = [gate.qubits[0] in self._program.groups[group] for gate in gates]
        return np.unique(self._singles.angles[:, is_own], axis=0, return_inverse=True)[1]

    def _raw_states(self, coverage: Coverage, group: int) -> Estimate:
        counts = [sample.counts[:, self._program.outcomes_of_parts[group]] for sample in coverage.samples]
        found = self._by_basis(frequencies(coverage.samples, counts, len(coverage.missing))).mean(axis=1)
        return Estimate(by_linear_inversion(found), np.zeros(len(found)))

    def _by_basis(self, by_entry: np.ndarray) -> np.ndarray:
        """As (inputs, repeats, the group's own bases, outcomes)."""
        size = by_entry.shape[1]
        return by_entry.reshape(len(self._singles.angles), -1, 3 ** (size.bit_length() - 1), size)

    def _corrected(self, sample: Sample, group: int) -> Estimate:
        """Each sample by the calibration rows of its own job and tiles."""
        shots, positions = sample.result.shots, list(self._program.groups[group])
        found = sample.counts[:, self._program.outcomes_of_parts[group]] / shots
        variances = found / shots
        if self._mitigation.readout:
            inverses = inverse_confusions(*(each.values[:, positions] for each in readout_flips(sample)))
            for tile, of_qubits in enumerate(inverses):
                own, inverse = np.flatnonzero(sample.tiles == tile), reduce(np.kron, of_qubits).T
                found[own], variances[own] = found[own] @ inverse, variances[own] @ inverse**2
        return Estimate(found, variances)
