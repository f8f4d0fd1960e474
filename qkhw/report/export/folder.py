"""Filling a folder without losing anything of the user's."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from qkhw.errors import InputError

_MANIFEST = "qkhw-export.json"


def delivered(write: Callable[[Path], None], folder: Path) -> list[Path]:
    """Let `write` fill a draft, then swap its files for those of any earlier export in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    earlier = _untouched_files(folder)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".draft-") as temporary:
        draft = Path(temporary)
        write(draft)
        digests = {path.name: _digest(path) for path in sorted(draft.iterdir())}
        (draft / _MANIFEST).write_text(json.dumps({"sha256": digests}, indent=2) + "\n", encoding="utf-8")
        targets = [folder / name for name in (*digests, _MANIFEST)]
        for target in targets:
            if os.path.lexists(target) and target not in earlier:
                raise InputError(
                    f"{target} was not exported by qkhw, or has changed since; "
                    "move it or choose another --output"
                )
        # Another run's ensemble member or matrix would pass for this run's.
        for stale in earlier.difference(targets):
            stale.unlink()
        for target in targets:
            (draft / target.name).replace(target)
    return targets


def _untouched_files(folder: Path) -> set[Path]:
    try:
        digests = dict(json.loads((folder / _MANIFEST).read_bytes())["sha256"])
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        return set()
    listed = (path for path in folder.iterdir() if path.name in digests and path.is_file())
    return {folder / _MANIFEST, *(path for path in listed if _digest(path) == digests[path.name])}


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
