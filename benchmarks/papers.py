"""The experiments of both papers, from the job files in jobs/, on exact kernels.

docs/papers.md lists the variants and the results.
"""

import tempfile
import time
from pathlib import Path
from typing import Any

import click
import numpy as np
from qiskit import qpy

from benchmarks.harness import folder_argument
from qkhw.kernels.fidelity import exact_gram
from qkhw.runs import load_spec, run
from qkhw.runs.finished import FinishedRun
from qkhw.search import Candidate, covariant_map
from qkhw.store import Store
from qkhw.tasks import Training
from qkhw.tasks.classification.baselines import baseline
from qkhw.tasks.classification.classifier import fit_classifier
from qkhw.tasks.classification.metrics import accuracy_report

JOBS = Path(__file__).parents[1] / "jobs"
FILES = {"perovskites": "perovskites.csv", "covariant": "dataset_graph7.csv"}
# The graph whose state the covariant set was generated from.
GRAPH7 = [(0, 2), (3, 4), (2, 5), (1, 4), (2, 3), (4, 6)]
DISTINCT = {"distinct": True}
COMPOSITIONAL: dict[str, tuple[str, dict[str, Any]]] = {
    "full": ("torabian-krems", {}),
    "m0": ("torabian-krems-m0", {}),
    "m01": ("torabian-krems-m01", {}),
    "accuracy": ("torabian-krems-accuracy", {}),
    "f1": ("torabian-krems-f1", {}),
    "adhoc3": ("torabian-krems-adhoc", {}),
    "distinct-m0": ("torabian-krems-m0", DISTINCT),
    "distinct-m01": ("torabian-krems-m01", DISTINCT),
    "distinct-k1": ("torabian-krems-distinct", {"K": 1, "M": 1}),
    "distinct-k5": ("torabian-krems-distinct", {"K": 5, "M": 5}),
    "distinct-full": ("torabian-krems-distinct", {}),
}
GENETIC = ("moons", "moons-pareto", "adhoc", "adhoc-pareto", "covariant")
DEPTHS = (0, 1, 2, 4, 8)
EXTRA_ROWS_PER_CLASS = (0, 50, 100)


def finished(job: str, folder: Path, **overrides: Any) -> FinishedRun:
    path = JOBS / f"{job}.toml"
    if file := FILES.get(load_spec(path).data):
        overrides["data"] = str(folder / file)
    with tempfile.TemporaryDirectory() as scratch:
        result = run(load_spec(path, store=scratch, **overrides))
        with Store(scratch) as store:
            return FinishedRun.load(store, result["run_id"])


def held_out(
    candidate: Candidate, X: np.ndarray, y: np.ndarray, X_test: np.ndarray, y_test: np.ndarray
) -> float:
    known = candidate.inputs(X)
    classifier = fit_classifier(exact_gram(candidate.feature_map, known), y, C=1.0)
    chances = classifier.outputs(exact_gram(candidate.feature_map, candidate.inputs(X_test), known))
    return accuracy_report(y_test, chances.argmax(axis=1), 2)["balanced_accuracy"]


def by_depth(done: FinishedRun) -> list[float]:
    train, test = done.inputs.data.train, done.inputs.data.test
    best = {step.step: step.candidate for step in done.exploration.history}
    return [held_out(best[depth], train.X, train.y, test.X, test.y) for depth in DEPTHS]


def by_training_size(done: FinishedRun) -> list[float]:
    """The winner's kernel with more training rows, drawn from test rows that no size is then tested on."""
    train, test = done.inputs.data.train, done.inputs.data.test
    rng = np.random.default_rng(done.result["seed"])
    spare = np.array(
        [rng.permutation(np.flatnonzero(test.y == code))[: max(EXTRA_ROWS_PER_CLASS)] for code in (0, 1)]
    )
    drawn = {row.tobytes() for row in test.X[spare.ravel()]}
    rest = np.array([row.tobytes() not in drawn for row in test.X])
    accuracies = []
    for extra in EXTRA_ROWS_PER_CLASS:
        more = spare[:, :extra].ravel()
        X, y = np.vstack([train.X, test.X[more]]), np.concatenate([train.y, test.y[more]])
        accuracies.append(held_out(done.ranking[0].candidate, X, y, test.X[rest], test.y[rest]))
    return accuracies


def classical(done: FinishedRun) -> list[float]:
    """Balanced and lowest-class accuracy of each baseline, fitted like the presets to training rows only."""
    train, test, accuracies = done.inputs.data.train, done.inputs.data.test, []
    training = Training(train.full, train.y, np.arange(len(train)), seed=done.result["seed"])
    for kind in done.inputs.spec.baselines:
        report = accuracy_report(test.y, baseline(kind, training, test.full).outputs.argmax(axis=1), 2)
        accuracies += [report["balanced_accuracy"], report["lowest_class_accuracy"]]
    return accuracies


def means(rows: list[list[float]]) -> str:
    return " ".join(f"{value:.3f}" for value in np.mean(rows, axis=0))


def compositional(folder: Path, variant: str, seeds: int) -> None:
    job, settings = COMPOSITIONAL[variant]
    started = time.process_time()
    runs = [finished(job, folder, seed=seed, bic=settings) for seed in range(seeds)]
    seconds = (time.process_time() - started) / seeds
    tests = [
        [done.result["test"][f"{kind}_accuracy"] for kind in ("balanced", "lowest_class")] for done in runs
    ]
    print(f"{variant}: balanced and lowest-class accuracy {means(tests)}, {seconds:.0f} CPU s a run")
    print(f"  candidates {[done.exploration.scored for done in runs]}")
    print(f"  tunable angles in the winner {[done.ranking[0].candidate.angles for done in runs]}")
    print(f"  at depths {DEPTHS}: {means(list(map(by_depth, runs)))}")
    bics = [[done.exploration.history[depth].score.bic for depth in DEPTHS] for done in runs]
    print(f"  BIC there: {means(bics)}")
    print(f"  with {EXTRA_ROWS_PER_CLASS} more rows a class: {means(list(map(by_training_size, runs)))}")
    print(f"  {', '.join(runs[0].inputs.spec.baselines)}: {means(list(map(classical, runs)))}", flush=True)


def outcome(done: FinishedRun) -> tuple[float, int, float]:
    result = done.result
    return result["validation"]["accuracy"], result["model"]["gate_cost"], result["test"]["balanced_accuracy"]


def described(done: FinishedRun) -> str:
    return "{:.0%} on the selection rows at cost {}, {:.3f} held out".format(*outcome(done))


def genetic(folder: Path, variant: str, seeds: int) -> None:
    job = f"chen-chern-{variant}"
    runs = [finished(job, folder, seed=seed) for seed in range(seeds)]
    # Chosen as the paper would, without looking at held-out rows.
    best = min(runs, key=lambda done: (-outcome(done)[0], outcome(done)[1]))
    print(f"{variant}: best of {seeds}: {described(best)}")
    for done in runs:
        print(f"  seed {done.result['seed']}: {described(done)}")
    with tempfile.NamedTemporaryFile(suffix=".qpy") as file:
        qpy.dump(covariant_map(7, GRAPH7).to_qiskit(), file.file)
        file.flush()
        name, fixed = ("covariant", file.name) if variant == "covariant" else ("ZZ", "zz")
        print(f"  {name} map: {described(finished(job, folder, feature_map=fixed))}")
    print(f"  {', '.join(best.inputs.spec.baselines)}: {means([classical(best)[::2]])} held out", flush=True)


@click.command(help=__doc__)
@folder_argument
@click.argument("variants", nargs=-1, type=click.Choice([*GENETIC, *COMPOSITIONAL]), metavar="[VARIANT]...")
@click.option("--seeds", type=click.IntRange(1), help="By default 5 for genetic variants, otherwise 10.")
def main(folder: Path, variants: tuple[str, ...], seeds: int | None) -> None:
    for variant in variants or (*GENETIC, *COMPOSITIONAL):
        if variant in GENETIC:
            genetic(folder, variant, seeds or 5)
        else:
            compositional(folder, variant, seeds or 10)


if __name__ == "__main__":
    main()
