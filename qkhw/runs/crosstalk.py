"""A cheap check of whether tiles disturb each other, which no calibration record or simulator tells."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from qkhw.errors import InputError
from qkhw.kernels import Gram, Meter, Progress, Wanted
from qkhw.maps import zz_map
from qkhw.runs.instrument import Approval, measure
from qkhw.runs.measure_options import MeasureOptions
from qkhw.simulate import exact_gram

_ROWS = 12
_STANDARD_ERRORS = 3
_LOSS_THAT_MATTERS = 0.1
_ERROR_THAT_MATTERS = 0.02


def check_crosstalk(
    options: MeasureOptions, qubits: int, store: str | Path | None, approve: Approval, progress: Progress
) -> dict[str, Any]:
    """One small matrix on the best tile alone, and again on all tiles at once."""
    if options.backend == "exact":
        raise InputError("the exact backend has no tiles")
    options.check_limits()
    feature_map = zz_map(qubits, reps=1, entanglement="linear")
    rows = np.pi + np.random.default_rng(options.seed).normal(
        scale=0.6 / np.sqrt(qubits), size=(_ROWS, qubits)
    )
    wanted, moment = (
        Wanted(feature_map, rows, None, options.shots or 256),
        time.time() if options.is_paid else 0,
    )

    def both(meter: Meter) -> list[Gram]:
        ways = (("solitary", 1), ("packed", None))
        return [
            meter.grams(way, [wanted._replace(experiment=f"{way} {moment}")], tiles)[0] for way, tiles in ways
        ]

    grams, usage = measure("crosstalk check", both, options, store=store, approve=approve, progress=progress)
    between = np.triu_indices(_ROWS, 1)
    exact = exact_gram(feature_map, rows)[between]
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
        "backend": options.backend,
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
        "usage": usage._asdict(),
    }
