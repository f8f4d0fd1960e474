"""Past a limit, one line and no work. benchmarks/limits.py runs at each limit and times the refusals."""

from pathlib import Path

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import z_feature_map
from sklearn.datasets import make_moons

from qkhw import InputError, QuantumKernel, QuantumKernelSVC, limits

HEAD = 'OPENQASM 3; include "stdgates.inc"; input float x0; input float x1; qubit[2] q;\n'


def nested(levels, body):
    gates = [f"gate g{level + 1}(t) a {{ {body.format(level)} }}" for level in range(levels)]
    return "\n".join(["gate g0(t) a { rx(t) a; }", *gates, f"g{levels}(x0 + x1) q[0];"])


def test_every_limit_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "limits.md").read_text("utf-8")
    for limit in vars(limits).values():
        if isinstance(limit, limits.Limit):
            assert f"| {limit.most:,} | {limit.of[0].upper()}{limit.of[1:]} |" in manual


@pytest.mark.parametrize("command", ["run", "plan"])
@pytest.mark.parametrize(
    ("job", "limit"),
    [
        ('train = 10000\nbackend = "exact"', limits.KNOWN_ROWS),
        ("train = 1001\nvalidation = 1000", limits.KNOWN_ROWS_ON_DEVICE),
        ("train = 1000\nvalidation = 1000\nmitigation = 'zne'\nzne_scales = [1, 3, 5, 7]", limits.ENTRIES),
        ("zne_scales = [1, 1000001]", limits.NOISE_SCALE),
        ("shots = 1000000000", limits.SHOTS),
        ("qubits = 100000", limits.QUBITS),
        ("effort = 1e6", limits.EFFORT),
        ("ensemble = 100000000", limits.ENSEMBLE),
        ("[bic]\nK = 100000000", limits.BEAM),
        ("[bic]\nL = 100000000", limits.STEPS),
        ("[ga]\npopulation = 100000000", limits.POPULATION),
        ("[ga]\ngenerations = 100000000", limits.GENERATIONS),
        ("[ga]\ngenes = 100000000", limits.GENES),
    ],
)
def test_an_option_past_its_limit_is_refused(qkhw, command, job, limit):
    Path("job.toml").write_text(job)
    (line,) = qkhw(command, "job.toml", status=2).stderr.splitlines()
    assert f"{limit.most:,} {limit.of}" in line


@pytest.mark.parametrize(
    ("program", "limit"),
    [
        ("rx(x0) q[0];\n" * 20_000, limits.GATES),
        ("rx(x0) q[0];\n" * 1_000_000, limits.QASM_MEGABYTES),
        (nested(40, "g{0}(t) a; h a; g{0}(t) a;"), limits.GATES),
        (nested(40, "g{0}(t * t) a;"), limits.ANGLE_FACTORS),
        (nested(40, "g{0}(sin(t) + cos(t)) a;"), limits.ANGLE_FACTORS),
        ("gate nothing a { } pow(1000000000000) @ nothing q[0];", limits.GATES),
        ("qubit[1000000000] more;", limits.QUBITS),
    ],
    ids=lambda value: value.of if isinstance(value, limits.Limit) else "",
)
def test_a_circuit_past_a_limit_is_refused(qkhw, program, limit):
    Path("map.qasm").write_text(HEAD + program)
    (line,) = qkhw("run", "--feature-map", "map.qasm", status=2).stderr.splitlines()
    assert f"{limit.most:,} {limit.of}" in line


def test_a_study_has_limits_too(qkhw):
    assert "limit" in qkhw("study", "shots", "--repeats", 10_000, status=2).stderr
    assert "limit" in qkhw("study", "shots", "--workers", 10_000, status=2).stderr
    assert "limit" in qkhw("study", "shots", "--values", 10**9, status=2).stderr


def test_python_has_the_same_limits():
    circuit = QuantumCircuit(1)
    circuit.rx(Parameter("x"), 0)
    refused = [
        lambda: QuantumKernel(circuit.repeat(limits.GATES.most + 1)),
        lambda: QuantumKernel(z_feature_map(1)).evaluate(np.zeros((4000, 1))),
        lambda: QuantumKernelSVC(effort=1e6).fit(*make_moons(20)),
        lambda: QuantumKernelSVC(train=10_000).fit(*make_moons(30_000)),
    ]
    for call in refused:
        with pytest.raises(InputError, match="over the limit"):
            call()
