"""IBM's limits, and how long qkhw waits for its service."""

import ipaddress
import math
import os
from urllib.parse import urlsplit

from qkhw.backends.interface import Limits
from qkhw.errors import InputError

MAX_JOB_SECONDS = 3 * 3600


def time_scale(service_url: str) -> float:
    """QKHW_TIME_SCALE, which shortens the waits for a stand-in on this machine, and for nothing else.

    On IBM, a shorter wait could take a job that is slow to be listed for lost, and buy it again.
    """
    try:
        if not ipaddress.ip_address(urlsplit(service_url).hostname or "").is_loopback:
            return 1.0
    except ValueError:  # a name, which could lead anywhere
        return 1.0
    text = os.environ.get("QKHW_TIME_SCALE") or "1"
    try:
        scale = float(text)
    except ValueError:
        scale = math.nan
    if not 0 < scale < math.inf:
        raise InputError(f"QKHW_TIME_SCALE must be a positive number, not {text!r}")
    return scale


def ibm_limits(scale: float) -> Limits:
    """`scale` multiplies the waits, but not the timeouts."""
    return Limits(
        executions=10_000_000,
        bits=250_000_000,  # decoding a result takes about three bytes a bit
        parameters=4_000_000,
        in_flight=3,
        submissions=(5, 60 * scale),
        poll_interval=5 * scale,
        backoff=2 * scale,
        listing_delay=30 * scale,  # twice what IBM's own tests allow
        deadline=1200,
    )
