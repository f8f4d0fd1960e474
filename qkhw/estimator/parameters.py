"""An estimator's parameters, made from the options' declarations."""

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any

from pydantic import BaseModel

from qkhw.options import FileOptions, RunSpec

# Those about a table file, and those that an estimator has by its nature or under scikit-learn's name.
_NO_PARAMETERS = {*FileOptions.model_fields, "data", "label", "features", "test", "checksums", "task", "seed"}
# The command line's differ: there, a run is a dry run, and `search` gives way to `feature_map` by itself.
_OWN_DEFAULTS = {"search": None, "backend": "exact"}

OPTION_DEFAULTS: dict[str, Any] = _OWN_DEFAULTS | {
    name: field.default
    for name, field in RunSpec.model_fields.items()
    if name not in _NO_PARAMETERS | _OWN_DEFAULTS.keys() and not isinstance(field.default, BaseModel)
}


def constructor(**own_defaults: Any) -> Callable[..., None]:
    """An `__init__` that stores the options and these further parameters, and then calls `_open_account`."""
    signature = _signature(OPTION_DEFAULTS | own_defaults | {"options": None, "random_state": 0})

    def __init__(self: Any, *arguments: Any, **parameters: Any) -> None:
        given = signature.bind(self, *arguments, **parameters)
        given.apply_defaults()
        for name, value in list(given.arguments.items())[1:]:
            setattr(self, name, value)
        # Now and not at first use, or each forked worker would open its own and get the whole budget.
        self._open_account()

    __init__.__signature__ = signature  # type: ignore[attr-defined]  # scikit-learn reads the parameters from it
    return __init__


def _signature(defaults: dict[str, Any]) -> Signature:
    return Signature(
        [
            Parameter("self", Parameter.POSITIONAL_OR_KEYWORD),
            *(
                Parameter(
                    name,
                    Parameter.POSITIONAL_OR_KEYWORD if name in _OWN_DEFAULTS else Parameter.KEYWORD_ONLY,
                    default=default,
                )
                for name, default in defaults.items()
            ),
        ]
    )
