"""Files that release 0.2.0 wrote give the verdicts that they gave then."""

import shutil
from pathlib import Path

import pytest
from support import ROOT, bagcheck, findings_of, read_json, report_of, write_json

from schemas import violations

pytestmark = pytest.mark.usefixtures("preloaded_torch")

CASES = ("--size", "small", "--cases", 400, "--source", "generated")
# The known bug is in mean mode too, so only the outcomes of single cases tell this one from it.
MORE = {"MORE": "mean"}
# A seed gives other cases in another release, so these come from the golden file.
STORED = ("--named", "stored", "--source", "generated", "--cases", 0)
GATES = {
    "baseline": ("run", "--backend", "mine.json", *STORED, "--baseline", "report.json"),
    "expectations": ("run", "--backend", "expecting.json", *STORED),
    "golden": ("golden", "check", "--backend", "mine.json", "--golden", "golden.json"),
}


@pytest.fixture(autouse=True)
def released(in_empty_folder):
    shutil.copytree(ROOT / "tests/data/released-0.2.0", ".", dirs_exist_ok=True)


def test_they_meet_todays_schemas():
    for kind in ("report", "expectations", "golden", "case"):
        assert violations(kind, read_json(f"{kind}.json")) == []


@pytest.mark.parametrize("gate", GATES)
def test_each_gate_excuses_its_bug_and_no_other(gate):
    Path("stored").mkdir()
    for number, stored in enumerate(read_json("golden.json")["cases"]):
        write_json(f"stored/{number}.json", stored["case"])
    bagcheck(*GATES[gate])
    bagcheck(*GATES[gate], env=MORE, exits=1)


def test_reports_merge_compare_draft_and_replay():
    merged = report_of("merge", "shard-1.json", "shard-2.json", path="merged.json", exits=1)
    assert len(findings_of(merged)) == 1
    assert "1 unchanged" in bagcheck("diff", "report.json", "merged.json").stdout
    report_of("run", "--backend", "mine.json", *CASES, path="now.json", exits=1)
    bagcheck("diff", "report.json", "now.json")
    assert "Added 1 expectation" in bagcheck("expect", "report.json", "--out", "new.json").stdout
    bagcheck("repro", "report.json", exits=1)
    bagcheck("repro", "case.json", "--backend", "mine.json", exits=1)
