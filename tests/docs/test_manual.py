"""The manual's links lead somewhere, and the commands that it shows exist."""

import re
from pathlib import Path
from urllib.parse import unquote

import click
import pytest

from quadwatch.cli.app import main

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
CALL = re.compile(r"(?:^|[$|&;('/]|\s)\s*quadwatch ([a-z][^|&;#>)\n]*)", re.MULTILINE)


def name(page):
    return str(page.relative_to(ROOT))


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    prose = re.sub(r"`[^`]*`", "", FENCED.sub("", page.read_text()))
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def unknown_words(text):
    """The commands and options that do not exist, among those in shell blocks and in inline code."""
    blocks = [code.replace("\\\n", " ") for language, code in FENCED.findall(text) if language in ("sh", "console")]
    spans = [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", FENCED.sub("", text))]
    for call in CALL.findall("\n".join([*blocks, *(span for span in spans if span.startswith("quadwatch "))])):
        command, words = main, re.sub(r'"[^"]*"', "TEXT", call).split()
        words = words[1:] if words[0] == "quadwatch" else words  # a container's name comes first
        while isinstance(command, click.Group) and words and re.fullmatch(r"[a-z][a-z-]*", words[0]):
            command = command.get_command(None, words.pop(0))
        if command is None:
            yield call.strip()
            continue
        known = {"--help", *(flag for each in command.params for flag in (*each.opts, *each.secondary_opts))}
        yield from (
            f"{flag} in {call.strip()}" for flag in re.findall(r"(?<![\w-])--[\w-]+", call) if flag not in known
        )


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_every_link_leads_somewhere(page):
    assert list(broken_links(page)) == []


@pytest.mark.parametrize("page", [page for page in PAGES if page.name != "CHANGELOG.md"], ids=name)
def test_every_command_and_option_exists(page):
    assert list(unknown_words(page.read_text())) == []


def test_the_checks_notice_mistakes(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `title`\n[a](#a-title) [b](#other) [c](gone.md) [d](page.md) [e](https://example.org)")
    assert list(broken_links(page)) == ["#other", "gone.md"]
    text = "`quadwatch rn` `quadwatch zones lst`\n```sh\nquadwatch run --broker x \\\n --nope\n```"
    assert [found.split()[0] for found in unknown_words(text)] == ["--nope", "rn", "zones"]
