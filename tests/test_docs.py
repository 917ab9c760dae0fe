"""The manual's links lead somewhere, and its reference of settings matches the dataclasses."""

import re

import pytest

from docs import generate_settings
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    """Return a page without its code blocks, whose comments look like headings."""
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_pictures_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)(\S+?)\)", prose(page))
    assert links
    for link in links:
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def settings():
    groups = generate_settings.settings_by_heading().items()
    return {(heading, setting.key) for heading, group in groups for setting in group}


def explained():
    groups = generate_settings.read_meanings().items()
    return {(heading, key) for heading, group in groups for key, text in group.items() if text}


def test_every_setting_has_a_meaning():
    assert ("cloze", "model.kind") in settings()
    assert settings() - explained() == set(), "add these to docs/settings.yaml"


def test_every_meaning_has_a_setting():
    assert ("cloze", "model.kind") in explained()
    assert explained() - settings() == set(), "remove these from docs/settings.yaml"


def test_the_settings_page_is_current():
    page = generate_settings.PAGE.read_text(encoding="utf-8")
    assert page == generate_settings.render(), "run `python -m docs.generate_settings`"
    assert generate_settings.SETTING_KEYS.read_text() == generate_settings.render_keys()
