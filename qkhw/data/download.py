"""Published data files, fetched once and checked."""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from qkhw.errors import InputError


@dataclass(frozen=True)
class Download:
    base_url: str
    checksums: Mapping[str, str]  # SHA-256 by file name

    def fetch(self) -> dict[str, Path]:
        """The files, from the folder `QKHW_DATA` or the user's cache, downloading those that are absent."""
        import pooch

        folder = Path(os.environ.get("QKHW_DATA") or pooch.os_cache("qkhw")).expanduser()
        files = pooch.create(folder, self.base_url, registry=dict(self.checksums))
        pooch.get_logger().setLevel(logging.WARNING)
        try:
            return {name: Path(files.fetch(name)) for name in self.checksums}
        except (OSError, ValueError) as error:  # network errors are OSErrors too
            cause = "a file has the wrong checksum" if type(error) is ValueError else type(error).__name__
            raise InputError(
                f"Could not download the data ({cause}); get {', '.join(self.checksums)} "
                f"from {self.base_url} and put them in {folder}, or set QKHW_DATA to their folder."
            ) from error
