"""IBM's covariant circuit with θ free, trained by qkhw and by qiskit-machine-learning's QuantumKernelTrainer.

Both get the same rows, and are timed after imports up to a fitted classifier. The trainer runs as in
IBM's tutorial, for the fewest of 1, 2, 3, 5, 10 and 20 iterations that reach qkhw's test accuracy.
"""

import click
import numpy as np
import pandas as pd
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from sklearn.model_selection import train_test_split

from benchmarks.harness import folder_argument, print_rows, timed
from benchmarks.papers import GRAPH7
from benchmarks.peers.qiskit_ml import trained_classifier
from qkhw import QuantumKernelSVC

KNOWN_ROWS, ITERATIONS = 40, (1, 2, 3, 5, 10, 20)


def covariant_circuit():
    theta, x, circuit = ParameterVector("θ", 1), ParameterVector("x", 14), QuantumCircuit(7)
    circuit.ry(theta[0], range(7))
    for edge in GRAPH7:
        circuit.cz(*edge)
    for qubit in range(7):
        circuit.rz(-2 * x[2 * qubit + 1], qubit)
        circuit.rx(-2 * x[2 * qubit], qubit)
    return circuit, theta


def figures(table, seed, kinds):
    X, X_test, y, y_test = train_test_split(
        table[:, :-1], table[:, -1], train_size=KNOWN_ROWS, stratify=table[:, -1], random_state=seed
    )
    circuit, theta = covariant_circuit()
    seconds, model = timed(
        QuantumKernelSVC(feature_map=circuit, trainable=theta, random_state=seed).fit, X, y
    )
    accuracy = model.score(X_test, y_test)
    yield {"tool": "qkhw", "accuracy": accuracy, "seconds": seconds, "ratio": 1.0, "iterations": np.nan}
    for kind in kinds:
        for iterations in ITERATIONS:
            own, score = timed(trained_classifier, circuit, theta, X, y, kind, iterations, seed)
            if (reached := score(X_test, y_test)) >= accuracy:
                break
        yield {
            "tool": kind,
            "accuracy": reached,
            "seconds": own,
            "ratio": own / seconds,
            "iterations": iterations,
        }


@click.command(help=__doc__)
@folder_argument
@click.option("--seeds", default=10, type=click.IntRange(1))
@click.option(
    "--sampled-seeds", default=2, help="The trainer's default kernel takes minutes, and gets so many."
)
def main(folder, seeds, sampled_seeds):
    table = np.loadtxt(folder / "dataset_graph7.csv", delimiter=",")
    list(figures(table, seeds, ["statevector"]))  # for the imports of both
    runs = pd.DataFrame(
        row
        for seed in range(seeds)
        for row in figures(table, seed, ["statevector", *["sampled"] * (seed < sampled_seeds)])
    )
    print_rows(
        {"Trained by": tool, "Seeds": len(own)}
        | {name: f"{own[name].mean():.3f} ± {own[name].sem():.3f}" for name in runs.columns[1:]}
        for tool, own in runs.groupby("tool")
    )


if __name__ == "__main__":
    main()
