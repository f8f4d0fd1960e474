"""An estimator's parameters, made from the options' declarations."""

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

SIGNATURE = Signature(
    [
        Parameter("self", Parameter.POSITIONAL_OR_KEYWORD),
        *(
            Parameter(
                name,
                Parameter.POSITIONAL_OR_KEYWORD if name in _OWN_DEFAULTS else Parameter.KEYWORD_ONLY,
                default=default,
            )
            for name, default in (OPTION_DEFAULTS | {"options": None, "random_state": 0}).items()
        ),
    ]
)
