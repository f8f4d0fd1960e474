"""What a `fidelity` object of qiskit-machine-learning says of the kernel and of where it is measured."""

from typing import Any

from qkhw.errors import InputError

_NOISELESS = ("StatevectorSampler", "QMLSampler")


def options_of(fidelity: Any) -> dict[str, Any]:
    """The backend, shots and kind of kernel. Its sampler is never run, so that qkhw's cap holds."""
    sampler: Any = getattr(fidelity, "_sampler", None)
    options: dict[str, Any] = {"kernel": "local"} if getattr(fidelity, "_local", False) else {}
    if type(sampler).__name__ in _NOISELESS:
        return options | {"backend": "exact"}
    backend = getattr(sampler, "backend", None) or getattr(sampler, "_backend", None)
    if backend is None:
        raise InputError("qkhw cannot tell where this fidelity would run; give backend= in its place")
    if "noise_model" in (getattr(sampler.options, "run_options", None) or {}):
        raise InputError(
            "the sampler's run_options are not used; give backend=AerSimulator(noise_model=…) in its place"
        )
    shots = getattr(sampler, "default_shots", None) or getattr(sampler.options, "default_shots", None)
    return options | {
        "backend": backend() if callable(backend) else backend,
        "shots": shots if isinstance(shots, int) else None,
    }
