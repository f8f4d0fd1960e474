"""The one rule for writing files: check first, replace only qkhw's own, and never leave half of one."""

import hashlib
import shutil
import tempfile
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_state_path

from qkhw.errors import InputError

_HEAD_BYTES = 512


@dataclass(frozen=True)
class Outputs:
    """Files of one kind in one folder, which is made if need be."""

    folder: Path
    kind: str
    overwrite: bool = False
    signature: bytes | None = None  # near the top of a file, this shows it for one of the kind
    inputs: Collection[Path] = ()  # never replaced, even when told to

    def check(self, *names: str, own: Collection[Path] = ()) -> None:
        """Raises InputError unless these files may and can be written. `own` are known to be qkhw's."""
        files = [path for name in names if not _is_stream(path := self.folder / name)]
        for path in files:
            if path.is_dir():
                raise InputError(f"{path} is a folder; choose another --output")
            if not path.exists():
                continue
            if any(each.exists() and path.samefile(each) for each in self.inputs):
                raise InputError(f"the output would overwrite the input {path}; choose another --output")
            if not (self.overwrite or path in own or self._is_own(path)):
                raise InputError(
                    f"{path} is no {self.kind} that qkhw wrote, or has changed since; "
                    "choose another --output, or give --overwrite"
                )
        for folder in {path.resolve().parent for path in files} if names else [self.folder]:
            with _writing_in(folder):
                folder.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()

    def write(self, fill: Callable[[Path], object], own: Collection[Path] = ()) -> list[Path]:
        """Let `fill` put files into an empty folder, then move them all into place, or none."""
        with tempfile.TemporaryDirectory(prefix="qkhw-") as temporary:
            fill(Path(temporary))
            drafts = sorted(Path(temporary).iterdir())
            self.check(*(draft.name for draft in drafts), own=own)
            for draft in drafts:
                self._record(draft)
                _deliver(draft, self.folder / draft.name)
        return [self.folder / draft.name for draft in drafts]

    def _is_own(self, path: Path) -> bool:
        with path.open("rb") as stream:
            head = stream.read(_HEAD_BYTES)
        if not head or (self.signature and self.signature in head):
            return True
        with suppress(OSError):
            return self._mark(path).exists()
        return False

    def _record(self, path: Path) -> None:
        with suppress(OSError):  # without the record, the next command asks for --overwrite
            mark = self._mark(path)
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()

    def _mark(self, path: Path) -> Path:
        """An empty file that says qkhw wrote these contents. It is the user's, whichever store was in use."""
        return user_state_path("qkhw") / "outputs" / f"{self.kind.replace(' ', '-')}-{checksum(path)}"


def checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _is_stream(path: Path) -> bool:
    """Such as /dev/null or a pipe, which is written to and not replaced."""
    return path.is_char_device() or path.is_fifo()


def _deliver(draft: Path, target: Path) -> None:
    if _is_stream(target):
        with draft.open("rb") as source, target.open("wb") as stream:
            shutil.copyfileobj(source, stream)
        return
    target = target.resolve()
    beside = target.with_name(f".qkhw-{uuid.uuid4().hex}")
    try:
        shutil.copyfile(draft, beside)
        if target.exists():
            shutil.copymode(target, beside)
        beside.replace(target)
    finally:
        beside.unlink(missing_ok=True)


@contextmanager
def _writing_in(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}; choose another --output") from None
