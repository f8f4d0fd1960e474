"""A model trained on `exact` and used on `fake_fez`, beside one trained there. Simulated."""

import tempfile

import click
import pandas as pd
from sklearn.metrics import balanced_accuracy_score

from benchmarks.harness import folder_argument, print_rows
from qkhw.errors import InputError
from qkhw.runs import load_spec, run
from qkhw.runs.finished import FinishedRun
from qkhw.runs.measuring import measure
from qkhw.runs.refitting import Predictor
from qkhw.store import Store

FILES = {
    "moons": None,
    "perovskites": "perovskites.csv",
    "wdbc": "tables/classification/wdbc.csv",
    "vehicle": "tables/classification/vehicle.csv",
}


def trial(data, seed):
    with tempfile.TemporaryDirectory() as scratch:
        exact, there = (
            run(load_spec(data, backend=b, seed=seed, store=scratch)) for b in ("exact", "fake_fez")
        )
        with Store(scratch) as store:
            finished = FinishedRun.load(store, exact["run_id"])
    test, predictor = finished.inputs.data.test, Predictor(finished.model, backend="fake_fez")
    figures = {"exact": exact["test"]["balanced_accuracy"], "there": there["test"]["balanced_accuracy"]}
    with tempfile.TemporaryDirectory() as scratch:
        try:
            votes, usage = measure(
                "benchmark",
                lambda meter: predictor.on(meter.device, str).predict(test.X, meter),
                predictor.model.options,
                store=scratch,
            )
        except InputError:
            return figures | {"moved": None, "cost": None}
    return figures | {
        "moved": balanced_accuracy_score(test.y, votes.outputs.argmax(axis=1)),
        "cost": usage.qpu_seconds / there["usage"]["by_stage"]["test"]["qpu_seconds"],
    }


def row(name, folder, seeds):
    runs = pd.DataFrame(trial(folder / FILES[name] if FILES[name] else name, seed) for seed in seeds).astype(
        float
    )
    gap, noise = 100 * (runs.moved - runs.there), 100 * (runs.moved - runs.exact)
    return {
        "Set": name,
        "On `exact`": runs.exact.mean(),
        "Moved": runs.moved.mean(),
        "Trained there": runs.there.mean(),
        "Moved less there, points": f"{gap.mean():+.1f} ± {gap.sem():.1f}",
        "Worst seed": f"{gap.min():+.1f}",
        "Seeds 5 under": int((gap <= -5).sum()),
        "Worst loss to noise": f"{noise.min():+.1f}",
        "Refused": int(runs.moved.isna().sum()),
        "Cost of a row": f"{runs.cost.mean():.1f}×",
    }


@click.command(help=__doc__)
@folder_argument
@click.argument("sets", nargs=-1, type=click.Choice(list(FILES)))
@click.option("--first-seed", default=20, help="Ten seeds from this one.")
def main(folder, sets, first_seed):
    print_rows(row(name, folder, range(first_seed, first_seed + 10)) for name in sets or FILES)


if __name__ == "__main__":
    main()
