"""Backends that start slowly, compile each shape, or lose their device on a refusal."""

from pathlib import Path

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


def test_a_slow_first_call_is_no_hang_and_a_slow_later_one_is():
    source = "import time, itertools\ncalls = itertools.count()\n" + FORWARD
    run = ("run", *GENERATED, "--only", "embedding", "--cases", 6, "--timeout", 1)
    slow_at = "time.sleep(2.5 if next(calls) == {} else 0)".format
    bagcheck(*run, "--backend", entry_profile(source.format(before=slow_at(0), after="")))
    later = entry_profile(source.format(before=slow_at(3), after=""), name="later")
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
    bagcheck("run", "--backend", profile, *GENERATED, "--only", "!invalid", "--cases", 400)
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


def test_a_device_that_refusals_poison_is_seldom_restarted():
    profile = entry_profile(POISONED_BY_BAD_VALUES)
    (backend,) = report_of("run", "--backend", profile, "--size", "small", "--cases", 5000)[
        "backends"
    ]
    assert 6 < len(lines_of("workers")) <= 25
    assert any("one case of each such rule" in notice for notice in backend["notices"])
    passed = 0
    assert backend["matrix"]["invalid"]["index_too_large"][passed] >= 2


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
