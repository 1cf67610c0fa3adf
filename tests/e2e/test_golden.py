import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from support import (
    BAGCHECK,
    ROOT,
    bagcheck,
    findings_of,
    read_json,
    report_of,
    sample_faults,
    write_json,
)

pytestmark = pytest.mark.usefixtures("preloaded_torch")

COMMITTED = ROOT / "golden" / "results" / "cpu.json"
# golden record --python "$(ci/torch 2.4.1)" --only cpu-frequency-scaling-uses-wrong-count
OLD_TORCH = ROOT / "tests" / "data" / "torch-2.4.1.golden.json"
FEW = ("--cases", 100, "--size", "small")
MAX_FAULT = sample_faults("max-starts-from-zero")


def record(path, *arguments, **options):
    bagcheck("golden", "record", "--out", path, *arguments, **options)
    return Path(path)


def check(path, *arguments, **options):
    return report_of("golden", "check", "--golden", path, *arguments, **options)


def counts_of(report):
    return report["backends"][0]["counts"]


@pytest.fixture
def negative_max():
    """The flags that select one case, which the sample device's max fault gets wrong."""
    Path("mine").mkdir()
    case = {"op": "embedding_bag", "mode": "max", "input": [[0]], "weight": [[5, -3]]}
    # The fault is in the kernel that runs only without autograd.
    case["weight"] = {"values": case["weight"], "requires_grad": False}
    write_json("mine/negative.json", {**case, "name": "negative"})
    return ("--backend", "sample", "--named", "mine", "--only", "negative")


def test_the_committed_results_hold_and_are_only_read():
    shutil.copy(COMMITTED, "copy.json")
    counts = counts_of(check("copy.json"))
    assert counts["passed"] + counts["unspecified"] == len(read_json(COMMITTED)["cases"])
    assert counts["passed"] > 50
    refused = bagcheck(
        "golden", "check", "--golden", "copy.json", "--report", "./copy.json", exits=2
    )
    assert "--report cannot replace copy.json" in refused.stderr
    assert Path("copy.json").read_bytes() == COMMITTED.read_bytes()


def test_a_recording_is_the_same_for_any_jobs_and_checks_exactly():
    one = record("one.json", *FEW)
    assert record("three.json", *FEW, "--jobs", 3).read_bytes() == one.read_bytes()
    ids = [entry["id"] for entry in read_json(one)["cases"]]
    assert "sparse-sum" in ids
    assert "cpu-2d-single-bag-last-offset-crash" not in ids
    assert "cpu-decreasing-offsets-accepted" not in ids
    assert counts_of(check(one, "--exact", "--strict"))["passed"] == len(ids)


def test_a_difference_is_named_and_its_command_repeats_it(negative_max):
    record("right one.json", *negative_max)
    report = check("right one.json", "--backend", "sample", env=MAX_FAULT, exits=1)
    (finding,) = findings_of(report)
    assert finding["detail"] == "case negative: output[0, 1] is 0, was -3"
    assert finding["case"]["weight"]["values"] == [[5, -3]]
    again = shlex.split(finding["repro"])[1:]
    assert finding["detail"] in bagcheck(*again, env=MAX_FAULT, exits=1).stdout
    bagcheck(*again)
    bagcheck("repro", "report.json", env=MAX_FAULT, exits=1)


def test_a_wrong_result_is_stored_and_its_fix_is_a_difference(negative_max):
    wrong = record("wrong.json", *negative_max, env=MAX_FAULT)
    assert read_json(wrong)["cases"][0]["results"]["output"]["values"] == [[5, 0]]
    check(wrong, "--backend", "sample", env=MAX_FAULT)
    (finding,) = findings_of(check(wrong, exits=1))
    assert "output[0, 1] is -3, was 0" in finding["detail"]

    right = record("right.json", *negative_max)
    shown = bagcheck("golden", "diff", wrong, right, exits=1).stdout
    assert "case negative: output[0, 1] is -3, was 0" in shown


def test_many_differences_are_one_finding_and_fail_fast_stops():
    golden = record("golden.json", "--backend", "sample", *FEW)
    fault = sample_faults("padding-gets-gradient")
    report = check(golden, "--backend", "sample", env=fault, exits=1)
    findings = findings_of(report)
    assert {(each["kind"], each["tensor"]) for each in findings} == {("wrong-gradient", "weight")}
    assert sum(each["count"] for each in findings) == counts_of(report)["failed"] > len(findings)
    stopped = check(golden, "--backend", "sample", "--fail-fast", env=fault, exits=1)
    assert counts_of(stopped)["failed"] == 1


def test_only_an_expectation_of_the_current_backend_excuses_a_difference():
    golden = record("golden.json", "--backend", "python", "--only", "cpu-2d-last-offset-drops-bag")
    if read_json(golden)["cases"][0]["status"] != "completed":
        pytest.skip("this torch loses the last bag in Python too")
    assert counts_of(check(golden))["expected"] == 1
    assert counts_of(check(golden, "--strict", exits=1))["failed"] == 1


def test_the_fix_of_frequency_scaling_shows_against_torch_2_4_1():
    done = bagcheck("golden", "check", "--golden", OLD_TORCH, "--report", "report.json", exits=1)
    (finding,) = findings_of(read_json("report.json"))
    assert (finding["op"], finding["kind"]) == ("embedding_bag", "wrong-gradient")
    assert "weight.grad[3, 0] is 1, was 1.5" in done.stdout


def test_capabilities_are_honoured():
    golden = record("golden.json", "--only", "sparse-sum")
    assert read_json(golden)["cases"][0]["results"]["weight.grad"]["form"] == "coo"
    check(golden, "--backend", "sample")
    write_json("no.json", {"name": "no", "capabilities": {"unsupported": [{"sparse": True}]}})
    report = check(golden, "--backend", "no.json", exits=3)
    assert (report["verdict"], counts_of(report)["unsupported"]) == ("error", 1)


def test_diff_counts_a_missing_case_and_starts_no_runner():
    record("one.json", "--only", "sparse-sum")
    # Away from its libexec and without PATH, it can find neither a runner nor a Python.
    alone = shutil.copy(BAGCHECK, "./bagcheck")
    done = subprocess.run(
        [alone, "golden", "diff", COMMITTED, "one.json"],
        env={},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 1
    assert f"{len(read_json(COMMITTED)['cases']) - 1} removed, 0 added, 1 the same" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "exits"),
    [
        (("--backend", "cpu", "--backend", "lazy"), 2),
        (("--only", "cpu-decreasing-offsets-accepted"), 3),
        (("--python", "/no/such/python"), 3),
    ],
)
def test_a_failed_recording_leaves_the_old_file(arguments, exits):
    Path("golden.json").write_text("old")
    assert record("golden.json", *arguments, exits=exits).read_text() == "old"


def test_a_reformatted_file_still_reads():
    text = json.dumps(read_json(COMMITTED), indent=1, sort_keys=True).replace("\n", "\r\n")
    Path("other.json").write_bytes(text.encode("utf-8-sig"))
    bagcheck("golden", "diff", COMMITTED, "other.json", "--exact")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "parse error"),
        (lambda text: text.replace('"completed"', '"crashed"', 1), "has been edited"),
        (lambda text: text.replace('"schema": 1', '"schema": 2, "new": 1'), "format 2 is newer"),
        (lambda text: '{"schema": 1}', "no golden file"),
    ],
)
def test_a_damaged_file_is_refused(damage, cause):
    Path("bad.json").write_text(damage(COMMITTED.read_text()))
    for verb in (("check", "--golden"), ("diff", COMMITTED)):
        error = bagcheck("golden", *verb, "bad.json", exits=2).stderr
        assert error.startswith("bagcheck: bad.json: ")
        assert cause in error
