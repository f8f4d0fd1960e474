"""The same table, saved in many ways, gives the same numbers or a message that names the cause."""

import csv
import zipfile

import numpy as np
import pandas as pd
import pytest

from qkhw import limits
from qkhw.data import DataOptions, prepare, read_new_rows, read_text, with_own_test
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
    "sums": lambda f: as_csv(f) + f"{f.mass.sum():.0f},{f.share.sum():.1f},\n",
    "sums named last": lambda f: as_csv(f) + f"{f.mass.sum()},{f.share.sum()},Total\n",
    "statistics": lambda f: as_csv(pd.concat([f, f.describe()]), index=True),
    "mean and deviation": lambda f: as_csv(f) + "Mean,0.5,\nSD,0.3,\n",
    "index that R has read": lambda f: as_csv(
        f.set_axis(np.arange(60) * 7 % 61), index=True, index_label="...1"
    ),
    "dashes for some units": lambda f: as_csv(f).replace("kind\n", "kind\n-,-,\n"),
    "dashes for units": lambda f: as_csv(f).replace("kind\n", "kind\n-,-,-\n"),
    "footer": lambda f: as_csv(f) + "Source: our lab\n",
    "pandas index": lambda f: as_csv(f, index=True),
    "index of joined tables": lambda f: as_csv(f.set_axis([*range(45), *range(15)]), index=True),
    "index of two levels": lambda f: as_csv(f.set_index([np.arange(60) % 2, np.arange(60) // 3]), index=True),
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


@pytest.mark.parametrize("chunk_rows", [7, 60, 61])
def test_a_row_of_sums_gets_no_prediction(chunk_rows, frame, load, save):
    path, told = save(as_csv(frame) + f"{frame.mass.sum()},{frame.share.sum()},\n", "new.csv"), []
    rows = np.vstack(list(read_new_rows(path, load(frame).preprocessor, chunk_rows, tell=told.append)))
    assert (len(rows), told) == (60, ["Skipped as totals: line 62. These get no prediction."])


def test_a_last_row_that_is_only_large_or_zero_is_kept(frame, load):
    centred = frame.assign(mass=frame.mass - frame.mass.mean(), share=0)
    for last in ("1000000,30,good", f"{frame.mass.sum()},0.5,good"):
        assert load(as_csv(frame) + last).rows == 61
    assert load(as_csv(centred) + "0,0,good").rows == 61


def test_whole_numbers_under_dull_names_are_no_index(frame, load):
    counts = frame.assign(mass=np.arange(60) % 7, share=np.arange(60) % 11)
    assert len(load(counts.set_axis(["column 1", "column 2", "kind"], axis=1)).features) == 2


def test_a_repeating_index_changes_no_split(frame, load):
    joined = load(as_csv(frame.set_axis([*range(45), *range(15)]), index=True))
    np.testing.assert_array_equal(joined.train.X, load(frame).train.X)


def test_table_of_words_only(load):
    rows = [f"{colour},{size},{kind}" for colour in "rgb" for size in "SML" for kind in ("yes", "no")] * 2
    assert load("\n".join(rows)).rows == load("\n".join(["colour,size,kind", *rows])).rows == 36


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(encoding, frame, save):
    frame = frame.rename(columns={"mass": "Größe °C"}).replace("good", "été")
    assert assert_holds(save(as_csv(frame).encode(encoding)), frame).features[0] == "Größe °C"
    assert read_text(save('x="×"\r\n'.encode(encoding))) == 'x="×"\n'


def test_an_accent_far_down_decides_the_encoding(save):
    assert read_text(save(("plain\n" * 200_000 + "été").encode("cp1252"))).endswith("\nété")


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


@pytest.mark.parametrize("separator", "\t;")
@pytest.mark.parametrize(("first", "later"), [("7", "8,066"), ("970", "2.170")])
@pytest.mark.parametrize("whole_rows", [10, 450])
def test_an_unclear_mark_below_whole_numbers_is_asked_for(load, separator, first, later, whole_rows):
    cells = [first] * whole_rows + [later, first] * 5
    text = f"a{separator}kind\n" + "".join(f"{cell}{separator}{at % 3}\n" for at, cell in enumerate(cells))
    with pytest.raises(InputError, match=f"'{later}' on line {whole_rows + 2} .*--decimal"):
        load(text)


def test_three_fixed_decimals_are_no_thousands(frame, save):
    frame = frame.assign(mass=np.r_[0, 999, frame.share[2:] * 50 + 1].round(3), share=np.arange(60) % 7)
    written = with_mass(frame, lambda mass: f"{mass:.3f}".removesuffix(".000"))
    prepared = prepare(DataOptions(data=save(as_csv(written, sep="\t")), split="ordered"))
    np.testing.assert_array_equal(prepared.train.X[2:9, 0], frame.mass[2:9])


@pytest.mark.parametrize("pooling", [["max", "mean"] * 30, ["max"] * 30 + ["mean"] * 30])
def test_words_of_statistics_may_be_values(pooling, frame, load, save):
    frame.insert(0, "pooling", pooling)
    prepared = load(frame)
    assert prepared.rows == 60
    assert len(next(read_new_rows(save(frame[29:31], "new.csv"), prepared.preprocessor))) == 2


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


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zip"])
def test_compressed_text(suffix, frame, tmp_path):
    frame = frame.replace("good", "été")
    frame.to_csv(path := tmp_path / f"a.csv{suffix}", index=False, sep=";", decimal=",", encoding="cp1252")
    assert_holds(path, frame)


def test_a_name_may_promise_compression_that_is_not_there(frame, save, tmp_path):
    assert_holds(save(frame, "unpacked.csv.gz"), frame)
    frame.to_parquet(path := tmp_path / "a.parquet.gzip", compression="gzip")
    assert_holds(path, frame)


def test_a_zip_holds_one_table_of_any_kind(frame, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.mkdir("rows")
        archive.writestr("__MACOSX/rows/._a.parquet", "")
        archive.writestr("rows/a.parquet", frame.to_parquet())
    assert_holds(path, frame)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("b.csv", "")
    with pytest.raises(InputError, match=r"holds rows/a\.parquet, b\.csv; unpack it"):
        prepare(DataOptions(data=str(path)))


@pytest.mark.parametrize("kind", ["parquet", "feather"])
def test_typed_columns_give_what_their_csv_gives(kind, frame, save, tmp_path):
    typed = frame.assign(
        patient=[f"p{row // 2}" for row in range(60)],
        town=pd.Categorical(["Oslo", "Bern", "Rome", None, "Oslo"] * 12),
        visits=pd.array([1, None, 4] * 20, "Int64"),
        smokes=pd.array([True, False, None, True, True] * 12, "boolean"),
        ward=pd.array(["a", None, "b"] * 20, "string"),
        day=pd.to_datetime(["2020-01-01", None, "2020-03-01"] * 20),
        seen=pd.date_range("2020", periods=60, freq="7h", tz="UTC"),
        tags=[[row, 1] for row in range(60)],
        dose=np.float32([0.1, 0.2] * 30),
    ).drop(columns="kind")
    typed = typed.set_index("patient")
    getattr(typed, f"to_{kind}")(path := tmp_path / f"a.{kind}")
    found, expected = (
        prepare(DataOptions(data=str(each), reduction="none")) for each in (path, save(typed.to_csv()))
    )
    assert (found.features, found.classes, found.notes) == (expected.features, ("0.1", "0.2"), expected.notes)
    np.testing.assert_array_equal(found.test.X, expected.test.X)
    np.testing.assert_array_equal(found.test.groups, expected.test.groups)

    getattr(frame.set_axis(np.arange(60) ** 2), f"to_{kind}")(path)
    assert_holds(path, frame)


@pytest.mark.parametrize("names", ["X_train y_train X_test y_test", "trainX trainY test_x test_y"])
def test_arrays_that_are_already_split(names, frame, tmp_path):
    X, y, path = frame[["mass", "share"]].to_numpy(), np.arange(60) % 2, str(tmp_path / "split.npz")
    arrays = dict(zip(names.split(), [X[:30], y[:30], X[45:], y[45:]], strict=True))
    np.savez(path, **arrays, X_val=X[30:45], y_val=y[30:45, None], about="May")
    prepared = prepare(DataOptions(data=path))
    assert len(prepared.train) + len(prepared.validation) == 45
    np.testing.assert_array_equal(prepared.test.X, X[45:])
    np.testing.assert_array_equal(prepared.test.y, y[45:])
    np.testing.assert_array_equal(next(read_new_rows(path, prepared.preprocessor)), X[45:])
    assert with_own_test(DataOptions(data=path, test="other.csv")).test == "other.csv"

    np.savez(path, X_train=X, y_train=y, X_test=X[:5])
    assert with_own_test(DataOptions(data=path)).test is None
    np.savez(path, X_train=X, y_train=np.eye(2)[y])
    with pytest.raises(InputError, match=r"y_train in .* has several columns"):
        prepare(DataOptions(data=path))
    np.savez(path, X_train=X, X_test=X)
    with pytest.raises(InputError, match="save X_train, y_train"):
        prepare(DataOptions(data=path))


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
        ("a.xlsx", "a,b\n", "Cannot read a.xlsx as a workbook"),
        ("a.npy", "a,b\n", "Cannot read a.npy as a NumPy file"),
        ("a.parquet", "a,b\n", "Cannot read a.parquet as Parquet"),
        ("a.feather", "", "Cannot read a.feather as Feather"),
        ("a.csv.gz", b"\x1f\x8b\x08", "Cannot read a.csv.gz as a compressed file"),
        ("a.zip", "a,b\n", "Cannot read a.zip as a compressed file"),
        ("a.tar.gz", "", "save a.tar.gz as CSV"),
    ],
)
def test_broken_files(name, content, message, save, caplog):
    with pytest.raises(InputError, match=message):
        prepare(DataOptions(data=save(content, name)))
    assert not caplog.records


def test_missing_file_and_misspelt_built_in(tmp_path):
    with pytest.raises(InputError, match="There is no file"):
        prepare(DataOptions(data=str(tmp_path / "gone.csv")))
    with pytest.raises(InputError, match="one of moons"):
        prepare(DataOptions(data="mons"))


@pytest.mark.parametrize("name", ["a.csv.gz", "a.csv.zip", "a.xlsx", "a.npz", "a.parquet", "a.feather"])
def test_size_limit_holds_for_unpacked_size(name, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "TABLE_MEGABYTES", limits.TABLE_MEGABYTES._replace(most=1))
    rows, path = pd.DataFrame({"remark": [f"{row}{'x' * 20_000}" for row in range(60)]}), tmp_path / name
    savers = {
        ".xlsx": rows.to_excel,
        ".npz": lambda path: np.savez_compressed(path, rows.to_numpy(str)),
        ".parquet": rows.to_parquet,
        ".feather": rows.to_feather,
    }
    savers.get(path.suffix, rows.to_csv)(path)
    with pytest.raises(InputError, match="unpacked, is over the limit of 1 MB"):
        prepare(DataOptions(data=str(path)))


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


@pytest.mark.parametrize("kind", ["parquet", "feather"])
def test_a_named_index_of_shuffled_rows_is_no_feature(tmp_path, kind):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.random(200), "b": rng.random(200), "label": np.arange(200) // 100})
    sample = frame.rename_axis("bottle").sample(80, random_state=0)
    getattr(sample, f"to_{kind}")(path := tmp_path / f"t.{kind}")
    assert list(prepare(DataOptions(data=str(path))).features) == ["a", "b"]
    assert "bottle" in prepare(DataOptions(data=str(path), features="bottle,a")).features
