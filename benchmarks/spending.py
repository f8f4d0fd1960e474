"""What a run without a budget spends on `fake_fez`, and what it loses against the same run on `exact`.

A search is the same under either noise and in a plan, so each is made once and used three times.
"""

import tempfile
from dataclasses import replace
from multiprocessing import Pool

import click
import numpy as np
import pandas as pd
from qiskit.circuit.library import zz_feature_map
from threadpoolctl import threadpool_limits

from benchmarks.harness import folder_argument, print_rows, timed
from benchmarks.workloads import layered_circuit
from qkhw.maps.qiskit_io import from_qiskit
from qkhw.runs import load_spec, service
from qkhw.runs.decisions import Decisions
from qkhw.runs.evidence import metrics_on_test_rows
from qkhw.runs.executor import ExecutorPool
from qkhw.runs.inputs import Inputs
from qkhw.runs.pipeline import Pipeline
from qkhw.runs.selection import Selection
from qkhw.store import Store

# Defaults were chosen on these, with seeds from 100, and not on the others.
DEVELOPED = (
    *("balance", "bupa", "contraceptive", "german", "seeds", "vehicle", "wdbc"),
    *("perovskites", "hidden-manifold-4d"),
)
OTHERS = ("banknote", "car", "ecoli", "glass", "yeast")
MAPS = {
    "layered": lambda: layered_circuit(4, np.full((3, 4), 0.5)),
    "zz-linear": lambda: zz_feature_map(4, entanglement="linear"),
    "zz": lambda: zz_feature_map(4),
}
USUAL_SHOTS = 1024


def accuracy(inputs, outcome):
    tested = inputs.tested_on(outcome.shot_plan.test_rows)
    return metrics_on_test_rows(tested, outcome.trained.test.outputs)[inputs.task.headline]


def on_device(inputs, exploration, with_plan):
    with tempfile.TemporaryDirectory() as folder, Store(folder) as store, ExecutorPool(store) as executors:
        run = service.create(store, inputs, "running")
        Decisions(store, run).save("exploration", exploration)
        pipeline = Pipeline(inputs, executors, run)
        planned = pipeline.quote().price.qpu_seconds if with_plan else None
        return pipeline.execute(), store.ledger.usage(run.id), planned


def figures(job):
    path, seed, methods, noises, fixed, options = job

    def read(**changes):
        if not fixed:
            return Inputs.read(load_spec(path, seed=seed, **options | changes))
        inputs = Inputs.read(load_spec(path, seed=seed, feature_map="zz", qubits=4, **options | changes))
        return replace(inputs, feature_map=from_qiskit(MAPS[fixed]()))

    with threadpool_limits(1):
        exact = read(backend="exact")
        best, rows = accuracy(exact, Pipeline(exact).execute()), []
        for method in methods:
            inputs = read(method=method)
            exploration = Selection(inputs, inputs.snapshot).explore().to_json()
            for noise in noises:
                under = replace(inputs, spec=inputs.spec.model_copy(update={"noise": noise}))
                seconds, (outcome, usage, planned) = timed(on_device, under, exploration, noise == noises[0])
                known, tested = len(inputs.known), len(outcome.trained.test.outputs)
                rows.append(
                    {"table": path.stem, "seed": seed, "method": method, "noise": noise, "tested": tested}
                    | {"device": usage.qpu_seconds, "planned": planned, "jobs": usage.jobs}
                    | {"loss": 100 * (best - accuracy(inputs, outcome)), "shots": outcome.shot_plan.shots}
                    | {"forecast": 100 * (outcome.shot_plan.loss or np.nan), "seconds": seconds}
                    | {
                        "usual": known * ((known - 1) / 2 + tested) * USUAL_SHOTS,
                        "executions": usage.executions,
                    }
                )
        return rows


def summary(method, name, runs):
    """Tables are fixed and seeds are drawn."""

    def loss(noise):
        by_seed = runs[runs.noise == noise].groupby("seed").loss.mean()
        return f"{by_seed.mean():.1f} ± {by_seed.sem():.1f}" if len(by_seed) else ""

    own = runs[runs.planned.notna()]
    return {
        "Method": method,
        "Tables": name,
        "Median, s": round(own.device.median()),
        "Most, s": round(runs.device.max()),
        "Forecast loss": f"{own.forecast.mean():.1f}",
        "Loss": loss("calibrated"),
        "Under harsh noise": loss("harsh"),
        "Plans within 10%": f"{((own.planned / own.device - 1).abs() <= 0.1).sum()} of {len(own)}",
        "Fewer executions": f"{own.usual.sum() / own.executions.sum():,.0f}×",
    }


@click.command(help=__doc__)
@folder_argument
@click.argument("tables", nargs=-1)
@click.option("--method", "methods", multiple=True, default=("overlap", "states"))
@click.option("--noise", "noises", multiple=True, default=("calibrated", "harsh"))
@click.option("--map", "fixed", type=click.Choice(list(MAPS)), help="A fixed map in place of the search.")
@click.option("--set", "settings", multiple=True, type=(str, str), help="Any other option, and its value.")
@click.option("--first-seed", default=0)
@click.option("--seeds", default=5, type=click.IntRange(1))
@click.option("--csv", type=click.Path(), help="Where to write every run's figures.")
def main(folder, tables, methods, noises, fixed, settings, first_seed, seeds, csv):
    jobs = [
        (next(folder.rglob(f"{table}.csv")), seed, methods, noises, fixed, dict(settings))
        for seed in range(first_seed, first_seed + seeds)
        for table in tables or DEVELOPED + OTHERS
    ]
    with Pool(2) as pool:
        runs = pd.DataFrame(row for rows in pool.map(figures, jobs, chunksize=1) for row in rows)
    if csv:
        runs.to_csv(csv)
    groups = [
        *runs.groupby("table", sort=False),
        ("over 1,000 test rows", runs[runs.groupby("table").tested.transform("max") > 1000]),
        ("not developed on", runs[runs.table.isin(OTHERS)]),
        ("all", runs),
    ]
    print_rows(
        summary(method, name, own[own.method == method])
        for method in methods
        for name, own in groups
        if len(own)
    )


if __name__ == "__main__":
    main()
