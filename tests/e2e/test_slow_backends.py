"""Backends that start slowly, compile each shape, or lose their device on a refusal."""

from pathlib import Path

import pytest
from support import bagcheck, entry_profile, findings_of, read_json, report_of, write_json

GENERATED = ("--source", "generated", "--size", "small")
FORWARD = """
def embedding_bag(*arguments, **options):
    {before}
    return F.embedding_bag(*arguments, **options){after}
def embedding(*arguments, **options):
    {before}
    return F.embedding(*arguments, **options)
"""


def lines_of(path):
    return Path(path).read_text().splitlines()


def test_time_covers_the_shrinking_and_the_report_says_what_is_left():
    source = "import time\n" + FORWARD.format(before="time.sleep(0.3)", after=" + 1")
    done = bagcheck(
        "run", "--backend", entry_profile(source), "--time", 12, "--report", "out.json", exits=1
    )
    report = read_json("out.json")
    assert any(each.get("cut_short") for each in findings_of(report))
    assert report["not_reached"]["named_cases"] > 0
    assert report["not_reached"]["shrinks"] > 0
    assert "--time ran out; not reached:" in done.stdout
    assert " s] " in done.stderr
    assert "\r" not in done.stderr


def test_under_time_a_slow_backend_runs_its_cases_before_it_shrinks():
    source = "import time\n" + FORWARD.format(before="time.sleep(0.1)", after=" + 1")
    cases = (*GENERATED, "--only", "embedding_bag,!invalid", "--cases", 25, "--time", 14)
    report = report_of("run", "--backend", entry_profile(source), *cases, exits=1)
    assert report["backends"][0]["counts"]["total"] == 25
    assert findings_of(report)[0]["features"]["indices"] <= 2


def test_a_slow_first_call_is_no_hang_and_a_slow_later_one_is():
    source = "import time, itertools\ncalls = itertools.count()\n" + FORWARD
    run = ("run", *GENERATED, "--only", "embedding", "--cases", 6, "--timeout", 1)
    slow_at = "time.sleep(2.5 if next(calls) == {} else 0)".format
    bagcheck(*run, "--backend", entry_profile(source.format(before=slow_at(0), after="")))
    later = entry_profile(
        source.format(before=slow_at(3), after=""), name="later", shrink_attempts=3
    )
    (finding,) = findings_of(report_of(*run, "--backend", later, "--fail-fast", exits=1))
    assert "hang" in [finding["kind"], *finding.get("also", [])]


def test_a_deterministic_case_does_not_wait_for_the_compiler_to_be_imported():
    source = """
import sys

def import_compiler(*_):  # As both do in torch 2.16.
    import torch._inductor.config

torch.use_deterministic_algorithms = torch.set_deterministic_debug_mode = import_compiler

def embedding(input, weight, **options):
    assert torch.are_deterministic_algorithms_enabled()
    assert "torch._inductor.config" not in sys.modules
    return F.embedding(input, weight, **options)
"""
    case = {"op": "embedding", "input": [0], "weight": [[1]], "deterministic": True}
    report = report_of("repro", write_json("case.json", case), "--backend", entry_profile(source))
    assert report["backends"][0]["counts"]["passed"] == 1


def test_a_shape_is_reused_with_other_contents():
    source = """
def embedding_bag(input, weight, **options):
    tensors = [input, weight, *(each for each in options.values() if torch.is_tensor(each))]
    graph = [(each.shape, each.stride(), each.dtype) for each in tensors]
    graph += [each for each in options.items() if not torch.is_tensor(each[1])]
    print(graph, file=open("graphs", "a"))
    print(graph, [each.tolist() for each in tensors], file=open("calls", "a"))
    return F.embedding_bag(input, weight, **options)
"""
    profile = entry_profile(source, cases_per_shape=8)
    bagcheck(
        "run", "--backend", profile, *GENERATED, "--only", "!invalid,!transform", "--cases", 400
    )
    assert len(set(lines_of("graphs"))) < 80
    assert len(set(lines_of("calls"))) > 380


POISONED_BY_BAD_VALUES = """
print(file=open("workers", "a"))
poisoned = False
def guarded(function):
    def call(*arguments, **options):
        global poisoned
        if poisoned:
            raise RuntimeError("device-side assert triggered")
        try:
            return function(*arguments, **options)
        except (IndexError, RuntimeError) as error:
            poisoned = any(word in str(error) for word in ("range", "offsets[", "idx >= 0"))
            raise
    return call
embedding_bag, embedding = guarded(F.embedding_bag), guarded(F.embedding)
"""


def test_a_device_that_refusals_poison_is_tried_on_each_path_with_few_restarts():
    profile = entry_profile(POISONED_BY_BAD_VALUES)
    cases = ("--size", "small", "--only", "!transform", "--cases", 6000)
    (backend,) = report_of("run", "--backend", profile, *cases)["backends"]
    assert 30 < len(lines_of("workers")) <= 80
    assert any("once for each mode" in notice for notice in backend["notices"])


@pytest.mark.parametrize(
    "unchecked",
    [
        "weight.dtype == torch.bfloat16",
        "options.get('mode') == 'max' and input.min() < 0",
        "options.get('per_sample_weights') is not None",
    ],
)
def test_a_path_without_a_bounds_check_is_found_on_such_a_device(unchecked, preloaded_torch):
    source = (
        POISONED_BY_BAD_VALUES
        + f"""
checked = embedding_bag
def embedding_bag(input, weight, **options):
    if input.numel() and not input.is_floating_point() and weight.numel() and {unchecked}:
        input = input.clamp(0, len(weight) - 1)
    return checked(input, weight, **options)
"""
    )
    run = ("run", "--backend", entry_profile(source), *GENERATED, "--cases", 3000, "--fail-fast")
    kinds = {finding["kind"] for finding in findings_of(report_of(*run, exits=1))}
    assert kinds == {"missing-error"}


def test_valid_cases_that_poison_the_device_cost_few_restarts():
    source = """
print(file=open("workers", "a"))
poisoned = False
def embedding_bag(input, weight, **options):
    global poisoned
    output = None if poisoned else F.embedding_bag(input, weight, **options)
    poisoned = poisoned or options.get("mode") == "max"
    if poisoned:
        raise RuntimeError("CUDA error: an illegal memory access was encountered")
    return output
"""
    run = ("run", "--backend", entry_profile(source), *GENERATED, "--cases", 1500)
    (finding,) = findings_of(report_of(*run, exits=1))
    assert finding["not_run"] > 200
    assert len(lines_of("workers")) <= 80


def test_a_hang_is_a_case_that_gets_no_answer_in_the_whole_timeout():
    # Its time grows with the case, as an interpreted kernel's does.
    source = """
import time
def embedding(input, weight, **options):
    time.sleep(input.numel() / 60)
    return F.embedding(input, weight, **options)
"""
    case = {"op": "embedding", "input": {"shape": [400], "fill": 0}, "weight": [[1]]}
    profile = entry_profile(source, timeout=1, shrink_attempts=10)
    Path("own").mkdir()
    write_json("own/quick.json", {**case, "input": [0], "weight": [[1]] * 11})
    write_json("own/slow.json", {**case, "weight": [[1]] * 11})
    only = ("--source", "named", "--named", "own", "--only", "rows=11")
    (finding,) = findings_of(report_of("run", "--backend", profile, *only, exits=1))
    assert finding["kind"] == "hang"
    assert finding["features"]["indices"] > 55
    assert "raise --timeout" in finding["detail"]


def test_a_baseline_that_time_cut_short_passes_an_unchanged_backend(preloaded_torch):
    source = """
import os, time
def embedding_bag(input, weight, **options):
    time.sleep(float(os.environ.get("LOAD", 0)))
    if options.get("sparse"):
        raise RuntimeError("sparse is not implemented")
    return F.embedding_bag(input, weight, **options)
"""
    run = ("run", "--backend", entry_profile(source), *GENERATED, "--cases", 200, "--time", 5)
    main = report_of(*run, env={"LOAD": "0.2"}, exits=1)
    assert any(finding.get("cut_short") for finding in findings_of(main))
    bagcheck(*run, "--baseline", "report.json")


def test_a_backend_that_torch_autoloads_keeps_its_threads():
    Path("site/acme-1.dist-info").mkdir(parents=True)
    Path("site/acme-1.dist-info/METADATA").write_text("Name: acme\nVersion: 1\n")
    Path("site/acme-1.dist-info/entry_points.txt").write_text(
        "[torch.backends]\nacme = acme:load\n"
    )
    Path("site/acme.py").write_text(
        "from concurrent.futures import ThreadPoolExecutor\n"
        "pool = ThreadPoolExecutor(1)\n"
        "def load():\n"
        "    pool.submit(int).result()\n"
    )
    source = "import acme\n" + FORWARD.format(before="acme.load()", after="")
    profile = entry_profile(source, env={"PYTHONPATH": "${PROFILE_DIR}/site"})
    bagcheck("run", "--backend", profile, *GENERATED, "--cases", 10, "--timeout", 2)

    # The same thread, started before torch is imported.
    Path("site/acme-1.dist-info/entry_points.txt").unlink()
    Path("site/sitecustomize.py").write_text("import acme\nacme.load()\n")
    bagcheck("run", "--backend", profile, *GENERATED, "--cases", 10, "--timeout", 2)
