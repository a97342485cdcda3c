"""The manual's links lead somewhere, and its commands are ones that the command line takes."""

import re
import shlex
from pathlib import Path

import pytest

from masklab.campaigns.cli import parser
from masklab.campaigns.definition.campaign import builtin_campaigns

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def links(page):
    return [link for link in re.findall(r"]\(([^)\s]+)\)", prose(page)) if "://" not in link]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for link in links(page):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {ROOT / link for link in links(PAGES[0])}


@each_page
def test_commands_parse_and_name_campaigns_that_exist(page):
    scripts = [code for language, code in BLOCK.findall(page.read_text("utf-8")) if language == "sh"]
    for line in re.findall(r"^masklab ([^&|;>\n]*)", "".join(scripts), re.MULTILINE):
        campaign = vars(parser().parse_args(shlex.split(line, comments=True))).get("campaign")
        assert not campaign or campaign.endswith(".toml") or campaign in builtin_campaigns(), line
