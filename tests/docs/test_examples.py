"""The manual's examples and links. Commands that need an IBM account are run in tests/ibm."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
IN_FULL = ("README",)
CONTINUES = {"writing": "first-run"}
BRIEF_COMMAND = f'qkhw() {{ python -P {shlex.quote(str(ROOT / "tests" / "brief.py"))} "$@"; }}\n'


def examples(page):
    """With those of any page that it continues, since it needs their files."""
    earlier = examples(page.with_stem(CONTINUES[page.stem])) if page.stem in CONTINUES else []
    return earlier + re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if examples(page) and page.stem not in CONTINUES.values()],
    ids=lambda page: page.stem,
)
@pytest.mark.slow(but="README|data")
def test_the_examples_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("QKHW_STORE")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for folder in ("jobs", "calibration"):
        shutil.copytree(ROOT / folder, folder)
    names = {"__name__": "__main__"}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
            continue
        script = code if page.stem in IN_FULL else BRIEF_COMMAND + code
        ended = subprocess.run(["bash", "-euo", "pipefail", "-c", script], capture_output=True, text=True)
        assert ended.returncode == 0, code + ended.stderr


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)$", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
