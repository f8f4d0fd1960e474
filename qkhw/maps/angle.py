"""Rotation angles as functions of the features."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from qkhw.errors import InputError
from qkhw.maps.functions import applied, takes
from qkhw.stored import require


class Call(NamedTuple):
    """A factor that is no polynomial: one of those in `qkhw.maps.functions`."""

    function: str
    arguments: tuple[Angle, ...]


Monomial = tuple[int | Call, ...]


@dataclass(frozen=True)
class Angle:
    """A sum of terms, each a coefficient times a product of features (by index) and calls."""

    terms: tuple[tuple[Monomial, float], ...] = ()

    @staticmethod
    @lru_cache(maxsize=1024)
    def feature(index: int) -> Angle:
        return Angle((((int(index),), 1.0),))

    @staticmethod
    def constant(value: float) -> Angle:
        return _collect([((), float(value))])

    @staticmethod
    def call(function: str, *arguments: Angle) -> Angle:
        angle = Angle((((Call(function, arguments),), 1.0),))
        if angle.features:
            return angle
        with np.errstate(all="ignore"):
            value = angle.evaluate(())
        if not math.isfinite(value):
            values = ", ".join(f"{argument.evaluate(()):g}" for argument in arguments)
            raise InputError(f"an angle of the circuit holds {function}({values}), which is no finite number")
        return Angle.constant(value)

    @staticmethod
    def weighted_sum(angles: Sequence[Angle], weights: Sequence[float]) -> Angle:
        pairs = zip(angles, weights, strict=True)
        return _collect((monomial, weight * own) for angle, weight in pairs for monomial, own in angle.terms)

    def __add__(self, other: Angle | float) -> Angle:
        return _collect(self.terms + _as_angle(other).terms)

    def __mul__(self, other: Angle | float) -> Angle:
        return _collect(
            (tuple(sorted(mine + theirs, key=_spelled_factor)) if mine and theirs else mine + theirs, a * b)
            for mine, a in self.terms
            for theirs, b in _as_angle(other).terms
        )

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Angle:
        return Angle(tuple((monomial, -coefficient) for monomial, coefficient in self.terms))

    def __sub__(self, other: Angle | float) -> Angle:
        return self + -other

    def __rsub__(self, other: float) -> Angle:
        return -self + other

    def __bool__(self) -> bool:
        return bool(self.terms)

    @cached_property
    def features(self) -> frozenset[int]:
        """The features that the angle depends on."""
        used: set[int] = set()
        for monomial, _ in self.terms:
            for factor in monomial:
                if isinstance(factor, Call):
                    used.update(*(argument.features for argument in factor.arguments))
                else:
                    used.add(factor)
        return frozenset(used)

    @cached_property
    def factors(self) -> int:
        """How many features and calls are written in the angle, which sets the work that it takes."""
        return sum(
            1 + sum(argument.factors for argument in factor.arguments) if isinstance(factor, Call) else 1
            for monomial, _ in self.terms
            for factor in monomial
        )

    @property
    def calls(self) -> list[Call]:
        """Without those inside their arguments."""
        return [factor for monomial, _ in self.terms for factor in monomial if isinstance(factor, Call)]

    def evaluate(self, columns: Any, known: dict[int, Any] | None = None) -> Any:
        """The angle for `columns[i]` as feature i: numbers, NumPy arrays or Qiskit parameters.

        Angles that share calls may share `known`, which keeps the calls' values for these columns.
        """
        total: Any = 0.0
        known = {} if known is None else known
        for monomial, coefficient in self.terms:
            product: Any = coefficient
            for factor in monomial:
                value = _called(factor, columns, known) if isinstance(factor, Call) else columns[factor]
                product = product * value
            total = total + product
        return total

    def of(self, features: Sequence[Angle]) -> Angle:
        """The angle with `features[i]` written in place of feature i."""
        total = Angle()
        for monomial, coefficient in self.terms:
            product = Angle.constant(coefficient)
            for factor in monomial:
                if isinstance(factor, Call):
                    product *= Angle.call(factor.function, *(each.of(features) for each in factor.arguments))
                else:
                    product *= features[factor]
            total += product
        return total

    def to_json(self) -> list[Any]:
        return [
            [coefficient, *(_factor_to_json(factor) for factor in monomial)]
            for monomial, coefficient in self.terms
        ]

    @staticmethod
    def from_json(terms: Sequence[Any]) -> Angle:
        require(all(type(term[0]) in (int, float) for term in terms), "a coefficient is no number")
        return Angle(tuple((tuple(map(_factor_from_json, term[1:])), float(term[0])) for term in terms))


def spelled(angle: Angle) -> str:
    """The angle as text that never changes, whatever the classes here are called.

    It fixes the order in which terms are added up, and so the last bit of the angles in cache keys.
    """
    terms = [
        f"({spelled_monomial(monomial)}, {float(coefficient)!r})" for monomial, coefficient in angle.terms
    ]
    return f"Angle(terms={spelled_tuple(terms)})"


@lru_cache(maxsize=4096)
def spelled_monomial(monomial: Monomial) -> str:
    return spelled_tuple([_spelled_factor(factor) for factor in monomial])


def spelled_tuple(parts: Sequence[str]) -> str:
    return f"({parts[0]},)" if len(parts) == 1 else f"({', '.join(parts)})"


def _spelled_factor(factor: int | Call) -> str:
    if not isinstance(factor, Call):
        return str(factor)
    arguments = spelled_tuple([spelled(argument) for argument in factor.arguments])
    return f"Call(function='{factor.function}', arguments={arguments})"


def _as_angle(value: Angle | float) -> Angle:
    return value if isinstance(value, Angle) else Angle.constant(value)


def _collect(terms: Iterable[tuple[Monomial, float]]) -> Angle:
    sums: dict[Monomial, float] = {}
    for monomial, coefficient in terms:
        before = sums.get(monomial, 0.0)
        cancels = math.isclose(before, -coefficient, rel_tol=1e-14)
        sums[monomial] = 0.0 if cancels else before + float(coefficient)
    kept = [term for term in sums.items() if term[1]]
    if len(kept) > 1:
        kept.sort(key=lambda term: spelled_monomial(term[0]))
    return Angle(tuple(kept))


def _called(call: Call, columns: Any, known: dict[int, Any]) -> Any:
    if id(call) not in known:
        values = [argument.evaluate(columns, known) for argument in call.arguments]
        known[id(call)] = applied(call.function, values)
    return known[id(call)]


def _factor_to_json(factor: int | Call) -> Any:
    if isinstance(factor, Call):
        return [factor.function, *(argument.to_json() for argument in factor.arguments)]
    return factor


def _factor_from_json(factor: Any) -> int | Call:
    if type(factor) is int:  # true would pass for one, and then index rows as a mask
        return factor
    require(takes(factor[0], len(factor) - 1), f"unknown function {factor[0]!r} in an angle")
    return Call(factor[0], tuple(map(Angle.from_json, factor[1:])))
