"""Reading a run's options from a job file."""

import tomllib
from pathlib import Path
from typing import Any

from qkhw.data import BUILT_IN, read_text
from qkhw.errors import InputError
from qkhw.options import RunSpec, validated

FILE_KEYS = ("data", "test", "feature_map", "backend")


def load_spec(source: str | Path | None = None, **overrides: Any) -> RunSpec:
    """The run that a job file, a table or a built-in name stands for. Overrides of None are not given."""
    given = {key: value for key, value in overrides.items() if value is not None}
    if source is None or Path(source).suffix.lower() != ".toml":
        return validated(RunSpec, given if source is None else {**given, "data": str(source)})
    values = read_job_file(Path(source))
    values.pop("study", None)
    validated(RunSpec, values, f"{source}: ")
    if given.get("feature_map"):
        values.pop("search", None)
    elif given.get("search", "none") != "none":
        values.pop("feature_map", None)
        values.pop("trainable", None)
    values["checksums"] = {
        key: each for key, each in dict(values.get("checksums", {})).items() if key not in given
    }
    tables = {
        key: {**values.get(key, {}), **value} for key, value in given.items() if isinstance(value, dict)
    }
    return validated(RunSpec, values | given | tables)


def read_job_file(path: Path) -> dict[str, Any]:
    """Its keys, spelled as in Python, with the files that it names looked for beside it first."""
    try:
        values = {key.replace("-", "_"): value for key, value in tomllib.loads(read_text(path)).items()}
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    if not values:
        raise InputError(f'{path} sets nothing; a job file has lines such as data = "table.csv"')
    for key in FILE_KEYS:
        name = values.get(key)
        if isinstance(name, str) and name not in BUILT_IN and (path.parent / name).is_file():
            values[key] = str(path.parent / name)
    return values
