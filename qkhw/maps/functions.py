"""The functions that an angle may call, on numbers and on Qiskit's parameters."""

from collections.abc import Callable, Sequence
from functools import reduce
from math import pi
from typing import Any

import numpy as np

# NumPy and Qiskit's ParameterExpression give these functions the same names.
FUNCTIONS = ("sin", "cos", "tan", "arcsin", "arccos", "arctan", "exp", "log", "abs", "sign")
_NUDGE = 1e-12


def applied(function: str, values: Sequence[Any]) -> Any:
    """Numbers outside the function's domain give NaN or an infinity."""
    are_numbers = all(isinstance(value, float | np.ndarray) for value in values)
    if function == "power":
        base, exponent = values
        # Python's own floats would raise, or turn complex.
        return (np.float64(base) if are_numbers and isinstance(base, float) else base) ** exponent
    if function == "norm":
        return reduce(np.hypot, values, 0.0) if are_numbers else sum(each * each for each in values) ** 0.5
    if are_numbers:
        return getattr(np, function)(*(value + 0.0 for value in values))  # arctan2 tells -0.0 from 0.0
    return _IN_QISKIT[function](*values) if function in _IN_QISKIT else getattr(values[0], function)()


def takes(function: str, arguments: int) -> bool:
    """Whether there is such a function, of so many arguments."""
    if function == "norm":
        return arguments > 0
    return arguments == (2 if function in ("power", "arctan2") else 1) and (
        function in (*FUNCTIONS, *_IN_QISKIT, "power")
    )


def _floor(value: Any) -> Any:
    """By a sawtooth, whose jumps are nudged off the whole numbers."""
    centred = value - 0.5 + _NUDGE
    return centred - (pi * centred).tan().arctan() / pi


def _arctan2(y: Any, x: Any) -> Any:
    """Up to a whole turn. The signs choose the half plane, and keep the divisor from 0."""
    side = _of("sign", x)
    on_axis = 1 - _of("abs", side)
    beside_axis = _of("arctan", y * side / (_of("abs", x) + on_axis)) + pi / 2 * (_of("abs", side) - side)
    return beside_axis + pi / 2 * on_axis * _of("sign", y)


def _of(function: str, value: Any) -> Any:
    return applied(function, [value])


_IN_QISKIT: dict[str, Callable[..., Any]] = {"floor": _floor, "arctan2": _arctan2}  # which lacks them
