"""From counts to Gram matrices: mitigation, repair, shot allocation and racing."""

from qkhw.kernels.entries import Gram, Wanted
from qkhw.kernels.meters import DeviceMeter, ExactMeter, Meter, Price, Progress, Rehearsal
from qkhw.kernels.mitigation import Mitigation

__all__ = [
    "DeviceMeter",
    "ExactMeter",
    "Gram",
    "Meter",
    "Mitigation",
    "Price",
    "Progress",
    "Rehearsal",
    "Wanted",
]
