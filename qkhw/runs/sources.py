"""Which files a run was made from, so that its job file can find them and tell if they have changed."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from qkhw.data import BUILT_IN
from qkhw.options import RunSpec
from qkhw.runs.job_files import FILE_KEYS


class SourceFile(NamedTuple):
    path: str  # absolute
    sha256: str


def source_files(spec: RunSpec) -> dict[str, SourceFile]:
    """By the key that names each."""
    files = {}
    for key in FILE_KEYS:
        name = getattr(spec, key)
        if name and name not in BUILT_IN and (path := Path(name).expanduser()).is_file():
            with path.open("rb") as stream:
                files[key] = SourceFile(
                    str(path.resolve()), hashlib.file_digest(stream, "sha256").hexdigest()
                )
    return files


def changes(spec: RunSpec, files: dict[str, SourceFile]) -> list[str]:
    """A note for each file that is not as the job file's checksums say."""
    return [
        f"The data differ from those of the run that this job file repeats: {file.path} has changed since."
        for key, file in files.items()
        if dict(spec.checksums).get(key, file.sha256) != file.sha256
    ]
