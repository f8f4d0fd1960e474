"""A model or snapshot with any part missing or spoilt is refused in one line, or predicts as it did."""

import copy
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

from qkhw.devices import Device, load_device
from qkhw.errors import InputError
from qkhw.kernels import ExactMeter
from qkhw.maps import FeatureMap
from qkhw.runs.model import Model
from qkhw.stored import loading

REMOVED = object()
SPOILT = [REMOVED, None, float("nan"), float("inf"), "nan", [], {}, -1]


def places(node, path=()):
    """Of a long list, the first and the last entry stand for all."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else {0, len(node) - 1} & set(range(len(node))):
            yield (*path, key)
            yield from places(node[key], (*path, key))


def changed(stored, path, value):
    stored = parent = copy.deepcopy(stored)
    for key in path[:-1]:
        parent = parent[key]
    if value is REMOVED:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return stored


@pytest.fixture(params=[[], ["--kernel", "projected", "--task", "regression"]], ids=["default", "others"])
def table(qkhw, request):
    X, y = make_blobs(45, 3, centers=3, random_state=0)
    rows = pd.DataFrame(X, columns=["a", "b", "c"]).assign(town=["x", "y"] * 22 + ["x"], label=y)
    rows.to_csv("table.csv", index=False)
    qkhw(
        "run",
        "table.csv",
        "--backend",
        "exact",
        "--ensemble",
        2,
        "--qubits",
        2,
        "--reduction",
        "pca",
        *request.param,
    )
    qkhw("export", "-o", ".")
    return rows


@pytest.mark.slow
def test_no_damage_to_a_model_gives_a_traceback_or_a_probability_that_is_no_number(table):
    stored, refused = json.loads(Path("model.json").read_text()), set()
    for path in places(stored):
        for at, value in enumerate(SPOILT):
            Path("spoilt.json").write_text(json.dumps(changed(stored, path, value)))
            try:
                model = Model.load("spoilt.json")
                votes = model.predict(model.preprocessor.transform(table[:3]), ExactMeter())
            except InputError as error:
                assert "\n" not in str(error)
                refused.add((path, at))
            else:
                assert np.isfinite([*votes.outputs.T, *model.task.details(votes.outputs).values()]).all(), (
                    path,
                    value,
                )
    assert all((path, SPOILT.index(float("inf"))) in refused for path in places(stored))
    needed = [
        ("task",),
        ("members",),
        ("members", 1),
        ("preprocessor", "encoders", 0),
        ("options", "backend"),
    ]
    needed.append(("classes", 0) if "classes" in stored else ("members", 0, "expectations", 0))
    assert all((path, 0) in refused for path in needed)


def test_the_command_line_says_so_with_status_2(qkhw, table):
    stored = json.loads(Path("model.json").read_text())
    spoilt = changed(stored, ("members", 0, "head", "weights", 0, 0), float("nan"))
    Path("spoilt.json").write_text(json.dumps(spoilt))
    (line,) = qkhw("predict", "spoilt.json", "table.csv", status=2).stderr.splitlines()
    assert "spoilt.json" in line and "nan" in line


def test_a_damaged_snapshot_is_refused(tmp_path):
    stored = load_device("fake_manila").to_json()
    for path in places(stored := json.loads(json.dumps(stored))):
        for value in (float("nan"), -1, {}):
            (tmp_path / "spoilt.json").write_text(json.dumps(changed(stored, path, value)))
            with pytest.raises(InputError, match="not a snapshot"):
                load_device(str(tmp_path / "spoilt.json"))


def test_a_snapshots_whole_numbers_stay_whole_since_keys_hash_its_text():
    stored = changed(load_device("fake_manila").to_json(), ("qubits", 0, "sx_error"), 1)
    assert json.dumps(Device.from_json(stored).to_json()) == json.dumps(stored)


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        ({"qubits": "1"}, "qubits: Input should be a valid integer"),
        ({"gates": [["rx", [0], [["1.5", 0]]]]}, "a coefficient is no number"),
        ({"gates": [["rx", [0], [[1.5, True]]]]}, "bool"),
        ({"gates": [["h", [1], None]]}, "h on .* is no gate here"),
    ],
)
def test_a_fault_is_named_in_one_line(damage, fault):
    with pytest.raises(InputError, match=f"^damaged: .*{fault}.*$"), loading("damaged"):
        FeatureMap.from_json(FeatureMap(1, 2).to_json() | damage)
