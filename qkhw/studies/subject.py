"""What a study measures: a fixed map, a finished run's winner or the whole search, on one split."""

from dataclasses import replace
from typing import Any, NamedTuple

from qkhw.backends import simulated_device
from qkhw.errors import InputError
from qkhw.options import MITIGATIONS, MeasureOptions, RunSpec
from qkhw.runs.finished import FinishedRun
from qkhw.runs.inputs import MOST_TEST_ROWS_ON_DEVICE, Inputs, check_spec
from qkhw.search import Exploration
from qkhw.studies.sweeps import changed
from qkhw.studies.trials import Json


class Subject(NamedTuple):
    title: str
    inputs: Inputs
    winner: Json | None = None  # a finished run's, as an exploration that found only it

    @property
    def is_search(self) -> bool:
        return self.winner is None and self.inputs.feature_map is None

    @property
    def mitigations(self) -> list[str]:
        """Those that every kernel in question can use."""
        return [name for name in MITIGATIONS if all(name in each.mitigations for each in self.inputs.kernels)]

    def under(self, spec: RunSpec) -> Inputs:
        """The same rows and map under other options. A run's own snapshot needs no file."""
        check_spec(spec, len(self.inputs.known))
        own = self.inputs.snapshot if spec.backend == self.inputs.spec.backend else None
        return replace(self.inputs, spec=spec, snapshot=own or simulated_device(spec.backend))


def subject_of_spec(spec: RunSpec) -> Subject:
    inputs = Inputs.read(spec)
    title = f"the search ({spec.search})" if inputs.feature_map is None else f"map {spec.feature_map or 'zz'}"
    return Subject(title, inputs.tested_on(MOST_TEST_ROWS_ON_DEVICE))


def subject_of_run(run: FinishedRun, changes: dict[str, Any]) -> Subject:
    """`changes` may say how to measure. The run's budget was for its search too, and is dropped."""
    if settled := [name for name in changes if name not in MeasureOptions.model_fields]:
        name = "DATA" if settled[0] == "data" else f"--{settled[0].replace('_', '-')}"
        raise InputError(f"--run studies that run's own rows and map, so {name} cannot go with it")
    kernel = run.model.members[0].candidate.kernel
    own = {"kernel": kernel.name} | dict.fromkeys({"gamma", "weights"} - kernel.settings().keys())
    own["method"] = kernel.settings().get("method", "overlap")
    spec = changed(run.inputs.spec, **{"budget": None, "measure": "finalists"} | own | changes)
    winner = Exploration(tuple(member.candidate for member in run.model.members), (), (), 0)
    subject = Subject(f"the winner of run {run.result['run_id']}", run.inputs, winner.to_json())
    # Rows prepared for `exact` have no limit, but every cell has to measure them.
    return subject._replace(inputs=subject.under(spec).tested_on(MOST_TEST_ROWS_ON_DEVICE))
