"""The default search and `--kernel best` on public tables, beside the best tuned baseline and the RBF one.

The first half of each set was used in building the searches, on seeds from 100.
"""

import tempfile
from multiprocessing import Pool

import click
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.harness import folder_argument, print_rows, timed
from qkhw.runs import load_spec, run

HALVES = {
    "classification": (
        ("balance", "bupa", "contraceptive", "german", "seeds", "wdbc"),
        ("banknote", "car", "ecoli", "glass", "vehicle", "yeast"),
    ),
    "regression": (
        ("airfoil", "fish_toxicity", "real_estate", "yacht"),
        ("concrete", "power_plant", "wine_quality_red"),
    ),
}
SETS = (*HALVES, "bowles", "special", "h3o", "shuffled")


def figures(job):
    table, half, source, options = job
    with tempfile.TemporaryDirectory() as store, threadpool_limits(1):
        if options.pop("is_shuffled", False):
            frame = pd.read_csv(source)
            frame.iloc[:, -1] = np.random.default_rng(options["seed"]).permutation(frame.iloc[:, -1])
            frame.to_csv(source := f"{store}/shuffled.csv", index=False)
        seconds, result = timed(run, load_spec(source, store=store, **options))
    test, baselines, comparison = result["test"], result["baselines"], result["comparison"]
    metric = "rmse" if "rmse" in test else "accuracy" if "split" in options else "balanced_accuracy"
    shown = "r2" if metric == "rmse" else metric
    own, rbf, best = (each[metric] for each in (test, baselines["rbf"], baselines[comparison["against"]]))

    def gain(other):
        return 100 * (np.log(own / other) if metric == "rmse" else own - other)

    return {
        "table": table,
        "half": half,
        "seed": options["seed"],
        "own": own,
        "rbf": rbf,
        "best": best,
        "gain": gain(rbf),
        "lead": gain(best),
        "verdict": comparison["verdict"],
        "closed form": result["closed_form"],
        "flattery": 100 * (result["validation"][shown] - test[shown]),
        "coverage": 100 * test.get("coverage", np.nan),
        "took a step": result["model"]["fitted_angles"] > 0,
        "device": result["usage"]["qpu_seconds"],
        "seconds": seconds,
    }


def jobs(name, folder, seeds):
    if name == "bowles":
        for at, path in enumerate(sorted((folder / "bowles").glob("*.csv"))):
            options = {"split": "ordered", "train": 120, "validation": 120, "seed": seeds[0]}
            yield f"half {at % 2 + 1}", at % 2, path, options
    elif name == "special":
        for table, source in (("perovskites", folder / "perovskites.csv"), ("adhoc3", "adhoc3")):
            yield from ((table, 0, source, {"seed": seed}) for seed in seeds)
    elif name == "h3o":
        options = {"task": "regression", "train": 1000, "validation": 1000}
        yield from ((name, 0, folder / "h3o.csv", options | {"seed": seed}) for seed in seeds[:3])
    else:
        task = "classification" if name == "shuffled" else name
        for half, tables in enumerate(HALVES[task]):
            for table in tables:
                options = {"task": task, "is_shuffled": name == "shuffled"}
                path = folder / "tables" / task / f"{table}.csv"
                yield from ((table, half, path, options | {"seed": seed}) for seed in seeds)


def summary(name, runs):
    """A regression's gain is the change of the geometric mean of its error, in percent."""
    is_regression = runs.coverage.notna().all()

    def shown(column):
        # Tables are fixed and seeds are drawn, except where there is one seed for many tables.
        draws = runs.groupby("seed")[column].mean() if runs.seed.nunique() > 1 else runs[column]
        gain = 100 * np.expm1(draws.mean() / 100) if is_regression else draws.mean()
        return f"{gain:+.1f} ± {draws.sem() * (1 + gain / 100 if is_regression else 1):.1f}"

    return {
        "Table": name,
        "qkhw": f"{runs.own.mean():.4g} ± {runs.own.sem():.2g}",
        "Best baseline": f"{runs.best.mean():.4g}",
        "Gain on it": shown("lead"),
        "Better, level, worse": ", ".join(
            str((runs.verdict == each).sum()) for each in ("better", "level", "worse")
        ),
        "Closed forms": runs["closed form"].sum(),
        "RBF": f"{runs.rbf.mean():.4g}",
        "Gain on RBF": shown("gain"),
        "Validation less test, points": f"{runs.flattery.mean():+.1f}",
        "Coverage, %": f"{runs.coverage.mean():.1f} ± {runs.coverage.sem():.1f}" if is_regression else "",
        "Took a step": f"{runs['took a step'].sum()} of {len(runs)}",
        "Device time, s": round(runs.device.mean()),
        "Time here, s": f"{runs.seconds.mean():.1f}",
    }


@click.command(help=__doc__)
@folder_argument
@click.argument("sets", nargs=-1, type=click.Choice(SETS))
@click.option("--kernel", "kernels", multiple=True, default=("fidelity", "best"))
@click.option("--backend", default="exact")
@click.option("--first-seed", default=0)
@click.option("--seeds", default=10, type=click.IntRange(1))
@click.option("--processes", default=2, type=click.IntRange(1))
def main(folder, sets, kernels, backend, first_seed, seeds, processes):
    for name in sets or SETS:
        for kernel in kernels:
            wanted = [
                (*job, options | {"kernel": kernel, "backend": backend})
                for *job, options in jobs(name, folder, range(first_seed, first_seed + seeds))
            ]
            with Pool(processes) as pool:
                runs = pd.DataFrame(pool.map(figures, wanted, chunksize=1))
            groups = list(runs.groupby("table", sort=False))
            if runs.half.nunique() > 1:
                groups += [
                    ("first half", runs[runs.half == 0]),
                    ("second half", runs[runs.half == 1]),
                    ("all", runs),
                ]
            print(
                f"{name}, --kernel {kernel}: median gain on RBF "
                f"{runs.groupby('table').gain.mean().median():+.1f}\n"
            )
            print_rows(summary(*group) for group in groups)


if __name__ == "__main__":
    main()
