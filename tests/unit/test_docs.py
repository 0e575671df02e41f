import re
from inspect import get_annotations

import pytest

import memd
from memd.integrations import langgraph, vector_store
from tests.support.daemons import ROOT
from tools.reference import generated_files

DOCS = ROOT / "docs"


def test_the_reference_pages_are_current():
    for path, text in generated_files().items():
        assert path.read_text(encoding="utf-8") == text, "run `make reference`"


@pytest.mark.parametrize(
    ("page_name", "module"), [("python.md", memd), ("integrations.md", vector_store), ("integrations.md", langgraph)]
)
def test_the_pages_list_the_whole_public_surface(page_name, module):
    page = (DOCS / "use" / page_name).read_text(encoding="utf-8") + (DOCS / "reference/client.md").read_text()
    classes = [each for each in (getattr(module, name) for name in module.__all__) if isinstance(each, type)]
    members = [name for each in classes for name in (*vars(each), *get_annotations(each)) if not name.startswith("_")]
    public = [*module.__all__, *members]
    assert [name for name in public if not re.search(rf"`{name}\b", page)] == []


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *DOCS.rglob("*.md")):
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_every_page_is_in_the_contents():
    contents = (DOCS / "README.md").read_text(encoding="utf-8")
    assert [page for page in DOCS.glob("*/*.md") if f"({page.relative_to(DOCS)})" not in contents] == []


def test_the_files_that_contributors_are_sent_to_exist():
    for page in (DOCS / "contribute").glob("*.md"):
        for path in re.findall(r"`((?:memd|tests|tools|docs)/[\w./]+)`", page.read_text(encoding="utf-8")):
            assert (ROOT / path).exists(), f"{page.name} names {path}"
