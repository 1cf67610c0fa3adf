"""Which step failed, whose fault that is, and what counts as a refusal."""

import subprocess
from pathlib import Path

import pytest
from support import (
    TORCH_PYTHON,
    bagcheck,
    entry_profile,
    findings_of,
    report_of,
    sample_faults,
    write_json,
)

pytestmark = pytest.mark.usefixtures("preloaded_torch")

VALID = {"op": "embedding", "input": [0], "weight": [[1]]}
INVALID = {**VALID, "input": [1]}


def repro(case, profile, **options):
    return report_of("repro", write_json("case.json", case), "--backend", profile, **options)


def on_invalid(statement, **fields):
    source = f"""
import os
def embedding(input, weight, **options):
    if input.max() >= len(weight):
        {statement}
    return F.embedding(input, weight, **options)
"""
    return entry_profile(source, **fields)


def test_an_illegal_memory_access_is_no_refusal():
    repro(INVALID, on_invalid("raise RuntimeError('CUDA error: device-side assert triggered')"))
    profile = on_invalid("raise RuntimeError('CUDA error: an illegal memory access was seen')")
    assert [each["kind"] for each in findings_of(repro(INVALID, profile, exits=1))] == [
        "missing-error"
    ]
    program = bagcheck("repro", "report.json", "--emit", "python").stdout
    assert subprocess.run([TORCH_PYTHON, "-c", program], check=False).returncode == 1


def test_an_abort_is_a_refusal_only_where_the_profile_says_so():
    repro(INVALID, on_invalid("os.abort()", aborts_on_invalid=True))
    for profile in (
        on_invalid("os.abort()", name="silent"),
        on_invalid("os.kill(os.getpid(), 11)", name="segfault", aborts_on_invalid=True),
    ):
        assert [each["kind"] for each in findings_of(repro(INVALID, profile, exits=1))] == ["crash"]


def test_an_error_in_the_copy_to_the_device_is_no_refusal():
    Path("hooks.py").write_text("def synchronize():\n    raise RuntimeError('the copy failed')\n")
    profile = write_json("mine.json", {"name": "mine", "hooks": "hooks.py"})
    (finding,) = findings_of(repro(INVALID, profile, exits=1))
    assert (finding["kind"], finding["evidence"]["step"]) == ("unexpected-error", "copy-to-device")
    assert "copied to the device" in finding["detail"]


def test_an_error_in_the_fetch_is_named_as_that():
    source = """
class Lazy(torch.Tensor):
    def detach(self):
        raise RuntimeError("the graph failed")
def embedding(input, weight, **options):
    return F.embedding(input, weight, **options).as_subclass(Lazy)
"""
    (finding,) = findings_of(repro(VALID, entry_profile(source), exits=1))
    assert (finding["phase"], finding["evidence"]["step"]) == ("forward", "fetch")
    assert "fetched after forward" in finding["detail"]


def test_a_dense_subclass_may_refuse_to_give_indices_in_any_way():
    source = """
torch.set_default_device("meta")
class Dense(torch.Tensor):
    def _indices(self):
        raise AssertionError("not sparse")
    indices = values = None
def embedding(input, weight, **options):
    return F.embedding(input, weight, **options).as_subclass(Dense)
"""
    repro(VALID, entry_profile(source))


def test_a_failure_of_the_runner_itself_is_no_finding():
    profile = entry_profile("embedding = F.embedding\ntorch.get_num_threads = None")
    report = repro(VALID, profile, exits=3)
    assert "bagcheck's own runner failed" in report["error"]
    assert findings_of(report) == []


def test_every_format_has_the_whole_error_made_harmless():
    profile = entry_profile("""
def embedding(input, weight, **options):
    F.embedding(input, weight)
    raise RuntimeError("first\\x9b\\u202e\\n" + "more\\n" * 600 + "the last line")
""")
    files = {"--junit": "r.xml", "--markdown": "r.md", "--html": "r.html"}
    flags = [word for pair in files.items() for word in pair]
    done = bagcheck("run", "--backend", profile, "--only", "scalar-index-backward", *flags, exits=1)
    for text in (done.stdout, *(Path(name).read_text() for name in files.values())):
        assert "the last line" in text
        assert "aten::embedding" in text
        assert not {"\x9b", "\u202e"} & set(text)


def test_a_finding_names_the_operators_that_ran_and_starts_with_what_is_wrong():
    weight = {"values": [[1]] * 30 + [[-1]], "requires_grad": False}
    case = {
        "op": "embedding_bag",
        "mode": "max",
        "weight": weight,
        "input": [[row] for row in range(31)],
    }
    command = ("repro", write_json("case.json", case), "--backend", "sample")
    output = bagcheck(*command, env=sample_faults("max-starts-from-zero"), exits=1).stdout
    assert "aten::_embedding_bag_forward_only" in output
    assert output.partition("  element ")[2].splitlines()[1].endswith("<- wrong")


@pytest.mark.parametrize(("uses", "noted"), [(640, True), (200, False)])
def test_a_pass_by_a_bound_that_says_nothing_names_the_accumulator(uses, noted):
    weight = {"values": [[1]], "dtype": "bfloat16"}
    case = {"op": "embedding", "input": {"shape": [uses], "fill": 0}, "weight": weight}
    output = bagcheck("repro", write_json("case.json", case), "--backend", "cpu").stdout
    assert ('"accumulator": "float32"' in output) == noted
