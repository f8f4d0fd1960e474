"""A cheap check of whether tiles disturb each other, which no calibration record or simulator tells."""

from typing import Any

import numpy as np

from qkhw.kernels.fidelity.kernel import Fidelity
from qkhw.kernels.interface import GramRequest
from qkhw.kernels.meters import Meter
from qkhw.maps import zz_map

_ROWS = 12
_STANDARD_ERRORS = 3
_LOSS_THAT_MATTERS = 0.1
_ERROR_THAT_MATTERS = 0.02


def check_crosstalk(meter: Meter, qubits: int, shots: int, seed: int, moment: float) -> dict[str, Any]:
    """One small matrix on the best tile alone, and again on all tiles at once.

    Checks at different `moment`s share no counts.
    """
    rows = np.pi + np.random.default_rng(seed).normal(scale=0.6 / np.sqrt(qubits), size=(_ROWS, qubits))
    wanted = GramRequest(Fidelity(), zz_map(qubits, reps=1, entanglement="linear"), rows, None, shots)
    grams = [
        meter.grams(way, [wanted._replace(experiment=f"{way} {moment}")], tiles)[0]
        for way, tiles in (("solitary", 1), ("packed", None))
    ]
    between = np.triu_indices(_ROWS, 1)
    exact = wanted.kernel.exact(wanted).values[between]
    # What is left of the squared error once shot noise is taken off, and how well that is known.
    excess = [(gram.values[between] - exact) ** 2 - gram.errors[between] ** 2 for gram in grams]
    growth, doubt = (
        excess[1].mean() - excess[0].mean(),
        np.sqrt(sum(each.var() for each in excess) / len(exact)),
    )
    signal = [gram.raw[0, 0] / gram.expected_diagonal for gram in grams]
    disturbed = signal[1] < (1 - _LOSS_THAT_MATTERS) * min(signal[0], 1) or growth > max(
        _STANDARD_ERRORS * doubt, _ERROR_THAT_MATTERS**2
    )
    return {
        "crosstalk": bool(disturbed),
        "advice": "packed tiles do worse than one alone; try fewer with --tiles"
        if disturbed
        else "packing is safe",
        **{
            way: {
                "signal_over_predicted": float(kept),
                "error_beyond_shot_noise": float(np.sqrt(max(left.mean(), 0))),
            }
            for way, kept, left in zip(("solitary", "packed"), signal, excess, strict=True)
        },
    }
