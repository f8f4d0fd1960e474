"""Every kernel, by the name that the option `kernel` gives it."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from qkhw.errors import InputError
from qkhw.kernels.fidelity import Fidelity
from qkhw.kernels.interface import Kernel
from qkhw.kernels.projected import Projected
from qkhw.options import KernelOptions, validated

KERNELS: dict[str, type[Kernel]] = {kernel.name: kernel for kernel in (Fidelity, Projected)}


def kernel_of(options: KernelOptions) -> Kernel:
    """Raises InputError for a setting that belongs to another kernel."""
    settings = options.model_dump(include=set(KernelOptions.model_fields) - {"kernel"}, exclude_none=True)
    for name in settings:
        owners = [each.name for each in KERNELS.values() if name in {field.name for field in fields(each)}]
        if options.kernel not in owners:
            raise InputError(
                f"the {options.kernel} kernel has no {name}; leave it out, or choose {' or '.join(owners)}"
            )
    return KERNELS[options.kernel](**settings)


def kernel_from_json(stored: Mapping[str, Any] | None) -> Kernel:
    """None stands for the default kernel, which was the only one in formats 1 and 2."""
    return kernel_of(validated(KernelOptions, dict(stored or {})))
