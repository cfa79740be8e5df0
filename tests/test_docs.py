import re

import pytest
from helpers import ROOT, python

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


SNIPPETS = {f"{p.name} {i}": code for p in PAGES for i, code in enumerate(blocks(p, "python"))}


@pytest.mark.parametrize("name", SNIPPETS)
def test_a_snippet_runs_as_it_stands(name, tmp_path):
    for word, module in [("plot", "matplotlib"), ("dask", "distributed")]:
        if word in SNIPPETS[name]:
            pytest.importorskip(module)
    (tmp_path / "snippet.py").write_text(SNIPPETS[name], "utf-8")
    python(["snippet.py"], cwd=tmp_path, SCHEDULER="")  # asserts that it exits cleanly


def test_the_cython_snippet_is_the_tested_example():
    example = (ROOT / "examples" / "compiled" / "cooling.pyx").read_text()
    assert blocks(ROOT / "docs" / "embedding.md", "cython") == [example]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
