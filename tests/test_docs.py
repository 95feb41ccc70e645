"""The manual is run: every Python block, and every `sh` block of the README and the tutorial."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_block_runs(page, errscope, customers):
    customers().rename({"churn": "Churn"}).write_csv("churn.csv")
    customers(20, seed=1).drop("churn").write_csv("new.csv")
    names = {}
    for language, block in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(block, page.name, "exec"), names)
        elif page.name in ("README.md", "tutorial.md"):
            for program, *words in (
                shlex.split(line, comments=True) for line in block.splitlines()
            ):
                if program == "errscope":
                    assert errscope(shlex.join(words)).code == 0
                else:  # installing needs a package index, so the CI script runs these
                    assert " ".join([program, *words]) in (ROOT / ".ci" / "run").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = BLOCK.sub("", page.read_text())
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
