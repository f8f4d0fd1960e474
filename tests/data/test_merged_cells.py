"""A value that stands once for several rows, in a workbook and in the CSV file that is saved from it."""

import zipfile

import numpy as np
import pandas as pd
import pytest

from qkhw.data import DataOptions, prepare, read_new_rows
from qkhw.errors import InputError

SPACES = "urn:oasis:names:tc:opendocument:xmlns"


@pytest.fixture
def visits():
    rng, patient = np.random.default_rng(0), np.repeat(np.arange(30), 4)
    return pd.DataFrame(
        {
            "patient": [f"P{each}" for each in patient],
            "dose": rng.random(30).round(2)[patient],
            "level": rng.normal(size=120).round(3),
            "outcome": np.array(["sick", "well"])[rng.permutation(30) % 2][patient],
        }
    )


def as_excel(visits, path):
    visits.set_index(["patient", "dose", "level"]).to_excel(path, startrow=2, startcol=1)


def as_open_document(visits, path):
    def cell(value, is_merged=False, is_first=False):
        if is_merged and not is_first:
            return "<table:covered-table-cell/>"
        kind = "string" if isinstance(value, str) else "float"
        stored = f'office:value-type="{kind}"' + f' office:value="{value}"' * (kind == "float")
        span = ' table:number-rows-spanned="4"' * is_merged
        return f"<table:table-cell {stored}{span}><text:p>{value}</text:p></table:table-cell>"

    rows = ["".join(map(cell, visits.columns))] + [
        "".join(cell(value, column < 2, at % 4 == 0) for column, value in enumerate(row))
        for at, row in enumerate(visits.itertuples(index=False))
    ]
    margin = '<table:table-cell table:number-columns-repeated="2"/>'
    sheet = f'<table:table-row table:number-rows-repeated="3">{margin}</table:table-row>'
    sheet += "".join(f"<table:table-row>{margin}{row}</table:table-row>" for row in rows)
    names = " ".join(f'xmlns:{name}="{SPACES}:{name}:1.0"' for name in ("office", "table", "text"))
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table {names} table:name="all">{sheet}</table:table>')


@pytest.mark.parametrize(("write", "name"), [(as_excel, "a.xlsx"), (as_open_document, "a.ods")])
def test_a_merged_cell_holds_in_all_its_rows(write, name, visits, load, save, tmp_path):
    write(visits, path := tmp_path / name)
    found, expected = prepare(DataOptions(data=str(path))), load(visits)
    assert found.notes == expected.notes and any("share 'patient'" in note for note in found.notes)
    np.testing.assert_array_equal(found.test.X, expected.test.X)
    new, clean = (next(read_new_rows(each, found.preprocessor)) for each in (path, save(visits)))
    np.testing.assert_array_equal(new, clean)


@pytest.mark.parametrize(("name", "options"), [("patient", {}), ("plant", {}), ("plot", {"group": "plot"})])
def test_an_id_that_is_written_only_once_is_refused(name, options, visits, load):
    once = visits.assign(patient=visits.patient.mask(visits.patient.duplicated()))
    once = once.rename(columns={"patient": name}).drop(columns="dose")
    with pytest.raises(InputError, match=f"'{name}' is empty below .* line 3, .*--group none"):
        load(once, **options)
    assert load(once, group="none").rows == 120


def test_a_measurement_with_many_gaps_is_no_such_id(visits, load):
    assert "dose" in load(visits.assign(dose=visits.level.where(visits.index % 4 == 0))).features
