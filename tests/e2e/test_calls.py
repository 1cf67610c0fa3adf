"""Modules, kernels, transforms and claims. A Python runner costs seconds, so there are few runs."""

import json
import subprocess
from pathlib import Path

import pytest
from support import TORCH_PYTHON, bagcheck, read_json, report_of, sample_faults, write_json

from schemas import violations

pytestmark = pytest.mark.usefixtures("preloaded_torch")

# No built-in case has 11 rows, so `rows=11` selects only these.
TABLE = {"shape": [11, 2], "fill": "arange"}
LOOKUP = {"op": "embedding", "input": [[1, 2]], "weight": TABLE}
BAG = {"op": "embedding_bag", "input": [1, 1], "offsets": [0], "weight": TABLE, "mode": "sum"}
TRANSFORMED = {
    name: {**LOOKUP, "transform": name}
    for name in ("double_backward", "jvp", "vmap", "per_sample_grad", "autocast")
} | {"jagged": {**LOOKUP, "transform": "jagged", "input": [1, 2], "jagged_offsets": [0, 1, 2]}}
CASES = {
    **TRANSFORMED,
    "integers": {**LOOKUP, "weight": {**TABLE, "dtype": "int16"}},
    "module": {**LOOKUP, "call": "module"},
    "forward-kernel": {**BAG, "call": "aten::_embedding_bag", "autograd": "off"},
    "forward-only-kernel": {**BAG, "call": "aten::_embedding_bag_forward_only"},
    "backward-kernel": {**BAG, "call": "aten::_embedding_bag_dense_backward"},
}
GENERATED = ("--source", "generated", "--size", "small", "--cases", 60)

FAULTS = """
import torch
import torch.nn.functional as F

library = torch.library.Library("aten", "IMPL")
right_embedding = F.embedding

def change_result(name, change):
    kernel = torch.library.get_kernel("aten::" + name, "CPU")
    library.impl(name, lambda *call: change(kernel.call_boxed(*call)), "CPU", with_keyset=True)

def embedding(input, weight, *arguments, **options):
    if input.is_nested or not weight.is_floating_point():
        raise NotImplementedError("not yet")
    output = right_embedding(input, weight, *arguments, **options)
    return output.mT.contiguous().mT + torch.is_autocast_enabled("cpu")

for name in ("_embedding_bag", "_embedding_bag_forward_only"):
    change_result(name, lambda outputs: (*outputs[:3], outputs[3][None]))
change_result("_embedding_bag_dense_backward", lambda gradient: 2 * gradient)
F.embedding = embedding
"""
# Prints how each program ends on PyTorch as it is, and then with faulty kernels and derivatives.
RUN_PROGRAMS = """
import json, runpy, sys, torch

def ending(name):
    try:
        runpy.run_path(name + ".py")
    except BaseException as error:
        return f"{type(error).__name__}: {error}"

right = {name: ending(name) for name in sys.argv[1:]}
import faults
torch.nn.functional.embedding = lambda input, weight, **options: faults.right_embedding(
    input, 2 * weight - weight.detach(), **options
)
print(json.dumps([right, {name: ending(name) for name in sys.argv[1:]}]))
"""


def write_inputs():
    Path("faults.py").write_text(FAULTS)
    Path("own").mkdir()
    for name, case in CASES.items():
        assert violations("case", case) == []
        write_json(f"own/{name}.json", case)


def notices_with(words, backend):
    return [notice for notice in backend.get("notices", ()) if words in notice]


def test_a_missing_kernel_fails_only_a_profile_that_claims_it():
    call = "aten::embedding_sparse_backward"
    cases = ("--only", f"call={call}|aten::embedding_dense_backward", *GENERATED)
    (modest,) = report_of("run", "--backend", "sample", *cases)["backends"]
    assert modest["counts"]["unsupported"] > 0
    (notice,) = notices_with("not implemented", modest)
    assert notice.startswith(f"not implemented: op=embedding,call={call} (Could not run")

    plugin = "libbagcheck_sample.so"
    profile = {"name": "bold", "device": "sample", "plugin": plugin, "claims": [{"call": call}]}
    report = report_of("run", "--backend", write_json("bold.json", profile), *cases, exits=1)
    (bold,) = report["backends"]
    assert {finding["kind"] for finding in bold["findings"]} == {"unexpected-error"}
    assert notices_with("not implemented", bold) == []


def test_a_wrong_kernel_fails_without_a_claim_and_is_named():
    cases = ("--only", "call=aten::embedding_dense_backward", *GENERATED)
    faults = sample_faults("padding-gets-gradient")
    report = report_of("run", "--backend", "sample", *cases, env=faults, exits=1)
    (finding,) = report["backends"][0]["findings"]
    assert finding["kind"] == "wrong-gradient"
    assert "call is aten::embedding_dense_backward" in finding["summary"]


def test_a_claim_decides_about_errors_and_auxiliary_outputs_but_not_about_wrong_results():
    write_inputs()
    claimed = ["aten::_embedding_bag_forward_only", "aten::_embedding_bag_dense_backward"]
    profile = {
        "name": "mine",
        "import": ["torch._dynamo", "faults.py"],
        "claims": [{"transform": "jagged"}, {"call": claimed}],
        "shrink_attempts": 1,
    }
    cases = ("--source", "named", "--named", "own", "--only", "rows=11")
    report = report_of("run", "--backend", write_json("mine.json", profile), *cases, exits=1)
    assert violations("report", report) == []
    (backend,) = report["backends"]
    assert {name: each["kind"] for each in backend["findings"] for name in each["named_cases"]} == {
        "jagged": "unexpected-error",
        "forward-only-kernel": "wrong-shape",
        "backward-kernel": "wrong-gradient",
        "autocast": "wrong-output",
    }
    assert backend["counts"]["unsupported"] == 1
    assert (
        "op=embedding,dtype=int16 (NotImplementedError: not yet)"
        in notices_with("not implemented", backend)[0]
    )
    (notice,) = notices_with("FakeTensorMode", backend)
    assert "aten::_embedding_bag has" in notice
    assert len(notices_with("not always contiguous", backend)) == 1


def test_each_program_passes_on_the_cpu_and_fails_on_a_fault():
    write_inputs()
    names = [*TRANSFORMED, "forward-only-kernel", "backward-kernel"]
    for name in names:
        emitted = bagcheck("repro", f"own/{name}.json", "--backend", "cpu", "--emit", "python")
        Path(f"{name}.py").write_text(emitted.stdout)
    command = [TORCH_PYTHON, "-c", RUN_PROGRAMS, *names]
    right, wrong = json.loads(subprocess.check_output(command))
    assert right == dict.fromkeys(names)
    assert {name: ending.partition(" is ")[0] for name, ending in wrong.items()} == {
        **dict.fromkeys(names, "AssertionError: weight.grad"),
        "jvp": "AssertionError: output's tangent",
        "forward-only-kernel": "AssertionError: max_indices",
    }


def recorded(only):
    bagcheck("golden", "record", "--only", only, *GENERATED, "--out", "golden.json")
    stored = read_json("golden.json")
    assert violations("golden", stored) == []
    return stored["cases"]


def test_generated_cases_find_the_wrong_second_derivative_and_a_golden_file_holds_it():
    stored = recorded("embedding,transform=double_backward|jvp")
    assert any("output's tangent" in each.get("results", ()) for each in stored)
    wrong = [
        each for each in stored if ["wrong-gradient", "grad_output"] in each.get("failure", ())
    ]
    assert {each["case"].get("scale_grad_by_freq") for each in wrong} == {True}
    bagcheck("golden", "diff", "golden.json", "golden.json")


def test_a_golden_file_holds_and_checks_the_result_of_a_backward_kernel():
    stored = recorded("call=aten::_embedding_bag_dense_backward")
    assert {name for each in stored for name in each["results"]} == {"weight.grad"}
    bagcheck("golden", "check", "--golden", "golden.json", "--exact")
