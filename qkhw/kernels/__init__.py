"""Kernels, and the meters that get their Gram matrices. Which kernel is in use is known only in here."""

from qkhw.kernels.catalog import KERNELS, kernel_from_json, kernel_of, kernels_of, other_methods
from qkhw.kernels.entanglement import entangled_share
from qkhw.kernels.fidelity.crosstalk import check_crosstalk
from qkhw.kernels.interface import LEAST_SURVIVAL, Forecast, Gram, GramRequest, Kernel, Spending
from qkhw.kernels.marginals import unentangled
from qkhw.kernels.meters import DeviceMeter, ExactMeter, Meter, Progress
from qkhw.kernels.mitigation import Mitigation
from qkhw.kernels.rehearsal import Price, Rehearsal

__all__ = [
    "KERNELS",
    "LEAST_SURVIVAL",
    "DeviceMeter",
    "ExactMeter",
    "Forecast",
    "Gram",
    "GramRequest",
    "Kernel",
    "Meter",
    "Mitigation",
    "Price",
    "Progress",
    "Rehearsal",
    "Spending",
    "check_crosstalk",
    "entangled_share",
    "kernel_from_json",
    "kernel_of",
    "kernels_of",
    "other_methods",
    "unentangled",
]
