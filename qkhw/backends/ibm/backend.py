"""One of IBM's devices behind the interface that the scheduler uses."""

import logging
import threading
from typing import Any

from qiskit_ibm_runtime import Batch, IBMBackend, Sampler
from qiskit_ibm_runtime.api.exceptions import RequestsApiError

from qkhw.backends.ibm.calibration import LiveCalibration
from qkhw.backends.ibm.connection import attempt, connect, service_url
from qkhw.backends.ibm.faults import job_read_fault, job_status, submission_fault
from qkhw.backends.ibm.limits import ibm_limits, time_scale
from qkhw.backends.ibm.payload import device_seconds, read_counts, sampler_options, sampler_pubs
from qkhw.backends.ibm.secrecy import redacted
from qkhw.backends.interface import BackendDescription, BackendError, Counts, Fault, Job, Phase, Status
from qkhw.devices import Device

_log = logging.getLogger(__name__)

_LARGEST_PAGE = 200
_SECONDS_PER_RESOURCE_UNIT = 60
# The free plan ends a batch after ten minutes and fails the jobs still queued in it.
_PRICING_WITH_BATCHES = ("paygo", "paid", "subscription")


class IbmBackend:
    """Raises InputError for a wrong account or device name, and BackendError for all else."""

    def __init__(self, name: str, *, twirling: bool = False, decoupling: bool = False) -> None:
        """`twirling` twirls every job's gates and measurements. A twirled pub alone twirls the gates."""
        self.description = BackendDescription(name, remote=True, billed=True)
        self._suppression = {"twirling": twirling, "decoupling": decoupling}
        self.identity = "+".join([name, *(option for option, on in self._suppression.items() if on)])
        self._service, self._client = connect(name)
        scale = time_scale(service_url(self._client))
        self.limits = ibm_limits(scale)
        self._remote = attempt(f"reach {name}", lambda: self._service.backend(name))
        instances = {each["crn"]: each for each in self._service.instances()}
        instance = instances[self._service.active_instance()]
        if len(instances) > 1:
            _log.warning(
                "%s is billed to IBM instance %s (%s plan)", name, instance["name"], instance["plan"]
            )
        self._calibration = LiveCalibration(self._remote, self._client, scale)
        self._may_batch = instance["pricing_type"] in _PRICING_WITH_BATCHES
        self._batches: dict[str, Batch | None] = {}
        self._batch_lock = threading.Lock()

    def device(self) -> Device:
        return self._calibration.recent()

    def allowance(self) -> float | None:
        usage = attempt("read the account's allowance", self._service.usage)
        if usage.get("usage_limit_reached"):
            return 0.0
        return _seconds(usage.get("usage_remaining_seconds"), usage.get("usage_remaining_ru"))

    def submit(self, job: Job) -> str:
        device = self._calibration.current()
        pubs = sampler_pubs(job, device, self.limits)
        self._calibration.update_target()
        circuits = [circuit for circuit, _ in pubs]
        attempt("send the job", lambda: self._calibration.check_native(circuits), submission_fault)
        left, needed = self.allowance(), device_seconds(job, device)
        if left is not None and left < needed:
            message = f"the IBM allowance has {left:.0f} s left and the next job needs {needed:.0f} s"
            raise BackendError(Fault.ALLOWANCE, message)

        def send(mode: Batch | IBMBackend) -> str:
            sampler = Sampler(mode=mode, options=sampler_options(job, **self._suppression))
            return attempt(
                "send the job", lambda: sampler.run(pubs, shots=job.shots).job_id(), submission_fault
            )

        if job.group and (batch := self._batch(job.group)):
            try:
                return send(batch)
            except BackendError as error:
                if error.fault not in (Fault.FATAL, Fault.ALLOWANCE):
                    raise
                # Refused outright, perhaps as the batch has closed; alone, the job gets its own verdict.
                self._batches[job.group] = None
        return send(self._remote)

    def find(self, tag: str) -> list[str]:
        def listed() -> list[str]:
            page = self._client.jobs_get(limit=_LARGEST_PAGE, job_tags=[tag], descending=False)
            if page.get("count") and not page["jobs"]:
                raise ValueError("IBM counts jobs with this tag but lists none")
            return [record["id"] for record in page["jobs"]]

        return attempt(f"look for jobs tagged {tag}", listed)

    def poll(self, job_id: str) -> Status:
        status = attempt(
            f"read job {job_id}", lambda: job_status(self._client.job_get(job_id)), job_read_fault
        )
        if status.phase is Phase.QUEUED and self.allowance() == 0:
            message = (
                f"the IBM account's allowance is spent, so job {job_id} stays queued until it is renewed"
            )
            raise BackendError(Fault.ALLOWANCE, message)
        if status.fault in (Fault.FATAL, Fault.UNEXPLAINED):
            self._calibration.current()  # so that `device` tells whether a recalibration was the cause
        return status._replace(reason=redacted(status.reason))

    def fetch(self, job_id: str, job: Job) -> list[Counts]:
        def counts() -> list[Counts]:
            # Without a timeout the client would wait for a job that is not done after all.
            return read_counts(self._service.job(job_id).result(timeout=0), job)

        return attempt(f"fetch the result of job {job_id}", counts, job_read_fault)

    def cancel(self, job_id: str) -> None:
        def request() -> None:
            try:
                self._client.job_cancel(job_id)
            except RequestsApiError as error:
                if error.status_code != 409:  # it has ended
                    raise

        attempt(f"cancel job {job_id}", request, job_read_fault)

    def bill(self, job_id: str) -> float | None:
        def charge() -> float | None:
            usage = self._client.job_metadata(job_id).get("usage") or {}
            if usage.get("status", "pending") == "pending":
                return None
            return _seconds(usage.get("qpu_charge_time_seconds"), usage.get("value"))

        return attempt(f"read the bill of job {job_id}", charge, job_read_fault)

    def _batch(self, group: str) -> Batch | None:
        """Lets a round's jobs queue once. It bills only its jobs and ends by itself, so none is closed."""
        with self._batch_lock:
            if self._may_batch and group not in self._batches:
                try:
                    self._batches[group] = attempt("open a batch", lambda: Batch(self._remote))
                except BackendError:
                    self._batches[group] = None
            return self._batches.get(group)


def _seconds(seconds: Any, resource_units: Any) -> float | None:
    """IBM is replacing its fields in seconds with resource units."""
    if seconds is not None:
        return float(seconds)
    return None if resource_units is None else float(resource_units) * _SECONDS_PER_RESOURCE_UNIT
