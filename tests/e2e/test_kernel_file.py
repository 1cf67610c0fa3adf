"""A kernel in a file: --entry, the helper, fallbacks, and checks of registration."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from support import TORCH_PYTHON, bagcheck, entry_profile, findings_of, read_json, report_of

pytestmark = pytest.mark.usefixtures("preloaded_torch")

FEW = ("--source", "generated", "--size", "small", "--cases", 400)
ROW = {
    "op": "embedding",
    "input": [1],
    "weight": {"values": [[1, 2], [3, 4], [5, 6]], "requires_grad": False},
}
LOOKUP = """
from bagcheck_entry import as_embedding

@as_embedding
def embedding(weight, indices):
    return weight.index_select(0, indices)
"""
CUSTOM = """
@torch.library.custom_op("mine::lookup", mutates_args=())
def lookup(weight: torch.Tensor, input: torch.Tensor) -> torch.Tensor:
    return weight[input]

lookup.register_fake(lambda weight, input: weight.new_empty({}, weight.shape[1]))

def embedding(input, weight, **options):
    return lookup(weight, input)
"""


def test_a_file_needs_no_profile_and_gets_one_for_what_it_refuses():
    Path("kernel.py").write_text(LOOKUP)
    text = bagcheck("run", "--entry", "kernel.py", *FEW, "--report", "first.json", exits=1).stdout
    findings = findings_of(read_json("first.json"))
    assert {each["kind"] for each in findings} == {"unexpected-error"}
    assert findings[0]["repro"].endswith("--entry kernel.py")
    bagcheck(*shlex.split(findings[0]["repro"])[1:], exits=1)
    bagcheck("repro", "first.json", exits=1)
    assert "save this as kernel.json" in text
    Path("kernel.json").write_text(text.splitlines()[-1])
    bagcheck("run", "--backend", "kernel.json", *FEW)


@pytest.mark.parametrize("name", ["missing.py", "kernel.txt"])
def test_a_bad_entry_is_named(name):
    assert name in bagcheck("run", "--entry", name, exits=2).stderr


def test_the_helper_checks_a_bags_arguments_as_pytorch_does():
    Path("kernel.py").write_text("""
import torch.nn.functional as F
from bagcheck_entry import as_embedding_bag

@as_embedding_bag
def embedding_bag(weight, indices, offsets, mode, padding_idx, per_sample_weights, sparse):
    assert indices.dim() == 1 and offsets[-1] == len(indices) and (padding_idx or 0) >= 0
    return F.embedding_bag(indices, weight, offsets, mode=mode, padding_idx=padding_idx,
        per_sample_weights=per_sample_weights, sparse=sparse, include_last_offset=True)
""")
    bagcheck("run", "--entry", "kernel.py", "--only", "!scale_grad_by_freq", "--cases", 1000)


def test_an_emitted_program_has_the_helper():
    Path("kernel.py").write_text(LOOKUP)
    program = bagcheck("repro", json.dumps(ROW), "--entry", "kernel.py", "--emit", "python").stdout
    subprocess.run([TORCH_PYTHON, "-c", program], check=True)


def test_init_keeps_its_variables():
    Path("kernel.py").write_text("import os\nassert os.environ['MODE'] == 'a=b'\n" + LOOKUP)
    assert (
        "unsupported: sparse"
        in bagcheck("init", "--entry", "kernel.py", "--env", "MODE=a=b").stdout
    )
    assert read_json("mine.json")["env"] == {"MODE": "a=b"}
    assert "NAME=VALUE" in bagcheck("init", "other", "--env", "MODE", exits=2).stderr


def test_a_call_of_pytorchs_own_kernel_is_a_fallback():
    handing_over = "indices, sparse):\n    if sparse:\n        return F.embedding(indices, weight)"
    source = LOOKUP.replace("indices):", handing_over.replace("weight)", "weight, sparse=True)"))
    plain = ("--only", "!padding_idx,!scale_grad_by_freq", *FEW)
    text = bagcheck("run", "--backend", entry_profile(source), *plain).stdout
    assert re.search(r"^fallback .*forward.* when sparse is on$", text, re.MULTILINE)
    strict = entry_profile(source, name="strict", require_native=[{}])
    assert {
        each["kind"] for each in findings_of(report_of("run", "--backend", strict, *plain, exits=1))
    } == {"fallback"}


def test_a_wrong_fake_function_is_a_bad_registration():
    case = json.dumps(ROW | {"transform": "opcheck"})
    bagcheck("repro", case, "--backend", entry_profile(CUSTOM.format("input.shape[0]")))
    wrong = entry_profile(CUSTOM.format("weight.shape[0]"), name="wrong")
    assert "bad-registration" in bagcheck("repro", case, "--backend", wrong, exits=1).stdout
    program = bagcheck("repro", case, "--backend", wrong, "--emit", "python").stdout
    done = subprocess.run(
        [TORCH_PYTHON, "-c", program], capture_output=True, text=True, check=False
    )
    assert "mine::lookup fails opcheck" in done.stderr


def test_a_restarted_worker_has_what_the_first_one_imported():
    source = """
import os, sys
def embedding(input, weight, **options):
    print("torch.utils.benchmark" in sys.modules, file=open("had", "a"), flush=True)
    __import__("torch.utils.benchmark")
    if input.numel() > 1:
        os.abort()
    return F.embedding(input, weight, **options)
"""
    case = ROW | {"input": [0, 1], "after": [ROW]}
    report_of("repro", json.dumps(case), "--backend", entry_profile(source), exits=1)
    had = Path("had").read_text().split()
    assert (had.count("False"), len(had) > 4) == (1, True)


@pytest.mark.parametrize(
    ("result", "options", "words"),
    [
        ("weight[1:2]", {}, "output shares memory with weight"),
        (
            "weight[1].clone().expand(2, -1)",
            {"input": [1, 1]},
            "output has elements that share memory",
        ),
        ("F.embedding(input, weight.data, **options)", {"max_norm": 1}, "version counter"),
    ],
)
def test_a_broken_contract_is_a_finding_with_a_program(result, options, words):
    backend = entry_profile(f"def embedding(input, weight, **options):\n    return {result}")
    command = ("repro", json.dumps(ROW | options), "--backend", backend)
    assert words in bagcheck(*command, exits=1).stdout
    program = [TORCH_PYTHON, "-c", bagcheck(*command, "--emit", "python").stdout]
    assert words in subprocess.run(program, capture_output=True, text=True, check=False).stderr


def test_an_output_that_cannot_be_changed_in_place_gets_a_note():
    source = """
class Lookup(torch.autograd.Function):
    forward = staticmethod(lambda ctx, input, weight: weight[input].view(1, -1))
    backward = staticmethod(lambda ctx, grad: (None, grad))
embedding = Lookup.apply
"""
    case = json.dumps({"op": "embedding", "input": [0], "weight": [[1]]})
    report = report_of("repro", case, "--backend", entry_profile(source))
    assert any("`output += x` would raise" in each for each in report["backends"][0]["notices"])
