"""Runs the commands that the README and the tutorial show."""

import re
import shlex
import shutil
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


def test_the_tutorial_leads_from_a_finding_to_a_green_gate():
    kernel = Path(shutil.copy(ROOT / "examples/tutorial/kernel.py", "."))
    tutorial = (ROOT / "docs/tutorial.md").read_text()
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", tutorial, re.MULTILINE | re.DOTALL):
        if language == "python" and block.startswith(" "):
            kernel.write_text(kernel.read_text().replace("    return ", block + "    return "))
        elif language == "console":
            command, *shown = block.splitlines()
            arguments = shlex.split(command)[2:] + ["--cases", "2000"] * (" run " in command)
            printed = bagcheck(*arguments, exits=int("wrong" in block)).stdout
            assert [line for line in shown if line not in printed] == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_every_link_of_the_manual_leads_to_a_file_and_a_heading():
    links = [
        (page.parent / (target or page.name), anchor)
        for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("harness/*/*.md"))
        for target, anchor in re.findall(r"\]\(([^)#:]*)#?([\w-]*)\)", page.read_text())
    ]
    assert len(links) > 10
    assert [file for file, _ in links if not file.exists()] == []
    assert [(file, to) for file, to in links if to and to not in anchors_of(file)] == []
