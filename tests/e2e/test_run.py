"""`bagcheck run` on the native backends."""

import os
import pty
import subprocess
from pathlib import Path

import pytest
from support import (
    BAGCHECK,
    PLAIN_CALLS,
    bagcheck,
    findings_of,
    report_of,
    sample_faults,
    write_json,
)

GRADES = ("passed", "failed", "expected", "unsupported", "unspecified")
GENERATED = ("--source", "generated", "--size", "small")
TINY = {"op": "embedding", "input": [0], "weight": [[1]]}


def counts_of(report):
    return report["backends"][0]["counts"]


def test_the_default_backends_pass_and_their_counts_add_up():
    report = report_of("run", "--cases", 200, *GENERATED)
    assert (report["verdict"], report["complete"]) == ("pass", True)
    assert [backend["name"] for backend in report["backends"]][:2] == ["cpu", "lazy"]
    for backend in report["backends"]:
        counts = backend["counts"]
        assert sum(counts[grade] for grade in GRADES) == counts["total"] == 200
        assert counts["passed"] > 100
        assert counts["expected"] == sum(finding["count"] for finding in backend["findings"])


def test_a_seed_decides_the_report_whatever_the_number_of_jobs():
    def faulty_run(*flags):
        # With this option libtorch's frontend can corrupt memory, and need not do so alike twice.
        safe = ("--only", "!include_last_offset")
        run = ("run", "--backend", "sample", "--cases", 200, *GENERATED, *safe, *flags)
        return report_of(*run, env=sample_faults("padding-gets-gradient"), exits=1)

    first = faulty_run("--seed", 7)
    assert findings_of(first)
    assert faulty_run("--seed", 7) == first
    assert faulty_run("--seed", 7, "--jobs", 2) == first
    assert faulty_run("--seed", 8)["backends"][0]["matrix"] != first["backends"][0]["matrix"]


def test_strict_rediscovers_and_shrinks_the_scalar_sparse_padding_bug():
    run = ("run", "--backend", "cpu", "--only", "embedding", "--cases", 3000, *GENERATED)
    findings = findings_of(report_of(*run, "--only", PLAIN_CALLS, "--strict", exits=1))
    (finding,) = [each for each in findings if each.get("phase") == "backward"]
    assert finding["kind"] == "unexpected-error"
    assert finding["case"] == {**TINY, "input": 0, "padding_idx": 0, "sparse": True}
    assert "the index is a scalar" in finding["summary"]


def test_only_keeps_to_its_condition():
    only = ("--only", "mode=max|mean", "--only", "dtype=half")
    report = report_of("run", "--backend", "cpu", "--cases", 100, *GENERATED, *only)
    matrix = report["backends"][0]["matrix"]
    assert (set(matrix["mode"]), set(matrix["dtype"])) == ({"max", "mean"}, {"float16"})


def test_only_picks_a_named_case():
    assert counts_of(report_of("run", "--backend", "cpu", "--only", "sparse-sum"))["total"] == 1


def test_time_generates_until_it_is_up():
    report = report_of("run", "--backend", "cpu", "--time", 2, *GENERATED)
    assert (report["verdict"], report["complete"]) == ("pass", True)
    assert report["selection"]["time"] == 2
    assert "cases" not in report["selection"]


def test_fail_fast_stops_at_the_first_finding():
    run = ("run", "--backend", "sample", "--cases", 100_000, *GENERATED, "--fail-fast")
    report = report_of(*run, env=sample_faults("padding-gets-gradient"), exits=1)
    assert (report["verdict"], report["complete"]) == ("fail", False)
    assert counts_of(report)["failed"] == 1


def test_named_adds_the_cases_of_a_folder():
    Path("mine/deep").mkdir(parents=True)
    write_json("mine/deep/padded.json", {**TINY, "padding_idx": 0})
    run = ("run", "--backend", "sample", "--named", "mine", "--only", "padded")
    (finding,) = findings_of(report_of(*run, env=sample_faults("padding-gets-gradient"), exits=1))
    assert finding["named_cases"] == ["padded"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--backend", "cpu", "--cases", 0), "none was selected"),
        (("--backend", "nothing.json", "--cases", 20), "it supports none of the selected cases"),
    ],
)
def test_a_run_that_judged_nothing_does_not_pass(flags, cause):
    write_json("nothing.json", {"name": "nothing", "capabilities": {"unsupported": [{}]}})
    report = report_of("run", *flags, *GENERATED, exits=3)
    assert report["verdict"] == "error"
    assert cause in report["error"]


def test_progress_is_drawn_on_a_terminal_only():
    run = ("run", "--backend", "cpu", "--cases", "50", *GENERATED)
    piped = bagcheck(*run)
    assert "\x1b" not in piped.stdout + piped.stderr

    screen, terminal = pty.openpty()
    subprocess.run([BAGCHECK, *run], stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    os.write(terminal, b"END")
    drawn = b""
    while not drawn.endswith(b"END"):
        drawn += os.read(screen, 1 << 16)
    assert b"100%, 50 cases, 0 findings" in drawn
    assert drawn.endswith(b"\r\x1b[KEND")
