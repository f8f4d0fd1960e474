"""Files as text."""

import io
import logging
from collections.abc import Iterator
from pathlib import Path

from qkhw import limits
from qkhw.data.files import File, reading
from qkhw.errors import InputError

HOW_TO_DECODE = "save it as UTF-8, or give its --encoding. A workbook or an archive needs its usual ending."


def encoding_of(file: File) -> str | None:
    from bs4 import UnicodeDammit

    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # it warns even of an empty file
    with reading(file.path), file.open() as stream:
        limits.TEXT_MEGABYTES.check(file.path.stat().st_size / 1e6, file.path.name)
        # A byte-order mark, then UTF-8, then Windows' default. Statistical detectors misread valid UTF-8.
        return UnicodeDammit(stream.read(), user_encodings=["utf-8", "cp1252"]).original_encoding


def lines_of(file: File, encoding: str | None) -> Iterator[str]:
    try:
        with reading(file.path), file.open() as stream, io.TextIOWrapper(stream, encoding) as text:
            yield text.readline().removeprefix("\ufeff")
            yield from text
    except UnicodeError:
        raise InputError(f"Cannot decode {file.path}; {HOW_TO_DECODE}") from None
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}; use a name such as utf-8 or cp1251.") from None


def read_text(path: str | Path) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, with every line end as a newline."""
    file = File(Path(path))
    return "".join(lines_of(file, encoding_of(file)))
