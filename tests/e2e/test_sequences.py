"""Cases with steps, and deterministic ones: from a run to a program that fails."""

import json
import subprocess
from pathlib import Path

import pytest
from support import (
    TORCH_PYTHON,
    bagcheck,
    entry_profile,
    findings_of,
    report_of,
    run_cpp,
    write_json,
)

from schemas import violations

pytestmark = pytest.mark.usefixtures("preloaded_torch")

EVERY_STEP = {
    "op": "embedding_bag",
    "input": [0, 1],
    "offsets": [0],
    "weight": [[1], [2]],
    "mode": "sum",
    "per_sample_weights": [2, 3],
    "steps": [
        {"do": "produce", "input": [1, 1]},
        {"do": "call", "per_sample_weights": [4, 5], "sparse": True},
        {"do": "call", "grad_output": [[7]]},
        {"do": "backward"},
        {"do": "zero_grad"},
        {"do": "write", "weight": [[3], [4]]},
        {"do": "write_data", "input": [1, 0]},
        {"do": "replace_data", "per_sample_weights": [1, 2]},
        {"do": "tie", "weight": [[5], [6]]},
        {"do": "call"},
        {"do": "backward"},
    ],
}
# What an operation makes holds zeros for the lookup, until the device has been waited for.
RACING = """
from torch.utils._python_dispatch import TorchDispatchMode
pending = []

class Stream(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        result = function(*arguments, **(keywords or {}))
        if function is torch.ops.aten.mul.Tensor:
            pending.append(result)
        return result

Stream().__enter__()
synchronize = pending.clear

def embedding(input, weight, **options):
    late = any(input is each for each in pending)
    return F.embedding(torch.zeros_like(input) if late else input, weight, **options)
"""
SHUFFLING = """
def embedding(input, weight, **options):
    if input.dim() != 1:
        return F.embedding(input, weight, **options)
    order = torch.randperm(len(input))
    return F.embedding(input[order], weight, **options)[order.argsort()]
"""
REFUSING = """
def embedding(input, weight, **options):
    if torch.are_deterministic_algorithms_enabled():
        raise RuntimeError("there is no deterministic implementation")
    return F.embedding(input, weight, **options)
"""


def run_emitted(*arguments):
    Path("bug.py").write_text(bagcheck("repro", *arguments, "--emit", "python").stdout)
    return subprocess.run([TORCH_PYTHON, "bug.py"], capture_output=True, text=True, check=False)


def only(feature, cases):
    return ("--only", feature, "--source", "generated", "--size", "small", "--cases", cases)


def test_every_step_passes_on_the_cpu_and_in_its_program():
    assert violations("case", EVERY_STEP) == []
    assert violations("case", {**EVERY_STEP, "steps": [{"do": "jump"}]}) != []
    case = json.dumps(EVERY_STEP)
    bagcheck("repro", case, "--backend", "cpu", "--strict")
    done = run_emitted(case)
    assert done.returncode == 0, done.stderr
    assert 'check("steps[1].per_sample_weights.grad"' in Path("bug.py").read_text()
    assert "use --emit python" in bagcheck("repro", case, "--emit", "cpp", exits=2).stderr


def test_a_race_with_the_producer_of_the_indices_is_shrunk_and_reproduced():
    profile = entry_profile(RACING, hooks="mine_entry")
    report = report_of("run", "--backend", profile, *only("steps,!backward", 30), exits=1)
    assert violations("report", report) == []
    (finding,) = findings_of(report)
    assert finding["id"] == "embedding/wrong-output/output/produced_input"
    assert [step["do"] for step in finding["case"]["steps"]] == ["produce", "call"]
    assert "steps[1].output is" in run_emitted("report.json").stderr


def test_a_golden_file_holds_the_results_of_each_step():
    bagcheck("golden", "record", "--backend", "python", *only("steps", 40), "--out", "golden.json")
    stored = json.loads(Path("golden.json").read_text())
    assert violations("golden", stored) == []
    assert any("steps[1].output" in each.get("results", ()) for each in stored["cases"])
    bagcheck("golden", "check", "--golden", "golden.json", "--backend", "cpu", "--exact")


def test_a_varying_order_of_addition_is_nondeterministic():
    profile = entry_profile(SHUFFLING)
    cases = only("deterministic,dtype=float32,!sparse,input_rank=1,!padding_idx", 20)
    report = report_of("run", "--backend", profile, *cases, exits=1)
    assert violations("report", report) == []
    assert {(each["kind"], each["tensor"]) for each in findings_of(report)} == {
        ("nondeterministic", "weight")
    }
    assert "weight.grad differs from run to run" in run_emitted("report.json").stderr


def test_a_refusal_of_determinism_is_right_even_if_it_is_claimed():
    profile = entry_profile(REFUSING, claims=[{}])
    report = report_of("run", "--backend", profile, *only("deterministic", 10))
    assert report["backends"][0]["counts"]["passed"] == 10


def test_the_cpp_program_repeats_a_deterministic_case():
    case = write_json(
        "case.json", {"op": "embedding", "input": [0, 0], "weight": [[1]], "deterministic": True}
    )
    source = bagcheck("repro", case, "--backend", "cpu", "--emit", "cpp").stdout
    assert "setDeterministicAlgorithms(true" in source
    done = run_cpp(source)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
