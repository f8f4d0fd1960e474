"""A fixed 4-qubit map at qkhw's defaults against usual practice, and what each technique adds. Simulated."""

import tempfile
from dataclasses import replace
from itertools import product

import click
import numpy as np
import pandas as pd

from benchmarks.harness import folder_argument, print_rows, seeds_option
from benchmarks.workloads import TABLES, layered_circuit
from qkhw.data import prepare
from qkhw.devices import job_seconds, load_device
from qkhw.maps.qiskit_io import from_qiskit
from qkhw.options import MeasureOptions
from qkhw.runs import load_spec
from qkhw.runs.budgeting import ShotPlan
from qkhw.runs.executor import ExecutorPool
from qkhw.runs.inputs import Inputs
from qkhw.runs.measuring import measure
from qkhw.runs.model import Model
from qkhw.runs.pipeline import Pipeline
from qkhw.runs.selection import Selection
from qkhw.runs.training import fit_member
from qkhw.store import Store
from qkhw.tasks.classification.metrics import accuracy_report

FEATURE_MAP = from_qiskit(layered_circuit(4, np.full((3, 4), 0.5)))
USUAL_SHOTS, JOB_EXECUTIONS = 1024, 10_000_000


class Trial:
    """One split on one device. Every way of measuring gets the same rows and an empty cache."""

    def __init__(self, folder, table, backend, seed):
        file, options = TABLES[table]
        spec = load_spec(folder / file, backend=backend, seed=seed, search="none", **options)
        self.inputs = Inputs(spec, prepare(spec, max_test_rows=2000), FEATURE_MAP, load_device(backend))
        (self.candidate,) = Selection(self.inputs, self.inputs.snapshot).explore().finalists
        with (
            tempfile.TemporaryDirectory() as folder,
            Store(folder) as store,
            ExecutorPool(store) as executors,
        ):
            self.default = Pipeline(self.inputs, executors).quote().shot_plan
        self.inputs = self.inputs.tested_on(self.default.test_rows)
        rows = len(self.inputs.known.y)
        self.entries = rows * (rows - 1) // 2 + rows * len(self.inputs.data.test)

    def measured(self, plan=None, mitigation=None, floor=True, thin=True, two_looks=True, backend=None):
        """Balanced test accuracy, and the usage."""
        plan, data, spec = plan or self.default, self.inputs.data, self.inputs.spec
        known, task = self.inputs.known, self.inputs.task
        options = MeasureOptions(
            backend=backend or spec.backend, seed=spec.seed, mitigation=mitigation, tiles=plan.tiles
        )

        def work(meter):
            (gram,) = meter.grams("train", [self.candidate.request(known.X, shots=plan.shots)], plan.tiles)
            if not floor:
                gram = replace(gram, errors=gram.errors * 1e-9)
            member = fit_member(
                task, known.training(True, None), self.candidate, gram, 1.0, plan._replace(uniform=not thin)
            )
            shots = None if two_looks else max(round(member.shots), 1)
            model = Model(task, (member,), data.preprocessor, options.model_copy(update={"shots": shots}))
            return model.predict(data.test.X, meter).outputs.argmax(axis=1)

        with tempfile.TemporaryDirectory() as store:
            predictions, usage = measure("benchmark", work, options, store=store)
        return accuracy_report(data.test.y, predictions, len(data.classes))["balanced_accuracy"], usage

    def usual(self, shots):
        """One circuit per entry on the best qubits, all columns, negative eigenvalues clipped, C tuned."""
        return self.measured(
            ShotPlan(shots, shots, True, 1, 1), "none", floor=False, thin=False, two_looks=False
        )


def compare(trial):
    accuracy, usage = trial.measured()
    usual_accuracy, usual_usage = trial.usual(USUAL_SHOTS)
    # Usual practice measures repeated rows again but carries no calibration rows.
    executions = trial.entries * USUAL_SHOTS
    each = (usual_usage.qpu_seconds - job_seconds(0) * usual_usage.jobs) / usual_usage.executions
    seconds = executions * each + job_seconds(0) * np.ceil(executions / JOB_EXECUTIONS)
    return {
        "Tiles": trial.default.tiles,
        "Exact": trial.measured(backend="exact")[0],
        "Usual": usual_accuracy,
        "qkhw": accuracy,
        "Gap, points": 100 * (accuracy - usual_accuracy),
        "Fewer executions": executions / usage.executions,
        "Less time": seconds / usage.qpu_seconds,
        "Usual at equal executions": trial.usual(max(round(usage.executions / trial.entries), 1))[0],
    }


def without_each_technique(trial, share):
    """Points gained on the default. All at `share` of its cost, so one tile and ZNE get fewer shots."""

    def at(part, **changes):
        shots, new_row_shots = (share * part * each for each in trial.default[:2])
        return {
            "plan": trial.default._replace(shots=max(round(shots), 1), new_row_shots=new_row_shots, **changes)
        }

    ways = {
        "One tile": at(1 / trial.default.tiles, tiles=1),
        "All columns": {"thin": False},
        "All columns, no floor cut": {"floor": False, "thin": False},
        "One look": {"two_looks": False},
        "Uniform shots: all columns, one look": {"thin": False, "two_looks": False},
        "No mitigation": {"mitigation": "none"},
        "`readout`": {"mitigation": "readout"},
        "`rescale`": {"mitigation": "rescale"},
        "`zne`": {**at(0.5), "mitigation": "zne"},
    }
    default = trial.measured(**at(1))[0]
    return {name: 100 * (trial.measured(**at(1) | changes)[0] - default) for name, changes in ways.items()}


def mean_and_error(points):
    return f"{points.mean():+.2f} ± {points.sem():.2f}"


def comparisons(folder, backends, seeds):
    for backend, table in product(backends, TABLES):
        runs = pd.DataFrame(compare(Trial(folder, table, backend, seed)) for seed in range(seeds))
        changes = {"Tiles": round(runs["Tiles"].mean()), "Gap, points": mean_and_error(runs["Gap, points"])}
        yield {"Device": backend, "Table": table} | runs.mean().to_dict() | changes


def techniques(folder, seeds):
    trials = [Trial(folder, table, "fake_fez", seed) for table in TABLES for seed in range(seeds)]
    costs = {"At the default's cost": 1, "At a quarter of it": 0.25}
    gains = {
        name: pd.DataFrame(without_each_technique(trial, share) for trial in trials)
        for name, share in costs.items()
    }
    for way in gains["At the default's cost"]:
        yield {"Instead of the default": way} | {
            name: mean_and_error(runs[way]) for name, runs in gains.items()
        }


@click.command(help=__doc__)
@folder_argument
@seeds_option
@click.option("--backend", "backends", multiple=True, default=["fake_fez", "fake_sherbrooke", "fake_torino"])
@click.option("--only", type=click.Choice(["comparison", "techniques"]))
def main(folder, seeds, backends, only):
    if only != "techniques":
        print_rows(comparisons(folder, backends, seeds))
    if only != "comparison":
        print_rows(techniques(folder, seeds))


if __name__ == "__main__":
    main()
