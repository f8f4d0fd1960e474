"""Reading Qiskit's parameter expressions as angles."""

import ast
import math
from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from typing import Any

import numpy as np
from qiskit.circuit import Parameter, ParameterExpression

from qkhw import limits
from qkhw.errors import InputError
from qkhw.maps.angle import Angle
from qkhw.maps.functions import FUNCTIONS

CALL_NAMES = {name: name for name in FUNCTIONS} | {"asin": "arcsin", "acos": "arccos", "atan": "arctan"}
_HIGHEST_EXPANDED_POWER = 4
_DEEPEST_CALL = 30


def read_angle(value: Any, features: Mapping[Parameter, int]) -> Angle:
    """The angle of a gate parameter, given which feature each of Qiskit's parameters stands for."""
    if isinstance(value, Parameter):
        return Angle.feature(features[value])
    if not isinstance(value, ParameterExpression) or not value.parameters:
        if (constant := complex(value)).imag or not math.isfinite(constant.real):
            raise InputError(f"the circuit holds {value} where a finite real number should stand")
        return Angle.constant(constant.real)
    # Qiskit shows an expression's structure only as text, in which a user's names could mean anything.
    names = {parameter: _stand_in(features[parameter]) for parameter in value.parameters}
    try:
        angle = _read(ast.parse(str(value.subs(names)), mode="eval").body)
    except (SyntaxError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"the angle {value} is not a real function that qkhw can evaluate") from error
    probe = _probe(len(features))
    with np.errstate(all="ignore"):
        found = angle.evaluate(probe)
    if math.isfinite(found):
        expected = value.bind_all({parameter: float(probe[features[parameter]]) for parameter in names})
        if abs(found - expected) > 1e-9 * (1 + abs(expected)):
            raise InputError(f"the angle {value} is ambiguous as Qiskit writes it; spell it more simply")
    return angle


@lru_cache(maxsize=1024)
def _stand_in(feature: int) -> Parameter:
    return Parameter(f"__feature_{feature}")


@lru_cache(maxsize=8)
def _probe(features: int) -> np.ndarray:
    """A row with no special values, at which an angle is compared with Qiskit's own."""
    return 0.3 + 0.4 / np.arange(1.1, features + 1)


def _product(a: Angle, b: Angle) -> Angle:
    limits.ANGLE_FACTORS.check(len(a.terms) * b.factors + len(b.terms) * a.factors, "An angle of the circuit")
    return a * b


def _power(base: Angle, exponent: Angle) -> Angle:
    if not exponent.features and (times := exponent.evaluate(())) in range(1, _HIGHEST_EXPANDED_POWER + 1):
        return reduce(_product, [base] * int(times))
    return called("power", base, exponent)


def called(function: str, *arguments: Angle) -> Angle:
    angle = _bounded(Angle.call(function, *arguments))
    inner = angle.calls
    for _ in range(_DEEPEST_CALL):
        inner = [call for outer in inner for argument in outer.arguments for call in argument.calls]
    if inner:
        raise InputError(f"an angle of the circuit nests more than {_DEEPEST_CALL} functions")
    return angle


def _bounded(angle: Angle) -> Angle:
    limits.ANGLE_FACTORS.check(angle.factors, "An angle of the circuit")
    return angle


OPERATORS: dict[str, Callable[[Angle, Angle], Angle]] = {
    "+": lambda a, b: _bounded(a + b),
    "-": lambda a, b: _bounded(a - b),
    "*": _product,
    "/": lambda a, b: _product(a, _power(b, Angle.constant(-1))),
    "**": _power,
}
_SYMBOLS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}


def _read(node: ast.expr) -> Angle:
    match node:
        case ast.Constant(int() | float() as number) if math.isfinite(number):
            return Angle.constant(number)
        case ast.Name(name) if name.startswith("__feature_"):
            return Angle.feature(int(name.removeprefix("__feature_")))
        case ast.UnaryOp(ast.USub(), operand):
            return -_read(operand)
        case ast.BinOp(left, operation, right):
            return OPERATORS[_SYMBOLS[type(operation)]](_read(left), _read(right))
        case ast.Call(ast.Name(name), [argument]):
            return _read(argument) if name == "conj" else called(CALL_NAMES[name], _read(argument))
    raise TypeError(ast.dump(node))
