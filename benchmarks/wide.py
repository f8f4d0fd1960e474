"""The default search with the projected kernel on `fake_fez`, on tables that need a wide map. Simulated."""

import tempfile

import click
import pandas as pd

from benchmarks.harness import folder_argument, print_rows, timed
from qkhw.runs import load_spec, run

TABLES = ("wide/car-t-motifs.csv", "wide/subspaces-100.csv", "perovskites.csv")


def figures(path, seed):
    with tempfile.TemporaryDirectory() as store:
        seconds, result = timed(run, load_spec(path, kernel="projected", seed=seed, store=store))
    own, rbf = result["test"]["balanced_accuracy"], result["baselines"]["rbf"]["balanced_accuracy"]
    return {
        "own": own,
        "rbf": rbf,
        "gain": 100 * (own - rbf),
        "device": result["usage"]["qpu_seconds"],
        "qubits": result["model"]["qubits"],
        "entangled": result["model"]["native_cost"]["two_qubit_gates"] > 0,
        "seconds": seconds,
    }


def rows(folder, tables, seeds):
    for table in tables:
        runs = pd.DataFrame(figures(folder / table, seed) for seed in seeds)
        yield {
            "Table": table,
            "Balanced": f"{runs.own.mean():.3f} ± {runs.own.sem():.3f}",
            "Tuned RBF": runs.rbf.mean(),
            "Gain, points": f"{runs.gain.mean():+.1f} ± {runs.gain.sem():.1f}",
            "Device time, s": f"{runs.device.mean():.0f}, at most {runs.device.max():.0f}",
            "Qubits": f"{runs.qubits.min()} to {runs.qubits.max()}",
            "Entangled": f"{runs.entangled.sum()} of {len(runs)}",
            "Time here, s": runs.seconds.mean(),
        }


@click.command(help=__doc__)
@folder_argument
@click.argument("tables", nargs=-1)
@click.option("--first-seed", default=20, help="Ten seeds from this one.")
def main(folder, tables, first_seed):
    print_rows(rows(folder, tables or TABLES, range(first_seed, first_seed + 10)))


if __name__ == "__main__":
    main()
