import numpy as np
import pytest
from scipy import stats

from qkhw.studies.findings import answer, summarised
from qkhw.studies.sweeps import SWEEPS
from qkhw.tasks.classification import Classification


def table_of(accuracies_by_value):
    others = {"lowest_class_accuracy": 0.5, "gram_error": 0.1, "shots": 8, "executions": 100}
    return summarised(
        [
            {"value": value, "balanced_accuracy": accuracy, "qpu_seconds": 41.0, **others}
            for value, accuracies in accuracies_by_value.items()
            for accuracy in accuracies
        ],
        Classification(("a", "b")),
    )


@pytest.mark.parametrize("repeats", [2, 3, 10])
def test_the_band_is_students_interval(repeats):
    samples = np.random.default_rng(repeats).uniform(0.6, 0.7, repeats)
    (row,) = table_of({8: samples})
    expected = stats.ttest_1samp(samples, 0).confidence_interval(0.95)
    assert (row["balanced_accuracy_low"], row["balanced_accuracy_high"]) == pytest.approx(tuple(expected))


def test_one_repeat_has_no_band():
    (row,) = table_of({8: [0.7]})
    assert row["balanced_accuracy"] == 0.7 and row["balanced_accuracy_low"] is None


@pytest.mark.parametrize(
    ("sweep", "accuracies", "expected"),
    [
        ("shots", {16: [0.6] * 2, 64: [0.795] * 2}, "64 shots come within 1 point of exact, at 41 s ("),
        ("shots", {8: [0.8] * 2, 16: [0.7] * 2, 64: [0.8] * 2}, "64 shots come within"),
        ("shots", {64: [0.77, 0.83]}, "more repeats are needed"),
        (
            "shots",
            {8: [0.6] * 2, 16: [0.7] * 2},
            "16 shots, the best case tried, still come 10.0 points below",
        ),
        ("noise", {0.0: [0.8] * 2, 0.01: [0.8] * 2, 0.1: [0.6] * 2}, "Noise of 0.01 comes within"),
        ("devices", {"a": [0.7, 0.8], "b": [0.75, 0.85]}, "b is the most accurate, 0.800 at 41 s, but not"),
    ],
)
def test_the_answer_claims_no_more_than_the_table(sweep, accuracies, expected):
    assert expected in answer(SWEEPS[sweep], table_of(accuracies), 0.8, "balanced_accuracy")
