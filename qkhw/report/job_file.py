"""The job file that repeats a run."""

import tomli_w

from qkhw.runs.spec import RunSpec


def job_file(spec: RunSpec) -> str:
    """Defaults are written out too, so that the file means the same if they change."""
    return tomli_w.dumps(spec.model_dump(mode="json", exclude_none=True))
