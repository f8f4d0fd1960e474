"""A simulated backend that keeps the jobs it was given, for tests below the command line."""

from dataclasses import replace

from qkhw.backends import Limits, SimulatedBackend
from qkhw.devices import load_device
from qkhw.kernels import GramRequest
from qkhw.kernels.fidelity import Fidelity
from qkhw.options import MeasureOptions
from qkhw.runs.executor import Executor
from qkhw.scheduler import Scheduler

FIDELITY = Fidelity()


class Recording(SimulatedBackend):
    """Tells the scheduler of `device`, but runs jobs on `actual`, which may have got worse since."""

    def __init__(self, device="fake_fez", actual=None, **limits):
        self.claimed = load_device(device) if isinstance(device, str) else device
        super().__init__(actual or self.claimed)
        # As on a real device, every run reads the whole cache.
        self.description = self.description._replace(remote=True)
        self.limits, self.jobs = Limits(**limits), []

    def device(self):
        return self.claimed

    def submit(self, job):
        self.jobs.append(job)
        return super().submit(job)


def measured(
    store, backend, feature_map, rows, shots, columns=None, tiles=None, mitigation="rescale", kernel=FIDELITY
):
    with Scheduler(store, backend) as scheduler:
        executor = Executor(scheduler, MeasureOptions(mitigation=mitigation), backend.device(), 0)
        meter = executor.meter(store.runs.create("kernel", {}, "running"))
        return meter.grams("kernel", [GramRequest(kernel, feature_map, rows, columns, shots)], tiles)[0]


def with_qubit(device, index, **changes):
    qubits = tuple(
        qubit._replace(**changes) if at == index else qubit for at, qubit in enumerate(device.qubits)
    )
    return replace(device, qubits=qubits)


def executions(job):
    return sum(len(pub.rows) for pub in job.pubs) * job.shots
