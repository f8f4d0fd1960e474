"""From a study's cells to means with confidence limits, and to one line that answers its question."""

from collections.abc import Sequence
from itertools import groupby, takewhile
from operator import itemgetter

import numpy as np
from scipy.special import stdtrit

from qkhw.studies.sweeps import Sweep
from qkhw.studies.trials import Json
from qkhw.tasks import Task

_COUNTED = ("shots", "executions")
_ONE_POINT = 0.01 + 1e-12


def summarised(cells: Sequence[Json], task: Task) -> list[Json]:
    """A row for each value, whose cells must be adjacent. Figures that some cell lacks are None."""
    table, banded = [], (task.headline, "gram_error")
    for value, group in groupby(cells, itemgetter("value")):
        repeats = list(group)
        row = {"value": value, "repeats": len(repeats)}
        for name in (*banded, *task.study_metrics, "qpu_seconds", *_COUNTED):
            mean, low, high = _mean_and_limits([cell[name] for cell in repeats])
            row[name] = round(mean) if name in _COUNTED and mean is not None else mean
            if name in banded:
                row |= {f"{name}_low": low, f"{name}_high": high}
        table.append(row)
    return table


def _mean_and_limits(samples: Sequence[float | None]) -> tuple[float | None, float | None, float | None]:
    """Student's 95% limits for the mean, which one sample does not have."""
    if None in samples:
        return None, None, None
    numbers = np.array(samples, dtype=float)
    mean = float(numbers.mean())
    if len(numbers) < 2:
        return mean, None, None
    reach = float(stdtrit(len(numbers) - 1, 0.975) * numbers.std(ddof=1) / np.sqrt(len(numbers)))
    return mean, mean - reach, mean + reach


def answer(sweep: Sweep, table: Sequence[Json], exact: float, headline: str) -> str:
    finding = _threshold(sweep, table, exact, headline) if sweep.is_numeric else _ranking(table, headline)
    return f"{finding} (simulated; device time estimated)."


def _threshold(sweep: Sweep, table: Sequence[Json], exact: float, headline: str) -> str:
    """The harshest value that is close to exact, with every milder one too: one lucky mean does not count."""
    mildest_first = table[::-1] if sweep.name == "shots" else table
    close = list(takewhile(lambda row: exact - row[headline] <= _ONE_POINT, mildest_first))
    row = close[-1] if close else mildest_first[0]
    subject, verb = (
        (f"{row['value']:,} shots", "come")
        if sweep.name == "shots"
        else (f"Noise of {row['value']:g}", "comes")
    )
    cost = f"at {row['qpu_seconds']:,.0f} s"
    if not close:
        gap = 100 * (exact - row[headline])
        return f"{subject}, the best case tried, still {verb} {gap:.1f} points below exact, {cost}"
    low = row[f"{headline}_low"]
    doubt = "" if low is not None and exact - low <= _ONE_POINT else "; more repeats are needed to be sure"
    return f"{subject} {verb} within 1 point of exact, {cost}{doubt}"


def _ranking(table: Sequence[Json], headline: str) -> str:
    best, *others = sorted(table, key=itemgetter(headline), reverse=True)
    finding = f"{best['value']} is the most accurate, {best[headline]:.3f} at {best['qpu_seconds']:,.0f} s"
    low = best[f"{headline}_low"]
    if tied := [row["value"] for row in others if low is None or row[f"{headline}_high"] >= low]:
        finding += f", but not clearly ahead of {', '.join(tied)}"
    if all(row["gram_error"] is not None for row in table):
        closest = min(table, key=itemgetter("gram_error"))
        finding += f"; {closest['value']} has the least Gram error, {closest['gram_error']:.3f}"
    return finding
