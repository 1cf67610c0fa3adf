"""Files that release 0.1.0 wrote give the verdicts that they gave then."""

import shutil

import pytest
from support import ROOT, bagcheck, findings_of, read_json, report_of, write_json

from schemas import violations

pytestmark = pytest.mark.usefixtures("preloaded_torch")

CASES = ("--size", "small", "--cases", 600, "--source", "generated")
RUN = ("run", "--backend", "mine.json", *CASES)
MORE = {"MORE": "max"}


@pytest.fixture(autouse=True)
def released(in_empty_folder):
    shutil.copytree(ROOT / "tests/data/released-0.1.0", ".", dirs_exist_ok=True)


def test_they_meet_todays_schemas():
    for kind in ("report", "expectations", "golden"):
        assert violations(kind, read_json(f"{kind}.json")) == []


def test_a_baseline_is_matched_by_finding_where_two_old_ones_are_now_one():
    assert len(findings_of(read_json("report.json"))) == 2
    report = report_of(*RUN, "--baseline", "report.json", path="now.json")
    assert [finding["new"] for finding in findings_of(report)] == [False]
    assert "fixed" not in report["backends"][0]
    bagcheck("diff", "report.json", "now.json")
    bagcheck(*RUN, "--baseline", "report.json", env=MORE, exits=1)


@pytest.mark.parametrize("excluded", ["mode=max", "mode=max,dtype=float32"])
def test_a_baseline_still_shows_lost_coverage(excluded):
    profile = {**read_json("mine.json"), "capabilities": {"unsupported": excluded}}
    write_json("mine.json", profile)
    assert "LOST " in bagcheck(*RUN, "--baseline", "report.json", exits=1).stdout


def test_expectations_excuse_their_fault_and_no_other():
    bagcheck("run", "--backend", "expecting.json", *CASES)
    bagcheck("run", "--backend", "expecting.json", *CASES, env=MORE, exits=1)


def test_a_golden_file_passes_although_the_entry_lacks_an_operator():
    check = ("golden", "check", "--golden", "golden.json", "--backend", "mine.json")
    assert "does not define embedding" in bagcheck(*check).stdout
    bagcheck(*check, env=MORE, exits=1)


def test_reports_merge_compare_draft_and_replay():
    assert (
        len(findings_of(report_of("merge", "shard-1.json", "shard-2.json", path="m", exits=1))) == 1
    )
    assert "2 unchanged" in bagcheck("diff", "report.json", "report.json").stdout
    assert "Added 2 expectations" in bagcheck("expect", "report.json", "--out", "new.json").stdout
    bagcheck("repro", "report.json", exits=1)
