"""Each kernel on the fixed Z map, for both tasks, on `exact` and on `fake_fez`. Simulated."""

import tempfile

import click
import pandas as pd

from benchmarks.harness import folder_argument, print_rows
from qkhw.kernels import KERNELS
from qkhw.runs import load_spec, run
from qkhw.tasks import TASKS

TABLES = {
    "classification": ("banknote", "seeds", "bupa"),
    "regression": ("fish_toxicity", "real_estate", "power_plant", "airfoil"),
}


def figures(path, task, kernel, seed):
    with tempfile.TemporaryDirectory() as store:
        options = {"task": task, "kernel": kernel, "feature_map": "z", "seed": seed, "store": store}
        exact, noisy = (run(load_spec(path, backend=backend, **options)) for backend in ("exact", "fake_fez"))
    headline = TASKS[task].headline
    return {
        "Tuned RBF": exact["baselines"]["rbf"][headline],
        "On `exact`": exact["test"][headline],
        "On `fake_fez`": noisy["test"][headline],
        "Loss, points": 100 * (exact["test"][headline] - noisy["test"][headline]),
        "Device time, s": noisy["usage"]["qpu_seconds"],
    }


def rows(folder, seeds):
    for task, tables in TABLES.items():
        for table in tables:
            for kernel in KERNELS:
                path = folder / "tables" / task / f"{table}.csv"
                runs = pd.DataFrame(figures(path, task, kernel, seed) for seed in seeds)
                shown = {
                    name: f"{runs[name].mean():.3f} ± {runs[name].sem():.3f}" for name in runs.columns[:3]
                }
                loss = runs["Loss, points"]
                yield {"Table": table, "Kernel": kernel, **shown} | {
                    "Loss, points": f"{loss.mean():.1f} ± {loss.sem():.1f}",
                    "Device time, s": round(runs["Device time, s"].mean()),
                }


@click.command(help=__doc__)
@folder_argument
@click.option("--first-seed", default=20, help="Eight seeds from this one.")
def main(folder, first_seed):
    print_rows(rows(folder, range(first_seed, first_seed + 8)))


if __name__ == "__main__":
    main()
