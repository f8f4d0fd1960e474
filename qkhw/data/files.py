"""The bytes of a file, unpacked if need be, and what goes wrong in reading them."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from qkhw import limits
from qkhw.data.wording import listing
from qkhw.errors import InputError

# By the first bytes, since a browser may unpack a file and keep its name, and x.parquet.gzip is not packed.
_PACKERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_PACKED_SUFFIXES = (".gz", ".gzip", ".bz2", ".xz")


class File(NamedTuple):
    path: Path
    suffix: str = ""  # of what it holds: .csv for table.csv.gz
    unpacked: bytes | None = None

    def open(self) -> IO[bytes]:
        return self.path.open("rb") if self.unpacked is None else io.BytesIO(self.unpacked)

    def check_parts(self) -> None:
        """Refuse a workbook or .npz whose parts are too large once they are unpacked."""
        with self.open() as stream:
            if zipfile.is_zipfile(stream):
                check_unpacked(self.path, sum(part.file_size for part in zipfile.ZipFile(stream).infolist()))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report a file that cannot be opened as bad input."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"There is no file {path}; check the path.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """Report a file that a library cannot read as bad input."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # damage surfaces as almost any class, depending on where it is
        cause = " ".join(str(error).split()).partition(". ")[0].rstrip(".")[:100]
        raise InputError(f"Cannot read {path.name} as {kind} ({cause}); save it again, or as CSV.") from None


def check_unpacked(path: Path, size: int) -> None:
    limits.TABLE_MEGABYTES.check(size / 1e6, f"{path.name}, unpacked,")


def unpack(path: Path) -> File:
    """Raises InputError for a file that is absent, damaged, or too large once unpacked."""
    if path.is_fifo():
        raise InputError(f"{path} is a pipe, which can be read only once; save the table as a file.")
    suffix = Path(path.stem if path.suffix.lower() in _PACKED_SUFFIXES else path.name).suffix.lower()
    with reading(path), path.open("rb") as stream, parsing(path, "a compressed file"):
        for start, opened in _PACKERS.items():
            if stream.peek().startswith(start):
                content = opened(stream).read(limits.TABLE_MEGABYTES.most * 10**6 + 1)
                check_unpacked(path, len(content))
                return File(path, suffix, content)
        return _only_member(path, zipfile.ZipFile(stream)) if suffix == ".zip" else File(path, suffix)


def _only_member(path: Path, archive: zipfile.ZipFile) -> File:
    # macOS adds hidden files to what it packs.
    names = [name for name in archive.namelist() if not name.rpartition("/")[2].startswith(".")]
    names = [name for name in names if not name.endswith("/")]
    if len(names) != 1:
        raise InputError(f"{path.name} holds {listing(names) or 'nothing'}; unpack it and give one table.")
    check_unpacked(path, archive.getinfo(names[0]).file_size)
    return File(path, PurePosixPath(names[0]).suffix.lower(), archive.read(names[0]))


def check_width(name: str, width: int) -> None:
    limits.TABLE_COLUMNS.check(width, f"{name}, with {width:,},")
