"""A stand-in for IBM's service on a loopback port, for the real client to talk to."""

from tests.ibm.standin.faults import Trouble
from tests.ibm.standin.server import TOKEN, StandIn

__all__ = ["TOKEN", "StandIn", "Trouble"]
