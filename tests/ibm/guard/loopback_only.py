"""Refuses every network address but this machine's own, so that no test can reach IBM."""

import functools
import ipaddress
import socket


class OutsideAddress(BaseException):
    """Not an Exception, which IBM's client would swallow."""


def is_loopback(host):
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def guarded(function, host_of):
    @functools.wraps(function)
    def checked(*arguments, **options):
        host = host_of(*arguments, **options)
        if not is_loopback(host):
            raise OutsideAddress(host)
        return function(*arguments, **options)

    checked.loopback_only = True
    return checked


def _peer(connection, address):
    return address[0] if isinstance(address, tuple) else "localhost"  # a path is a local socket


def install(set_attribute=setattr):
    set_attribute(socket, "getaddrinfo", guarded(socket.getaddrinfo, lambda host, *_, **__: host))
    for name in ("connect", "connect_ex"):
        set_attribute(socket.socket, name, guarded(getattr(socket.socket, name), _peer))
