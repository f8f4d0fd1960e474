"""Finished trials, a small file each, so that a repeated study does only what is missing."""

import json
import uuid
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from qkhw.kernels import Progress
from qkhw.studies.trials import Json, Trial
from qkhw.studies.workers import Workers

STUDY_FORMAT = 1


class Archive:
    """Only the process that started the study reads and writes it."""

    def __init__(self, store_folder: Path, workers: Workers, progress: Progress) -> None:
        self._folder = store_folder / "studies" / f"format-{STUDY_FORMAT}"
        self._folder.mkdir(parents=True, exist_ok=True)
        self._workers, self._progress = workers, progress

    def results(self, stage: str, trials: Sequence[Trial]) -> tuple[list[Json], int]:
        """A result for each trial, and how many distinct ones were there already."""
        keys = [trial.key() for trial in trials]
        distinct = dict(zip(keys, trials, strict=True))
        known = {key: result for key in distinct if (result := self._load(key))}
        reused = len(known)
        if missing := {key: trial for key, trial in distinct.items() if key not in known}:
            self._progress(stage, reused, len(distinct))
            with closing(self._workers(missing)) as finished:
                for key, result in finished:
                    known[key] = self._save(key, result)
                    self._progress(stage, len(known), len(distinct))
        return [known[key] for key in keys], reused

    def _load(self, key: str) -> Json | None:
        try:
            return json.loads((self._folder / f"{key}.json").read_bytes())
        except (FileNotFoundError, ValueError):  # a damaged result is simply computed again
            return None

    def _save(self, key: str, result: Json) -> Json:
        """Returns the result as it will be read back."""
        text, draft = json.dumps(result), self._folder / f"{uuid.uuid4().hex}.draft"
        draft.write_text(text, encoding="utf-8")
        draft.replace(self._folder / f"{key}.json")
        return json.loads(text)
