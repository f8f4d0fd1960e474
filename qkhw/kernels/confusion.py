"""mitiq's inverse confusion matrices, without the wait for the rest of mitiq."""

import builtins
import sys
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

_MODULE = "mitiq.rem.inverse_confusion_matrix"


def inverse_confusions(flips_up: np.ndarray, flips_down: np.ndarray) -> np.ndarray:
    """For each qubit, the 2 × 2 matrix from the chances of reading 0 and 1 to their true ones."""
    inverses = list(map(_inverse_confusion, flips_up.ravel().tolist(), flips_down.ravel().tolist()))
    return np.reshape(inverses, (*flips_up.shape, 2, 2))


@lru_cache(maxsize=4096)  # a few misreadings in a few hundred shots recur from qubit to qubit
def _inverse_confusion(up: float, down: float) -> np.ndarray:
    module = import_module("mitiq.rem") if "mitiq" in sys.modules else _module_alone()
    return module.generate_inverse_confusion_matrix(1, up, down)


@cache
def _module_alone() -> ModuleType:
    """`import mitiq` takes seconds, for Cirq and PennyLane. This module wants only two type names of it."""

    def imported(name: str, *others: Any) -> Any:
        is_mitiq = name == "mitiq"
        return (
            SimpleNamespace(Bitstring=Any, MeasurementResult=Any) if is_mitiq else __import__(name, *others)
        )

    package = find_spec("mitiq")
    assert package and package.origin
    spec = spec_from_file_location(
        _MODULE, Path(package.origin).parents[1] / f"{_MODULE.replace('.', '/')}.py"
    )
    assert spec and spec.loader
    module = module_from_spec(spec)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": imported}
    spec.loader.exec_module(module)
    return module
