"""Lookups as they are deployed: prepared once, exported, or compiled."""

import json
import subprocess
from pathlib import Path

import pytest
from support import (
    TORCH_PYTHON,
    bagcheck,
    entry_profile,
    findings_of,
    read_json,
    report_of,
    write_json,
)

pytestmark = pytest.mark.usefixtures("preloaded_torch")

PREPARED = """
def prepare_embedding(weight, **options):
    seen = []
    def run(input):
        output = F.embedding(input, weight, **options)
        seen.append(output.numel())
        {}
        return output
    return run
"""
ROW = {"op": "embedding", "call": "prepared", "input": [0], "weight": [[1]]}


def program_error(*arguments):
    program = [TORCH_PYTHON, "-c", bagcheck("repro", *arguments, "--emit", "python").stdout]
    return subprocess.run(program, capture_output=True, text=True, check=False).stderr


def test_a_baked_in_size_shrinks_to_two_calls_in_one_program():
    backend = entry_profile(PREPARED.format("output.view(-1)[seen[0]:] = 0"))
    (finding,) = findings_of(report_of("run", "--backend", backend, "--fail-fast", exits=1))
    assert finding["features"]["calls"] == 2
    assert "steps[1].output is [0.0]" in program_error("report.json")


def test_an_error_in_prepare_names_that_step():
    backend = entry_profile("def prepare_embedding(weight):\n    raise KeyError", claims=[{}])
    text = bagcheck("repro", json.dumps(ROW), "--backend", backend, exits=1).stdout
    assert "raises in prepare: KeyError" in text


@pytest.mark.parametrize(("later", "exits"), [("output", 0), ("1 / 0", 1), ("-output", 1)])
def test_an_expectation_excuses_only_the_calls_that_it_describes(later, exits):
    write_json("known.json", [{"when": "indices=0", "kind": "unexpected-error", "reason": "empty"}])
    source = PREPARED.format(f"assert len(input); output = {later} if len(seen) > 1 else output")
    case = ROW | {"steps": [{"do": "call", "input": []}, {"do": "call"}]}
    backend = entry_profile(source, expectations="known.json", claims=[{}])
    bagcheck("repro", json.dumps(case), "--backend", backend, exits=exits)


def test_init_drafts_the_sizes_that_a_backend_refuses():
    entry_profile(PREPARED.format("assert 2 <= input.numel() <= 100 and weight.shape[1] % 4 == 0"))
    bagcheck("init", "sized", "--entry", "mine_entry.py")
    assert read_json("sized.json")["capabilities"]["unsupported"] == [
        {"call": "prepared", "columns_alignment": {"below": 4}},
        {"call": "prepared", "indices": {"above": 100}},
        {"call": "prepared", "indices": {"below": 2}},
    ]
    bagcheck("run", "--backend", "sized.json", "--cases", 100, "--only", "columns>0")


def test_an_exported_bag_serves_other_sizes_but_not_a_batch_of_one():
    steps = [{"do": "call", "input": batch} for batch in ([[0]] * 9, [[0, 0]], [[0]] * 2)]
    case = ROW | {"op": "embedding_bag", "input": [[0], [0]], "steps": steps}
    report = report_of("repro", json.dumps(case), "--backend", "export", "--strict", exits=1)
    (finding,) = findings_of(report)
    assert "Guard failed" in finding["detail"]
    assert finding["features"]["bags"] == 1
    assert report["backends"][0]["calls"] == 2


def test_a_lookup_that_is_wrong_only_when_compiled_has_a_program():
    source = "def embedding(input, weight):\n"
    source += "    return F.embedding(input, weight) + torch.compiler.is_compiling()"
    case = {"op": "embedding", "transform": "compile", "input": [0, 1], "weight": [[1, 2], [3, 4]]}
    Path("case.json").write_text(
        json.dumps(case | {"computed_indices": "mask", "consumer": "matmul"})
    )
    arguments = ("case.json", "--backend", entry_profile(source))
    assert "output[0, 0] is 2, expected 1" in bagcheck("repro", *arguments, exits=1).stdout
    assert "output is [2.0, 3.0, 4.0, 5.0]" in program_error(*arguments)
