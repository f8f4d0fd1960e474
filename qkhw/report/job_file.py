"""The job file that repeats a run."""

import tomli_w

from qkhw.options import RunSpec
from qkhw.runs.inputs import Inputs


def job_file(inputs: Inputs, *, whole_paths: bool) -> str:
    """Defaults are written out too, so that the file means the same if they change. The name stays the run's.

    With `whole_paths` it finds its files from any folder, but tells where they are kept.
    """
    settings = inputs.spec.model_dump(mode="json", exclude_none=True, exclude={"name"})
    if inputs.spec.baselines == RunSpec().baselines:  # it adds none, but would read as the only one
        del settings["baselines"]
    if whole_paths:
        settings |= {key: file.path for key, file in inputs.files.items()}
    if inputs.files:
        settings["checksums"] = {key: file.sha256 for key, file in inputs.files.items()}
    return tomli_w.dumps(settings)
