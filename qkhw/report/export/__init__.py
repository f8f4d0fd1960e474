"""A finished run as files that other programs read."""

import json
from pathlib import Path

from qkhw.report.export.circuits import write_circuits
from qkhw.report.export.folder import delivered
from qkhw.report.export.outcomes import write_outcomes
from qkhw.report.export.paper import write_paper
from qkhw.report.export.tables import (
    write_candidates,
    write_diagnostics,
    write_expectations,
    write_grams,
    write_rows,
)
from qkhw.report.job_file import job_file
from qkhw.report.outputs import Outputs
from qkhw.runs.finished import FinishedRun
from qkhw.store import Store


def export_run(run: FinishedRun, store: Store, folder: Path, overwrite: bool = False) -> list[Path]:
    """The paths written. Raises InputError rather than replace a file that is not an untouched export."""

    def write(draft: Path) -> None:
        run.model.save(draft / "model.json")
        (draft / "result.json").write_text(json.dumps(run.result, indent=2) + "\n", encoding="utf-8")
        (draft / "job.toml").write_text(job_file(run.inputs, whole_paths=True), encoding="utf-8")
        write_circuits(run, draft)
        write_grams(run, draft)
        write_rows(run, draft)
        write_expectations(run, draft)
        write_candidates(run, draft)
        write_diagnostics(run, draft)
        write_paper(run, draft)
        write_outcomes(run, store, draft)

    return delivered(write, Outputs(folder, "export", overwrite, inputs=run.inputs.paths))
