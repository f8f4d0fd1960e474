"""Cells that are merged down a column. A workbook keeps their value only in the first."""

import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from xml.etree.ElementTree import iterparse

from qkhw.data.files import File
from qkhw.data.layout import Row

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class Merge(NamedTuple):
    column: int  # from 0, like the rows
    top: int
    bottom: int


def merges_of(sheet: Any) -> list[Merge]:
    return [Merge(column, top, bottom) for (top, column), (bottom, _) in sheet.merged_cell_ranges]


def is_open_document(file: File) -> bool:
    """By its contents, as calamine tells it."""
    with file.open() as stream:
        return zipfile.is_zipfile(stream) and "content.xml" in zipfile.ZipFile(stream).namelist()


def filled_down(rows: Iterable[Row], merges: Iterable[Merge], first_column: int) -> Iterator[Row]:
    starting, values = defaultdict(list), {}
    for merge in merges:
        starting[merge.top].append(merge)
    for line, cells in rows:
        for column, _, bottom in starting.get(line - 1, ()):
            if 0 <= (at := column - first_column) < len(cells):
                values[at] = cells[at], bottom
        values = {at: each for at, each in values.items() if line - 1 <= each[1]}
        for at, (value, _) in values.items():
            cells[at] = cells[at] or value
        yield line, cells


def open_document_merges(file: File, name: str) -> Iterator[Merge]:
    """calamine does not read them."""
    with file.open() as stream, zipfile.ZipFile(stream).open("content.xml") as content:
        row, found = 0, list[Merge]()
        for _, element in iterparse(content):
            if element.tag == f"{_TABLE}table-row":
                column = 0
                for cell in element:
                    if (height := _count(cell, "rows-spanned")) > 1:
                        found.append(Merge(column, row, row + height - 1))
                    column += _count(cell, "columns-repeated")
                row += _count(element, "rows-repeated")
                element.clear()
            elif element.tag == f"{_TABLE}table":
                yield from found if element.get(f"{_TABLE}name") == name else ()
                row, found = 0, []


def _count(element: Any, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
