"""Constants, arrays, functions and loops. The oracle is the same circuit, built from numbers in Qiskit."""

import math
import time

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3
from qiskit.circuit.library import ZZFeatureMap
from qiskit.quantum_info import Statevector

from qkhw.errors import InputError
from qkhw.kernels.fidelity import exact_gram
from qkhw.maps import FeatureMap
from qkhw.maps.qasm import read_qasm, write_qasm
from tests.circuits import qiskit_gram

HEAD = 'OPENQASM 3;\ninclude "stdgates.inc";\n'
ROWS = np.random.default_rng(0).uniform(0.1, 0.9, (4, 4))


def gram_of(build, rows=ROWS):
    circuits = [QuantumCircuit(4) for _ in rows]
    for circuit, row in zip(circuits, rows, strict=True):
        build(circuit, row)
    states = np.array([Statevector(circuit).data for circuit in circuits])
    return pytest.approx(np.abs(states.conj() @ states.T) ** 2, abs=1e-9)


@pytest.mark.parametrize(
    ("text", "function"),
    [
        ("sin(a) * cos(b) - tan(a)", lambda a, b: math.sin(a) * math.cos(b) - math.tan(a)),
        ("arccos(a) + arcsin(b) * arctan(a)", lambda a, b: math.acos(a) + math.asin(b) * math.atan(a)),
        ("exp(-a**2) / sqrt(b) + log(a)", lambda a, b: math.exp(-(a**2)) / b**0.5 + math.log(a)),
        ("pow(a + 1, pow(b, 2)) * pow(2, -1) + 2**a**b", lambda a, b: (a + 1) ** b**2 / 2 + 2**a**b),
        ("floor(5 * a) - ceiling(3 * b)", lambda a, b: math.floor(5 * a) - math.ceil(3 * b)),
        ("mod(7 * a, 2) + b % 0.25 * mod(7, 4)", lambda a, b: 7 * a % 2 + b % 0.25 * 3),
        ("a * popcount(7) + b * (1 << 2) * float(1) / 8 * int(2.9)", lambda a, b: 3 * a + b),
    ],
)
def test_functions_are_read_written_and_stored_exactly(text, function):
    found = read_qasm(f"{HEAD}input float a; input float b; qubit q; rx(a + b) q; ry({text}) q;")
    rows = ROWS[:, :2]
    expected = gram_of(lambda circuit, x: (circuit.rx(x.sum(), 0), circuit.ry(function(*x), 0)), rows)
    written = write_qasm(found.to_qiskit())
    assert exact_gram(FeatureMap.from_json(found.to_json()), rows) == expected
    assert exact_gram(read_qasm(written), rows) == expected and "acos" not in written


def test_nested_loops_with_constants_and_computed_indices():
    program = """
        const uint n = 4; const float half = pi / 2;
        input array[float[64], n] x;
        qubit[n] q;
        reset q;
        array[float, 2] scale = {0.5, 2.0};
        gate steps(t) a { for int k in [1:2] { rx(t * k * half) a; h a; } }
        float total = 0;
        for float each in x { total += each; }
        for uint layer in {0, 1} {
            for int i in [0:sizeof(x) - 1] ry(scale[layer] * x[i]) q[i];
            for int i in [n - 1:-2:0] {
                for int j in [0:i - 1] {
                    if (j == 1) continue;
                    cp(x[i] * x[(j + 1) % n] / 2**j) q[i], q[j];
                }
            }
        }
        int at = 0;
        while (true) { inv @ steps(total) q[at / 2]; at += 3; if (at > n) break; }
    """

    def build(circuit, x):
        for scale in (0.5, 2):
            for i in range(4):
                circuit.ry(scale * x[i], i)
            for i, j in [(3, 0), (3, 2), (1, 0)]:
                circuit.cp(x[i] * x[j + 1] / 2**j, i, j)
        for qubit, k in [(0, 2), (0, 1), (1, 2), (1, 1)]:
            circuit.h(qubit)
            circuit.rx(-x.sum() * k * np.pi / 2, qubit)

    assert exact_gram(read_qasm(HEAD + program), ROWS) == gram_of(build)


def test_subroutines_aliases_and_bits():
    program = """
        const bit[4] mask = "1001"; const uint[3] word = 6;
        input array[float, 4] x; qubit[4] q;
        def bent(float a, int times) -> float {
            for int k in [1:9] { if (k > times) return a; a = sin(2 * a); }
        }
        def layer(readonly array[float, #dim = 1] values, qubit[4] r) {
            for int i in [0:3] { let one = r[i]; if (rotl(mask, 1)[i] == 1) ry(bent(values[i], i + 1)) one; }
        }
        layer(x, q);
        rx(x[2] * rotr(word, 2) + x[3]) q[0];
    """

    def build(circuit, x):
        circuit.ry(np.sin(2 * x[0]), 0)
        circuit.ry(np.sin(2 * np.sin(2 * x[1])), 1)
        circuit.rx(5 * x[2] + x[3], 0)

    assert exact_gram(read_qasm(HEAD + program), ROWS) == gram_of(build)


def test_an_array_takes_features_row_by_row_and_can_hold_weights():
    program = """
        input array[float, 2] w; input array[angle, 2, 2] x; qubit[2] q;
        for int i in [0:1] { ry(w[i] * x[i, 0]) q[i]; rz(x[i][-1]) q[i]; }
    """
    found = read_qasm(HEAD + program, ["w"])

    def build(circuit, x):
        for i, weight in enumerate([2, 3]):
            circuit.ry(weight * x[2 * i], i)
            circuit.rz(x[2 * i + 1], i)

    assert found.weights == ("w[0]", "w[1]") and found.is_linear
    assert exact_gram(found.bound([2, 3]), ROWS) == gram_of(build)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_qiskits_export_of_the_zz_class_is_read():
    circuit = ZZFeatureMap(4, data_map_func=lambda x: np.prod(np.sin(x)))
    assert exact_gram(read_qasm(qasm3.dumps(circuit)), ROWS) == pytest.approx(qiskit_gram(circuit, ROWS))


@pytest.mark.parametrize(
    ("statements", "cause"),
    [
        ("for int i in [0:10**12] { ry(x) q[0]; }", "limit of 10,000 gates"),
        ("for int i in [0:9999] { for int j in [0:9999] { } }", "limit of 10,000 gates"),
        ("float t = x; for int i in [0:999] { t = sin(t); }", "nests more than"),
        ("ry(x * 9**9**9) q[0];", "overflows"),
        ("ry(x + arccos(2)) q[0];", r"arccos\(2\)"),
        ("pow(1/2) @ x q[0];", "rounds 1/2 down"),
        ("ry(x / 0.0) q[0];", "divides by zero"),
        ("for int i in [0:2] {\nry(x) q[i]; }", "line 5: a register of 2 has no qubit 2"),
        ("for int i in [0:0:2] { }", "step 0"),
        ("if (x > 0) { h q[0]; }", "only an angle may depend"),
        ("const int n = 1; n = 2;", "no variable"),
        ("ry(x) q[0]; reset q;", "reset follows a gate"),
    ],
)
def test_what_has_no_exact_meaning_is_refused_quickly(statements, cause):
    start = time.process_time()
    with pytest.raises((InputError, ValueError), match=cause):
        read_qasm(HEAD + "input float x; qubit[2] q;\n" + statements)
    assert time.process_time() - start < 5
