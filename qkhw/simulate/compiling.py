"""Numba's compiler, with its cache wherever one can be kept."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(signature: str | None = None, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    def compile_function(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(signature, cache=True, **options)(function)
        except (RuntimeError, OSError):  # neither the installation nor a home folder can be written to
            return numba.njit(signature, **options)(function)

    return compile_function
