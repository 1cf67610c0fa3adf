"""Whatever goes wrong: a true exit code, a valid report and no process left behind."""

import json
import os
import re
import resource
import signal
import subprocess
import uuid
from pathlib import Path

import pytest
from processes import MARK, marked_processes, wait_for
from support import (
    BAGCHECK,
    BUILD,
    ROOT,
    bagcheck,
    entry_profile,
    findings_of,
    read_json,
    report_of,
    write_json,
)

CASE = json.dumps({"op": "embedding", "input": [0], "weight": [[1]]})
GENERATED = ("--source", "generated", "--size", "small")


def own_processes():
    return marked_processes(os.environ[MARK])


@pytest.fixture(autouse=True)
def no_process_is_left(monkeypatch):
    monkeypatch.setenv(MARK, uuid.uuid4().hex)
    monkeypatch.delenv("TORCH_DEVICE_BACKEND_AUTOLOAD", raising=False)
    yield
    wait_for(lambda: not own_processes(), patience=20)
    survivors = own_processes()
    for process in survivors:
        os.kill(process.pid, signal.SIGKILL)
    assert survivors == []


@pytest.fixture(scope="module")
def unruly(tmp_path_factory):
    """Makes the flags that select the CPU with a plugin that misbehaves in the given ways."""
    compiler = re.search(
        r"^CMAKE_CXX_COMPILER:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M
    )
    source = ROOT / "tests/data/unruly_plugin.cpp"
    plugin = tmp_path_factory.mktemp("plugin") / "unruly.so"
    subprocess.run(
        [compiler[1], "-std=c++20", "-shared", "-fPIC", source, "-o", plugin], check=True
    )

    def flags(ways="", **fields):
        profile = {"name": "unruly", "plugin": str(plugin), "env": {"UNRULY": ways}, **fields}
        return "--backend", write_json("unruly.json", profile)

    return flags


def started(*arguments, until="running"):
    """The harness, with its run held up midway until the file "hold" is removed."""
    Path("hold").touch()
    harness = subprocess.Popen(
        [BAGCHECK, *arguments, "--timeout", "600", "--report", "report.json"]
    )
    assert wait_for(Path(until).exists)
    return harness


def kill_runner(harness, role, reference=False):
    side = [each for each in own_processes() if each.is_reference == reference]
    (supervisor,) = [each.pid for each in side if each.parent == harness.pid]
    workers = [each.pid for each in side if each.parent == supervisor]
    os.kill(supervisor if role == "supervisor" else workers[0], signal.SIGKILL)
    Path("hold").unlink()


@pytest.mark.parametrize(
    ("ways", "kind", "words"),
    [
        ("crash", "crash", "is killed by SIGSEGV"),
        ("exit", "crash", "exits with status 0"),
        ("memory", "unexpected-error", "bad_alloc"),
        ("close hang", "crash", "closes its pipe"),
        ("garbage", "crash", "bytes that are no frame"),
        ("oversized", "crash", "an oversized frame"),
        ("hollow", "crash", "a frame that ends too early"),
        ("children crash", "crash", "is killed by SIGSEGV"),
        ("flood crash", "crash", "last words"),
        ("children hang", "hang", "gives no answer within"),
    ],
)
def test_a_runner_that_misbehaves_is_a_finding(unruly, ways, kind, words):
    patience = 2 if kind == "hang" else 60
    shown = bagcheck("repro", CASE, *unruly(ways), "--timeout", patience, exits=1).stdout
    assert shown.startswith(f"unruly: {kind}\n")
    assert words in shown
    assert len(shown) < 5000


@pytest.mark.parametrize("ways", ["flood", "children"])
def test_a_right_runner_passes_despite(unruly, ways):
    assert bagcheck("repro", CASE, *unruly(ways), "--timeout", 60).stdout.startswith("unruly: pass")


def test_a_run_goes_on_after_crashes_and_keeps_the_runners_last_words(unruly):
    run = ("run", *unruly("crash"), "--cases", 30, *GENERATED)
    report = report_of(*run, exits=1)
    assert (report["complete"], report["backends"][0]["counts"]["total"]) == (True, 30)
    assert [(each["id"], each["stderr"]) for each in findings_of(report)] == [
        ("embedding/crash/-/always", "last words\n"),
        ("embedding_bag/crash/-/always", "last words\n"),
    ]


def test_what_the_profiles_command_starts_outlives_each_worker(unruly):
    script = 'sleep 600 & echo $! > simulator; exec "$@"'
    backend = unruly("children", command=["sh", "-c", script, "sh"])
    harness = started("run", *backend, "--time", "600", *GENERATED)
    os.kill(worker := wait_for(lambda: worker_with_children(harness)), signal.SIGKILL)
    assert wait_for(lambda: worker_with_children(harness) not in (None, worker))
    assert int(Path("simulator").read_text()) in [each.pid for each in own_processes()]
    harness.terminate()
    assert harness.wait(60) == 3


def worker_with_children(harness):
    processes = own_processes()
    supervisors = {each.pid for each in processes if each.parent == harness.pid}
    parents = {each.parent for each in processes}
    found = [each.pid for each in processes if each.parent in supervisors and each.pid in parents]
    return next(iter(found), None)


@pytest.mark.parametrize("reference", [False, True])
def test_losing_a_supervisor_is_not_the_backends_fault(unruly, reference):
    # The reference is asked about its known bug with a scalar index.
    only = ("--only", "embedding,!max_norm,call=function,!transform,!steps")
    harness = started("run", *unruly(), "--cases", "800", *only, *GENERATED)
    kill_runner(harness, "supervisor", reference)
    assert harness.wait(300) == 0
    report = read_json("report.json")
    assert report["complete"]
    assert "notices" not in report["backends"][0]
    assert any(each["inherited"] for each in report["backends"][0]["findings"])


def test_a_worker_killed_from_outside_is_a_crash_that_does_not_repeat(unruly):
    only = ("--only", "!include_last_offset")
    harness = started("run", *unruly(), "--time", "600", "--fail-fast", *only, *GENERATED)
    kill_runner(harness, "worker")
    assert harness.wait(300) == 1
    (finding,) = findings_of(read_json("report.json"))
    assert (finding["kind"], finding["count"]) == ("flaky", 1)
    assert "SIGKILL" in finding["detail"]


def test_a_runner_that_cannot_start_again_ends_the_run(unruly):
    once = ["sh", "-c", 'mkdir started && exec "$@"', "sh"]
    harness = started("run", *unruly(command=once), "--time", "600", *GENERATED)
    kill_runner(harness, "supervisor")
    # The next case that needs a fresh worker finds the supervisor gone.
    assert harness.wait(300) == 3
    report = read_json("report.json")
    assert (report["verdict"], report["complete"]) == ("error", False)
    assert "a runner was lost" in report["error"]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("kill -9 $$", "is killed by SIGKILL"),
        ("sleep 600", "did not answer"),
        ("yes >&3", "answer"),
    ],
)
def test_a_runner_that_never_starts(unruly, script, cause):
    backend = unruly(command=["sh", "-c", script], startup_timeout=2)
    assert cause in bagcheck("repro", CASE, *backend, exits=3).stderr


def test_an_error_that_poisons_the_device_harms_no_later_case():
    source = """
import subprocess
subprocess.Popen(["sleep", "600"], start_new_session=True)
poisoned = False

def embedding(*arguments, **options):
    global poisoned
    if poisoned:
        raise RuntimeError("device-side assert triggered")
    poisoned = True
    output = F.embedding(*arguments, **options)
    poisoned = False
    return output
"""
    Path("cases").mkdir()
    for order, index in enumerate([0, 77, 1, 2]):
        case = {"op": "embedding", "input": [index], "weight": {"shape": [77, 1], "fill": 1}}
        write_json(f"cases/{order}.json", case)
    only_these = ("--source", "named", "--named", "cases", "--only", "rows=77")
    (backend,) = report_of("run", "--backend", entry_profile(source), *only_these)["backends"]
    assert backend["counts"]["passed"] == 4


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_reports_what_was_done(unruly, number):
    harness = started("run", *unruly("children"), "--time", "600", *GENERATED)
    harness.send_signal(number)
    assert harness.wait(60) == 3
    report = read_json("report.json")
    assert (report["verdict"], report["complete"]) == ("error", False)
    assert report["backends"][0]["counts"]["passed"] > 0
    assert "interrupted" in bagcheck("diff", "report.json", "report.json", exits=3).stderr


@pytest.mark.parametrize(("number", "exits"), [(signal.SIGINT, 3), (signal.SIGKILL, -9)])
def test_a_hung_runner_ends_with_the_harness(unruly, number, exits):
    harness = started("repro", CASE, *unruly("children hang"), until="detached")
    harness.send_signal(number)
    assert harness.wait(60) == exits


@pytest.mark.parametrize(
    ("path", "cause"),
    [("absent/r.json", "No such file"), (".", "Is a directory"), ("old.json", "File too large")],
)
def test_a_report_that_cannot_be_written_is_known_before_the_run(unruly, path, cause):
    def imitate_full_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    Path("old.json").write_text("whole")
    run = ("run", *unruly(command=["touch", "started"]), "--report", path)
    done = bagcheck(*run, preexec_fn=imitate_full_disk, exits=3)
    assert f"cannot write {path}: {cause}" in done.stderr
    assert sorted(os.listdir()) == ["old.json", "unruly.json"]
    assert Path("old.json").read_text() == "whole"


def test_a_disk_that_fills_during_the_run_still_gives_the_summary():
    done = bagcheck("repro", CASE, "--backend", "cpu", "--report", "/dev/full", exits=3)
    assert "No space left" in done.stderr
    assert done.stdout.startswith("cpu: passed")


def test_output_that_nobody_reads_changes_no_exit_code():
    read_end, write_end = os.pipe()
    os.close(read_end)
    repro = ("repro", CASE, "--backend", "cpu", "--report", "report.json")
    for command in (repro, ("diff", "report.json", "report.json")):
        assert subprocess.call([BAGCHECK, *command], stdout=write_end) == 0
    with open("/dev/full", "w") as full:
        assert subprocess.call([BAGCHECK, "expect", "report.json"], stdout=full) == 3
