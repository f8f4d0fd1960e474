import logging
import traceback

import pytest
from qiskit_ibm_runtime import QiskitRuntimeService
from qiskit_ibm_runtime.accounts import management

from qkhw.backends import Fault, backend_name
from qkhw.backends.ibm import IbmBackend, connection, list_devices
from qkhw.errors import InputError
from tests.ibm.jobs import error_of, make_job, measure
from tests.ibm.standin import TOKEN, Trouble
from tests.ibm.standin.routes import INSTANCE


@pytest.fixture
def account_file(monkeypatch, tmp_path):
    """No key in the environment, and the saved accounts somewhere other than the developer's home."""
    monkeypatch.delenv("QISKIT_IBM_TOKEN")
    path = tmp_path / "qiskit-ibm.json"
    monkeypatch.setattr(management, "_DEFAULT_ACCOUNT_CONFIG_JSON_FILE", str(path))
    return path


def test_a_saved_account_without_an_instance_is_enough(standin, account_file):
    QiskitRuntimeService.save_account(token=TOKEN, url=standin.environment["QISKIT_IBM_URL"])
    backend = IbmBackend("ibm_smallcz")
    assert measure(backend, make_job(backend)).shots == 64
    standin.troubles.cue("submit", Trouble(502, served=True))
    assert error_of(backend.submit, make_job(backend, tag="second")).fault is Fault.UNCERTAIN
    assert len(backend.find("second")) == 1


def test_a_failed_listing_never_moves_a_run_from_a_free_instance_to_a_paid_one(standin, monkeypatch, caplog):
    monkeypatch.delenv("QISKIT_IBM_INSTANCE")
    standin.has_paid_instance = True
    standin.troubles.cue("backends", Trouble(429))
    backend = IbmBackend("ibm_smallcz")
    backend.submit(make_job(backend))
    assert [job.instance for job in standin.ledger.jobs] == [INSTANCE]
    assert "billed to IBM instance standin-free" in caplog.text
    standin.troubles.cue("backends", Trouble(429), times=3)
    assert error_of(IbmBackend, "ibm_smallcz").fault is Fault.PASSING


def test_no_account_says_how_to_log_in(standin, account_file):
    with pytest.raises(InputError, match="no IBM Quantum account: set QISKIT_IBM_TOKEN"):
        IbmBackend("ibm_smallcz")
    assert not standin.requests


def test_a_damaged_account_file_is_not_quoted(account_file):
    account_file.write_text(f'{{"default": {{"token": "{TOKEN}"')
    with pytest.raises(InputError, match="cannot be read") as caught:
        IbmBackend("ibm_smallcz")
    assert caught.value.__context__ is None


@pytest.mark.parametrize(
    ("variable", "message"),
    [
        ("QISKIT_IBM_TOKEN", "IBM refused the API key"),
        ("QISKIT_IBM_INSTANCE", "no such instance"),
        ("QKHW_TIME_SCALE", "must be a positive number"),
    ],
)
def test_a_wrong_setting_is_named(monkeypatch, variable, message):
    monkeypatch.setenv(variable, "mistyped-value")
    with pytest.raises(InputError, match=message):
        IbmBackend("ibm_smallcz")


def test_an_unknown_device_lists_the_known_ones():
    with pytest.raises(InputError, match="no device ibm_fes; it has ibm_fez, ibm_smallcz, ibm_smallecr"):
        IbmBackend("ibm_fes")


@pytest.mark.parametrize(("route", "status"), [("token", 500), ("instances", 503), ("backends", 429)])
def test_an_outage_is_not_blamed_on_the_key_or_the_name(standin, route, status):
    standin.troubles.cue(route, Trouble(status), times=9)
    assert error_of(IbmBackend, "ibm_smallcz").fault is Fault.PASSING


def test_a_login_that_hangs_is_given_up(standin, monkeypatch):
    monkeypatch.setattr(connection, "_SILENCE_SECONDS", 0.3)
    standin.troubles.cue("instances", Trouble(hang=True))
    assert error_of(IbmBackend, "ibm_smallcz").fault is Fault.PASSING


def test_devices_are_listed():
    assert list_devices()[0] == {"name": "ibm_fez", "qubits": 156, "queue_length": 0, "status": "online"}


def test_options_that_change_the_counts_change_the_identity(backend):
    assert backend.identity == "ibm_smallcz"
    assert (
        IbmBackend("ibm_smallcz", twirling=True, decoupling=True).identity
        == "ibm_smallcz+twirling+decoupling"
    )


@pytest.mark.parametrize("route", ["submit", "backends", "usage", "properties"])
def test_a_key_echoed_by_the_server_is_in_no_error_or_log(standin, backend, route, caplog, monkeypatch):
    # The client's log does not propagate; its own handler comes first and hides the key for all.
    client_log = logging.getLogger("qiskit_ibm_runtime")
    monkeypatch.setattr(client_log, "handlers", [*client_log.handlers, caplog.handler])
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, client_log.name)
    job = make_job(backend)
    standin.troubles.cue(route, Trouble(400))
    error = error_of(backend.submit, job)
    assert error.__context__ is None and error.__cause__ is None
    shown = "".join(traceback.format_exception(error)) + caplog.text
    assert TOKEN not in shown and "Bearer ey" not in shown


def test_a_backend_object_stands_for_its_name_only_in_the_instance_that_would_be_billed(standin, monkeypatch):
    monkeypatch.delenv("QISKIT_IBM_INSTANCE")
    standin.has_paid_instance = True
    names = {}
    for instance in QiskitRuntimeService(instance="auto").instances():
        backend = QiskitRuntimeService(instance=instance["crn"]).backend("ibm_smallcz")
        try:
            names[instance["crn"]] = backend_name(backend)
        except InputError as refusal:
            assert "another instance" in str(refusal)
            names[instance["crn"]] = None
    assert names.pop(INSTANCE) == "ibm_smallcz" and list(names.values()) == [None]
