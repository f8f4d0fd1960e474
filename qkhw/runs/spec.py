"""The one description of a run, whether it comes from flags, a job file or Python."""

import tomllib
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from qkhw import limits
from qkhw.data import BUILT_IN, DataOptions, read_text
from qkhw.errors import InputError
from qkhw.runs.measure_options import MeasureOptions, validated
from qkhw.search import SearchOptions

FILE_KEYS = ("data", "test", "feature_map", "backend")


class RunSpec(DataOptions, SearchOptions, MeasureOptions):
    feature_map: str | None = None
    measure: Literal["finalists", "all"] = "finalists"
    # The SHA-256 of each file when the run was first made, by its key. An export's job file has them.
    checksums: tuple[tuple[str, str], ...] = Field(default=(), exclude=True)
    # Where the run is kept, which is no part of what it is.
    store: Path | None = Field(default=None, exclude=True)

    @property
    def most_features(self) -> int:
        if self.feature_map == "covariant":  # it takes the columns in pairs, one pair to a qubit
            return 2 * (self.qubits or limits.QUBITS.most)
        # A search can turn a qubit by two features, which loses less than dropping half of them.
        return super().most_features * (1 if self.qubits or self.search == "none" else 2)

    def check_limits(self) -> None:
        """Those that the options alone can pass; the rows are checked once they are counted."""
        super().check_limits()
        settings = {
            "qubits": (self.qubits, limits.QUBITS),
            "effort": (self.effort, limits.EFFORT),
            "ensemble": (self.ensemble, limits.ENSEMBLE),
            "K": (self.bic.K, limits.BEAM),
            "L": (self.bic.L, limits.STEPS),
            "population": (self.ga.population, limits.POPULATION),
            "generations": (self.ga.generations, limits.GENERATIONS),
            "genes": (self.ga.genes, limits.GENES),
        }
        for name, (value, limit) in settings.items():
            limit.check(value or 0, f"{name} = {value}")

    def check_known_rows(self, rows: int) -> None:
        limit = limits.KNOWN_ROWS if self.backend == "exact" else limits.KNOWN_ROWS_ON_DEVICE
        limit.check(rows, f"A run on {rows:,} rows")
        self.check_matrix(rows * (rows - 1) // 2)

    @field_validator("checksums", mode="before")
    @classmethod
    def _as_pairs(cls, table: Any) -> Any:
        return tuple(table.items()) if isinstance(table, dict) else table

    @model_validator(mode="before")
    @classmethod
    def _a_given_map_is_not_searched_for(cls, values: Any) -> Any:
        return {"search": "none", **values} if values.get("feature_map") else values

    @model_validator(mode="after")
    def _has_one_source_of_maps(self) -> Self:
        if self.feature_map and self.search != "none":
            raise InputError(
                f"a feature map is trained as it is, so it cannot go with search {self.search!r}"
            )
        return self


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
