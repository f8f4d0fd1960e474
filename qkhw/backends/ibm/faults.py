"""What the client's exceptions and the service's job states mean to the scheduler."""

import re
from typing import Any, TypeVar

from qiskit.providers.exceptions import QiskitBackendNotFoundError
from qiskit.transpiler import TranspilerError
from qiskit_ibm_runtime.api.exceptions import RequestsApiError
from qiskit_ibm_runtime.exceptions import IBMInputValueError, IBMNotAuthorizedError, RuntimeJobNotFound
from requests import HTTPError, Response

from qkhw.backends.interface import Fault, Phase, Status

_Error = TypeVar("_Error", bound=Exception)

_PHASES = {
    "running": Phase.RUNNING,
    "completed": Phase.DONE,
    "failed": Phase.FAILED,
    "cancelled": Phase.CANCELLED,
}
_TOO_MANY_JOBS = 1012
_FAILURES = {
    **dict.fromkeys((1000, 1006, 1008, 1010, 1011, _TOO_MANY_JOBS), Fault.PASSING),
    1217: Fault.PASSING,  # its batch has closed
    **dict.fromkeys((1304, 1305), Fault.TIME_LIMIT),
    **dict.fromkeys((1336, 1520, 5302, 6073), Fault.TOO_LARGE),
    **dict.fromkeys((1002, 1003, 1004, 1005, 1007, 1506, 1517, 1519, 1521), Fault.FATAL),
}
_CODE_IN_REASON = re.compile(r"error code:? (\d+)", re.IGNORECASE)
_REFUSALS = {
    403: Fault.PASSING,
    408: Fault.PASSING,
    409: Fault.ALLOWANCE,
    413: Fault.TOO_LARGE,
    429: Fault.PASSING,
}


def job_status(job: dict[str, Any]) -> Status:
    """An unknown state counts as queued."""
    state = job.get("state") or {}
    names, reason = [job.get("status") or "", state.get("status") or job["status"]], state.get("reason") or ""
    code = int(
        state.get("reason_code") or state.get("reasonCode") or [*_CODE_IN_REASON.findall(reason), 0][0]
    )
    phase, fault = _PHASES.get(names[1].lower(), Phase.QUEUED), _FAILURES.get(code, Fault.UNEXPLAINED)
    # "Cancelled - Ran too long" comes without a code.
    if too_long := next((text for text in (*names, reason) if "ran too long" in text.lower()), None):
        reason, fault = reason or too_long, Fault.TIME_LIMIT
    reason = f"{reason} (IBM error {code})".strip() if code else reason.strip()
    if phase is Phase.FAILED or (fault is Fault.TIME_LIMIT and phase is not Phase.DONE):
        return Status(Phase.FAILED, fault, reason)
    return Status(phase, None, reason)


def find_cause(error: BaseException | None, kind: type[_Error]) -> _Error | None:
    """The client hides what went wrong behind exceptions of its own."""
    while error is not None and not isinstance(error, kind):
        error = error.__context__
    return error


def _http_status(error: Exception) -> int | None:
    reply = _reply(error)
    return None if reply is None else reply.status_code


def passing_fault(error: Exception) -> Fault:
    """A read costs nothing to repeat, and even a refused key can be renewed while the run is paused."""
    return Fault.PASSING


def job_read_fault(error: Exception) -> Fault:
    unknown = isinstance(error, RuntimeJobNotFound) or _http_status(error) == 404
    return Fault.UNKNOWN_JOB if unknown else Fault.PASSING


def submission_fault(error: Exception) -> Fault:
    """Whatever does not prove that the job was refused leaves it uncertain."""
    # The client wraps the errors of the POST itself, so these come from the reads that precede it.
    if isinstance(error, RequestsApiError | QiskitBackendNotFoundError | IBMNotAuthorizedError):
        return Fault.PASSING
    if isinstance(error, IBMInputValueError | TranspilerError):
        return Fault.FATAL
    status = _http_status(error)
    if status is None or not 400 <= status < 500:
        return Fault.UNCERTAIN
    return Fault.PASSING if _TOO_MANY_JOBS in _error_codes(error) else _REFUSALS.get(status, Fault.FATAL)


def _reply(error: Exception) -> Response | None:
    refusal = find_cause(error, HTTPError)
    return None if refusal is None else refusal.response


def _error_codes(error: Exception) -> list[Any]:
    """IBM's own codes, from the body of the reply."""
    reply = _reply(error)
    try:
        return [] if reply is None else [each["code"] for each in reply.json()["errors"]]
    except (KeyError, TypeError, ValueError):
        return []
