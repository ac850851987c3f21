"""The manual's examples run, and its links lead somewhere."""

import re
import shlex

import pytest

from command import pumice
from manual import PAGES, blocks, run_python, write_stand_ins

SLOW = {"getting-started.md", "pytorch.md"}
# test_graph_docs.py and test_ray.py run these.
ELSEWHERE = {"graphs.md", "ray.md"}


@pytest.fixture(autouse=True)
def _among_stand_ins(tmp_path, monkeypatch):
    write_stand_ins(tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.slow] if page in SLOW else [])
        for page in PAGES
        if blocks(page, "python") and page not in ELSEWHERE
    ],
)
def test_python_examples_run(page):
    run_python(page)


def commands():
    """Those of a synopsis, with MODEL in capitals, are not examples."""
    shell = "".join(code for page in PAGES for tag in ("", "sh") for code in blocks(page, tag))
    lines = re.findall(r"^pumice (.*?) *(?:#.*)?$", shell, re.MULTILINE)
    return sorted({line for line in lines if "MODEL" not in line})


@pytest.mark.parametrize(
    "command",
    [
        pytest.param(
            line, marks=[pytest.mark.slow] if line.startswith(("bench", "profile")) else []
        )
        for line in commands()
    ],
)
def test_commands_succeed(command):
    assert pumice(*shlex.split(command)).stdout


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", PAGES[page].read_text(), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = PAGES[page].parent / file if file else PAGES[page]
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
