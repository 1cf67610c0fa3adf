"""The cases of --named run, or the run says why not."""

from pathlib import Path

import pytest
from support import bagcheck, findings_of, read_json, report_of, sample_faults, write_json

from schemas import violations

FLAGS = ["--backend", "mine.json", "--named", "own", "--cases", "10", "--source", "generated"]
BAG = {"op": "embedding_bag", "input": [[0]], "weight": {"values": [[-1]], "requires_grad": False}}


def project(unsupported, **cases):
    profile = {"name": "mine", "device": "sample", "plugin": "libbagcheck_sample.so"}
    capabilities = {"sparse_gradient": "dense", "unsupported": ["transform", "steps", unsupported]}
    write_json("mine.json", profile | {"size": "small", "capabilities": capabilities})
    Path("own").mkdir(exist_ok=True)
    for name, fields in cases.items():
        write_json(f"own/{name}.json", BAG | fields)


def test_an_excluded_case_is_named_with_the_reason():
    project("mode=max", kept={}, first={"mode": "max"}, second={"mode": "max", "input": [[0, 0]]})
    for command in (["run"], ["golden", "record", "--out", "golden.json"]):
        printed = bagcheck(*command, *FLAGS).stdout
        assert "not judged, as the profile excludes mode=max: first, second" in printed


@pytest.mark.parametrize("command", [["run"], ["golden", "record", "--out", "golden.json"]])
def test_a_run_that_judges_none_is_an_error(command):
    project("mode=max", first={"mode": "max"})
    assert "of --named" in bagcheck(*command, *FLAGS, exits=3).stderr


@pytest.mark.parametrize(("other_mode", "exits"), [("max", 3), ("sum", 0)])
def test_in_shards_the_merge_decides(other_mode, exits):
    project("mode=max", a={"mode": "max"}, b={"mode": other_mode, "input": [[0, 0]]})
    for shard in "123":
        report = report_of("run", *FLAGS, "--shard", f"{shard}/3", path=f"{shard}.json")
        assert violations("report", report) == []
    bagcheck("merge", "1.json", "2.json", "3.json", exits=exits)


def test_the_thread_count_alone_excludes_no_case():
    project("threads>2", threaded={"mode": "max", "threads": 64})
    fault = sample_faults("max-starts-from-zero")
    report = report_of("run", *FLAGS, "--only", "mode=max", env=fault, exits=1)
    assert "threaded" in findings_of(report)[0]["named_cases"]
    (backend,) = read_json("report.json")["backends"]
    assert any("fewer threads" in notice for notice in backend["notices"])
