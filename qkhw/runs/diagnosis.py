"""The winner's Gram matrix beside the tuned classical kernels' and the labels."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from qkhw.runs.inputs import Inputs
from qkhw.search import Candidate
from qkhw.tasks.classical import gram_of_baseline
from qkhw.tasks.diagnostics import REGULARISATION, Spectrum

CLASSICAL_KERNELS = ("rbf", "laplace")
_MOST_ROWS = 500


class Diagnosis(NamedTuple):
    rows: np.ndarray  # positions among the known rows
    targets: np.ndarray
    spectra: dict[str, Spectrum]  # "quantum" first
    is_exact: bool

    @staticmethod
    def of(
        inputs: Inputs, winner: Candidate, trained_on: Callable[[], np.ndarray], baselines: Mapping[str, Any]
    ) -> "Diagnosis":
        """Of the exact matrix, or else of the one `trained_on`. `baselines` is as in a result."""
        known, full = inputs.known, inputs.data.known_in_full
        rows = np.flatnonzero(inputs.task.sample(known.training(True, None), _MOST_ROWS))
        is_simulated = winner.can_simulate and not inputs.backend.exact
        grams = {
            "quantum": winner.kernel.exact(winner.request(known.X[rows])).values
            if is_simulated
            else trained_on()[np.ix_(rows, rows)]
        }
        for kind in CLASSICAL_KERNELS:
            grams[kind] = gram_of_baseline(kind, baselines[kind]["settings"], full, full[rows])
        spectra = {name: Spectrum(gram) for name, gram in grams.items()}
        targets, _ = inputs.task.targets(known.y[rows])
        return Diagnosis(rows, targets, spectra, is_simulated or inputs.backend.exact)

    def to_json(self) -> dict[str, Any]:
        quantum = self.spectra["quantum"]
        kernels = {
            name: {
                "effective_rank": each.effective_rank,
                "alignment": each.alignment(self.targets),
                "concentration": each.concentration(),
                **each.complexity(self.targets),
                **({} if each is quantum else {"geometric_difference": quantum.geometric_difference(each)}),
            }
            for name, each in self.spectra.items()
        }
        matrix = "exact" if self.is_exact else "measured"
        return {"rows": len(self.rows), "matrix": matrix, "regularisation": REGULARISATION, **kernels}
