import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.datasets import make_blobs

from qkhw.cli import cli
from qkhw.runs.finished import FinishedRun
from qkhw.store import Store


@pytest.fixture(scope="session")
def hostile_store(tmp_path_factory):
    """Holds one run: an ensemble for three classes on a device, with names that look like code."""
    folder = tmp_path_factory.mktemp("hostile")
    X, y = make_blobs(90, centers=3, random_state=1)
    labels = ["=1+1", "</svg><img src=x>", r"$\frac$ 温度"]
    table = {
        "<script>alert(1)</script>": X[:, 0] + 50,
        "=$x$\n{{ 7*7 }}": X[:, 1],
        "kind": [labels[c] for c in y],
    }
    pd.DataFrame(table).to_csv(folder / "a&b.csv", index=False)
    options = "--train 18 --validation 18 --ensemble 2 --effort 0.2 --backend fake_guadalupe --budget 1h"
    words = ["run", str(folder / "a&b.csv"), *options.split(), "--store", str(folder / "store")]
    result = CliRunner().invoke(cli, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return folder / "store"


@pytest.fixture(scope="session")
def hostile_run(hostile_store):
    with Store(hostile_store) as store:
        return FinishedRun.load(store, store.runs.all()[0].id)
