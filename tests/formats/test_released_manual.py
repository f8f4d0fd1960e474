"""Every example of a released manual still runs, with the names that it shows."""

import re
from pathlib import Path

import pytest

from tests.docs import test_examples
from tests.ibm import test_manual

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
PAGES = [
    pytest.param(page, ROOT / page.relative_to(manual), id=f"{manual.parent.name}-{page.stem}")
    for manual in sorted(HERE.glob("[0-9]*/manual"))
    for page in sorted(manual.rglob("*.md"))
]


def blocks(page):
    return re.findall(r"^```(?:sh|python|console)\n.*?^```", page.read_text("utf-8"), re.M | re.S)


def is_kept(released, today):
    remaining = iter(blocks(today) if today.exists() else ())
    return all(block in remaining for block in blocks(released))


@pytest.mark.parametrize(("released", "today"), PAGES)
@pytest.mark.slow(but="^(?!.*hardware)")
def test_a_released_page_is_in_todays_manual_or_runs(released, today, tmp_path, monkeypatch):
    assert blocks(released)
    for target in re.findall(r"^\$ make (\w+)", released.read_text("utf-8"), re.M):
        assert f"\n{target}:" in (ROOT / "Makefile").read_text()
    if is_kept(released, today):
        return  # the tests of today's manual run it
    test_examples.test_the_examples_of_a_page_run_in_order(released, tmp_path, monkeypatch)
    (tmp_path / "console").mkdir()
    monkeypatch.chdir(tmp_path / "console")
    assert all(run["state"] == "done" for run in test_manual.follow(released))


@pytest.mark.parametrize(
    "block",
    ["sh\nfalse renamed", "python\nassert False, 'renamed'", "console\n$ qkhw renamed"],
    ids=lambda text: text.split()[0],
)
def test_a_dropped_example_that_no_longer_runs_is_noticed(block, tmp_path, monkeypatch):
    (page := tmp_path / "page.md").write_text(f"```{block}\n```\n")
    with pytest.raises(AssertionError, match="renamed"):
        test_a_released_page_is_in_todays_manual_or_runs(page, ROOT / "README.md", tmp_path, monkeypatch)
