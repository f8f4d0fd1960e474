"""Logging in, and the one place that reaches into the client's private parts.

The client's public calls cannot be used for everything: its listing can loop forever, its jobs hide their
failure codes, and its transport repeats purchases and waits without end.
"""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from ibm_cloud_sdk_core import ApiException
from qiskit_ibm_runtime import IBMBackend, QiskitRuntimeService
from qiskit_ibm_runtime.accounts import AccountManager, AccountNotFoundError, InvalidAccountError
from qiskit_ibm_runtime.api.client import RuntimeClient
from qiskit_ibm_runtime.exceptions import IBMInputValueError
from qiskit_ibm_runtime.quantum_program.converters import converters_2_0
from requests import Response, Session
from requests.adapters import HTTPAdapter

from qkhw.backends.ibm.faults import find_cause, passing_fault
from qkhw.backends.ibm.secrecy import keep_secret, redacted
from qkhw.backends.interface import BackendError, Fault
from qkhw.errors import InputError, QkhwError

_Result = TypeVar("_Result")
_log = logging.getLogger(__name__)

QPY_VERSION = 17  # the newest that the client says the service reads
_SILENCE_SECONDS = 300
_MESSAGE_LENGTH = 600
_HOW_TO_LOG_IN = "set QISKIT_IBM_TOKEN to an API key, or save one with QiskitRuntimeService.save_account"


def attempt(
    action: str, call: Callable[[], _Result], classify: Callable[[Exception], Fault] = passing_fault
) -> _Result:
    """The call's result, or a BackendError that holds neither the key nor the exception that might."""
    try:
        return call()
    except QkhwError:
        raise
    except Exception as error:  # the client lets through those of requests, json, pydantic and more
        detail = " ".join(redacted(str(error) or type(error).__name__).split())[:_MESSAGE_LENGTH]
        failure = BackendError(classify(error), f"could not {action}: {detail}")
    raise failure


def connect(device: str) -> tuple[QiskitRuntimeService, RuntimeClient]:
    """The service and its REST client, pinned to the most preferred instance that offers the device.

    Left to choose, the client takes a listing that failed for an empty one, and so passes over a free
    instance for one that costs money and that knows none of the jobs sent before.
    """
    service, offered = _service(), set[str]()
    for instance, client in _clients(service).items():
        names = {record["name"] for record in attempt(f"look for {device}", client.list_backends)}
        if device in names:
            service = service if service._default_instance else _service(instance)
            return service, _clients(service)[instance]
        offered |= names
    raise InputError(
        f"this IBM account has no device {device}; it has {', '.join(sorted(offered)) or 'none'}"
    )


def name_in_account(backend: IBMBackend) -> str:
    """qkhw logs in by itself, and must not bill another instance than the object's."""
    if connect(backend.name)[0].active_instance() != backend._instance:
        raise InputError(
            f"this {backend.name} belongs to another instance than the one that qkhw would bill; "
            "save that account and instance with QiskitRuntimeService.save_account"
        )
    return backend.name


def service_url(client: RuntimeClient) -> str:
    """Where the client sends its jobs, or nothing if it no longer tells."""
    return getattr(getattr(client, "_session", None), "base_url", "")


def list_devices() -> list[dict[str, Any]]:
    """The `name`, `qubits`, `queue_length` and `status` of each device that the account can use."""
    records = {
        record["name"]: record
        for client in _clients(_service()).values()
        for record in attempt("list IBM's devices", client.list_backends)
    }
    return [
        {
            "name": name,
            "qubits": record.get("qubits"),
            "queue_length": record.get("queue_length"),
            "status": record.get("status", {}).get("name"),
        }
        for name, record in sorted(records.items())
    ]


def _service(instance: str | None = None) -> QiskitRuntimeService:
    """For the account in the client's environment variables, or else the saved one."""
    try:
        account = AccountManager.get().validate()
    except AccountNotFoundError:
        raise InputError(f"no IBM Quantum account: {_HOW_TO_LOG_IN}") from None
    except (InvalidAccountError, OSError, ValueError, AttributeError) as error:
        problem = f"the IBM Quantum account cannot be read ({type(error).__name__}): {_HOW_TO_LOG_IN}"
    else:
        keep_secret(account.token)
        _write_known_qpy()
        # "auto" is the same as no instance, without the client's warning.
        log_in = partial(_log_in, instance or account.instance or "auto")
        service = attempt("reach IBM Quantum", lambda: _abandoned_if_silent(log_in))
        for client in _clients(service).values():
            _send_once(client)
        return service
    raise InputError(problem)


def _clients(service: QiskitRuntimeService) -> dict[str, RuntimeClient]:
    """By instance, in the order of the account's preferences; without any, free plans come first."""
    clients = service._get_api_clients()
    return {each["crn"]: clients[each["crn"]] for each in service._backend_instance_groups} or clients


def _log_in(instance: str) -> QiskitRuntimeService:
    try:
        return QiskitRuntimeService(instance=instance)
    except IBMInputValueError as error:
        problem = f"the IBM Quantum account has no such instance: {redacted(error.message)}"
    except InvalidAccountError as error:
        # The client blames the key for an outage too.
        refusal = find_cause(error, ApiException)
        if refusal is None or refusal.status_code not in (400, 401, 403):
            raise (error.__cause__ or error) from None
        problem = f"IBM refused the API key: {_HOW_TO_LOG_IN}"
    raise InputError(problem)


def _abandoned_if_silent(call: Callable[[], _Result]) -> _Result:
    """Logging in makes requests without a timeout before `_send_once` can give them one."""
    outcome: Future[_Result] = Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return outcome.result(_SILENCE_SECONDS)


def _write_known_qpy() -> None:
    """For jobs, the client writes Qiskit's newest format, whether or not the service reads it yet."""
    converters_2_0.get_qpy_version = lambda highest_value=None: min(highest_value or QPY_VERSION, QPY_VERSION)


class _SingleAttempt(HTTPAdapter):
    """No retries, and no waiting forever on a connection that has gone silent."""

    def send(self, *arguments: Any, **options: Any) -> Response:
        return super().send(*arguments, **{**options, "timeout": _SILENCE_SECONDS})


def _send_once(client: RuntimeClient) -> None:
    """The client repeats a POST on a server error, which can buy one job six times."""
    session = getattr(client, "_session", None)
    if not isinstance(session, Session):
        _log.warning("this qiskit-ibm-runtime may send a job twice; qkhw cancels the copies that it finds")
        return
    for scheme in ("http://", "https://"):
        session.mount(scheme, _SingleAttempt())
