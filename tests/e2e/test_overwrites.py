"""No output replaces an input or another output."""

import subprocess
from pathlib import Path

import pytest
from support import BAGCHECK, bagcheck, write_json

pytestmark = pytest.mark.usefixtures("preloaded_torch")

RUN = ("run", "--backend", "mine.json", "--named", "cases", "--cases", "5", "--source", "generated")


@pytest.fixture(autouse=True)
def files(in_empty_folder):
    Path("cases").mkdir()
    write_json("cases/one.json", {"op": "embedding", "input": [0], "weight": [[1]]})
    write_json("mine.json", {"name": "mine", "expectations": write_json("known.json", [])})
    write_json("python.json", {"name": "python", "entry": "entry"})
    Path("entry.py").write_text("")
    bagcheck(*RUN, "--report", "main.json")
    Path("link.json").symlink_to("main.json")
    Path("same.json").hardlink_to("main.json")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        (*RUN, "--baseline", "main.json", "--report", "./main.json"),
        (*RUN, "--baseline", "main.json", "--html", "link.json"),
        (*RUN, "--baseline", "same.json", "--junit", "main.json"),
        (*RUN, "--report", "mine.json"),
        (*RUN, "--report", "known.json"),
        (*RUN, "--report", "cases/one.json"),
        (*RUN, "--report", "new", "--junit", "cases/../new"),
        ("run", "--backend", "python.json", "--markdown", "entry.py"),
        ("merge", "main.json", "--report", "main.json"),
        ("merge", "main.json", "--baseline", "link.json", "--report", "same.json"),
        ("expect", "main.json", "--out", "main.json"),
        ("repro", "cases/one.json", "--report", "cases/one.json"),
        ("golden", "record", "--backend", "mine.json", "--out", "mine.json"),
    ],
)
def test_it_is_refused_before_the_run(command):
    before = contents()
    done = bagcheck(*command, exits=2)
    assert "cannot replace" in done.stderr or "two report formats" in done.stderr
    assert (contents(), done.stdout) == (before, "")


@pytest.mark.parametrize(("path", "exits"), [("/dev/stdout", 0), ("/dev/fd/1", 0), ("log", 2)])
def test_a_log_is_added_to_and_never_replaced(path, exits):
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        done = subprocess.run([BAGCHECK, *RUN, "--markdown", path], stdout=log, check=False)
    assert done.returncode == exits
    text = Path("log").read_text()
    assert text.startswith("earlier\n")
    assert ("## bagcheck" in text and "PASS: 0 findings" in text) == (exits == 0)
