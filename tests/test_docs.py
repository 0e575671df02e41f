import re
from inspect import get_annotations

import pytest

import memd
from memd.integrations import langgraph, vector_store
from tests.support import ROOT
from tools.reference import pages

DOCS = ROOT / "docs"


def test_the_reference_pages_are_current():
    for name, text in pages().items():
        assert (DOCS / name).read_text(encoding="utf-8") == text, "run `make reference`"


@pytest.mark.parametrize(
    ("page_name", "module"), [("python.md", memd), ("integrations.md", vector_store), ("integrations.md", langgraph)]
)
def test_the_pages_list_the_whole_public_surface(page_name, module):
    page = (DOCS / page_name).read_text(encoding="utf-8")
    classes = [each for each in (getattr(module, name) for name in module.__all__) if isinstance(each, type)]
    members = [name for each in classes for name in (*vars(each), *get_annotations(each)) if not name.startswith("_")]
    public = [*module.__all__, *members]
    assert [name for name in public if not re.search(rf"`{name}\b", page)] == []


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *DOCS.glob("*.md")):
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
