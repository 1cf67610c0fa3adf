"""Runs the commands that the README shows."""

import re
import shlex
from pathlib import Path

import pytest
from support import ROOT, bagcheck

pytestmark = pytest.mark.usefixtures("preloaded_torch")

README = (ROOT / "README.md").read_text()
COMMANDS = re.findall(r"^ci/bagcheck (.*?)(?:  # exits (\d))?$", README, re.MULTILINE)


@pytest.mark.parametrize(("command", "exits"), COMMANDS)
def test_a_command_ends_as_shown(command, exits):
    for folder in ("cases", "golden"):
        Path(folder).symlink_to(ROOT / folder)
    done = bagcheck(*shlex.split(command), exits=int(exits or 0))
    if command == COMMANDS[0][0]:
        assert len(done.stdout.splitlines()) <= 12
        assert "100% of option pairs" in done.stdout
    if exits:
        (shown,) = re.findall(r"^  bagcheck repro .*$", README, re.MULTILINE)
        assert shown in done.stdout.splitlines()


def test_every_link_of_the_manual_leads_to_a_file():
    links = [
        page.parent / target
        for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))
        for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    ]
    assert len(links) > 10
    assert [link for link in links if not link.exists()] == []
