"""A finished run as one HTML file that needs no script, font or network."""

from pathlib import Path

from qkhw.report.html.page import render
from qkhw.report.outputs import Outputs
from qkhw.runs.finished import FinishedRun


def write_report(run: FinishedRun, path: Path, overwrite: bool = False) -> None:
    """Raises InputError rather than replace a file that is not an earlier report."""
    outputs = Outputs(path.parent, "report", overwrite, inputs=run.inputs.paths)
    outputs.check(path.name)
    outputs.write(lambda draft: (draft / path.name).write_text(render(run), "utf-8", errors="replace"))
