"""The same table, saved in many ways, gives the same numbers or a message that names the cause."""

import csv

import numpy as np
import pandas as pd
import pytest

from qkhw import limits
from qkhw.data import DataOptions, prepare, read_new_rows, read_text
from qkhw.errors import InputError


def as_csv(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **options})


def assert_holds(path, frame, **options):
    prepared = prepare(DataOptions(data=str(path), split="ordered", **options))
    parts = (prepared.train, prepared.validation, prepared.test)
    expected = frame.iloc[:, :-1].to_numpy()
    np.testing.assert_array_equal(np.vstack([part.X for part in parts]), expected)
    labels = [prepared.classes[code] for part in parts for code in part.y]
    assert labels == list(frame.iloc[:, -1].astype(str))
    assert prepared.dropped_rows == 0
    np.testing.assert_array_equal(np.vstack(list(read_new_rows(path, prepared.preprocessor, 7))), expected)
    return prepared


def with_mass(frame, spell):
    return frame.assign(mass=frame.mass.map(spell))


WAYS_TO_SAVE = {
    "plain": as_csv,
    "tabs": lambda f: as_csv(f, sep="\t"),
    "bars": lambda f: as_csv(f, sep="|"),
    "aligned": lambda f: f.to_string(index=False),
    "decimal comma": lambda f: as_csv(f, sep=";", decimal=","),
    "quoted decimal comma": lambda f: as_csv(f, decimal=","),
    "all quoted": lambda f: as_csv(f, quoting=csv.QUOTE_ALL),
    "windows": lambda f: as_csv(f, lineterminator="\r\n").encode("utf-8-sig"),
    "old mac": lambda f: as_csv(f, lineterminator="\r"),
    "utf-16": lambda f: as_csv(f, sep="\t").encode("utf-16"),
    "title": lambda f: "My results\n\nRows,60\n" + as_csv(f),
    "padded title": lambda f: "My results,,\nRows,60,\n,,\n" + as_csv(f),
    "group names": lambda f: "size,size,class\n" + as_csv(f),
    "units": lambda f: as_csv(f).replace("kind\n", "kind\nkg,m/s2,\n"),
    "separator hint": lambda f: "sep=;\n" + as_csv(f, sep=";"),
    "blank rows": lambda f: as_csv(f).replace("poor\n", "poor\n \n,,\n"),
    "margins": lambda f: "".join(f",{line},\n" for line in as_csv(f).splitlines()),
    "totals": lambda f: as_csv(f) + "Total,31.5,\n",
    "dashes for units": lambda f: as_csv(f).replace("kind\n", "kind\n-,-,-\n"),
    "footer": lambda f: as_csv(f) + "Source: our lab\n",
    "pandas index": lambda f: as_csv(f, index=True),
    "R row names": lambda f: as_csv(f, index=True, index_label=False),
    "thousands": lambda f: as_csv(with_mass(f, "{:,}".format)),
    "minus sign": lambda f: as_csv(with_mass(f, lambda mass: str(mass).replace("-", "−"))),
}


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
def test_saved_forms_give_the_same_table(way, frame, save):
    assert assert_holds(save(WAYS_TO_SAVE[way](frame)), frame).features == ("mass", "share")


@pytest.mark.parametrize(("title", "separator", "decimal"), [("", ",", "."), ("Run 7\n", ";", ",")])
def test_no_header_loses_no_row(title, separator, decimal, frame, save):
    text = title + as_csv(frame, header=False, sep=separator, decimal=decimal)
    assert assert_holds(save(text), frame).features == ("column 1", "column 2")


@pytest.mark.parametrize("names", [["0", "1", "2"], ["0", "1", "kind"], ["400nm", "410nm", "kind"]])
def test_names_that_look_like_numbers(names, frame, save):
    assert assert_holds(save(frame.set_axis(names, axis=1)), frame).features == tuple(names[:2])


def test_header_option_settles_a_row_of_numbers(frame, load):
    prepared = load(frame.set_axis(["2019", "2020", "7"], axis=1), header=True)
    assert (prepared.features, prepared.rows) == (("2019", "2020"), 60)


def test_a_class_may_be_called_total(frame, load):
    assert load(frame[["kind", "mass"]].replace("poor", "Total"), label=1).class_counts == (30, 30)


def test_table_of_words_only(load):
    rows = [f"{colour},{size},{kind}" for colour in "rgb" for size in "SML" for kind in ("yes", "no")] * 2
    assert load("\n".join(rows)).rows == load("\n".join(["colour,size,kind", *rows])).rows == 36


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(encoding, frame, save):
    frame = frame.rename(columns={"mass": "Größe °C"}).replace("good", "été")
    assert assert_holds(save(as_csv(frame).encode(encoding)), frame).features[0] == "Größe °C"
    assert read_text(save('x="×"\r\n'.encode(encoding))) == 'x="×"\n'


def test_other_code_pages_are_mentioned_and_can_be_named(frame, load):
    content = as_csv(frame.replace("good", "да")).encode("cp1251")
    assert any("--encoding" in note for note in load(content).notes)
    assert load(content, encoding="cp1251").classes == ("poor", "да")
    with pytest.raises(InputError, match="Unknown encoding"):
        load(content, encoding="russian")


def test_unclear_decimal_mark_is_asked_for(load):
    text = "a;kind\n" + "".join(f"{row + 1},{100 + row};{row % 2}\n" for row in range(30))
    with pytest.raises(InputError, match=r"'1,100' on line 2 .*--decimal"):
        load(text)
    assert load(text, decimal=",", split="ordered").train.X[0, 0] == 1.1
    assert load(text, decimal=".", split="ordered", features="a").train.X[0, 0] == 1100


def test_workbook_with_a_notes_sheet_and_margins(frame, tmp_path):
    path = tmp_path / "book.XLSX"
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        pd.DataFrame({"About": ["Weighed in May"]}).to_excel(book, sheet_name="notes", index=False)
        frame.to_excel(book, sheet_name="all", index=False, startrow=2, startcol=1)
        frame[:30].to_excel(book, sheet_name="half", index=False)
    assert "Read the sheet 'all'; --sheet chooses another." in assert_holds(path, frame).notes
    assert prepare(DataOptions(data=str(path), sheet="half")).rows == 30
    with pytest.raises(InputError, match="notes, all, half"):
        prepare(DataOptions(data=str(path), sheet="other"))


def test_numpy_files(frame, tmp_path):
    X, y = frame[["mass", "share"]].to_numpy(), np.arange(60) % 2
    np.save(tmp_path / "matrix.npy", np.column_stack([X, y]))
    assert_holds(tmp_path / "matrix.npy", frame.assign(kind=y))
    np.savez(tmp_path / "pair.npz", y=frame.kind.to_numpy(str), X=X)
    assert_holds(tmp_path / "pair.npz", frame)
    np.save(tmp_path / "records.npy", frame.to_records(index=False, column_dtypes={"kind": "U4"}))
    assert assert_holds(tmp_path / "records.npy", frame).features == ("mass", "share")
    np.save(tmp_path / "pickled.npy", frame.to_numpy())
    with pytest.raises(InputError, match="object arrays"):
        prepare(DataOptions(data=str(tmp_path / "pickled.npy")))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "a,b,kind\n", "no rows"),
        ("a.csv", "a,b,kind\n" + "1,2,x\n" * 9 + "1,x\n", "Line 11 has 2 cells"),
        ("a.csv", "a,b,kind\n" + "1,2,x\n" * 9 + "1,2,5,x\n", "Line 11 has 4 cells"),
        ("a.csv", "a,b,kind\n" + "1,2,x\n" * 9 + '1,2,"x\n' + "1,2,y\n" * 9, "close its quote"),
        ("a.csv", b"\x89PNG\0\0\0", "not text"),
        ("a.xlsx", "a,b\n", "not an Excel workbook"),
        ("a.npy", "a,b\n", "not a NumPy file"),
        ("a.xls", "", "save a.xls as CSV"),
    ],
)
def test_broken_files(name, content, message, save):
    with pytest.raises(InputError, match=message):
        prepare(DataOptions(data=save(content, name)))


def test_missing_file_and_misspelt_built_in(tmp_path):
    with pytest.raises(InputError, match="There is no file"):
        prepare(DataOptions(data=str(tmp_path / "gone.csv")))
    with pytest.raises(InputError, match="one of moons"):
        prepare(DataOptions(data="mons"))


def test_size_limits(frame, load, monkeypatch):
    with pytest.raises(InputError, match="with 10,001, is over the limit of 10,000 columns"):
        load("1," * 10_000 + "1")
    for most in (150, 179):
        monkeypatch.setattr(limits, "TABLE_CELLS", limits.TABLE_CELLS._replace(most=most))
        with pytest.raises(InputError, match=f"limit of {most} cells"):
            load(frame)
    monkeypatch.setattr(limits, "TABLE_CELLS", limits.TABLE_CELLS._replace(most=180))
    assert load(frame.to_csv(index=False) + "Total,1,\n,,\n").rows == 60
    monkeypatch.setattr(limits, "TABLE_MEGABYTES", limits.TABLE_MEGABYTES._replace(most=0))
    with pytest.raises(InputError, match="limit of 0 MB"):
        load(frame)
