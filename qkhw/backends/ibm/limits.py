"""IBM's limits, and how long qkhw waits for its service."""

import math
import os

from qkhw.backends.interface import Limits
from qkhw.errors import InputError

MAX_JOB_SECONDS = 3 * 3600


def scaled(seconds: float) -> float:
    """A wait under QKHW_TIME_SCALE, which shortens rehearsals against a local service. Timeouts stay."""
    text = os.environ.get("QKHW_TIME_SCALE") or "1"
    try:
        scale = float(text)
    except ValueError:
        scale = math.nan
    if not 0 < scale < math.inf:
        raise InputError(f"QKHW_TIME_SCALE must be a positive number, not {text!r}")
    return seconds * scale


def ibm_limits() -> Limits:
    return Limits(
        executions=10_000_000,
        bits=250_000_000,  # decoding a result takes about three bytes a bit
        parameters=4_000_000,
        in_flight=3,
        submissions=(5, scaled(60)),
        poll_interval=scaled(5),
        backoff=scaled(2),
        listing_delay=scaled(30),  # twice what IBM's own tests allow
        deadline=1200,
    )
