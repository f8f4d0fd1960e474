"""Loops that Numba compiles. Loading it takes half a second, so that waits until one of them is called."""

import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

_SECONDS_TO_LOAD = 0.5
_LOADING = threading.RLock()
_seconds_without = 0.0


class _Loop:
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function, self._options, self._dispatcher = function, options, None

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
    _seconds_without += seconds_without
    return _seconds_without > _SECONDS_TO_LOAD or "numba" in sys.modules


def always_compile() -> None:
    """For work that has to repeat to the last digit, in which NumPy's stand-ins differ."""
    is_worth_loading(float("inf"))
