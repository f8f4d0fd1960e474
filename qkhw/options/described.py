"""What tells a stored run's options from the usual ones."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from qkhw.options.run import RunSpec

_FILES = ("test", "feature_map")


def chosen_options(specs: Sequence[Mapping[str, Any]]) -> list[dict[str, str]]:
    """For each, the options that are not the default, but for its data, backend and name."""
    usual = _flat(RunSpec().model_dump(mode="json"))
    chosen = []
    for spec in map(_flat, specs):
        implied = {"data", "backend", "name", *["search"] * bool(spec.get("feature_map"))}
        own = {key: value for key, value in spec.items() if key not in implied and value != usual.get(key)}
        chosen.append({key: _written(key, value) for key, value in own.items()})
    return chosen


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
