"""The gate of a pull request, played on the sample device."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from support import BAGCHECK, bagcheck, findings_of, read_json, report_of, sample_faults, write_json

pytestmark = pytest.mark.usefixtures("preloaded_torch")

FAULT = sample_faults("max-starts-from-zero")
# The options that reach the device's own forward kernel, and their neighbours.
CASES = ("--cases", 300, "--size", "small", "--only", "embedding_bag,input_rank=1,!backward")
RUN = ("run", "--backend", "sample", *CASES)


@pytest.fixture(scope="module")
def green(tmp_path_factory):
    path = tmp_path_factory.mktemp("gate") / "green.json"
    bagcheck(*RUN, "--report", path)
    return path


@pytest.fixture(scope="module")
def red(tmp_path_factory):
    path = tmp_path_factory.mktemp("gate") / "red.json"
    bagcheck(*RUN, "--report", path, env=FAULT, exits=1)
    return path


def pasted(command, env):
    path = f"{BAGCHECK.parent}:{os.environ['PATH']}"
    return subprocess.run(
        command, shell=True, env={**os.environ, **env, "PATH": path}, capture_output=True, text=True
    )


def test_a_whole_pull_request(green):
    gate = bagcheck(*RUN, "--baseline", green, "--report", "pr.json", env=FAULT, exits=1)
    (finding,) = findings_of(read_json("pr.json"))
    assert (finding["kind"], finding["new"]) == ("wrong-output", True)
    assert finding["trigger"]["mode"] == "max"
    assert finding["case"]["weight"]["values"] == [[-1]]

    (command,) = [line for line in gate.stdout.splitlines() if "bagcheck repro" in line]
    faulty = pasted(command, FAULT)
    assert (faulty.returncode, faulty.stdout.splitlines()[0]) == (1, "sample: wrong-output")
    assert pasted(command, {}).returncode == 0

    assert report_of(*RUN, "--baseline", green)["verdict"] == "pass"


def test_diff_tells_new_fixed_and_unchanged_apart(green, red):
    assert bagcheck("diff", green, red, exits=1).stdout.startswith("NEW ")
    assert bagcheck("diff", red, green).stdout.startswith("fixed ")
    unchanged = bagcheck("diff", red, red).stdout
    assert unchanged.startswith("unchanged ")
    assert "PASS: 0 new findings, 1 unchanged" in unchanged


@pytest.mark.parametrize("seed", [0, 1])
def test_an_old_finding_does_not_fail(red, seed):
    (finding,) = findings_of(report_of(*RUN, "--seed", seed, "--baseline", red, env=FAULT))
    assert finding["new"] is False


def test_the_matrix_tells_known_failures_from_new_ones(red):
    faults = sample_faults("max-starts-from-zero", "scalar-index-backward-raises")
    run = ("run", "--backend", "sample", "--source", "named", "--baseline", red)
    bagcheck(*run, "--html", "report.html", env=faults, exits=1)
    row = r'<span>op</span> (\w+)</th><td class="(\w+)"'
    states = dict(re.findall(row, Path("report.html").read_text()))
    assert (states["embedding"], states["embedding_bag"]) == ("new", "known")


def test_each_backend_gets_its_own_count_of_cases():
    def run(*counts, flags=(), exits=0):
        profiles = [
            f"--backend={write_json(f'{name}.json', {'name': name, 'cases': cases})}"
            for name, cases in zip("ab", counts)
        ]
        selection = ["--source", "generated", "--size", "small", *flags]
        return report_of("run", *profiles, *selection, exits=exits)["backends"]

    few, many = run(50, 200)
    assert (few["counts"]["total"], many["counts"]["total"]) == (50, 200)
    Path("report.json").rename("main.json")
    assert run(50)[0]["cases"] == few["cases"]
    assert run(30, 200, flags=["--baseline", "main.json"], exits=1)[0]["lost_coverage"]


def test_an_old_finding_hides_no_new_one(red):
    faults = sample_faults("max-starts-from-zero", "scalar-index-backward-raises")
    run = ("run", "--backend", "sample", "--source", "named", "--baseline", red)
    findings = findings_of(report_of(*run, env=faults, exits=1))
    assert {(each["op"], each["new"]) for each in findings} == {
        ("embedding", True),
        ("embedding_bag", False),
    }


def test_the_baselines_stored_cases_run_again(red):
    run = ("run", "--backend", "sample", "--source", "generated", "--cases", 0, "--baseline", red)
    (backend,) = report_of(*run)["backends"]
    assert backend["counts"]["passed"] == 1
    assert backend["fixed"] == [findings_of(read_json(red))[0]["id"]]


def test_a_lost_native_kernel_fails_although_every_result_is_right(green):
    env = sample_faults("no-forward-only-kernel")
    report = report_of(*RUN, "--baseline", green, env=env, exits=1)
    assert findings_of(report) == []
    lost = report["backends"][0]["lost_kernels"]
    assert {(rule["op"], rule["phase"]) for rule in lost} == {("embedding_bag", "forward")}
    assert "lost a native kernel" in bagcheck("diff", green, "report.json", exits=1).stdout
    assert "is now native" in bagcheck("diff", "report.json", green).stdout


def test_drafted_expectations_start_green_and_go_stale_with_the_fix(red):
    assert "Added 1 expectation " in bagcheck("expect", red, "--out", "known.json").stdout
    assert "Added 0 expectations" in bagcheck("expect", red, "--out", "known.json").stdout
    profile = {"name": "mine", "device": "sample", "plugin": "libbagcheck_sample.so"}
    write_json("mine.json", profile | {"expectations": "known.json"})
    run = ("run", "--backend", "mine.json", *CASES, "--seed", 5)
    assert findings_of(report_of(*run, env=FAULT)) == []

    fixed = bagcheck(*run, exits=1).stdout
    assert "known.json: at expectations[0]" in fixed
    assert "FAIL: 0 findings, 1 stale expectation" in fixed


def test_expect_does_not_lose_comments(red):
    Path("known.json").write_text("[] // keep me")
    assert "lose its comments" in bagcheck("expect", red, "--out", "known.json", exits=2).stderr
    assert Path("known.json").read_text() == "[] // keep me"


def edited(change):
    def edit(text):
        report = json.loads(text)
        change(report, report["backends"][0])
        return json.dumps(report)

    return edit


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "parse error at line"),
        (lambda _: '{"name": "a profile"}', "this is no report"),
        (edited(lambda report, _: report.update(schema=2)), "upgrade bagcheck"),
        (edited(lambda report, _: report.update(verdict="pass")), 'makes it "fail"'),
        (edited(lambda report, _: report.update(comment="fine")), 'unknown key "comment"'),
        (edited(lambda _, backend: backend["findings"].pop(0)), "the findings account for 0"),
        (edited(lambda _, backend: backend["counts"].update(failed=0)), "do not add up"),
    ],
)
def test_a_damaged_report_is_refused_by_every_command(red, damage, cause):
    Path("bad.json").write_text(damage(red.read_text()))
    for command in (("diff", red), ("merge",), ("expect",), ("run", "--baseline")):
        message = bagcheck(*command, "bad.json", exits=2).stderr
        assert message.startswith("bagcheck: bad.json: ")
        assert cause in message
