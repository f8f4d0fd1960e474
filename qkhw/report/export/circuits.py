"""Each kernel of a model as OpenQASM 3 and QPY, with its scaling built in."""

import json
from pathlib import Path

from qiskit import QuantumCircuit, qasm3, qpy

from qkhw.maps.qiskit_io import with_every_feature
from qkhw.runs.finished import FinishedRun
from qkhw.search import Candidate


def write_circuits(run: FinishedRun, folder: Path) -> None:
    features = run.inputs.data.features
    for number, member in enumerate(run.model.members, 1):
        circuit = _on_unscaled_features(member.candidate)
        circuit.metadata = {"features": list(features), "weight": member.weight}
        path = folder / ("circuit" if number == 1 else f"circuit_{number}")
        with path.with_suffix(".qpy").open("wb") as stream:
            qpy.dump(circuit, stream)
        # Quoted, so that a line break in a name cannot end its comment.
        comments = [
            "U(x) of the kernel K(x, y) = |<0|U(y)^dagger U(x)|0>|^2. Its inputs are these features, unscaled:",
            *(f"  _x_{index}_ = {json.dumps(name)}" for index, name in enumerate(features)),
        ]
        version, program = qasm3.dumps(circuit).split("\n", 1)
        lines = [version, *(f"// {comment}" for comment in comments), program]
        path.with_suffix(".qasm").write_text("\n".join(lines), encoding="utf-8")


def _on_unscaled_features(candidate: Candidate) -> QuantumCircuit:
    circuit, scaling = with_every_feature(candidate.feature_map).to_qiskit(), candidate.scaling
    inputs = zip(circuit.parameters, scaling.offset, scaling.factor, strict=True)
    return circuit.assign_parameters({x: (x - offset) * factor for x, offset, factor in inputs})
