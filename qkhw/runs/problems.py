"""What each kernel's search is given: how wide it may go, and on which couplers."""

from functools import partial

from qkhw.devices import Device, line, load_device
from qkhw.devices.placement import couplers_among, patch, working_qubits
from qkhw.devices.snapshots import typical_line
from qkhw.kernels import Kernel, kernels_of
from qkhw.maps.layering import Edge
from qkhw.options import DEFAULT_QUBITS, MeasureOptions, RunSpec
from qkhw.search import Problem
from qkhw.tasks import KnownRows

# The searches change single gates up to here. Beyond it they change whole layers.
_WIDEST_BY_GATES = 2 * DEFAULT_QUBITS


def with_room(spec: RunSpec, snapshot: Device | None) -> RunSpec:
    """For preparing the rows: a search that may fill the chip keeps as many features as it has qubits."""
    if spec.qubits or not any(_fills_the_chip(spec, kernel) for kernel in kernels_of(spec)):
        return spec
    room = len(working_qubits(snapshot or reference_device()))
    if snapshot and spec.engine == "aer":  # it takes minutes for a circuit of more
        room = min(room, DEFAULT_QUBITS)
    return spec.model_copy(update={"qubits": room})


def problem_of(
    spec: RunSpec, kernel: Kernel, known: KnownRows, qubits: int, headline: str, device: Device | None
) -> Problem:
    """`qubits` is the most that the rows were prepared for."""
    features, is_wide = known.X.shape[1], _fills_the_chip(spec, kernel)
    if not is_wide and spec.qubits is None and features <= _WIDEST_BY_GATES:
        qubits = min(qubits, features, DEFAULT_QUBITS)  # although a rival kernel may fill the chip
    if spec.entangled:  # even of one feature
        qubits = max(qubits, 2)
    is_wide = is_wide or (qubits > _WIDEST_BY_GATES and not spec.is_published)
    if is_wide and device:
        qubits = min(qubits, len(working_qubits(device)))
    couplers = partial(_couplers, device or reference_device()) if is_wide else None
    measures_all = spec.measure == "all" and device is not None
    return Problem(known.X, known.train, qubits, spec, spec.seed, kernel, headline, measures_all, couplers)


def reference_device() -> Device:
    """The chip that a run on `exact` builds for and counts native cost on."""
    return load_device(MeasureOptions().backend)


def roomier_device(qubits: int) -> Device:
    """For a map that the reference device cannot hold, a line of qubits like its own."""
    return typical_line(reference_device(), qubits)


def _fills_the_chip(spec: RunSpec, kernel: Kernel) -> bool:
    return spec.search != "none" and not spec.is_published and not kernel.fades_with_width


def _couplers(device: Device, qubits: int) -> list[Edge]:
    """Those of the best connected qubits, which are where `route` looks for a map of that width."""
    if qubits > len(device.qubits):  # only on `exact`
        return list(line(qubits).edges)
    return couplers_among(device, patch(device, qubits))
