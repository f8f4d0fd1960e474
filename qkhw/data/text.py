"""Files as text."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import charset_normalizer

from qkhw.errors import InputError

# Other code pages cannot be told from these by a few accents in a sea of digits.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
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
    with reading(path), path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    if len(sample) == _SAMPLE_BYTES:
        sample = sample.rpartition(b"\n")[0]  # never end inside a character
    match = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS).best()
    if match is None:
        raise InputError(f"{path} is not readable text; save it as UTF-8, or give its --encoding.")
    return match.encoding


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
