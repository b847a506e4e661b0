"""The docs quote what the code says, and their links lead somewhere."""

import ast
import re
from pathlib import Path

import pytest

from rodsense.cli import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def read(path):
    return path.read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", read(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", read(page)):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (name, anchor)


def test_every_message_in_troubleshooting_is_one_that_the_host_gives():
    trees = (ast.parse(read(path)) for path in (ROOT / "host").rglob("*.py"))
    texts = "\n".join(str(n.value) for tree in trees for n in ast.walk(tree) if isinstance(n, ast.Constant))
    first_cells = re.findall(r"(?m)^\| (`.*?) \|", read(ROOT / "docs" / "troubleshooting.md"))
    quoted = re.findall(r"`(.*?)`", " ".join(first_cells))
    assert len(quoted) > 50 and [words for words in quoted if words not in texts] == []


def test_every_command_and_page_is_listed():
    reference = read(ROOT / "docs" / "commands.md")
    assert [name for group in COMMANDS.values() for name in group if f"`{name}" not in reference] == []
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in read(PAGES[0])] == []
