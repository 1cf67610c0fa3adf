"""The GitHub Actions template. Its steps run in bash here, with a stand-in for gh."""

import os
import re
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest
from support import BAGCHECK, ROOT, bagcheck, findings_of, read_json, sample_faults, write_json

pytestmark = pytest.mark.usefixtures("preloaded_torch")

WORKFLOW = ROOT / "ci/github-workflow.yml"
FAULT = sample_faults("max-starts-from-zero")
PYTHON_CALLS = ("call!=function", "transform")
# The folder "stored" is the artifact of main's last run, if there has been one.
GH = """#!/bin/sh
case "$2" in
  list) if [ -d stored ]; then echo 7; fi ;;
  download) [ "$3" = 7 ] && cp stored/report.json "$7" ;;
esac
"""


def step(name, **env):
    pattern = rf" name: {name}\n(?: {{8}}.*\n)*? {{8}}run: \|\n((?: {{10}}.*\n)+)"
    script = textwrap.dedent(re.search(pattern, WORKFLOW.read_text())[1])
    env = {**os.environ, "PATH": f"{Path.cwd()}:{BAGCHECK.parent}:{os.defpath}", **env}
    bash = ["bash", "-eo", "pipefail", "-c", script]
    return subprocess.run(bash, env=env, timeout=300, check=False).returncode


def workflow(event, env=None, shards=("1", "2"), unsupported=(), allow="false"):
    """The exit code of the gate, and the headline of its summary."""
    for old in (*Path().glob("shard-*.json"), Path("report.json")):
        old.unlink(missing_ok=True)
    shutil.rmtree("main", ignore_errors=True)
    Path("summary.md").write_text("")
    Path("gh").write_text(GH)
    Path("gh").chmod(0o755)
    profile = {"name": "mine", "device": "sample", "plugin": "libbagcheck_sample.so"}
    # Modules would start a Python runner in each run.
    capabilities = {"sparse_gradient": "dense", "unsupported": [*PYTHON_CALLS, *unsupported]}
    write_json("mine.json", profile | {"cases": 100, "size": "small", "capabilities": capabilities})
    assert step("Fetch the report of main") == 0
    for shard in shards:
        assert step("Run the shard", PROFILE="mine.json", SHARD=shard, SHARDS="2", **env or {}) == 0
    github = {"GITHUB_STEP_SUMMARY": "summary.md", "GITHUB_EVENT_NAME": event}
    status = step("Judge the shards", ALLOW_LOST=allow, **github)
    if event != "pull_request" and status == 0:
        Path("stored").mkdir(exist_ok=True)
        shutil.copy("report.json", "stored")
    return status, Path("summary.md").read_text().partition("\n")[0].rpartition(" ")[2]


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_passes_actionlint():
    subprocess.run(["actionlint", WORKFLOW], timeout=300, check=True)


def test_the_cache_key_holds_the_system():
    assert step("Name the system", GITHUB_OUTPUT="outputs") == 0
    assert re.fullmatch(r"release=\w+-.*\n", Path("outputs").read_text())
    assert re.search(r"key: .*runner\.os.*steps\.system\.outputs\.release", WORKFLOW.read_text())


def test_a_pull_request_fails_on_a_finding_unless_main_has_it():
    assert workflow("pull_request", FAULT) == (1, "FAIL")
    assert workflow("push") == (0, "PASS")
    assert workflow("pull_request", FAULT) == (1, "FAIL")
    assert any(
        each["new"] for shard in "12" for each in findings_of(read_json(f"shard-{shard}.json"))
    )
    # A regression that lands on main is no baseline until someone accepts it.
    assert workflow("push", FAULT) == (1, "FAIL")
    assert workflow("pull_request", FAULT) == (1, "FAIL")
    assert workflow("workflow_dispatch", FAULT)[0] == 0
    assert workflow("pull_request", FAULT) == (0, "PASS")


def test_only_the_very_first_push_is_accepted_as_it_is():
    assert workflow("push", FAULT)[0] == 0
    assert workflow("push", FAULT) == (0, "PASS")
    # As when the artifact has expired.
    Path("stored/report.json").unlink()
    assert workflow("push", FAULT) == (1, "FAIL")


def test_the_speed_is_compared_with_main_if_that_has_the_profile():
    Path("bagcheck").write_text('#!/bin/sh\necho "$@" >arguments\n')
    Path("bagcheck").chmod(0o755)
    github = {"PROFILE": "mine.json", "GITHUB_STEP_SUMMARY": "summary.md"}
    assert step("Compare the speed with main", **github) == 0
    assert "--against" not in Path("arguments").read_text()
    Path("old").mkdir()
    Path("old/mine.json").touch()
    assert step("Compare the speed with main", **github) == 0
    arguments = Path("arguments").read_text().split()
    assert "old/mine.json" in arguments
    assert "new/mine.json" in bagcheck(*arguments, exits=2).stderr


def test_lost_coverage_needs_the_label():
    assert workflow("push") == (0, "PASS")
    assert workflow("pull_request", unsupported=["mode=max"]) == (1, "FAIL")
    assert workflow("pull_request", unsupported=["mode=max"], allow="true") == (0, "PASS")


@pytest.mark.parametrize("event", ["push", "pull_request"])
def test_a_missing_shard_fails_the_gate(event):
    assert workflow(event, shards=["1"])[0] == 2
    assert not Path("report.json").exists()
