"""A study: every value of a sweep, repeated, beside the exact kernel and the classical baseline."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from qkhw.backends.catalog import EXACT
from qkhw.runs.inputs import Inputs
from qkhw.studies.archive import Archive
from qkhw.studies.findings import answer, summarised
from qkhw.studies.subject import Subject
from qkhw.studies.sweeps import Sweep, Value, changed
from qkhw.studies.trials import Json, Trial


class _Cell(NamedTuple):
    value: Value
    repeat: int
    inputs: Inputs


class Study:
    """Every value is checked when the study is made, before any work is done."""

    def __init__(self, subject: Subject, sweep: Sweep, values: Sequence[Value], repeats: int) -> None:
        self._subject, self._sweep, self._repeats = subject, sweep, repeats
        spec = subject.inputs.spec
        self._settings = {value: subject.under(sweep.setting(spec, value)) for value in values}
        self._exact = subject.under(changed(spec, backend=EXACT, budget=None, shots=None))

    def execute(self, archive: Archive) -> Json:
        """The JSON object that `--json` prints."""
        subject, sweep, data = self._subject, self._sweep, self._subject.inputs.data
        cells = [
            *self._cells(EXACT, self._exact, self._repeats if subject.is_search else 1),
            *(cell for each in self._settings.items() for cell in self._cells(*each, self._repeats)),
        ]
        choices = {at: trial for at, cell in enumerate(cells) if (trial := self._choice(cell))}
        (rbf, *chosen), _ = archive.results("choosing", [Trial("baseline", self._exact), *choices.values()])
        explorations = dict(zip(choices, chosen, strict=True))
        trials = [
            Trial("cell", inputs, explorations.get(at, subject.winner), self._seed("shots", value, repeat))
            for at, (value, repeat, inputs) in enumerate(cells)
        ]
        figures, reused = archive.results("cells", trials)
        rows = [
            {"value": cell.value, "repeat": cell.repeat} | each
            for cell, each in zip(cells, figures, strict=True)
        ]
        task = subject.inputs.task
        exact, *table = summarised(rows, task)
        return {
            "study": sweep.name,
            "metric": task.headline,
            "metric_name": task.headline_name,
            "subject": subject.title,
            "data": {
                "name": data.name,
                "known_rows": len(self._exact.known),
                "test_rows": len(data.test),
            },
            "backend": None if sweep.option == "backend" else subject.inputs.spec.backend,
            "simulated": True,
            "seed": subject.inputs.spec.seed,
            "repeats": self._repeats,
            "repeats_vary": "shot noise and the search's seed" if subject.is_search else "shot noise",
            "answer": answer(sweep, table, exact[task.headline], task.headline),
            "exact": {
                name: value
                for name, value in exact.items()
                if name.startswith((task.headline, *task.study_metrics))
            },
            "rbf": rbf,
            "table": table,
            "cells": rows,
            "reused_cells": reused,
        }

    def _cells(self, value: Value, inputs: Inputs, repeats: int) -> list[_Cell]:
        if not self._subject.is_search:
            return [_Cell(value, repeat, inputs) for repeat in range(repeats)]
        # A repeat searches with one seed at every value, so that values differ by the value alone.
        specs = (changed(inputs.spec, seed=self._seed("search", repeat)) for repeat in range(repeats))
        return [_Cell(value, repeat, replace(inputs, spec=spec)) for repeat, spec in enumerate(specs)]

    def _choice(self, cell: _Cell) -> Trial | None:
        """The search or the choice of scaling that a cell starts from. Equal trials are done once."""
        subject, inputs = self._subject, cell.inputs
        if subject.winner or inputs.measures_search:
            return None
        if not subject.is_search:
            # One scaling for all values: a run's own choice, or the exact kernel's if devices vary.
            inputs = self._exact if self._sweep.option == "backend" else subject.inputs
        # Exploring ignores these options, except that any number of shots lets a weak kernel through.
        spec = changed(inputs.spec, shots=1, mitigation=None, budget=None)
        return Trial("exploration", replace(inputs, spec=spec))

    def _seed(self, *purpose: Value) -> int:
        """Named rather than counted, so that more values or repeats leave the other cells as they were."""
        stream = np.random.SeedSequence(
            self._subject.inputs.spec.seed, spawn_key=tuple(repr(purpose).encode())
        )
        return int(stream.generate_state(1)[0])
