"""A sheet of an Excel or OpenDocument workbook, as the rows that a text file would have."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from qkhw.data.cells import cell_text
from qkhw.data.files import File, parsing
from qkhw.data.layout import HEAD_ROWS, Row
from qkhw.data.merged import filled_down, is_open_document, merges_of, open_document_merges
from qkhw.data.wording import listing
from qkhw.errors import InputError
from qkhw.options import FileOptions


def sheet_rows(file: File, options: FileOptions, notes: list[str]) -> Iterator[Row]:
    """Of the sheet that the options name, or else the fullest."""
    from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum

    def rows_of(sheet: Any) -> Iterator[Row]:
        decimal = options.decimal or "."
        for line, values in enumerate(sheet.iter_rows(preserve_errors=True), start=1):
            if values.count("") < len(values):  # a stray cell can leave a million empty rows above it
                cells = ["#N/A" if type(each) is CellError else cell_text(each, decimal) for each in values]
                if "".join(cells).strip():
                    yield line, cells

    def size_of(sheet: Any) -> int:
        return sum(bool(cell) for _, cells in islice(rows_of(sheet), HEAD_ROWS) for cell in cells)

    with parsing(file.path, "a workbook"), file.open() as stream:
        file.check_parts()
        book = CalamineWorkbook.from_filelike(stream)
        names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        if options.sheet is not None and options.sheet not in names:
            raise InputError(f"There is no sheet {options.sheet!r}; choose {listing(names)}.")
        wanted = [options.sheet] if options.sheet else names
        has_ranges = not is_open_document(file)
        sheet = max(
            (book.get_sheet_by_name(name, load_merged_cells=has_ranges) for name in wanted), key=size_of
        )
        merges = merges_of(sheet) if has_ranges else list(open_document_merges(file, sheet.name))
    if len(wanted) > 1:
        notes.append(f"Read the sheet {sheet.name!r}; --sheet chooses another.")
    return filled_down(rows_of(sheet), merges, sheet.start[1] if sheet.start else 0)
