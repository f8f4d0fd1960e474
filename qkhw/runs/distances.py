"""How far a measured matrix was from the exact one, and from a dry run on the same calibration."""

import tempfile

import numpy as np

from qkhw.devices import Device
from qkhw.errors import QkhwError
from qkhw.kernels import Gram
from qkhw.options import MeasureOptions
from qkhw.runs.inputs import Inputs
from qkhw.runs.measuring import measure
from qkhw.runs.training import Trained

_MOST_ROWS = 100


def distances(inputs: Inputs, device: Device, trained: Trained) -> dict[str, dict[str, float]]:
    """Root mean squares off the diagonal, before and after mitigation; none if the map cannot be simulated.

    A run under calibrated noise is its own rehearsal.
    """
    winner, X = trained.model.members[0].candidate, inputs.known.X[:_MOST_ROWS]
    if not winner.can_simulate:
        return {}
    request = winner.request(X, shots=max(round(trained.gram.shots), 1))
    measured, exact = trained.gram.first(len(X)), winner.kernel.exact(request)
    found = {"measured_from_exact": _between(measured, exact)}
    if inputs.backend.remote or inputs.spec.noise != "calibrated":
        changes = {"backend": f"{device.name}.json", "noise": "calibrated", "engine": "fast"}
        options = MeasureOptions.model_validate(trained.model.options.model_dump() | changes)
        try:
            with tempfile.TemporaryDirectory() as store:
                (rehearsed,), _ = measure(
                    "rehearsal",
                    lambda meter: meter.grams("train", [request], options.tiles),
                    options,
                    store=store,
                    snapshot=device,
                )
        except (QkhwError, OSError):  # a paid result must not fail for want of a comparison
            return found
        found["rehearsed_from_exact"] = _between(rehearsed, exact)
        found["measured_from_rehearsed"] = _between(measured, rehearsed)
    return found


def _between(one: Gram, other: Gram) -> dict[str, float]:
    pairs = np.triu_indices(len(one.values), 1)
    differences = {"raw": one.raw - other.raw, "mitigated": one.values - other.values}
    return {name: float(np.sqrt(np.mean(each[pairs] ** 2))) for name, each in differences.items()}
