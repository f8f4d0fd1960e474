"""How sure it is that one model is better than another: on one set of test rows, or over many splits."""

from collections.abc import Sequence
from math import inf
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

# A stratum's mean gain counts as known to the share G / (G + this) with G groups. A few rows that agree by
# luck would otherwise have no spread at all.
_GROUPS_OF_DOUBT = 10
_ROUNDING = 1e-9


class Difference(NamedTuple):
    """In a headline metric, where more is better. Its error has Student's distribution."""

    mean: float
    error: float
    freedom: float
    widest: float = inf  # that a difference in this metric can be

    @property
    def interval(self) -> tuple[float, float]:
        """At 95%."""
        reach = float(stdtrit(self.freedom, 0.975)) * self.error
        return max(self.mean - reach, -self.widest), min(self.mean + reach, self.widest)

    @property
    def verdict(self) -> str:
        low, high = self.interval
        return "better" if low > _ROUNDING else "worse" if high < -_ROUNDING else "level"

    def to_json(self) -> dict[str, Any]:
        return {
            "difference": self.mean,
            "standard_error": self.error,
            "interval": list(self.interval),
            "verdict": self.verdict,
        }


def paired_difference(
    gains: np.ndarray, strata: np.ndarray, groups: np.ndarray, unseen: Sequence[float] = ()
) -> Difference:
    """From what each test row adds to the difference. The rows of a group count as one piece of evidence.

    `unseen` are the variances of made-up disagreements, since models that agreed on these rows need not
    on others. The degrees of freedom are Satterthwaite's, and so are few if a few groups carry the result.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    deviations = gains.astype(float)
    for rows in (strata == stratum for stratum in np.unique(strata)):
        count = len(np.unique(groups[rows]))
        deviations[rows] -= gains[rows].mean() * count / (count + _GROUPS_OF_DOUBT)
    variances = np.concatenate([np.bincount(groups, deviations) ** 2, unseen])
    if not (variance := variances.sum()):
        return Difference(float(gains.sum()), 0.0, 1.0)
    freedom = 1 / ((variances / variance) ** 2).sum()
    return Difference(float(gains.sum()), float(np.sqrt(variance)), float(freedom))


def difference_over_splits(differences: np.ndarray, errors: np.ndarray, ratio: float) -> Difference:
    """From two or more splits' paired differences. `ratio` is that of test rows to training rows.

    It is Nadeau and Bengio's corrected resampled t-test, with two changes.
    """
    splits, spread, of_one_test = len(differences), differences.var(ddof=1), np.mean(errors**2)
    # Their correction alone claims too much on a few large groups, so a test on the whole table is added.
    correction = spread * ratio + of_one_test * ratio / (1 + ratio)
    # It grows without bound with the test rows, although training sets then hardly overlap.
    cap = spread / ratio + of_one_test
    error = np.sqrt(spread / splits + min(correction, cap))
    return Difference(float(differences.mean()), float(error), splits - 1)
