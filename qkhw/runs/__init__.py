"""The pipeline and its steps, budgeting, the saved model, and the service that keeps runs in a store."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qkhw.runs.job_files import load_spec
    from qkhw.runs.service import run

__all__ = ["load_spec", "run"]


def __getattr__(name: str) -> Any:
    # Late, so that measuring one kernel does not import the searches and pandas.
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module("qkhw.runs.service" if name == "run" else "qkhw.runs.job_files"), name)
