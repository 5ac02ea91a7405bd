"""The manual holds together: what it links to or names is there, and the README lists each page."""

import re
from pathlib import Path

from support.product import CHECKOUT
from support.shipped import source_files

PAGES = sorted((CHECKOUT / "docs").glob("*.md"))
README = CHECKOUT / "README.md"


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """Those that GitHub makes of the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    return re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_link_leads_to_a_file_and_a_heading():
    found = [(page, link) for page in (README, *PAGES) for link in links(page)]
    broken = [f"{page.name}: {link}" for page, link in found if not leads_somewhere(page, link)]
    assert found and not broken, "\n".join(broken)


def test_a_broken_link_is_found():
    assert leads_somewhere(README, "docs/testing.md#the-guest")
    assert not leads_somewhere(README, "docs/testing.md#the-host")
    assert not leads_somewhere(README, "docs/absent.md")


def test_the_readme_lists_each_page():
    table = "".join(re.findall(r"^\|.*", README.read_text(), re.M))
    assert set(re.findall(r"\(docs/([\w-]+\.md)\)", table)) == {page.name for page in PAGES}


def test_each_path_that_the_manual_names_is_there():
    pattern = r"`((?:src|standalone|plugin|contrib|tests|docs)/[\w./*-]*)[` ]"
    named = {(p.name, path) for p in (README, *PAGES) for path in re.findall(pattern, prose(p))}
    absent = {(page, path) for page, path in named if not any(CHECKOUT.glob(path.rstrip("/")))}
    assert named and not absent


def test_each_page_that_a_source_or_a_message_names_is_there(host):
    sources = [name for name in source_files(host) if not name.startswith("tests/released/")]
    named = {
        (name, page)
        for name in sources
        if CHECKOUT / name != Path(__file__).resolve()
        for page in re.findall(r"docs/[\w-]+\.md", (CHECKOUT / name).read_text(errors="replace"))
    }
    assert named and not {(name, page) for name, page in named if not (CHECKOUT / page).exists()}
