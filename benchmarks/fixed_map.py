"""A fixed 4-qubit map at qkhw's defaults against usual practice, and what each technique adds. Simulated."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.workloads import TABLES, layered_circuit
from qkhw.data import prepare
from qkhw.devices import JOB_OVERHEAD_SECONDS, load_device
from qkhw.kernels import Gram
from qkhw.maps.qiskit_io import from_qiskit
from qkhw.report.tables import print_table
from qkhw.runs import load_spec
from qkhw.runs.effort import Effort
from qkhw.runs.inputs import Inputs
from qkhw.runs.instrument import measure, silence
from qkhw.runs.measure_options import MeasureOptions
from qkhw.runs.model import Model, fit_member
from qkhw.runs.pipeline import Pipeline
from qkhw.search import accuracy_report

FEATURE_MAP = from_qiskit(layered_circuit(4, np.full((3, 4), 0.5)))
USUAL_SHOTS, JOB_EXECUTIONS = 1024, 10_000_000


class Trial:
    """One split on one device. Every way of measuring gets the same rows and an empty cache."""

    def __init__(self, folder, table, backend, seed):
        file, options = TABLES[table]
        spec = load_spec(folder / file, backend=backend, seed=seed, search="none", **options)
        self.inputs = Inputs(spec, prepare(spec, max_test_rows=2000), FEATURE_MAP, load_device(backend))
        self.pipeline = Pipeline(self.inputs, self.inputs.snapshot, silence)
        (self.candidate,) = self.pipeline.explore().finalists
        self.default = self.pipeline.efforts([self.candidate])[0]
        rows = len(self.inputs.problem.y)
        self.entries = rows * (rows - 1) // 2 + rows * len(self.inputs.data.test)

    def measured(self, effort=None, mitigation=None, floor=True, thin=True, two_looks=True, backend=None):
        """Balanced test accuracy, and the usage."""
        effort, data, spec = effort or self.default, self.inputs.data, self.inputs.spec
        options = MeasureOptions(
            backend=backend or spec.backend, seed=spec.seed, mitigation=mitigation, tiles=effort.tiles
        )

        def work(meter):
            (gram,) = meter.grams(
                "train", [self.pipeline.judge.wanted(self.candidate, effort.shots)], effort.tiles
            )
            if not floor:
                gram = Gram(gram.values, gram.errors * 1e-9, gram.raw)
            member = fit_member(
                self.inputs.problem, self.candidate, gram, 1.0, effort._replace(uniform=not thin)
            )
            shots = None if two_looks else max(round(member.shots), 1)
            model = Model(
                (member,), data.classes, data.preprocessor, options.model_copy(update={"shots": shots})
            )
            return model.probabilities(data.test.X, meter).argmax(axis=1)

        with tempfile.TemporaryDirectory() as store:
            predictions, usage = measure("benchmark", work, options, store=store)
        return accuracy_report(data.test.y, predictions, len(data.classes))["balanced_accuracy"], usage

    def usual(self, shots):
        """One circuit per entry on the best qubits, all columns, negative eigenvalues clipped, C tuned."""
        return self.measured(
            Effort(shots, shots, True, 1, 1), "none", floor=False, thin=False, two_looks=False
        )


def compare(trial):
    accuracy, usage = trial.measured()
    usual_accuracy, usual_usage = trial.usual(USUAL_SHOTS)
    # Usual practice measures repeated rows again but carries no calibration rows.
    executions = trial.entries * USUAL_SHOTS
    each = (usual_usage.qpu_seconds - JOB_OVERHEAD_SECONDS * usual_usage.jobs) / usual_usage.executions
    seconds = executions * each + JOB_OVERHEAD_SECONDS * np.ceil(executions / JOB_EXECUTIONS)
    return {
        "exact": trial.measured(backend="exact")[0],
        "usual": usual_accuracy,
        "qkhw": accuracy,
        "usual at equal executions": trial.usual(max(round(usage.executions / trial.entries), 1))[0],
        "fewer executions": executions / usage.executions,
        "less time": seconds / usage.qpu_seconds,
        "tiles": trial.default.tiles,
    }


def without_each_technique(trial):
    """All at the default's cost, so one tile and ZNE get fewer shots."""
    effort = trial.default

    def at(share, **changes):
        return effort._replace(
            shots=max(round(effort.shots * share), 1), new_row_shots=effort.new_row_shots * share, **changes
        )

    ways = {
        "default": {},
        "one tile": {"effort": at(1 / effort.tiles, tiles=1)},
        "no floor cut": {"floor": False, "thin": False},
        "all columns": {"thin": False},
        "one look": {"two_looks": False},
        "uniform shots": {"thin": False, "two_looks": False},
        "unmitigated": {"mitigation": "none"},
        "readout": {"mitigation": "readout"},
        "readout, rescale": {"mitigation": "readout,rescale"},
        "zne": {"effort": at(0.5), "mitigation": "zne"},
    }
    return {name: trial.measured(**changes)[0] for name, changes in ways.items()}


def means(figures, folder, table, backend, seeds):
    rows = [figures(Trial(folder, table, backend, seed)) for seed in seeds]
    return {"device": backend, "table": table} | {
        name: float(np.mean([row[name] for row in rows])) for name in rows[0]
    }


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--backends", nargs="*", default=["fake_fez", "fake_sherbrooke", "fake_torino"])
    chosen = parser.parse_args(arguments)
    seeds = range(chosen.seeds)
    for backend in chosen.backends:
        print_table([means(compare, chosen.data, table, backend, seeds) for table in TABLES])
    print_table([means(without_each_technique, chosen.data, table, "fake_fez", seeds) for table in TABLES])


if __name__ == "__main__":
    main()
