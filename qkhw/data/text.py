"""Files as text."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qkhw.errors import InputError

_SAMPLE_BYTES = 1 << 20


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report a file that cannot be opened or decoded as bad input."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"There is no file {path}; check the path.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except UnicodeError:
        raise InputError(f"Cannot decode {path}; save it as UTF-8, or give its --encoding.") from None


def encoding_of(path: Path) -> str:
    from bs4 import UnicodeDammit

    with reading(path), path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    if len(sample) == _SAMPLE_BYTES:
        sample = sample.rstrip(bytes(range(128, 256)))  # never end inside a UTF-8 character
    # A byte-order mark, then UTF-8, then Windows' default. Statistical detectors misread valid UTF-8.
    return UnicodeDammit(sample, user_encodings=["utf-8", "cp1252"]).original_encoding or "utf-8"


def lines_of(path: Path, encoding: str) -> Iterator[str]:
    with reading(path):
        try:
            with path.open(encoding=encoding) as file:
                yield file.readline().removeprefix("\ufeff")
                yield from file
        except LookupError:
            raise InputError(f"Unknown encoding {encoding!r}; use a name such as utf-8 or cp1251.") from None


def read_text(path: str | Path) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, with every line end as a newline."""
    return "".join(lines_of(Path(path), encoding_of(Path(path))))
