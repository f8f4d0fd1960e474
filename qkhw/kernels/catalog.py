"""Every kernel, by the name that the option `kernel` gives it."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from qkhw.errors import InputError
from qkhw.kernels.fidelity import Fidelity
from qkhw.kernels.fidelity.states import FidelityOfStates
from qkhw.kernels.interface import Kernel
from qkhw.kernels.local import Local
from qkhw.kernels.projected import Projected
from qkhw.options import KernelOptions, RunSpec, parse_mitigations, validated

KERNELS: dict[str, type[Kernel]] = {kernel.name: kernel for kernel in (Fidelity, Local, Projected)}
BEST = "best"
_METHODS = {kernel.method: kernel for kernel in (Fidelity, FidelityOfStates)}


def kernel_of(options: KernelOptions) -> Kernel:
    """Raises InputError for a setting that belongs to another kernel, and for `best`."""
    if options.kernel == BEST:
        raise InputError(f"choosing the best kernel needs labels; give one of {', '.join(KERNELS)}")
    kind, settings = _by_method(KERNELS[options.kernel], options), _settings(options)
    if options.method != Fidelity.method and kind not in _METHODS.values():
        raise InputError(f"--method {options.method} measures the fidelity kernel, not the {kind.name} one")
    for name in settings.keys() - _own(kind, settings):
        owners = " or ".join(each.name for each in KERNELS.values() if name in _own(each, settings))
        raise InputError(f"the {options.kernel} kernel has no {name}; leave it out, or choose {owners}")
    return kind(**settings)


def kernels_of(options: RunSpec) -> tuple[Kernel, ...]:
    """Those that compete in a run. For `best`, all that can use its mitigation, with their own settings."""
    if options.kernel != BEST:
        return (kernel_of(options),)
    methods, settings = parse_mitigations(options.mitigation or "none"), _settings(options)
    kinds = (_by_method(kind, options) for kind in KERNELS.values() if methods <= set(kind.mitigations))
    return tuple(kind(**_own(kind, settings)) for kind in kinds)


def other_methods(kernel: Kernel) -> list[Kernel]:
    """The same kernel, measured in other ways."""
    return [kind() for kind in _METHODS.values() if kind.name == kernel.name and kind is not type(kernel)]


def kernel_from_json(stored: Mapping[str, Any] | None) -> Kernel:
    """None stands for the default kernel, which was the only one in formats 1 and 2."""
    return kernel_of(validated(KernelOptions, dict(stored or {})))


def _by_method(kind: type[Kernel], options: KernelOptions) -> type[Kernel]:
    return _METHODS[options.method] if kind is Fidelity else kind


def _settings(options: KernelOptions) -> dict[str, Any]:
    return options.model_dump(
        include=set(KernelOptions.model_fields) - {"kernel", "method"}, exclude_none=True
    )


def _own(kind: type[Kernel], settings: dict[str, Any]) -> dict[str, Any]:
    return {field.name: settings[field.name] for field in fields(kind) if field.name in settings}
