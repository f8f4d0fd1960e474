"""Labels, ids, text and missing cells."""

import numpy as np
import pytest

from qkhw.errors import InputError


def said(prepared):
    return " ".join(prepared.notes)


@pytest.mark.parametrize("label", ["kind", "KIND ", "1", 1, -3])
def test_label_by_name_or_position(label, frame, load):
    prepared = load(frame[["kind", "mass", "share"]], label=label)
    assert (prepared.classes, prepared.class_counts) == (("good", "poor"), (30, 30))


@pytest.mark.parametrize("classes", [("-1", "+1"), ("02", "10"), ("+", "-"), ("=1+1", "None"), ("AA", "Aa")])
def test_labels_come_back_as_written(classes, frame, load):
    assert load(frame.assign(kind=list(classes) * 30)).classes == classes


def test_slips_are_merged_and_unusable_rows_dropped(frame, load):
    frame.loc[:3, "kind"] = ["Good.", "", "odd", "NA"]
    prepared = load(frame)
    assert (prepared.rows, prepared.dropped_rows, prepared.class_counts) == (60, 3, (29, 28))
    for part in ("'Good.' as 'good'", "no label: line 3, 5", "'odd' on line 4"):
        assert part in said(prepared)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "mass"}, "looks continuous .* such as 'kind'"),
        ({"label": "knid"}, "no column 'knid'; choose mass, share, kind"),
        ({"label": "good"}, "no column 'good'"),
        ({"label": 0}, "position from 1 to 3"),
        ({"features": "mass,kind"}, "'kind' is the label"),
    ],
)
def test_wrong_columns(options, message, frame, load):
    with pytest.raises(InputError, match=message):
        load(frame, **options)


def test_one_class(frame, load):
    with pytest.raises(InputError, match="only one class, 'good'"):
        load(frame.assign(kind="good"))


def test_ids_constants_and_free_text_are_left_out_aloud(frame, load):
    frame.insert(0, "patientId", np.arange(60) // 3)
    frame.insert(1, "n", np.arange(60)[::-1])
    frame.insert(2, "site", 4)
    frame.insert(3, "remark", [f"seen on day {row} at noon" for row in range(60)])
    prepared = load(frame)
    assert prepared.features == ("mass", "share")
    assert "patientId (row id), n (row id), site (constant), remark (60 different texts)" in said(prepared)
    assert load(frame, features="n, 5").features == ("n", "mass")


def test_unnamed_id_with_repeats(frame, load):
    codes = np.random.default_rng(0).integers(60_000, 9_000_000, 60)
    codes[:4] = codes[-4:]
    frame.insert(0, "income", codes)
    assert load(frame.to_csv(index=False, header=False)).features == ("column 2", "column 3")
    named = load(frame)
    assert named.features[0] == "income"
    assert "Kept income" in said(named)


def test_gaps_are_filled_from_training_rows_only(frame, load):
    frame["share"] = [1.5] * 12 + [2.5] * 8 + [99.5] * 36 + ["?", "", "-", "#DIV/0!"]
    prepared = load(frame, split="ordered")
    assert prepared.test.X[-4:, 1].tolist() == [1.5] * 4
    assert "share (4)" in said(prepared)


def test_text_becomes_flags(frame, load):
    frame.insert(0, "town", ["Oslo", "Bern", "Oslo", "Rome"] * 14 + ["", "Kyiv", "rome", "Bern"])
    frame.insert(1, "sex", ["f", "m", "m"] * 20)
    frame.insert(2, "doors", ["2", "4", "5more"] * 20)
    frame.insert(3, "ok", ["TRUE", "false", "false"] * 20)
    prepared = load(frame, split="ordered", reduction="none")
    assert prepared.features[:8] == (
        *("town=Bern", "town=Oslo", "town=Rome", "sex=m"),
        *("doors=2", "doors=4", "doors=5more", "ok"),
    )
    assert prepared.test.X[-4:, :3].tolist() == [[0, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 0]]
    assert prepared.train.X[:2, [3, 7]].tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize("cell", ["inf", "-Infinity", "1e999", "about 3", "(3.5)", "1_2", "3,5"])
def test_bad_number_names_its_line(cell, frame, load):
    frame = frame.astype(str)
    frame.loc[8, "mass"] = cell
    with pytest.raises(InputError, match=r"Line 10 has .*'mass'"):
        load(frame)
    assert load(frame, features="share").features == ("share",)


def test_numbers_with_units_are_refused_not_dropped(frame, load):
    with pytest.raises(InputError, match=r"Line 2 has .* kg"):
        load(frame.assign(mass=frame.mass.map("{} kg".format)))


def test_a_period_is_no_label_and_other_marks_of_missing_get_a_note(frame, load):
    prepared = load(frame.assign(kind=["0", "1", "0", "1", ".", "-99"] * 10))
    assert prepared.classes == ("-99", "0", "1") and prepared.dropped_rows == 10
    assert "The label '-99' is a class" in said(prepared)
    assert "is a class" not in said(load(frame.assign(kind=["+", "-"] * 30)))


def test_whole_numbers_that_sort_the_classes_are_asked_about_in_front_and_noted_elsewhere(frame, load):
    numbers = np.random.default_rng(0).permutation(500)[:60]
    frame = frame.assign(kind=numbers > 250, X=numbers)
    with pytest.raises(InputError, match=r"'X' gives the label by itself.*--features"):
        load(frame[["X", "mass", "kind"]])
    assert "X (which alone gives the label" in said(load(frame[["mass", "X", "kind"]]))


def test_a_column_of_numbers_that_reads_as_text_shows_why(frame, load):
    wrapped = frame.assign(share=frame.share.map("tensor({})".format))
    assert f"such as 'tensor({frame.share[0]})'" in said(load(wrapped))
