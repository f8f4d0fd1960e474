"""Each kernel of a model as OpenQASM 3 and QPY, with its scaling built in."""

import json
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from qiskit import QuantumCircuit, qpy
from qiskit.circuit import Parameter

from qkhw.data import Scaling
from qkhw.errors import InputError
from qkhw.maps import FeatureMap, angle_table
from qkhw.maps.domain import are_defined
from qkhw.maps.qasm import input_name, write_qasm
from qkhw.maps.qiskit_io import from_qiskit, with_every_feature
from qkhw.runs.finished import FinishedRun
from qkhw.search import Candidate

_ANGLE_TOLERANCE = 1e-7
_OFF_THE_EDGE = 1e-6


def write_circuits(run: FinishedRun, folder: Path) -> None:
    features = run.inputs.data.features
    for number, member in enumerate(run.model.members, 1):
        path = folder / ("circuit" if number == 1 else f"circuit_{number}")
        circuit, scaling = standalone_circuit(member.candidate, run.inputs.known.X)
        if scaling.name != "none":
            reason = "the features' values are too extreme to scale accurately inside a circuit"
            if scaling.bends:
                reason = f"its angles would be too long with the {scaling.name} scaling built in"
            warnings.warn(
                f"{path.name} takes scaled inputs, since {reason}; "
                f"the top of {path.name}.qasm says how to scale them",
                stacklevel=1,
            )
        circuit.metadata = {
            "features": list(features),
            "offset": list(scaling.offset),
            "factor": list(scaling.factor),
            "weight": member.weight,
            **({"bends": scaling.bends.to_json()} if scaling.bends else {}),
        }
        with path.with_suffix(".qpy").open("wb") as stream:
            qpy.dump(circuit, stream)
        path.with_suffix(".qasm").write_text(
            _program(circuit, member.candidate, features, scaling), encoding="utf-8"
        )


def standalone_circuit(candidate: Candidate, X: np.ndarray) -> tuple[QuantumCircuit, Scaling]:
    """The circuit and the scaling that its inputs still need: none, unless that spoils the angles for X.

    Products of values such as 1e-20, or of timestamps, do not survive being multiplied out.
    """
    plain, scaling = with_every_feature(candidate.feature_map).to_qiskit(), candidate.scaling
    if scaling.bends and not candidate.feature_map.is_linear:  # Qiskit takes hours to multiply bends together
        return plain, scaling
    circuit = _with_scaling(plain, scaling)
    if candidate.domain:  # at its edge, rounding alone can leave an angle undefined
        nudged = X + _OFF_THE_EDGE * (X.mean(axis=0) - X)
        X = nudged[are_defined(candidate.feature_map.data_angles, scaling.apply(nudged))]
    if (
        _binds_alike(circuit, plain, scaling, X)
        if scaling.bends
        else _reads_back_alike(circuit, plain, scaling, X)
    ):
        return circuit, Scaling.fit("none", X)
    if scaling.bends is None:
        return plain, scaling
    # The circuit keeps the bends, and only the features' sizes are left to its user.
    standard = Scaling.fit("standard", X)
    return _with_scaling(
        plain, replace(scaling, bends=scaling.bends.after(standard.offset, standard.factor))
    ), standard


def _with_scaling(plain: QuantumCircuit, scaling: Scaling) -> QuantumCircuit:
    inputs = np.empty((1, plain.num_parameters), object)
    inputs[0] = list(plain.parameters)
    return plain.assign_parameters(dict(zip(plain.parameters, scaling.expressions(inputs)[0], strict=True)))


def _reads_back_alike(
    circuit: QuantumCircuit, plain: QuantumCircuit, scaling: Scaling, X: np.ndarray
) -> bool:
    try:
        read_back = from_qiskit(circuit)
        found, wanted = _angles(read_back, X), _angles(from_qiskit(plain), scaling.apply(X))
    except InputError:
        return False
    is_whole = read_back.features == plain.num_parameters and found.shape == wanted.shape
    return is_whole and np.allclose(found, wanted, rtol=0, atol=_ANGLE_TOLERANCE)


def _binds_alike(circuit: QuantumCircuit, plain: QuantumCircuit, scaling: Scaling, X: np.ndarray) -> bool:
    """For a few rows, since bent features make angles that are too long to be multiplied out."""

    def angles(of: QuantumCircuit, row: np.ndarray) -> list[float]:
        return [float(angle) for gate in of.assign_parameters(row) for angle in gate.params]

    rows = np.array([X[0], X.min(axis=0), X.max(axis=0)])
    return circuit.num_parameters == plain.num_parameters and all(
        np.allclose(angles(circuit, row), angles(plain, scaled), rtol=0, atol=_ANGLE_TOLERANCE)
        for row, scaled in zip(rows, scaling.apply(rows), strict=True)
    )


def _angles(feature_map: FeatureMap, rows: np.ndarray) -> np.ndarray:
    return angle_table([gate.angle for gate in feature_map.gates if gate.angle], rows)


def _program(
    circuit: QuantumCircuit, candidate: Candidate, features: tuple[str, ...], scaling: Scaling
) -> str:
    # Quoted, so that a line break in a name cannot end its comment.
    inputs = [
        json.dumps(name) if scaling.name == "none" else f"({json.dumps(name)} - {offset!r}) * {factor!r}"
        for name, offset, factor in zip(features, scaling.offset, scaling.factor, strict=True)
    ]
    if scaling.bends:
        formulas = scaling.expressions(np.full((1, len(features)), Parameter("v"), object))[0]
        inputs = [
            f"{each}, for v = {json.dumps(name)}" for each, name in zip(formulas, features, strict=True)
        ]
    kernel = candidate.kernel
    settings = "".join(f", {name} = {value!r}" for name, value in kernel.settings().items())
    version, body = write_qasm(circuit).split("\n", 1)
    return "\n".join(
        [
            version,
            f"// U(x) of the kernel {kernel.formula}{settings}. Its inputs, from a row's features:",
            *(f"//   {input_name(index, len(inputs))} = {value}" for index, value in enumerate(inputs)),
            *["// qkhw first draws in a row for which an angle is undefined; this circuit does not."]
            * bool(candidate.domain),
            body,
        ]
    )
