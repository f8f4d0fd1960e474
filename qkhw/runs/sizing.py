"""The shot plans that a run can choose among for its finalists."""

from collections.abc import Callable, Sequence

from qkhw.devices import NARROW, Device
from qkhw.errors import InputError
from qkhw.kernels import KERNELS
from qkhw.runs.budgeting import ShotPlan, shot_ladder
from qkhw.runs.inputs import Inputs
from qkhw.runs.screening import Screen, tiles_of
from qkhw.search import Candidate

_SHOTS_OVER_NEEDED = 8
_WIDE_ENTRANTS = 4
# A kind of kernel gives way to the next one rather than run on less than this share of its shots.
_LEAST_SHARE_OF_SHOTS = 0.25
_USUAL_SECONDS = 57
_FEWEST_EXECUTIONS = 24  # for a row in each basis, however many rows there are


def shot_plans(
    inputs: Inputs, device: Device | None, screen: Screen, finalists: Sequence[Candidate]
) -> list[ShotPlan]:
    """From the most that the run would use to the least. Kinds of kernel come in the finalists' order."""
    if device is None:
        kernel = finalists[0].kernel if finalists else inputs.kernels[0]
        shots, share = kernel.usual_shots.search, kernel.usual_shots.new_row_share
        return [ShotPlan(shots, shots * share, False, len(finalists), None, kernel.name)]
    ladders, refusals = [], []
    for name in dict.fromkeys(each.kernel.name for each in finalists):
        try:
            own = screen.comparable([each for each in finalists if each.kernel.name == name])
            screen.check_simulation(own[0])
        except InputError as refusal:
            refusals.append(refusal)
            continue
        ladders.append([plan._replace(kernel=name) for plan in _ladder(inputs, device, screen, own)])
    if not ladders:
        raise refusals[0]
    ample = [plan for each in ladders for plan in each if plan.shots >= _LEAST_SHARE_OF_SHOTS * each[0].shots]
    scant = [plan for each in ladders for plan in each if plan not in ample]
    return ample + sorted(scant, key=_measures_singly)


def within_a_minute(plans: Sequence[ShotPlan], seconds: Callable[[ShotPlan], float]) -> list[ShotPlan]:
    """Without the first plans that take longer, if rows are measured singly: those need few shots."""
    first = plans[0]
    fewest = _FEWEST_EXECUTIONS * (first.tiles or 1)
    own = [plan for plan in plans if plan.kernel == first.kernel and plan.shots >= fewest]
    if not (own and _measures_singly(first)):
        return list(plans)
    most = next((plan for plan in own[:-1] if seconds(plan) <= _USUAL_SECONDS), own[-1])
    return list(plans[plans.index(most) :])


def _measures_singly(plan: ShotPlan) -> bool:
    return bool(KERNELS[plan.kernel or ""].value_names)


def _ladder(inputs: Inputs, device: Device, screen: Screen, finalists: Sequence[Candidate]) -> list[ShotPlan]:
    """For finalists of one kind of kernel."""
    spec, leader, entrants = inputs.spec, finalists[0], len(finalists)
    is_from_wide_search = screen.is_from_wide_search(leader)
    if is_from_wide_search and leader.feature_map.qubits > NARROW:
        entrants = min(entrants, _WIDE_ENTRANTS)
    # The same number for every finalist, so that the price does not depend on who wins.
    tiles = spec.tiles or min(len(tiles_of(each, device)) for each in finalists)
    if spec.shots:
        return [ShotPlan(spec.shots, spec.shots, True, entrants, tiles)]
    fewest = 0 if screen.objections else screen.shots_needed(leader)
    usual = leader.kernel.shots_for(leader.feature_map, device, inputs.feature_map is None)
    # A wide search has already judged its candidates under the noise of their usual shots.
    most = max(usual, int(fewest * (1 if is_from_wide_search else _SHOTS_OVER_NEEDED)))
    return shot_ladder(most, fewest, leader.kernel.usual_shots.new_row_share, entrants, tiles)
