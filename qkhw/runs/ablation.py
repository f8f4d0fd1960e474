"""What a winner scores without noise, and without its two-qubit gates. Neither costs device time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qkhw.backends.catalog import EXACT
from qkhw.errors import InputError
from qkhw.kernels import ExactMeter, entangled_share, unentangled
from qkhw.runs.budgeting import ShotPlan
from qkhw.runs.inputs import Inputs
from qkhw.runs.training import train_and_test
from qkhw.search import Candidate, ScoredCandidate
from qkhw.tasks import single_numbers

_ROUNDING = 1e-6
_ANY_PLAN = ShotPlan(1, 1, False, 1, None)  # exact matrices take no shots


def is_entangled(candidate: Candidate, inputs: Inputs) -> bool:
    """Whether its two-qubit gates make its kernel more than a formula of single qubits."""
    return entangled_share(candidate.request(inputs.known.X)) > _ROUNDING


def closed_form_text(has_closed_form: bool, can_simulate: bool) -> str:
    """To follow the words "The kernel"."""
    if has_closed_form:
        return "has a classical closed form: it is a formula of single qubits, so it needs no quantum device"
    reach = "but can be simulated classically" if can_simulate else "and qkhw cannot simulate it quickly"
    return f"is entangled and has no closed form in single qubits, {reach}"


def ablation(inputs: Inputs, ranking: Sequence[ScoredCandidate], outputs: np.ndarray) -> dict[str, Any]:
    """Each is trained afresh on exact matrices, with the winner's scaling and angles. None is out of reach.

    The `gain` is what the two-qubit gates add to the model without noise, or else to the measured one.
    """
    task, test, winners = inputs.task, inputs.data.test, ranking[: inputs.spec.ensemble]
    noiseless = outputs if inputs.backend.exact else _exact_outputs(inputs, winners)
    plain = [each._replace(candidate=_without_two_qubit_gates(each.candidate)) for each in winners]
    is_plain = all(len(gate.qubits) == 1 for each in winners for gate in each.candidate.feature_map.gates)
    without = noiseless if is_plain else _exact_outputs(inputs, plain)
    found = {
        name: None if each is None else single_numbers(task.test_metrics(test.y, each, test.groups))
        for name, each in (("without_noise", noiseless), ("without_entanglement", without))
    }
    gain = None
    if not is_plain and without is not None:
        whole = outputs if noiseless is None else noiseless
        gain = task.compared(
            test.y, task.predictions(whole), task.predictions(without), test.groups
        ).to_json()
    return found | {"gain": gain}


def _without_two_qubit_gates(candidate: Candidate) -> Candidate:
    return replace(candidate, feature_map=candidate.kernel.simplified(unentangled(candidate.feature_map)))


def _exact_outputs(inputs: Inputs, winners: Sequence[ScoredCandidate]) -> np.ndarray | None:
    if not all(each.candidate.can_simulate for each in winners):
        return None
    exact = replace(inputs, spec=inputs.spec.model_copy(update={"backend": EXACT}), snapshot=None)
    try:
        return train_and_test(exact, ExactMeter(), winners, _ANY_PLAN).test.outputs
    except InputError:  # too much work for so many rows
        return None
