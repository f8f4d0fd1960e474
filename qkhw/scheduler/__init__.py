"""Buying rows of a program: from requests to their shortfall, to budgeted jobs, to counts."""

from qkhw.scheduler.calibration_rows import check_counts, misreadings
from qkhw.scheduler.planner import JobPlan, Payer, Planner, Shortfall
from qkhw.scheduler.purchasing import seconds_held
from qkhw.scheduler.requests import Coverage, Request, Sample
from qkhw.scheduler.scheduler import Scheduler

__all__ = [
    "Coverage",
    "JobPlan",
    "Payer",
    "Planner",
    "Request",
    "Sample",
    "Scheduler",
    "Shortfall",
    "check_counts",
    "misreadings",
    "seconds_held",
]
