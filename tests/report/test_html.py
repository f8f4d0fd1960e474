import os
import shutil
import tomllib
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import sync_playwright
from scipy.spatial.distance import pdist

from qkhw.devices import load_device
from qkhw.maps import ROTATIONS, Angle, FeatureMap, Gate
from qkhw.options import RunSpec
from qkhw.report.figures import grams
from qkhw.report.figures.diagram import diagram
from qkhw.report.figures.lattice import positions
from qkhw.report.figures.style import rendered
from qkhw.report.html import write_report
from qkhw.report.html.page import render
from qkhw.tasks import KnownRows

EVERY_SECTION = [
    "accuracy",
    "classes",
    "boundary",
    "quantum",
    "circuit",
    "search",
    "gram",
    "chip",
    "budget",
    "data",
    "repeat",
]


@pytest.fixture(scope="module")
def report(hostile_run, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_report(hostile_run, path)
    return path


def parsed(path):
    return BeautifulSoup(Path(path).read_text(encoding="utf-8"), "html.parser")


def sections(page):
    return [section["id"] for section in page.select("section")]


def test_the_report_tells_the_run(hostile_run, report):
    page = parsed(report)
    assert sections(page) == EVERY_SECTION
    assert page.select_one(".lead b").text == f"{hostile_run.result['test']['balanced_accuracy']:.1%}"
    assert page.select_one(".badge").text == "simulated device"
    assert "The cap was 3,600.0 s" in page.select_one("#budget").text
    assert len(page.select(".circuit")) == 2
    assert (
        RunSpec.model_validate(tomllib.loads(page.pre.text)).model_dump()
        == hostile_run.inputs.spec.model_dump()
    )


def test_names_stay_text(hostile_run, report):
    page, data = parsed(report), hostile_run.inputs.data
    assert not page.select("script, img")
    drawn = [text.text for text in page.select("#boundary svg text")]
    for name in data.classes:
        assert name in drawn and name in page.select_one("#classes table").text
    assert {"<script>alert(1)</script>", "=$x$ {{ 7*7 }}"} <= set(drawn)
    assert [code.text for code in page.select_one(".inputs").select("code")] == list(data.features)


def test_a_browser_shows_it_without_errors_or_requests(report):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and "CI" not in os.environ:
        pytest.skip("there is no chromium on PATH")
    assert chromium, "CI needs chromium on PATH"
    complaints, requests = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"]).new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda complaint: complaints.append(complaint))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report.as_uri())
        assert page.locator("#boundary").get_by_text("<script>alert(1)</script>").is_visible()
        for section in ("accuracy", "classes", "quantum", "boundary", "circuit", "search", "gram", "chip"):
            assert page.locator(f"#{section} svg").first.bounding_box()["height"] > 30
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]


def test_an_exact_run_of_a_fixed_map_has_no_device_or_search(qkhw):
    options = ("--backend", "exact", "--feature-map", "zz", "--train", 10, "--validation", 10, "--json")
    run_id = qkhw("run", "adhoc3", *options)["run_id"]
    path = Path(f"qkhw-{run_id}.html")
    assert qkhw("report").stdout == f"{path}\n"
    first = path.read_bytes()
    qkhw("report", run_id)
    assert path.read_bytes() == first
    assert sections(parsed(path)) == ["accuracy", "classes", "quantum", "circuit", "gram", "data", "repeat"]


def test_hardware_without_an_exact_matrix(hostile_run, monkeypatch):
    result = hostile_run.result | {"backend": hostile_run.result["backend"] | {"simulated": False}}
    monkeypatch.setattr("qkhw.search.Candidate.can_simulate", False)
    page = BeautifulSoup(render(replace(hostile_run, result=result)), "html.parser")
    assert page.select_one(".badge").text == "measured on hardware"
    assert "out of the exact simulators' reach" in page.select_one("#gram").text
    assert "Nothing was billed" not in page.text


def test_thousands_of_rows_make_a_small_picture():
    rng = np.random.default_rng(0)
    matrices = {
        name: rng.random((2000, 2000), np.float32) for name in ("exact", "raw", "mitigated", "repaired")
    }
    known = KnownRows(rng.random((2000, 1)), np.arange(2000) % 2, 1000)
    assert len(rendered(lambda: grams.pictured(matrices, ["a", "b"], known), "svg")) < 2_000_000


def test_gram_errors_leave_out_the_diagonal():
    raw = np.array([[0.5, 0.3], [0.3, 0.5]])
    matrices = {"exact": np.array([[1, 0.4], [0.4, 1]]), "raw": raw, "mitigated": 2 * raw, "repaired": raw}
    assert grams.errors(matrices)["raw"] == pytest.approx({"rms": 0.1, "mean": -0.1, "largest": 0.1})


def test_a_deep_circuit_folds_and_no_gates_collide():
    long_angle = sum((Angle.feature(i) * Angle.feature(i + 1) * -1e-5 for i in range(12)), Angle.constant(1))
    gates = [
        Gate(name, (turn % 4, (turn + 2) % 4)[: len(name) - 1], long_angle if turn % 2 else Angle.feature(0))
        for turn, name in enumerate(ROTATIONS * 40)
    ]
    drawing = diagram(FeatureMap(4, 13, tuple(gates)))
    assert sum(map(len, drawing.rows)) + drawing.left_out == len(gates)
    assert len(drawing.rows) > 1 and drawing.width <= 940
    for row in drawing.rows:
        for (x, one), (other_x, other) in combinations(row, 2):
            mine, theirs = one.gate.qubits, other.gate.qubits
            if max(min(mine), min(theirs)) <= min(max(mine), max(theirs)):
                assert abs(x - other_x) >= (one.width + other.width) / 2


@pytest.mark.parametrize(
    ("name", "slack"),
    [
        ("fake_fez", 0),
        ("fake_brisbane", 0),
        ("fake_torino", 0),
        ("fake_nighthawk", 0),
        ("fake_kolkata", 0.45),
    ],
)
def test_chips_are_laid_out_as_lattices(name, slack):
    device = load_device(name)
    edges = {tuple(sorted(coupler.qubits)) for coupler in device.couplers}
    places = positions(len(device.qubits), edges)
    assert all(abs(np.linalg.norm(places[a] - places[b]) - 1) <= slack for a, b in edges)
    assert pdist(places).min() >= 1 - slack
