"""Cache keys as 0.1.0 made them. A change that fails here orphans counts that users have paid for."""

from pathlib import Path

import numpy as np
import pytest

from qkhw.backends import open_backend
from qkhw.devices import load_device
from qkhw.kernels.fidelity import overlap_program
from qkhw.kernels.projected.bases import basis_programs
from qkhw.maps import Angle, FeatureMap, Gate, angle_table, z_map, zz_map
from qkhw.options import MeasureOptions
from qkhw.store.keys import description, input_ids, series_key

DEVICE = load_device("depolarizing:0.01")
x = [Angle.feature(index) for index in range(12)]
# The order of these terms decides the last bit of their sum.
SUM = 0.1 * x[10] * x[2] + 0.7 * x[2] + 1.3 * x[11] + 0.9 * Angle.call("abs", x[3] + x[1]) * x[0] + 0.2
GATES = [
    ("ry", (0,), Angle.constant(0.3)),
    ("rx", (0,), SUM),
    ("cx", (0, 1)),
    ("ryz", (0, 1), x[1]),
    ("h", (1,)),
]
ODD = FeatureMap(2, 12, tuple(Gate(*gate) for gate in GATES))


@pytest.mark.parametrize(
    ("feature_map", "digest", "ids"),
    [
        (z_map(2), "ba87005975756a075e11a0da71d2831d", [4099648243967184301, 1356174861022099155]),
        (
            zz_map(3, 1, "linear"),
            "6a9b235ab93cb5682339d440cdddac55",
            [1349389083893459846, -32435893475845122],
        ),
        (ODD, "c2df47d873d2faaaf5b7e32e95b6803b", [-8879472643980375814, -3970339129681298172]),
    ],
)
def test_overlaps_keep_their_released_keys(feature_map, digest, ids):
    program = overlap_program(feature_map, DEVICE)
    rows = np.arange(2 * feature_map.features).reshape(2, -1) / 7
    assert (series := series_key("ibm_x", program, 1, "")) == f"ibm_x|{digest}|1|"
    assert input_ids(series, angle_table(program.angles, rows)).tolist() == ids


def test_the_descriptions_of_bases_are_pinned():
    turn = FeatureMap(2, 1, (Gate("ry", (1,), x[0]), Gate("cx", (1, 0))))
    start = "marginals of 2 qubits after [('ry', (1,)), Gate(name='cx', qubits=(1, 0), angle=None)"
    turns = ", Gate(name='{0}', qubits=(0,), {1}), Gate(name='{0}', qubits=(1,), {1})]".format
    assert [description(program) for program in basis_programs(turn, DEVICE).values()] == [
        start + turns("ry", "angle=Angle(terms=(((), -1.5707963267948966),))"),
        start + turns("rx", "angle=Angle(terms=(((), 1.5707963267948966),))"),
        start + "]",
    ]


def test_a_simulator_is_known_by_its_calibration_engine_and_noise_seed():
    snapshot = str(Path(__file__).parents[1] / "formats" / "1" / "snapshot.json")
    for seeds in ({"seed": 7}, {"seed": 1, "noise_seed": 7}):
        backend = open_backend(MeasureOptions(backend=snapshot, **seeds))
        assert backend.identity == "fake_manila|06492d48e1aaf08e|fast|7"
