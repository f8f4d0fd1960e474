"""The published compositional search on perovskites, K = M = 20, L = 8, beside its steps on the peers.

qkhw runs it whole. The peers' time is extrapolated: the steps of that run times the mean of a sample.
"""

import tempfile
import warnings
from math import tau
from pathlib import Path
from unittest import mock

import click
import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss
from sklearn.svm import SVC
from skopt import Optimizer
from skopt.utils import cook_estimator

from benchmarks.harness import folder_argument, print_rows, timed
from benchmarks.peers import qiskit_ml
from qkhw import QuantumKernel
from qkhw.maps.qiskit_io import to_qiskit, with_every_feature
from qkhw.runs import load_spec, run
from qkhw.runs.inputs import Inputs
from qkhw.search import compositional
from qkhw.search.layers import all_layers

JOB = Path(__file__).parents[1] / "jobs" / "torabian-krems.toml"
RANDOM_STARTS, STEPS_PER_ANGLE = 50, 10
SAMPLE = 20


def score_on_peer(known, candidate):
    """The seconds to get one candidate's validation loss. Its matrix must agree with qkhw's."""
    circuit = to_qiskit(with_every_feature(candidate.feature_map))
    train, validation = np.split(candidate.inputs(known.X), [known.train])

    def score():
        gram = qiskit_ml.exact_gram(circuit, train)
        svm = CalibratedClassifierCV(SVC(kernel="precomputed"), cv=4, ensemble=False)
        svm.fit(gram, known.y[: known.train])
        log_loss(known.y[known.train :], svm.predict_proba(qiskit_ml.exact_gram(circuit, validation, train)))
        return gram

    seconds, gram = timed(score)
    np.testing.assert_allclose(gram, QuantumKernel(candidate.feature_map, "exact").evaluate(train), atol=1e-9)
    return seconds


def step_on_peer(angles, rng):
    """The seconds of one default optimiser step, halfway through the tuning of so many angles."""
    space = [(0.0, tau)] * angles
    # Its default model, which `Optimizer` itself fails to set up under scikit-learn 1.10.
    model = cook_estimator("GP", space, random_state=0)
    optimizer = Optimizer(space, model, n_initial_points=RANDOM_STARTS, random_state=0)
    points = rng.uniform(0, tau, (RANDOM_STARTS + STEPS_PER_ANGLE * angles // 2, angles))
    with warnings.catch_warnings(action="ignore"):
        return timed(optimizer.tell, points.tolist(), np.sin(points).sum(axis=1).tolist())[0]


def compare(folder, seed):
    rng = np.random.default_rng(seed)
    with (
        tempfile.TemporaryDirectory() as store,
        mock.patch.object(compositional, "tune", wraps=compositional.tune) as tune,
    ):
        spec = load_spec(JOB, data=str(folder / "perovskites.csv"), store=store, seed=seed)
        seconds, result = timed(run, spec)
    beams = [[ansatz for ansatz, _ in call.args[1]] for call in tune.call_args_list]
    circuits = [ansatz for beam in beams for ansatz in beam]
    tuned = [len(ansatz.thetas) for ansatz in circuits if ansatz.thetas]
    steps = STEPS_PER_ANGLE * sum(tuned)
    children = sum(map(len, beams[:-1])) * len(all_layers(circuits[0].qubits))
    scorings = children + RANDOM_STARTS * len(tuned) + steps
    known = Inputs.read(spec).known
    scoring = np.mean(
        [score_on_peer(known, circuits[at].candidate) for at in rng.choice(len(circuits), SAMPLE)]
    )
    # On some splits the beam stalls before it holds an angle to tune.
    step = np.mean([step_on_peer(int(each), rng) for each in rng.choice(tuned, SAMPLE)]) if tuned else 0.0
    peer = scorings * scoring + steps * step
    return {
        "Seed": seed,
        "Candidates": f"{scorings:,}",
        "Peer, s each": scoring,
        "Optimiser steps": f"{steps:,}",
        "Peer, s a step": step,
        "Peer, estimated s": peer,
        "qkhw, s": seconds,
        "Distinct, scored": f"{result['search']['scored']:,}",
        "Ratio": peer / seconds,
    }


@click.command(help=__doc__)
@folder_argument
def main(folder):
    print_rows(compare(folder, seed) for seed in range(2))


if __name__ == "__main__":
    main()
