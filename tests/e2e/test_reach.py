"""A case passes only if it has reached the backend's own code."""

import subprocess
from pathlib import Path

import pytest
from support import TORCH_PYTHON, bagcheck, entry_profile, findings_of, report_of, write_json

pytestmark = pytest.mark.usefixtures("preloaded_torch")

GENERATED = ("--source", "generated", "--size", "small", "--cases", 80)
# Its parameters are in another order than PyTorch's, and it calls PyTorch's function itself.
WRONG_BAG = """
def embedding_bag(input, weight, mode="mean", **options):
    return F.embedding_bag(input, weight, mode=mode, **options) + 1
"""
MODULE = {"op": "embedding_bag", "call": "module", "input": [[0]], "weight": [[1]], "mode": "sum"}


def test_a_module_calls_the_entry_and_so_does_its_program():
    profile = entry_profile(WRONG_BAG)
    report = report_of("run", "--backend", profile, *GENERATED, "--only", "call=module", exits=1)
    assert {finding["kind"] for finding in findings_of(report)} == {"wrong-output"}

    emit = ("repro", write_json("case.json", MODULE), "--backend", profile, "--emit", "python")
    Path("bug.py").write_text(bagcheck(*emit).stdout)
    done = subprocess.run([TORCH_PYTHON, "bug.py"], capture_output=True, text=True, check=False)
    assert "output is [2.0]" in done.stderr


def test_what_a_module_refuses_by_itself_is_no_pass():
    case = write_json("case.json", {**MODULE, "padding_idx": 5})
    report = report_of("repro", case, "--backend", entry_profile(WRONG_BAG), exits=3)
    assert report["backends"][0]["counts"]["unsupported"] == 1


def test_a_kernel_runs_under_an_entry_only_if_that_registers_one():
    registers = """
embedding = F.embedding
library = torch.library.Library("aten", "IMPL")
kernel = torch.library.get_kernel("aten::embedding_dense_backward", "CPU")
library.impl("embedding_dense_backward", kernel.call_boxed, "CPU", with_keyset=True)
"""
    profile = entry_profile(registers, claims=[{}])
    only = ("--only", "call!=function|module")
    (backend,) = report_of("run", "--backend", profile, *GENERATED, *only)["backends"]
    assert list(backend["matrix"]["call"]) == ["aten::embedding_dense_backward"]
    assert backend["counts"]["passed"] > 0


def test_a_sharded_lookup_inherits_the_bugs_of_the_cpus_embedding():
    source = """
def sharded_embedding(input, weight, sharding="row", **options):
    return F.embedding(input, weight, **options)
"""
    case = {
        "op": "sharded_embedding",
        "input": 0,
        "weight": [[1]],
        "padding_idx": 0,
        "sparse": True,
    }
    profile = entry_profile(source, claims=[{"op": "sharded_embedding"}])
    report = report_of("repro", write_json("case.json", case), "--backend", profile)
    (finding,) = report["backends"][0]["findings"]
    assert finding["inherited"]
