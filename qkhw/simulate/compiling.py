"""Loops that Numba compiles. Loading it takes half a second, so that waits until one of them is called."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

_SECONDS_TO_LOAD, _SECONDS_OF_SMALL_WORK = 0.5, 0.002
_LOADING = threading.RLock()
_IS_REPEATED = ContextVar("is_repeated", default=False)
_seconds_without, _is_repeatable = 0.0, False


class _Loop:
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function, self._options = function, options
        self._dispatcher: Any = None

    def __call__(self, *arguments: Any) -> Any:
        try:
            return (self._dispatcher or self._load())(*arguments)
        except OSError:  # the loops touch no file, so their cache could not be written, as on a full disk
            self._dispatcher = None
            return self._load(cache=False)(*arguments)

    def _load(self, cache: bool = True) -> Any:
        import numba

        with _LOADING:
            scope = self._function.__globals__
            for name in self._function.__code__.co_names:  # Numba can only call loops of its own
                if isinstance(scope.get(name), _Loop):
                    scope[name] = scope[name]._load()
            jit = partial(numba.njit, self._function, **self._options)
            try:
                self._dispatcher = self._dispatcher or jit(cache=cache)
            except (RuntimeError, OSError):  # neither the installation nor a home folder can be written to
                self._dispatcher = jit()
            return self._dispatcher


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    return lambda function: _Loop(function, options)


def is_worth_loading(seconds_without: float) -> bool:
    """For a loop that NumPy can stand in for: once doing without has cost as much as loading would."""
    global _seconds_without
    if _is_repeatable:
        return _IS_REPEATED.get() or seconds_without > _SECONDS_OF_SMALL_WORK
    _seconds_without += seconds_without
    return _seconds_without > _SECONDS_TO_LOAD or "numba" in sys.modules


def choose_repeatably() -> None:
    """NumPy's stand-ins differ in the last digit, so from now on earlier work has no say in the choice."""
    global _is_repeatable
    _is_repeatable = True


@contextmanager
def repeated_work() -> Iterator[None]:
    """For so many calls that even small ones are worth compiling."""
    token = _IS_REPEATED.set(True)
    try:
        yield
    finally:
        _IS_REPEATED.reset(token)
