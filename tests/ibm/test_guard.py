"""The guard's decisions are tested on plain functions: nothing here opens a connection."""

import socket
import subprocess
import sys

import pytest

from tests.ibm.guard.loopback_only import OutsideAddress, guarded


@pytest.mark.parametrize("host", ["127.0.0.1", "::1", "localhost"])
def test_loopback_addresses_pass(host):
    assert guarded(str.upper, str)(host) == host.upper()


@pytest.mark.parametrize("host", ["service.invalid", "localhost.invalid", "192.0.2.1", ""])
def test_other_addresses_are_refused_before_the_call(host):
    calls = []
    with pytest.raises(OutsideAddress):
        guarded(calls.append, str)(host)
    assert not calls


def test_the_guard_is_on_here_and_in_child_processes():
    functions = (socket.getaddrinfo, socket.socket.connect, socket.socket.connect_ex)
    assert all(function.loopback_only for function in functions)
    check = "import socket; assert socket.getaddrinfo.loopback_only and socket.socket.connect.loopback_only"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
