"""Find a quantum kernel for your data and measure it on IBM devices or their simulations."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from qkhw.errors import InputError, Paused, QkhwError

if TYPE_CHECKING:
    from qkhw.estimator.classifier import QuantumKernelSVC
    from qkhw.estimator.kernel import QuantumKernel
    from qkhw.estimator.regressor import QuantumKernelRegressor

__all__ = ["InputError", "Paused", "QkhwError", "QuantumKernel", "QuantumKernelRegressor", "QuantumKernelSVC"]
_MODULES = {
    "QuantumKernel": "kernel",
    "QuantumKernelSVC": "classifier",
    "QuantumKernelRegressor": "regressor",
}


def __getattr__(name: str) -> Any:
    # Late, so that the command line starts without the numerical libraries.
    if name not in _MODULES:
        raise AttributeError(f"module 'qkhw' has no attribute {name!r}")
    return getattr(import_module(f"qkhw.estimator.{_MODULES[name]}"), name)
