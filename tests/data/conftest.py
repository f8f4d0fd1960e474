import numpy as np
import pandas as pd
import pytest

from qkhw.data import DataOptions, prepare


@pytest.fixture
def frame():
    """Sixty distinct rows with two number columns and two classes."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "mass": rng.normal(500, 3000, 60).round(2),
            "share": rng.random(60).round(4),
            "kind": ["good", "poor"] * 30,
        }
    )


@pytest.fixture
def save(tmp_path):
    """Write a DataFrame, text or bytes to a file and return its path."""

    def write(content, name="table.csv"):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False, lineterminator="\n")
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write


@pytest.fixture
def load(save):
    return lambda content, **options: prepare(DataOptions(data=save(content), **options))
