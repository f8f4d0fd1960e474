"""An export's list of its own files, by which the next export knows what it may replace."""

import json
from collections.abc import Callable
from pathlib import Path

from qkhw.errors import InputError
from qkhw.report.export.outcomes import OUTCOMES
from qkhw.report.outputs import Outputs, checksum

_MANIFEST = "qkhw-export.json"


def delivered(write: Callable[[Path], None], outputs: Outputs) -> list[Path]:
    """Let `write` fill a draft, then swap its files for those of any earlier export.

    Raises InputError rather than lose a device's shots, which the store may hold no longer.
    """

    def fill(draft: Path) -> None:
        write(draft)
        paid, new = outputs.folder / OUTCOMES, draft / OUTCOMES
        if paid in earlier and not (outputs.overwrite or (new.exists() and checksum(new) == checksum(paid))):
            raise InputError(
                f"{paid} holds shots from a device that this export lacks; "
                "choose another --output, or give --overwrite to lose them"
            )
        digests = {path.name: checksum(path) for path in sorted(draft.iterdir())}
        (draft / _MANIFEST).write_text(json.dumps({"sha256": digests}, indent=2) + "\n", encoding="utf-8")

    outputs.check()
    earlier = _untouched_files(outputs.folder)
    written = outputs.write(fill, own=earlier)
    # Another run's ensemble member or matrix would pass for this run's.
    for stale in earlier.difference(written):
        stale.unlink()
    return written


def _untouched_files(folder: Path) -> set[Path]:
    try:
        digests = dict(json.loads((folder / _MANIFEST).read_bytes())["sha256"])
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        return set()
    listed = (path for path in folder.iterdir() if path.name in digests and path.is_file())
    return {folder / _MANIFEST, *(path for path in listed if checksum(path) == digests[path.name])}
