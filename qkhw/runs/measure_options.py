"""What a user can say about how kernels are measured. No data or search is needed to use these."""

from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from qkhw import limits
from qkhw.errors import InputError
from qkhw.kernels.mitigation import Mitigation, parse_methods
from qkhw.store import Budget, parse_seconds

Options = TypeVar("Options", bound=BaseModel)
# Readout correction gains nothing until shot noise falls to the size of what rescaling leaves.
_SHOTS_FOR_READOUT = 2048


class MeasureOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    backend: str = "fake_fez"
    engine: Literal["fast", "aer"] = "fast"
    budget: str | float | None = None
    shots: int | None = Field(default=None, ge=1)
    tiles: int | None = Field(default=None, ge=1)
    mitigation: str | None = None
    zne_scales: tuple[int, ...] = (1, 3)
    zne_fit: Literal["linear", "richardson"] = "linear"
    twirling: bool | None = None
    decoupling: bool = False
    max_age: str = "30d"
    seed: int = Field(default=0, ge=0, lt=2**32)

    @property
    def is_paid(self) -> bool:
        # A snapshot of a real device is named after it, but is a file.
        return self.backend.startswith("ibm_") and not self.backend.endswith(".json")

    @property
    def cap(self) -> Budget | None:
        return None if self.budget is None else Budget.parse(self.budget)

    @property
    def methods(self) -> str:
        return self.mitigation or (
            "readout,rescale" if (self.shots or 0) >= _SHOTS_FOR_READOUT else "rescale"
        )

    @property
    def corrections(self) -> Mitigation:
        methods = parse_methods(self.methods)
        folds = self.zne_scales if "zne" in methods else (1,)
        return Mitigation("readout" in methods, "rescale" in methods, folds, self.zne_fit, self.twirling)

    @property
    def max_age_seconds(self) -> float:
        return parse_seconds(self.max_age) or 0.0

    def check_limits(self) -> None:
        limits.SHOTS.check(self.shots or 0, f"shots = {self.shots}")
        limits.NOISE_SCALE.check(self.zne_scales[-1], f"The noise scale {self.zne_scales[-1]}")

    def check_matrix(self, entries: int) -> None:
        if self.backend != "exact":
            limits.ENTRIES.check(entries * len(self.corrections.folds), "The Gram matrix")

    @field_validator("budget")
    @classmethod
    def _is_a_budget(cls, budget: str | float | None) -> str | float | None:
        if budget is not None:
            Budget.parse(budget)
        return budget

    @field_validator("mitigation", mode="before")
    @classmethod
    def _names_methods(cls, methods: Any) -> Any:
        methods = ",".join(map(str, methods)) if isinstance(methods, list | tuple) else methods
        if isinstance(methods, str):
            parse_methods(methods)
        return methods

    @field_validator("zne_scales")
    @classmethod
    def _can_be_folded(cls, scales: tuple[int, ...]) -> tuple[int, ...]:
        if len(set(scales)) < 2 or min(scales) != 1 or not all(scale % 2 for scale in scales):
            raise ValueError("give 1 and at least one greater odd number")
        return tuple(sorted(set(scales)))

    @field_validator("max_age")
    @classmethod
    def _is_a_time(cls, age: str) -> str:
        if parse_seconds(age) is None:
            raise ValueError("give a time such as 12h or 30d")
        return age


def validated(kind: type[Options], values: dict[str, Any], source: str = "") -> Options:
    """The options, or one line about the first thing wrong with them."""
    try:
        return kind.model_validate(values)
    except ValidationError as errors:
        raise InputError(source + _explained(kind, errors)) from None


def _explained(kind: type[BaseModel], errors: ValidationError) -> str:
    from difflib import get_close_matches

    error = errors.errors()[0]
    *tables, key = map(str, error["loc"] or ("options",))
    if error["type"] == "extra_forbidden":
        owner: Any = kind.model_fields[tables[0]].annotation if tables else kind
        alike = get_close_matches(key, owner.model_fields, n=1) or get_close_matches(
            key, kind.model_fields, n=1
        )
        misplaced = f"; put it above [{tables[0]}]" if tables and alike == [key] else ""
        hint = misplaced or (f"; did you mean {alike[0]!r}?" if alike else "")
        return f"unknown key {'.'.join([*tables, key])!r}{hint}"
    if isinstance(cause := error.get("ctx", {}).get("error"), InputError):
        return str(cause)
    return f"{'.'.join([*tables, key])} = {error['input']!r}: {error['msg'].removeprefix('Value error, ')}"
