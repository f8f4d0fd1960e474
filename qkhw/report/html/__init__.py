"""A finished run as one HTML file that needs no script, font or network."""

from pathlib import Path

from qkhw.errors import InputError
from qkhw.report.html.page import SIGNATURE, render
from qkhw.runs.finished import FinishedRun

_HEAD_BYTES = 512


def write_report(run: FinishedRun, path: Path) -> None:
    """Raises InputError rather than replace a file that is not an earlier report."""
    if path.is_file():
        with path.open("rb") as stream:
            head = stream.read(_HEAD_BYTES)
        if head and SIGNATURE.encode() not in head:
            raise InputError(f"{path} is not a qkhw report; move it or choose another --output")
    page = render(run)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, encoding="utf-8", errors="replace")
