"""Values that lie wildly far from the others, such as a slipped decimal point or -999 for "missing"."""

import re

import numpy as np

from qkhw.data.cells import number_text

# A value is wild if it lies this many times the range of the others away from them.
_WILD_GAP = 4
_FEWEST_ROWS_TO_TELL = 20
# Among so few values, one that fills this share of the rows was set on purpose, as a dose is.
_FEW_VALUES, _SHARE_OF_A_LEVEL, _ROWS_OF_A_LEVEL = 20, 0.05, 3
_NINES = re.compile(r"-9+(\.9+)?|9{2,}(\.9+)?")


def is_code(value: float) -> bool:
    """Whether it is written as people write "missing": -9, 999, -999.9 and the like."""
    return bool(_NINES.fullmatch(number_text(value)))


def usual_range(numbers: np.ndarray) -> tuple[float, float]:
    """The range without the wild values."""
    values, counts = np.unique(numbers, return_counts=True)
    # Distinct values are counted, since one code for "missing" can fill many cells.
    most = max(len(values) // 10, 1) if len(numbers) >= _FEWEST_ROWS_TO_TELL else 0
    gaps, rows_below = np.diff(values), np.concatenate([[0], np.cumsum(counts)])
    first, last = 0, len(values) - 1
    # Only a gap that is wild beside the innermost values can be so beside more.
    inner = values[max(last - most, 0)] - values[min(most, last)]
    starts = [0, *(at + 1 for at in np.flatnonzero(gaps[:most] > _WILD_GAP * inner))]
    ends = [last, *(last - 1 - at for at in np.flatnonzero(gaps[::-1][:most] > _WILD_GAP * inner))]
    levels = _levels(values, counts)
    for start in starts:
        for end in ends:
            span = values[end] - values[start]
            below = values[start] - values[start - 1] if start else np.inf
            above = values[end + 1] - values[end] if end < len(values) - 1 else np.inf
            holds_most = 2 * (rows_below[end + 1] - rows_below[start]) > len(numbers)
            if (
                holds_most
                and all(start <= level <= end for level in levels)
                and 0 < span < values[last] - values[first]
                and min(below, above) > _WILD_GAP * span
            ):
                first, last = start, end
    return float(values[first]), float(values[last])


def _levels(values: np.ndarray, counts: np.ndarray) -> list[int]:
    if len(values) > _FEW_VALUES:
        return []
    common = np.flatnonzero(counts >= max(_SHARE_OF_A_LEVEL * counts.sum(), _ROWS_OF_A_LEVEL))
    return [at for at in common.tolist() if not is_code(values[at])]
