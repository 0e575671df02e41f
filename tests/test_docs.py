import re
import subprocess
import sys

import memd
from tests.support import ROOT
from tools.reference import pages

DOCS = ROOT / "docs"


def test_the_reference_pages_are_current():
    for name, text in pages().items():
        assert (DOCS / name).read_text(encoding="utf-8") == text, "run `make reference`"


def test_the_python_page_lists_the_whole_public_surface():
    page = (DOCS / "python.md").read_text(encoding="utf-8")
    public = [*memd.__all__, *(name for name in vars(memd.Client) if not name.startswith("_"))]
    assert [name for name in public if not re.search(rf"`{name}\b", page)] == []


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *DOCS.glob("*.md")):
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_demo_ends_with_the_correction():
    output = subprocess.check_output([sys.executable, ROOT / "examples" / "two_agents.py"], text=True)
    ending = output.partition("accepts the correction")[2]
    assert "9090" in ending and "8080" not in ending
