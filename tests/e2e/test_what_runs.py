"""The user's own code and cases are what runs, with the threads that each case asks for."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support import (
    TORCH_PYTHON,
    bagcheck,
    entry_profile,
    findings_of,
    read_json,
    report_of,
    write_json,
)

pytestmark = pytest.mark.usefixtures("preloaded_torch")

FEW = ("--size", "small", "--cases", 100, "--source", "generated")
PLAIN = {"op": "embedding", "input": [0], "weight": [[1]]}
RIGHT = "from torch.nn.functional import embedding\n"
WRONG = "import torch\ndef embedding(*a, **k): return torch.nn.functional.embedding(*a, **k) + 1\n"


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def program_exits(*arguments):
    program = bagcheck("repro", *arguments, "--emit", "python").stdout
    return subprocess.run([TORCH_PYTHON, "-c", program], check=False).returncode


def test_an_operator_that_the_entry_lacks_is_unsupported():
    report = report_of("run", "--backend", entry_profile("embedding_bag = F.embedding_bag"), *FEW)
    (backend,) = report["backends"]
    assert list(backend["matrix"]["op"]) == ["embedding_bag"]
    assert "does not define embedding" in backend["notices"][0]


def test_an_entry_is_the_file_that_is_named():
    for path in ("a/impl.py", "k/__init__.py"):
        write(path, RIGHT)
    entries = {"b/impl.py": ["a/impl.py"], "k.py": [], "lib/glob.py": []}
    profiles = []
    for number, (entry, imports) in enumerate(entries.items()):
        write(entry, WRONG)
        profile = {"name": entry, "entry": entry, "import": imports}
        profiles += ["--backend", write_json(f"{number}.json", profile)]
    report = report_of("repro", write_json("case.json", PLAIN), *profiles, exits=1)
    assert [backend["counts"]["failed"] for backend in report["backends"]] == [1, 1, 1]
    assert program_exits("case.json", "--backend", "0.json") == 1


@pytest.mark.parametrize("flags", [("--size", "small"), ("--source", "generated")])
def test_every_named_case_runs(flags):
    wide = json.dumps({**PLAIN, "weight": {"shape": [1, 1234], "fill": 1}})
    for path in ("mine/plain.json", "mine/UPPER.JSON", "elsewhere/linked.json"):
        write(path, wide)
    Path("mine/link").symlink_to("../elsewhere")
    Path("mine/loop").symlink_to(".")
    run = ("run", "--backend", "cpu", "--cases", 0, "--named", "mine", "--only", "columns=1234")
    assert report_of(*run, *flags)["backends"][0]["counts"]["passed"] == 3


def test_a_folder_without_cases_is_refused():
    write("mine/notes.txt", "")
    assert "mine: the folder has no .json" in bagcheck("run", "--named", "mine", exits=2).stderr


def test_threads_vary_shrink_and_stay_in_the_reproducer_whatever_the_shell_says():
    profile = entry_profile("""
def embedding(*arguments, **options):
    output = F.embedding(*arguments, **options)
    return output + 1 if torch.get_num_threads() > 1 else output
""")
    run = ("run", "--backend", profile, *FEW)
    report = report_of(*run, env={"OMP_NUM_THREADS": "1", "OMP_THREAD_LIMIT": "1"}, exits=1)
    assert report_of(*run, env={"OMP_NUM_THREADS": "8", "MKL_NUM_THREADS": "8"}, exits=1) == report
    (finding,) = findings_of(report)
    assert (finding["trigger"], finding["case"]["threads"]) == ({"threads": {"above": 1}}, 2)
    assert program_exits("report.json") == 1
    assert program_exits(write_json("one.json", PLAIN), "--backend", profile) == 0


def test_the_native_runner_reaches_the_threaded_kernel():
    run = ("run", "--backend", "cpu", "--strict", "--only", "cpu-threaded-zero-width")
    (finding,) = findings_of(report_of(*run, env={"OMP_THREAD_LIMIT": "1"}, exits=1))
    assert finding["trigger"]["threads"] == {"above": 1}


def test_a_report_replays_from_another_folder():
    here = Path("here").resolve()
    write("here/lib/wrong.py", WRONG)
    write("here/entry.py", "import os\nassert os.environ['WRAPPED']\nfrom wrong import embedding\n")
    launch = {
        "entry": str(here / "entry.py"),
        "python": TORCH_PYTHON,
        "command": ["env", "WRAPPED=1"],
    }
    write_json(
        "here/mine.json", {"name": "mine", **launch, "env": {"PYTHONPATH": str(here / "lib")}}
    )
    command = ("repro", write_json("case.json", PLAIN), "--backend", here / "mine.json")
    stored = report_of(*command, path="here/report.json", exits=1)["backends"][0]["launch"]
    assert '"/' not in json.dumps(stored)
    assert stored["command"] == ["env", "WRAPPED=1"]

    shutil.move("here", "there")
    Path("there/mine.json").unlink()
    replay = ("repro", "there/report.json", "--python", TORCH_PYTHON)
    assert (
        "the profile sets PYTHONPATH" in bagcheck(*replay, exits=2, env={"PYTHONPATH": ""}).stderr
    )
    found = bagcheck(*replay, exits=1, env={"PYTHONPATH": str(Path("there/lib").resolve())})
    assert "mine: wrong-output" in found.stdout
    assert "env WRAPPED=1" in bagcheck(*replay, "--emit", "python").stdout
    assert read_json("there/report.json")["backends"][0]["launch"] == stored
