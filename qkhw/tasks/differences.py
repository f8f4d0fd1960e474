"""How sure it is that one model is better than another: on one set of test rows, or over many splits."""

from collections.abc import Sequence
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

    @property
    def interval(self) -> tuple[float, float]:
        """At 95%."""
        reach = float(stdtrit(self.freedom, 0.975)) * self.error
        return self.mean - reach, self.mean + reach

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


def difference_over_splits(
    differences: np.ndarray, errors: np.ndarray, tested_for_each_known: float
) -> Difference:
    """Nadeau and Bengio's corrected resampled t-test, from two or more splits' paired differences.

    Their correction takes all the spread for that of the test rows, and grows without bound as those
    outnumber the training rows. So it is capped at the correction for the training rows' own overlap, plus
    the whole variance of one test set.
    """
    splits, spread = len(differences), differences.var(ddof=1)
    of_test_rows = np.mean(errors**2)
    corrected = spread * (1 / splits + tested_for_each_known)
    cap = spread * (1 / splits + 1 / tested_for_each_known) + of_test_rows
    # Splits can agree by luck, but the mean is no surer than a test on every row of the table.
    floor = of_test_rows * tested_for_each_known / (1 + tested_for_each_known)
    return Difference(float(differences.mean()), float(np.sqrt(np.clip(corrected, floor, cap))), splits - 1)
