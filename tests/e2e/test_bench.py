"""`bagcheck bench`. The entries set the runner's clock, so nothing depends on the machine."""

import shlex
from pathlib import Path

import pytest
from support import bagcheck, entry_profile, findings_of, read_json, report_of, write_json

from schemas import violations

pytestmark = pytest.mark.usefixtures("preloaded_torch")

OWN_CASES = ("--named", "calls", "--source", "named")
NAME = "<b>max|*mine*"
CLOCKED = """
from bagcheck_runner import timing
now = 0
timing.perf_counter_ns = lambda: now

def embedding_bag(input, weight, **options):
    global now
    is_max = options.get("mode") == "max"
    now += int({max_ms} * 10**6) if is_max else 2 * 10**6
    return F.embedding_bag(input, weight, **options) + {max_error} * is_max
"""


@pytest.fixture(autouse=True)
def own_cases(in_empty_folder):
    Path("calls").mkdir()
    bag = {"op": "embedding_bag", "input": [0, 1], "offsets": [0], "weight": [[1], [2]]}
    write_json("calls/sum.json", bag | {"mode": "sum"})
    write_json("calls/max.json", bag | {"mode": "max", "name": NAME})


def build(name, max_ms=2, max_error=0, **fields):
    return entry_profile(CLOCKED.format(max_ms=max_ms, max_error=max_error), name, **fields)


def timings_of(report):
    assert violations("report", report) == []
    return {each["name"]: each for each in report["backends"][0]["timings"]["passes"]}


def test_the_native_runner_times_both_passes():
    report = report_of("bench", "--backend", "cpu", *OWN_CASES)
    passes = report["backends"][0]["timings"]["passes"]
    assert [each["phase"] for each in passes] == ["forward", "backward"] * 2
    assert all(each["seconds"] > 0 and each["torch_ratio"] > 0 for each in passes)


def test_a_wrong_kernel_gets_a_finding_and_no_time():
    report = report_of("bench", "--backend", build("new", max_error=1), *OWN_CASES, exits=1)
    assert [each["kind"] for each in findings_of(report)] == ["wrong-output"]
    (timing,) = timings_of(report).values()
    assert (timing["name"], timing["seconds"]) == ("sum", pytest.approx(0.002))


def test_a_bug_that_the_old_build_has_too_is_left_to_the_gate():
    bench = ("bench", "--backend", build("new", max_error=1), *OWN_CASES, "--against")
    assert "both builds are wrong" in bagcheck(*bench, build("old", max_error=1)).stdout
    bagcheck(*bench, build("old"), exits=1)


def test_the_command_of_a_slowdown_repeats_it():
    builds = ("--backend", build("new", max_ms=2.25), "--against", build("old"))
    (finding,) = findings_of(report_of("bench", *builds, *OWN_CASES, "--threshold", 1.1, exits=1))
    bagcheck(*shlex.split(finding["repro"])[1:], exits=1)


def test_a_case_that_fails_only_after_an_earlier_call_is_not_timed():
    source = """
seen = set()
def embedding(input, weight, **options):
    seen.add(len(weight))
    return F.embedding(input, weight, **options) + ({1, 7} <= seen)
"""
    case = {"op": "embedding", "input": [0], "weight": [[1]]}
    write_json("calls/late.json", case | {"after": [case | {"weight": [[1]] * 7}]})
    report = report_of("bench", "--backend", entry_profile(source), *OWN_CASES, exits=1)
    assert timings_of(report) == {}


def test_a_slowdown_fails_in_every_format_until_it_is_expected():
    bench = ("bench", "--backend", build("new", max_ms=3), "--against", build("old"), *OWN_CASES)
    report = report_of(*bench, "--html", "b.html", "--markdown", "b.md", exits=1)
    (finding,) = findings_of(report)
    assert finding["kind"] == "slow"
    assert "forward is 1.50 times slower than on old" in finding["detail"]
    assert timings_of(report)["sum"]["against"]["trend"] == "same"
    for page in (Path("b.html").read_text(), Path("b.md").read_text()):
        assert "1.50 (1.50 to 1.50)" in page
        assert "<b>max" not in page.replace(f"--only '{NAME}'\n```", "")
    assert "does not judge time" in bagcheck("repro", "report.json", exits=2).stderr
    bagcheck(*bench, "--threshold", 1.6)

    bagcheck("expect", "report.json", "--out", "known.json")
    assert violations("expectations", read_json("known.json")) == []
    build("new", max_ms=3, expectations="known.json")
    bagcheck(*bench)
    bagcheck(*bench, "--strict", exits=1)
    bagcheck("run", "--backend", "new.json", "--named", "calls", "--only", "sum")
    build("new", max_ms=100, expectations="known.json")
    bagcheck(*bench, exits=1)


def test_a_gain_is_shown_and_passes():
    bench = ("bench", "--backend", build("new", max_ms=1), "--against", build("old"), *OWN_CASES)
    assert "faster" in bagcheck(*bench).stdout


def test_with_nothing_timed_it_does_not_pass():
    nothing = ("--only", "mode=mean")
    done = bagcheck("bench", "--backend", "cpu", *OWN_CASES, *nothing, exits=3)
    assert "no case was timed" in done.stdout + done.stderr
    assert "--against" in bagcheck("bench", "--threshold", 2, exits=2).stderr
