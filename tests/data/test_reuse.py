"""Stored rows, new rows, scalings and CSV output."""

import io
import json
import tracemalloc

import numpy as np
import pytest

from qkhw.data import DataOptions, FileOptions, Prepared, Preprocessor, Scaling, read_new_rows, write_csv
from qkhw.data import prepared as prepared_module
from qkhw.errors import InputError


@pytest.fixture
def mixed(frame):
    frame.insert(0, "id", range(60))
    frame.insert(2, "kind", frame.pop("kind"))
    frame["town"] = ["Oslo", "Bern", "Rome"] * 20
    frame.loc[50, ["share", "town"]] = None
    return frame


@pytest.fixture
def prepared(mixed, load):
    return load(mixed, label="kind", split="ordered", qubits=3, reduction="pca")


def test_stored_rows_come_back(prepared):
    stored = Prepared.from_bytes(prepared.to_bytes())
    for key, value in vars(prepared).items():
        if key in ("train", "validation", "test"):
            np.testing.assert_equal(vars(getattr(stored, key)), vars(value))
        else:
            assert getattr(stored, key) == value


def test_damaged_or_newer_rows_are_refused(prepared, monkeypatch):
    stored = prepared.to_bytes()
    with pytest.raises(InputError, match="cannot be read"):
        Prepared.from_bytes(stored[:200])
    monkeypatch.setattr(prepared_module, "FORMAT_VERSION", 1)
    with pytest.raises(InputError, match=r"format \d+ and this qkhw reads up to 1"):
        Prepared.from_bytes(stored)


def test_transform_repeats_training_bit_for_bit(prepared, mixed):
    preprocessor = Preprocessor.from_json(json.loads(json.dumps(prepared.preprocessor.to_json())))
    assert preprocessor.columns == ("mass", "share", "town")
    rows = mixed[40:]
    for new in (rows.iloc[:, ::-1], rows.to_numpy(), rows[["mass", "share", "town"]].to_numpy()):
        np.testing.assert_array_equal(preprocessor.transform(new), prepared.test.X)


@pytest.mark.parametrize("count", [1, 2, 20])
@pytest.mark.parametrize(
    ("columns", "header"),
    [
        (["town", "share", "mass"], ["Town", "share ", "MASS"]),
        (["id", "mass", "kind", "share", "town"], False),
        (["id", "mass", "share", "town"], False),
        (["mass", "share", "town"], False),
    ],
)
def test_new_rows(count, columns, header, prepared, mixed, save):
    path = save(mixed[40 : 40 + count].to_csv(columns=columns, header=header, index=False), "new.csv")
    chunks = list(read_new_rows(path, prepared.preprocessor, chunk_rows=8))
    assert max(map(len, chunks)) == min(8, count)
    np.testing.assert_array_equal(np.vstack(chunks), prepared.test.X[:count])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mass,town\n1,Oslo\n", "'share' is missing"),
        ("1,2\n", "2 columns; give 3 or 4 or 5"),
        ("mass,share,town\n1,2,Oslo\n1,inf,Oslo\n", "Line 3 has inf"),
        ("mass,share,town\nheavy,2,Oslo\n1,2,Rome\n", "Line 2 has 'heavy'"),
    ],
)
def test_bad_new_rows(text, message, prepared, save):
    with pytest.raises(InputError, match=message):
        list(read_new_rows(save(text, "new.csv"), prepared.preprocessor))


def test_new_rows_are_streamed(prepared, save):
    path = save("mass,share,town,remark\n" + f"1.5,0.5,Oslo,{'é' * 500}\n" * 12_000, "new.csv")
    tracemalloc.start()
    rows = sum(
        map(
            len,
            read_new_rows(path, prepared.preprocessor, chunk_rows=200, options=FileOptions(encoding="utf-8")),
        )
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows == 12_000
    assert peak < 6e6  # half the file


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("none", [2, 6]),
        ("standard", [-1, 1]),
        ("unit", [0, 1]),
        ("symmetric", [-1, 1]),
        ("pi", [0, np.pi]),
        ("two_pi", [0, 2 * np.pi]),
    ],
)
def test_scalings(name, expected):
    X = np.array([[2, 0.1], [6, 0.1]])
    scaling = Scaling.fit(name, X)
    np.testing.assert_allclose(scaling.apply(X)[:, 0], expected)
    assert scaling.factor[1] == 1
    half = scaling.times(0.5)
    np.testing.assert_allclose(half.apply(X), scaling.apply(X) / 2)
    assert half.name == f"0.5×{name}"
    assert {Scaling.from_json(json.loads(json.dumps(half.to_json())))} == {half}


def test_formulas_stay_text_and_signed_labels_stay_as_written():
    stream = io.StringIO()
    write_csv(stream, ["@x", "y"], [["=1+1", "-1"], ["+1", -0.5], ["-2+3", "a,b"], ["-", None]])
    assert stream.getvalue() == "'@x,y\n'=1+1,-1\n+1,-0.5\n'-2+3,\"a,b\"\n-,\n"


def test_options_take_features_as_text_or_list():
    assert DataOptions(features="a, 2").features == DataOptions(features=["a", 2]).features == ("a", "2")
