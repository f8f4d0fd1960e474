"""What can be swept, and the options that each value stands for."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from qkhw.backends import describe_backend
from qkhw.errors import InputError
from qkhw.kernels import kernels_of
from qkhw.options import MITIGATIONS, RunSpec, parse_mitigations, validated
from qkhw.runs.job_files import read_job_file

Value = int | float | str

_SHOTS_OF_A_PAIR, _SHOTS_OF_A_ROW = 128, 1024


class StudyOptions(BaseModel):
    """A job file's [study] table: the repeats, and the values for each kind of sweep."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    repeats: int = Field(default=10, ge=1)
    shots: tuple[int, ...] = (8, 16, 32, 64, 256, 1024)
    noise: tuple[float, ...] = (0.0, 0.003, 0.01, 0.03, 0.1)
    mitigation: tuple[str, ...] = ("none", "readout", "rescale", "zne", "readout+rescale")
    devices: tuple[str, ...] = ("fake_fez", "fake_marrakesh", "fake_torino", "fake_brisbane")


class Sweep(NamedTuple):
    name: str
    column: str  # what one value is called
    option: str  # the run option that it sets
    spelled: Callable[[Any], Any]  # a value as that option takes it
    is_numeric: bool

    def values(self, options: StudyOptions, usable: Sequence[str] = MITIGATIONS) -> Sequence[Value]:
        values = getattr(options, self.name)
        if not values:
            raise InputError(f"a {self.name} study needs at least one value")
        if self.name == "mitigation":
            chosen = [parse_mitigations(self.spelled(value)) for value in values]
            if values == StudyOptions().mitigation:  # the default tries what the kernel can use
                chosen = [methods for methods in chosen if methods <= set(usable)]
            values = [
                "+".join(name for name in MITIGATIONS if name in methods) or "none" for methods in chosen
            ]
        return sorted(set(values)) if self.is_numeric else list(dict.fromkeys(values))

    def setting(self, spec: RunSpec, value: Value) -> RunSpec:
        """The run that one value stands for."""
        spec = changed(spec, **{self.option: self.spelled(value)})
        spec.check_limits()
        check_is_simulated(spec.backend)
        if describe_backend(spec.backend).exact:
            raise InputError(
                "exact is every study's reference and has no noise to study; name a simulated device, "
                "such as fake_fez, or depolarizing:0 for shot noise alone"
            )
        if spec.shots is None and spec.budget is not None:
            return spec
        # Automatic shots would differ from value to value, and blur what is being compared.
        shots = spec.shots or (
            _SHOTS_OF_A_PAIR if any(each.measures_pairs for each in kernels_of(spec)) else _SHOTS_OF_A_ROW
        )
        if self.name == "mitigation":  # extrapolation shares them out among its noise scales
            shots = max(shots // len(spec.folds), 1)
        return changed(spec, shots=shots)


SWEEPS = {
    sweep.name: sweep
    for sweep in (
        Sweep("shots", "shots", "shots", int, True),
        Sweep("noise", "noise", "backend", "depolarizing:{}".format, True),
        Sweep("mitigation", "mitigation", "mitigation", lambda value: value.replace("+", ","), False),
        Sweep("devices", "device", "backend", str, False),
    )
}


def check_is_simulated(backend: str) -> None:
    if describe_backend(backend).remote:
        raise InputError(
            f"studies never spend on a real device; save its noise with `qkhw calibration save "
            f"{backend}` and give that file in its place"
        )


def changed(spec: RunSpec, **changes: Any) -> RunSpec:
    return validated(RunSpec, spec.model_dump() | changes)


def load_study_options(
    name: str, source: str | None, values: str | None, repeats: int | None
) -> StudyOptions:
    """The flags over the [study] table of `source`, if that is a job file."""
    given: dict[str, Any] = {}
    if source and Path(source).suffix.lower() == ".toml":
        table = read_job_file(Path(source)).get("study", {})
        given = validated(StudyOptions, table, f"{source}: [study] ").model_dump()
    if values is not None:
        given[name] = [value.strip() for value in values.split(",") if value.strip()]
    return validated(StudyOptions, given if repeats is None else given | {"repeats": repeats})
