"""What a user can say about a kernel and how it is measured. No data or search is needed to use these."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, field_validator

from qkhw import limits
from qkhw.budget import Budget, parse_seconds
from qkhw.errors import InputError
from qkhw.options.declaration import Options, Seeded, option

MITIGATIONS = ("readout", "rescale", "zne")


def parse_mitigations(text: str) -> frozenset[str]:
    methods = frozenset(part.strip().lower() for part in text.split(","))
    if methods != {"none"} and not methods <= set(MITIGATIONS):
        raise InputError(f"mitigation {text!r} must be none, or a comma list of {', '.join(MITIGATIONS)}")
    return methods - {"none"}


def with_former_mitigation(stored: Mapping[str, Any], kernel: str | None) -> dict[str, Any]:
    """Options that were stored while the fidelity kernel corrected readout only from 2,048 shots.

    Its default is spelled out, so that the same counts give the same answers and columns as then.
    """
    is_changed = (
        kernel in (None, "fidelity") and not stored.get("mitigation") and (stored.get("shots") or 0) < 2048
    )
    return {**stored, "mitigation": "rescale"} if is_changed else dict(stored)


class KernelOptions(Options):
    """The kind of kernel. Every other field is a setting of the kernels that have a field of its name."""

    kernel: Literal["fidelity", "local", "projected", "best"] = option(
        "fidelity", "How two rows' states are compared; best lets the kinds compete."
    )
    method: Literal["overlap", "states"] = option(
        "overlap", "How a fidelity kernel is measured: pair by pair, or each row's state once."
    )
    gamma: float | None = option(
        None, "The projected kernel's γ.", unset="tuned on the measured values", gt=0
    )
    # The projected kernel's, one for each qubit of a fixed map. Tuned, unless they or γ are given.
    weights: tuple[NonNegativeFloat, ...] | None = Field(default=None, min_length=1)


class MeasureOptions(Seeded):
    """The backend, and what is spent there."""

    backend: str = option("fake_fez", "exact, fake_*, a snapshot file, depolarizing:P or ibm_*.", "NAME")
    engine: Literal["fast", "aer"] = option("fast", "How a simulated device is computed.")
    noise: Literal["calibrated", "harsh"] = option(
        "calibrated", "A simulated device's noise: as calibrated, or more like real hardware's."
    )
    budget: str | float | None = option(
        None, "A hard cap: device time (300s, 5min) or executions (2e6).", "CAP"
    )
    shots: int | None = option(None, "The same number for every entry.", unset="automatic", ge=1)
    tiles: int | None = option(None, "At most so many entries side by side.", unset="all that fit", ge=1)
    mitigation: str | None = option(None, f"none, or any of {','.join(MITIGATIONS)}.", "LIST", "automatic")
    zne_scales: tuple[int, ...] = (1, 3)
    zne_fit: Literal["linear", "richardson"] = "linear"
    twirling: bool | None = option(None, "Pauli twirling.", unset="of two-qubit gates")
    decoupling: bool = option(False, "Dynamical decoupling of idle qubits.")
    max_age: str = option("30d", "Reuse a device's counts up to this age.", "TIME")
    # Seeds a simulator's shots alone, so that runs with different splits can share its counts.
    noise_seed: int | None = Field(default=None, ge=0, lt=2**32)

    @property
    def cap(self) -> Budget | None:
        return None if self.budget is None else Budget.parse(self.budget)

    @property
    def folds(self) -> tuple[int, ...]:
        """The noise scales at which every entry is measured."""
        return self.zne_scales if "zne" in parse_mitigations(self.mitigation or "none") else (1,)

    @property
    def simulator_seed(self) -> int:
        return self.seed if self.noise_seed is None else self.noise_seed

    @property
    def max_age_seconds(self) -> float:
        return parse_seconds(self.max_age) or 0.0

    def check_limits(self) -> None:
        limits.SHOTS.check(self.shots or 0, f"shots = {self.shots}")
        limits.NOISE_SCALE.check(self.zne_scales[-1], f"The noise scale {self.zne_scales[-1]}")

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
            parse_mitigations(methods)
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
