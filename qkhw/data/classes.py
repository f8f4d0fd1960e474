"""From the label column to classes."""

from collections import Counter
from collections.abc import Iterable
from typing import Self

import numpy as np
import pandas as pd

from qkhw import limits
from qkhw.data.cells import PLACEHOLDERS, fold, is_missing, number_in
from qkhw.data.labels import Labels, unlabelled_note
from qkhw.data.leaks import FEWEST_TO_TELL
from qkhw.data.outliers import is_code
from qkhw.data.table import Table
from qkhw.data.wording import counted, listing
from qkhw.errors import InputError

MIN_CLASS_ROWS = 3  # one each for training, validation and test
_AGREEMENT_OF_A_COPY = 0.95


class Classes(Labels):
    """`y` holds indices into `names`, and each class is a stratum."""

    @classmethod
    def of_array(cls, y: np.ndarray) -> Self:
        codes = np.asarray(y, dtype=int)
        return cls(codes, codes, tuple(map(str, range(codes.max() + 1))))

    @classmethod
    def read(cls, table: Table, *, label_was_given: bool) -> tuple[Self, list[str]]:
        names, codes, notes = _find_classes(table, label_was_given)
        return cls(codes, codes, names), notes

    def of_test_file(self, table: Table) -> Self:
        decimal = table.source.decimal
        by_key = {spelling_key(name, decimal): code for code, name in enumerate(self.names)}
        code_of = {}
        for label in dict.fromkeys(table.labels):
            code = (
                self.names.index(label) if label in self.names else by_key.get(spelling_key(label, decimal))
            )
            if code is None and not _is_no_label(label):
                raise InputError(
                    f"Line {table.lines[table.labels == label][0]} of {table.source.name} has the label "
                    f"{label!r}, which is not a training class ({listing(self.names)}); correct or remove it."
                )
            code_of[label] = -1 if code is None else code
        codes = np.array([code_of[label] for label in table.labels])
        return type(self)(codes, codes, self.names)

    def is_copied_by(self, values: pd.Series) -> bool:
        """Whether each class has a value of its own, but for a few slips."""
        y = self.y[values.index]
        if len(values) < FEWEST_TO_TELL or len(set(y)) < 2 or values.nunique() > 2 * len(set(y)) + 2:
            return False
        counts = pd.crosstab(y, values.to_numpy()).to_numpy()
        own, agreeing = counts.argmax(axis=1), counts.max(axis=1)
        of_either = np.maximum(counts.sum(axis=1), counts.sum(axis=0)[own])
        return bool((agreeing >= _AGREEMENT_OF_A_COPY * of_either).all())


def usual_spellings(values: Iterable[str], decimal: str = ".") -> dict[str, str]:
    """Map each value to itself, or to the value it is a slip for.

    1.0 is always 1. `Yes` is `yes` only if it is far rarer, since `AA` and `Aa` can both be meant.
    """
    counts = Counter(values)
    commonest: dict[str | float, str] = {}
    usual = {}
    for value, count in counts.most_common():
        key = spelling_key(value, decimal)
        first = commonest.setdefault(key, value)
        is_slip = count < MIN_CLASS_ROWS or 10 * count <= counts[first]
        usual[value] = first if is_slip or isinstance(key, float) else value
    return usual


def spelling_key(value: str, decimal: str) -> str | float:
    number = number_in(value, decimal)
    return fold(value) if number is None else number


def _is_no_label(cell: str) -> bool:
    return is_missing(cell) or cell == "."  # as SAS and Stata write it


def _may_mean_missing(classes: list[str], numbers: dict[str, float]) -> list[str]:
    """Such as `unknown` or -99. Beside a single other class they are surely meant."""
    odd = [each for each in classes if each.casefold() in PLACEHOLDERS or is_code(numbers.get(each, 0))]
    return odd if len(classes) - len(odd) > 1 else []


def _find_classes(table: Table, label_was_given: bool) -> tuple[tuple[str, ...], np.ndarray, list[str]]:
    """Their names, each row's code and notes."""
    name, decimal = table.source.columns[table.label_at], table.source.decimal
    usual = usual_spellings((label for label in table.labels if not _is_no_label(label)), decimal)
    counts = Counter(usual[label] for label in table.labels if label in usual)
    numbers = {label: number for label in counts if (number := number_in(label, decimal)) is not None}
    classes = [label for label, count in counts.items() if count >= MIN_CLASS_ROWS]
    classes.sort(key=lambda label: (label not in numbers, numbers.get(label, 0), label))

    problem = _why_unusable(counts, list(numbers.values()), len(classes), label_was_given)
    others = _likely_labels(table) if problem or not label_was_given else []
    if problem:
        fix = f"give a column with two or more classes of at least {MIN_CLASS_ROWS} rows with --label"
        if others:
            fix = f"choose another with --label, such as {listing(others, 5)}"
        if len(counts) > 2 and 2 * len(numbers) > len(counts):
            fix = f"predict it with --task regression, or {fix}"
        raise InputError(f"The label column {name!r} {problem}; {fix}.")

    notes = []
    if not label_was_given:
        hint = f"; --label chooses another, such as {others[0]}" if others else ""
        notes.append(f"The label is the last column, {name!r}{hint}.")
    if slips := [f"{label!r} as {meant!r}" for label, meant in usual.items() if label != meant]:
        notes.append(f"Read the label {listing(slips)}.")
    if odd := _may_mean_missing(classes, numbers):
        notes.append(
            f"The label {listing(map(repr, odd))} is a class; empty those cells if it means missing."
        )
    code_of = {label: classes.index(meant) for label, meant in usual.items() if meant in classes}
    notes += unlabelled_note(table, [row for row, label in enumerate(table.labels) if label not in usual])
    if rare := [row for row, label in enumerate(table.labels) if label in usual and label not in code_of]:
        where = listing((f"{table.labels[row][:40]!r} on line {table.lines[row]}" for row in rare), 5)
        notes.append(
            f"Dropped {counted(len(rare), 'row')} in classes of fewer than {MIN_CLASS_ROWS} rows: {where}."
        )
    return tuple(classes), np.array([code_of.get(label, -1) for label in table.labels]), notes


def _why_unusable(counts: Counter[str], numbers: list[float], usable: int, was_given: bool) -> str | None:
    distinct, rows = len(counts), counts.total()
    if distinct == 0:
        return "is empty"
    if distinct == 1:
        return f"has only one class, {next(iter(counts))!r}"
    is_whole = all(number.is_integer() for number in numbers)
    most_numbers = 10 if not is_whole or rows < 5 * distinct else limits.CLASSES.most if was_given else 20
    mostly_rare = distinct > 5 and 2 * distinct > rows
    if len(numbers) > most_numbers or (mostly_rare and len(numbers) == distinct):
        return f"looks continuous ({distinct:,} different numbers in {rows:,} rows)"
    if distinct > limits.CLASSES.most or mostly_rare:
        return f"has too many values to be classes ({distinct:,} in {rows:,} rows)"
    if usable < 2:
        return f"has too few rows per class ({listing(f'{n} of {label!r}' for label, n in counts.items())})"
    return None


def _likely_labels(table: Table) -> list[str]:
    """Other columns with a few texts or whole numbers: texts first, and fewer values first."""
    found = []
    for at, column in enumerate(table.columns):
        cells = column.numbers if column.words is None else column.words
        distinct = pd.Series(cells).nunique()
        is_few = 2 <= distinct <= min(10, len(cells) / MIN_CLASS_ROWS)
        if at != table.label_at and is_few and column.is_whole():
            is_outer = at in (0, len(table.columns) - 1)
            found.append((column.words is None, not is_outer, distinct, at))
    names = table.source.columns
    return [repr(names[at]) if table.source.has_header else str(at + 1) for *_, at in sorted(found)]
