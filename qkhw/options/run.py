"""The one description of a run, whether it comes from flags, a job file or Python."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from qkhw import limits
from qkhw.errors import InputError
from qkhw.options.data import DataOptions
from qkhw.options.declaration import option
from qkhw.options.measuring import KernelOptions, MeasureOptions
from qkhw.options.search import SearchOptions

_LONGEST_NAME = 60


class RunSpec(DataOptions, KernelOptions, SearchOptions, MeasureOptions):
    """All the options of a run. docs/running.md, data.md and search.md explain them."""

    task: Literal["classification", "regression"] = option(
        "classification", "Whether the label is a class or a number."
    )
    feature_map: str | None = option(None, "Train zz, z, covariant, or an OpenQASM 3 or QPY file.", "MAP")
    trainable: tuple[str, ...] | None = option(
        None, "Parameters of the map, or whole vectors of them, that are fitted and take no feature.", "NAMES"
    )
    measure: Literal["finalists", "all"] = option("finalists", "What is measured on the backend.")
    name: str | None = option(None, "Serves wherever RUN does, for the latest run that has it.", "TEXT")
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

    @field_validator("name")
    @classmethod
    def _fits_on_a_line(cls, name: str | None) -> str | None:
        if name is not None and not (0 < len(name := name.strip()) <= _LONGEST_NAME and name.isprintable()):
            raise ValueError(f"a name is one line of 1 to {_LONGEST_NAME} characters")
        return name

    @field_validator("checksums", mode="before")
    @classmethod
    def _as_pairs(cls, table: Any) -> Any:
        return tuple(table.items()) if isinstance(table, dict) else table

    @field_validator("trainable", mode="before")
    @classmethod
    def _as_names(cls, given: Any) -> Any:
        """From a comma list, or from Qiskit's parameters and vectors of them."""
        if isinstance(given, str):
            given = given.split(",")
        if not (hasattr(given, "name") or isinstance(given, Iterable)):
            return given
        names = (
            str(getattr(each, "name", each)).strip()
            for each in ([given] if hasattr(given, "name") else given)
        )
        return tuple(filter(None, names)) or None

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
        if self.trainable and self.feature_map in (None, "z", "zz"):
            raise InputError(
                "--trainable names parameters of a circuit; give --feature-map a file, "
                "or covariant, which has θ"
            )
        if self.validation == 0 and self.scoring == "holdout" and self.search != "none":
            raise InputError('scoring = "holdout" judges a search by validation rows; give --validation some')
        if self.entangled and self.qubits == 1:
            raise InputError("one qubit cannot be entangled; raise --qubits, or leave out --entangled")
        if self.weights and self.search != "none":
            raise InputError("weights belong to the qubits of one circuit, so they need a feature map")
        return self
