"""What tells a stored run's options from the usual ones."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import PurePath
from typing import Any

from qkhw.store import RunRecord, Store

_FILES = ("test", "feature_map")


@cache
def defaults() -> bytes:
    """As JSON. Each run keeps a copy, since loading the options would double the time of `qkhw status`."""
    from qkhw.options import RunSpec

    return RunSpec().model_dump_json().encode()


def chosen_for(store: Store, run: RunRecord) -> dict[str, str]:
    return chosen_options(run.spec, store.runs.load(run.id, "defaults") or defaults())


def chosen_options(spec: Mapping[str, Any], stored_defaults: bytes) -> dict[str, str]:
    """The options that are not the default, but for the data, backend and name."""
    usual, given = _flat(json.loads(stored_defaults)), _flat(spec)
    implied = {"data", "backend", "name", *["search"] * bool(given.get("feature_map"))}
    own = {key: value for key, value in given.items() if key not in implied and value != usual.get(key)}
    return {key: _written(key, value) for key, value in own.items()}


def _flat(spec: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in spec.items():
        flat |= (
            {f"{key}.{name}": each for name, each in value.items()}
            if isinstance(value, dict)
            else {key: value}
        )
    return flat


def _written(key: str, value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return PurePath(value).name if key in _FILES else f"{value:g}" if isinstance(value, float) else str(value)
