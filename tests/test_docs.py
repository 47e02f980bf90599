import re
import subprocess
import sys
from pathlib import Path

import pytest

from nelib.core.files import PACKAGE_DIRECTORY, get_bundled_directory
from nelib.experiments.claims import CLAIMS
from nelib.maintain.pages import generate_pages
from nelib.maintain.report import TEST_PATHS

PAGES = [PACKAGE_DIRECTORY.parent / "README.md", *sorted((PACKAGE_DIRECTORY.parent / "docs").rglob("*.md"))]
EXAMPLES = {
    f"{page.stem}-{i}": code
    for page in PAGES
    for i, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
}
# tests/released/test_examples.py runs these.
RELEASED_SOURCES = {
    path.read_text(encoding="utf-8") for path in Path(__file__).parent.glob("released/examples/*")
}


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in EXAMPLES if EXAMPLES[name] not in RELEASED_SOURCES])
def test_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(EXAMPLES[name], {"__name__": "example"})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_exist(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.slow
def test_generated_pages_are_up_to_date():
    assert [path.name for path, content in generate_pages().items() if path.read_bytes() != content] == []


def test_report_cites_existing_tests(pytestconfig):
    paths = re.findall(r"`(.+?)`", " ".join(TEST_PATHS.values()))
    assert [path for path in paths if not (pytestconfig.rootpath / path).exists()] == []


def test_report_contains_every_claim_and_at_least_forty_tested():
    text = (PACKAGE_DIRECTORY.parent / "docs" / "report.md").read_text(encoding="utf-8")
    assert [claim.id for claim in CLAIMS.values() if claim.claim not in text] == []
    assert text.count("nelib study") >= 40


@pytest.mark.slow
def test_site_builds_without_warnings(tmp_path):
    command = ["sphinx", "-q", "-W", "-c", "docs", "-d", tmp_path / "trees", ".", tmp_path / "site"]
    subprocess.run([sys.executable, "-m", *command], cwd=PACKAGE_DIRECTORY.parent, check=True)
    front = (tmp_path / "site" / "index.html").read_text(encoding="utf-8")
    assert all(
        f"chapters/{path.stem}.html" in front for path in get_bundled_directory("chapters").glob("*.ipynb")
    )
