"""The job description, the pipeline, the saved model, the worker and studies."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qkhw.runs.service import run
    from qkhw.runs.spec import RunSpec, load_spec

__all__ = ["RunSpec", "load_spec", "run"]


def __getattr__(name: str) -> Any:
    # Late, so that measuring one kernel does not import the searches and pandas.
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module("qkhw.runs.service" if name == "run" else "qkhw.runs.spec"), name)
