"""The one rule for what is loaded: a model, a snapshot or a run's rows is whole, or refused in one line."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from qkhw.errors import InputError


@contextmanager
def loading(problem: str) -> Iterator[None]:
    """Whatever goes wrong in reading stored data becomes an InputError that opens with `problem`."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{problem}: it lacks {error}") from None
    except Exception as error:  # a damaged file can make its reader fail in any way
        reason = getattr(error, "strerror", None) or " ".join(str(error).split())[:200]
        raise InputError(f"{problem}: {reason or type(error).__name__}") from None


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def check_format(found: Any, newest: int) -> None:
    """Every format up to the newest is read."""
    require(type(found) is int and found >= 1, f"{found!r} is no format number")
    require(found <= newest, f"it has format {found} and this qkhw reads up to {newest}; upgrade qkhw")


def check_finite(stored: Any) -> None:
    """Python's JSON reader lets NaN and infinities through, and they would spread to every result."""
    if isinstance(stored, float):
        require(math.isfinite(stored), f"it holds the number {stored}")
    elif isinstance(stored, dict | list | tuple):
        for part in stored.values() if isinstance(stored, dict) else stored:
            check_finite(part)


def number(stored: Any) -> float:
    """Unlike `float`, this takes no text such as "nan"."""
    require(type(stored) in (int, float), f"{stored!r} stands where a number should")
    return float(stored)


def numbers(stored: Any, axes: int) -> np.ndarray:
    array = np.array(stored)
    require(array.dtype.kind in "if" and array.ndim == axes and array.size, "an array of numbers is damaged")
    return array.astype(float)
