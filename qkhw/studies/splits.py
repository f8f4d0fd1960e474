"""The whole run and its baselines over repeated splits of one table."""

from collections.abc import Callable, Sequence
from importlib.metadata import version

import numpy as np

from qkhw.errors import InputError
from qkhw.options import RunSpec
from qkhw.runs.inputs import MOST_TEST_ROWS_ON_DEVICE, Inputs
from qkhw.studies.archive import Archive
from qkhw.studies.sweeps import changed, check_is_simulated
from qkhw.studies.trials import Json, Trial
from qkhw.tasks import Task
from qkhw.tasks.differences import difference_over_splits

_SAME_ROWS = "every split would test on the same rows"


class Splits:
    """Split k is the run with the seed + k. All are read and checked before any work is done."""

    def __init__(self, spec: RunSpec, repeats: int) -> None:
        check_is_simulated(spec.backend)
        if repeats < 2:
            raise InputError("one split has no spread; give --repeats 2 or more, or use `qkhw run`")
        if spec.test:
            raise InputError(f"with --test, {_SAME_ROWS}; put all the rows into one table")
        self._all = [self._read(spec, repeat) for repeat in range(repeats)]
        self.first = self._all[0]
        if len({each.data.train.lines.tobytes() for each in self._all}) == 1:
            raise InputError(f"in file order, {_SAME_ROWS}; give --split balanced or stratified")

    def execute(self, archive: Archive) -> Json:
        """The JSON object that `--json` prints."""
        trials = [Trial("split", each, noise_seed=each.spec.noise_seed) for each in self._all]
        cells, reused = archive.results("splits", trials)
        task, spec, data = self.first.task, self.first.spec, self.first.data
        baselines = {
            kind: _means([cell["baselines"][kind] for cell in cells], task.headline)
            for kind in cells[0]["baselines"]
        }
        against = max(baselines, key=lambda kind: baselines[kind]["cross_validated"])
        return {
            "study": "splits",
            "metric": task.headline,
            "metric_name": task.headline_name,
            "data": {
                "name": data.name,
                "known_rows": len(self.first.known),
                "test_rows": cells[0]["test_rows"],
            },
            "backend": spec.backend,
            "simulated": True,
            "seed": spec.seed,
            "repeats": len(cells),
            "test": _means([cell["test"] for cell in cells], task.headline),
            "baselines": baselines,
            "comparison": {"against": against, "metric": task.headline}
            | _over_splits(cells, task, lambda cell: cell["differences"][against]),
            "ablation": {
                name: _means(found, task.headline)
                if all(found := [cell["ablation"][name] for cell in cells])
                else None
                for name in ("without_noise", "without_entanglement")
            }
            | {"gain": _gain_of_entanglement(cells, task)},
            "closed_forms": sum(cell["closed_form"] for cell in cells),
            "qpu_seconds": float(np.mean([cell["qpu_seconds"] for cell in cells])),
            "cells": cells,
            "reused_cells": reused,
            "versions": {library: version(library) for library in ("qkhw", "qiskit", "scikit-learn")},
        }

    @staticmethod
    def _read(spec: RunSpec, repeat: int) -> Inputs:
        try:
            return Inputs.read(changed(spec, seed=spec.seed + repeat)).tested_on(MOST_TEST_ROWS_ON_DEVICE)
        except InputError as error:
            raise (
                InputError(f"in the split of seed {spec.seed + repeat}: {error}") if repeat else error
            ) from None


def _means(by_split: Sequence[Json], headline: str) -> Json:
    """Of the metrics that every split has, with the headline's standard `deviation` between splits."""
    shared = [name for name in by_split[0] if all(name in each for each in by_split)]
    means = {name: float(np.mean([each[name] for each in by_split])) for name in shared}
    return means | {"deviation": float(np.std([each[headline] for each in by_split], ddof=1))}


def _over_splits(cells: Sequence[Json], task: Task, paired: Callable[[Json], Json]) -> Json:
    differences, errors = (
        np.array([paired(cell)[key] for cell in cells]) for key in ("difference", "standard_error")
    )
    ratio = float(np.mean([cell["tested_for_each_known"] for cell in cells]))
    return (
        difference_over_splits(differences, errors, ratio)._replace(widest=task.widest_difference).to_json()
    )


def _gain_of_entanglement(cells: Sequence[Json], task: Task) -> Json | None:
    """A winner without two-qubit gates gains nothing by them."""
    if not any(cell["ablation"]["gain"] for cell in cells) or not all(
        cell["ablation"]["without_entanglement"] for cell in cells
    ):
        return None
    return _over_splits(
        cells, task, lambda cell: cell["ablation"]["gain"] or {"difference": 0, "standard_error": 0}
    )
