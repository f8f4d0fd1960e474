import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import Statevector
from sklearn.datasets import make_moons
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

from qkhw.data import DataOptions, built_in, prepare
from qkhw.data.download import Download
from qkhw.errors import InputError


def test_paper_moons_are_the_published_split():
    X, y = make_moons(50, noise=0.2, random_state=10)
    expected = train_test_split(minmax_scale(X, (-1, 1)), y, test_size=0.2, random_state=10)
    prepared = prepare(DataOptions(data="moons-paper", seed=5))
    actual = [prepared.train.X, prepared.validation.X, prepared.train.y, prepared.validation.y]
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-12)
    assert len(prepared.test.y) == 550


@pytest.mark.parametrize(("name", "width"), [("adhoc", 2), ("adhoc3", 3)])
def test_adhoc_rows_are_distinct_and_the_zz_map_separates_them(name, width):
    prepared = prepare(DataOptions(data=name))
    assert prepared.class_counts == (300, 300)
    rows = np.vstack([prepared.train.X, prepared.validation.X, prepared.test.X])
    assert np.unique(rows, axis=0).shape == (600, width)
    circuit = zz_feature_map(width)
    states = np.array([Statevector(circuit.assign_parameters(row)).data for row in rows[:200]])
    gram = np.abs(states @ states[:100].conj().T) ** 2
    model = SVC(kernel="precomputed", C=10).fit(gram[:100], prepared.train.y)
    assert model.score(gram[100:], prepared.validation.y) >= 0.95


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves made-up files on loopback in place of both published sets."""
    folder = tmp_path / "served"
    folder.mkdir()
    rng = np.random.default_rng(0)
    files = {
        "Xtrain_pro.csv": rng.random((10, 4)),
        "Ytrain_pro.csv": np.arange(10) % 2,
        "Xtest_pro.csv": rng.random((20, 4)),
        "Ytest_pro.csv": np.arange(20) < 5,
        "dataset_graph7.csv": np.column_stack([rng.random((50, 14)), [1, -1] * 25]),
    }
    for name, array in files.items():
        np.savetxt(folder / name, array, delimiter=",")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        for source in ("PEROVSKITES", "COVARIANT"):
            names = getattr(built_in, source).checksums
            checksums = {name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in names}
            monkeypatch.setattr(
                built_in, source, Download(f"http://127.0.0.1:{http.server_port}/", checksums)
            )
        monkeypatch.setenv("QKHW_DATA", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        http.folder, http.files = folder, files
        yield http
        http.shutdown()


def test_download_happens_once(server):
    assert prepare(DataOptions(data="perovskites")).class_counts == (20, 10)
    server.shutdown()
    server.server_close()
    prepared = prepare(DataOptions(data="perovskites"))
    assert prepared.features == ("r_A", "r_B", "r_Bp", "r_X")
    assert "Torabian and Krems" in prepared.notes[0]


def test_covariant_in_file_order(server):
    options = DataOptions(data="covariant", split="ordered", train=20, validation=20, reduction="none")
    prepared = prepare(options)
    np.testing.assert_array_equal(prepared.validation.X, server.files["dataset_graph7.csv"][20:40, :14])
    assert (prepared.classes, len(prepared.test.y)) == (("-1", "1"), 10)


def test_changed_file_is_refused(server):
    (server.folder / "dataset_graph7.csv").write_text("1,2\n")
    with pytest.raises(InputError, match="wrong checksum"):
        prepare(DataOptions(data="covariant"))


def test_offline_error_says_what_to_put_where(server, tmp_path, monkeypatch):
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match=r"get dataset_graph7\.csv from") as error:
        prepare(DataOptions(data="covariant"))
    assert str(tmp_path / "cache") in str(error.value)
    monkeypatch.setenv("QKHW_DATA", str(server.folder))
    assert prepare(DataOptions(data="covariant", reduction="none")).rows == 50
