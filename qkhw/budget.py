"""Caps on spending, and lengths of time, as users write them."""

from __future__ import annotations

import math
import re
from typing import Literal, NamedTuple

from qkhw.errors import InputError

FREE_MONTH_SECONDS, FREE_MONTH_DAYS = 600, 28  # IBM's Open Plan, whose month rolls
_SECONDS_PER_UNIT = {"s": 1, "sec": 1, "seconds": 1, "m": 60, "min": 60, "minutes": 60, "h": 3600, "d": 86400}


def parse_seconds(text: str) -> float | None:
    """The length of `300s`, `5min`, `2h` or `30d`, or None if the text is no such thing."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([a-z]+)", text.strip())
    return float(match[1]) * _SECONDS_PER_UNIT[match[2]] if match and match[2] in _SECONDS_PER_UNIT else None


class Budget(NamedTuple):
    """The most that an account may spend."""

    cap: float
    unit: Literal["seconds", "executions"]

    @staticmethod
    def parse(budget: str | float) -> Budget:
        if (seconds := parse_seconds(str(budget))) is not None:
            return Budget(seconds, "seconds")
        try:
            executions = float(budget)
        except ValueError:
            executions = math.nan
        if not 0 <= executions < math.inf:
            raise InputError(f"budget {budget!r} is neither device time (300s, 5min) nor executions (2e6)")
        return Budget(executions, "executions")

    def cost(self, seconds: float, executions: float) -> float:
        return seconds if self.unit == "seconds" else executions

    @property
    def written(self) -> str:
        """As `parse` reads it."""
        return f"{self.cap:f}".rstrip("0").removesuffix(".") + "s" * (self.unit == "seconds")

    @property
    def hint(self) -> str:
        """To follow a refusal: so few executions were probably meant as seconds."""
        is_suspect = self.unit == "executions" and 0 < self.cap <= FREE_MONTH_SECONDS
        return f"; a bare number counts executions, so write {self.cap:g}s for seconds" if is_suspect else ""

    def show(self, amount: float) -> str:
        return f"{amount:,.1f} s of device time" if self.unit == "seconds" else f"{amount:,.0f} executions"
