"""Held-out accuracy of the default search beside the tuned RBF baseline, on exact kernels."""

import tempfile
import time
import tomllib
from pathlib import Path

import click
import numpy as np
import pandas as pd
from sklearn.datasets import load_iris, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from benchmarks.harness import folder_argument, print_rows
from qkhw.data import DataOptions, prepare
from qkhw.runs import load_spec, run

FILES = {
    "perovskites": ("perovskites.csv", {}),
    "hidden-manifold": ("hidden-manifold-4d.csv", {}),
    "banknote": ("real/banknote_authentication.csv", {}),
    "penguins": ("real/penguins.csv", {"label": "species"}),
    # The first column is an id.
    "breast-cancer": ("real/breast-cancer-wisconsin.data", {"features": "2,3,4,5,6,7,8,9,10"}),
    "wine-quality": ("real/winequality-red.csv", {"label": "quality"}),
}
BUNDLED = {"iris": load_iris, "wine": load_wine}
SETS = (*FILES, *BUNDLED, "adhoc3", "moons", "shuffled")


def source(name: str, folder: Path, scratch: Path, seed: int) -> tuple[str | Path, dict[str, str]]:
    if name in FILES:
        return folder / FILES[name][0], FILES[name][1]
    if name in BUNDLED:
        table = BUNDLED[name](as_frame=True).frame.rename(columns={"target": "label"})
    elif name == "shuffled":
        table = pd.read_csv(folder / FILES["perovskites"][0])
        table["label"] = np.random.default_rng(seed).permutation(table["label"])
    else:
        return name, {}
    table.to_csv(scratch / "table.csv", index=False)
    return scratch / "table.csv", {"label": "label"}


def measure(name: str, folder: Path, seed: int, settings: dict[str, object]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        data, columns = source(name, folder, Path(scratch), seed)
        spec = load_spec(data, **{"backend": "exact", **columns, **settings}, seed=seed, store=scratch)
        started = time.process_time()
        result = run(spec)
    test, rbf = result["test"], result["baselines"]["rbf"]["balanced_accuracy"]
    return {
        "rows": result["data"]["train_rows"] + result["data"]["validation_rows"],
        "balanced": test["balanced_accuracy"],
        "lowest": test["lowest_class_accuracy"],
        "rbf": rbf,
        "gain": 100 * (test["balanced_accuracy"] - rbf),
        "covers_chance": test["interval"][0] <= 1 / len(result["data"]["classes"]) <= test["interval"][1],
        "cost": result["model"]["gate_cost"],
        "scored": result["search"]["scored"],
        "seconds": time.process_time() - started,
    }


def one_hot_accuracy(folder: Path, seed: int) -> float:
    """A classical model that is told what the search has to find: each perovskite radius names an ion."""
    data = prepare(DataOptions(data=str(folder / FILES["perovskites"][0]), seed=seed))
    regression = GridSearchCV(LogisticRegression(max_iter=1000), {"C": np.logspace(-1, 3, 9)})
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), regression)
    model.fit(np.vstack([data.train.X, data.validation.X]), np.concatenate([data.train.y, data.validation.y]))
    return balanced_accuracy_score(data.test.y, model.predict(data.test.X))


def row(
    name: str, folder: Path, seeds: int, settings: dict[str, object], remarks: list[str]
) -> dict[str, str]:
    runs = pd.DataFrame(measure(name, folder, seed, settings) for seed in range(seeds))
    if name == "shuffled":
        remarks.append(
            f"Shuffled: the 95% interval holds chance in {runs.covers_chance.sum()} of {seeds} runs."
        )
    if name == "perovskites":
        one_hot = np.mean([one_hot_accuracy(folder, seed) for seed in range(seeds)])
        remarks.append(f"Perovskites: logistic regression on one-hot radii reaches {one_hot:.3f}.")
    mean = runs.mean()
    return {
        "Set": name,
        "Rows": f"{mean.rows:.0f}",
        "Balanced": f"{mean.balanced:.3f}",
        "Lowest class": f"{mean.lowest:.3f}",
        "RBF": f"{mean.rbf:.3f}",
        "Gain, points": f"{mean.gain:+.1f} ± {runs.gain.sem():.1f}",
        "Gate cost": f"{mean.cost:.0f}",
        "Candidates": f"{mean.scored:,.0f}",
        "CPU s": f"{mean.seconds:.1f}",
    }


@click.command(help=__doc__)
@folder_argument
@click.argument("sets", nargs=-1, type=click.Choice(SETS))
@click.option("--seeds", default=10, type=click.IntRange(1), help="Seeds 0 to this, less one.")
@click.option("--set", "settings", multiple=True, help="A line of a job file, such as refit=false.")
def main(folder: Path, sets: tuple[str, ...], seeds: int, settings: tuple[str, ...]) -> None:
    remarks: list[str] = []
    print_rows(row(name, folder, seeds, tomllib.loads("\n".join(settings)), remarks) for name in sets or SETS)
    print(*remarks, sep="\n")


if __name__ == "__main__":
    main()
