"""The GitHub Actions template. Its bagcheck steps run in bash here; GitHub itself never runs."""

import os
import re
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest
from support import BAGCHECK, ROOT, sample_faults, write_json

WORKFLOW = ROOT / "ci/github-workflow.yml"


def step(name, **env):
    pattern = rf"- name: {name}\n(?: {{8}}.*\n)*? {{8}}run: \|\n((?: {{10}}.*\n)+)"
    script = textwrap.dedent(re.search(pattern, WORKFLOW.read_text())[1])
    env = {**os.environ, "PATH": f"{BAGCHECK.parent}:{os.defpath}", **env}
    bash = ["bash", "-eo", "pipefail", "-c", script]
    return subprocess.run(bash, env=env, timeout=300, check=False).returncode


def run_and_merge(shards=("1", "2"), **env):
    profile = {"name": "mine", "device": "sample", "plugin": "libbagcheck_sample.so"}
    profile |= {"cases": 100, "size": "small", "capabilities": {"sparse_gradient": "dense"}}
    write_json("mine.json", profile)
    for shard in shards:
        assert step("Run the shard", PROFILE="mine.json", SHARD=shard, SHARDS="2", **env) == 0
    return step("Merge the shards", GITHUB_STEP_SUMMARY="summary.md")


def push_to_main():
    Path("main").mkdir(exist_ok=True)
    shutil.copy("report.json", "main")


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_passes_actionlint():
    subprocess.run(["actionlint", WORKFLOW], timeout=300, check=True)


def test_the_gate_fails_on_a_finding_unless_main_has_it():
    assert run_and_merge() == 0
    assert step("Fail on what is new") == 0
    push_to_main()

    assert run_and_merge(**sample_faults("max-starts-from-zero")) == 0
    assert "wrong-output" in Path("summary.md").read_text()
    assert step("Fail on what is new") == 1
    push_to_main()
    assert step("Fail on what is new") == 0
    shutil.rmtree("main")
    assert step("Fail on what is new") == 1


def test_a_missing_shard_fails_the_gate():
    assert run_and_merge(shards=["1"]) != 0
    assert not Path("report.json").exists()
