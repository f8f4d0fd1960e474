"""What a run has settled on, kept so that a resumed run decides nothing twice."""

import json
from collections.abc import Callable
from typing import Any

from qkhw.store import RunRecord, Store
from qkhw.stored import check_format, loading

DECISION_FORMAT = 4  # 3 added fields with defaults to a shot plan, and 4 a domain to a candidate
_SHOT_PLAN_OF_FORMAT_1 = ("shots", "new_row_shots", "uniform", "entrants", "tiles")


class Decisions:
    """Values are JSON, by name. Without a store and a run, none is kept."""

    def __init__(self, store: Store | None = None, run: RunRecord | None = None) -> None:
        self._runs = store.runs if store and run else None
        self._run_id = run.id if run else ""

    def settle(self, name: str, decide: Callable[[], Any]) -> Any:
        """The stored value, or else a new one as it will be read back."""
        if (value := self.load(name)) is None:
            value = json.loads(json.dumps(decide()))
            self.save(name, value)
        return value

    def save(self, name: str, value: Any) -> None:
        if self._runs:
            self._runs.save(
                self._run_id, name, json.dumps({"format": DECISION_FORMAT, "value": value}).encode()
            )

    def load(self, name: str) -> Any:
        """None if it is still open. Raises InputError if it is damaged, or of a newer format."""
        if not self._runs or (text := self._runs.load(self._run_id, name)) is None:
            return None
        with loading(f"The stored {name} of run {self._run_id} cannot be read"):
            stored = json.loads(text)
            if "format" not in stored:
                return _from_format_1(name, stored)
            check_format(stored["format"], DECISION_FORMAT)
            return stored["value"]


def _from_format_1(name: str, value: Any) -> Any:
    """It had no number, and gave the parts of a shot plan by position."""
    if name == "effort":
        plan, limits = value
        caps = [{"cap": cap, "unit": unit} for cap, unit in limits]
        return {"shot_plan": _from_format_1("final effort", plan), "search_limits": caps}
    return dict(zip(_SHOT_PLAN_OF_FORMAT_1, value, strict=True)) if name == "final effort" else value
