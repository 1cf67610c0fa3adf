"""`bagcheck repro` on a case, wherever it comes from, and on a report."""

import json
from pathlib import Path

import pytest
from support import bagcheck, findings_of, read_json, report_of, sample_faults, write_json

FAULT = sample_faults("max-starts-from-zero")
NEGATIVE_MAX = {
    "op": "embedding_bag",
    "mode": "max",
    "input": [0, 1],
    "offsets": [0],
    "weight": {"values": [[-1, 2], [-3, 4]], "requires_grad": False},
}


def rows_of(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_a_case_file_shows_the_output_and_both_gradients():
    case = {
        "op": "embedding_bag",
        "mode": "sum",
        "input": [0, 2, 1],
        "offsets": [0, 1],
        "weight": {"values": [[1, 2], [3, 4], [5, 6]], "dtype": "bfloat16"},
        "per_sample_weights": [1, 0.5, 2],
        "grad_output": [[1, 2], [3, 4]],
    }
    rows = rows_of(bagcheck("repro", write_json("case.json", case), "--backend", "cpu").stdout)
    assert rows[0] == "cpu: passed"
    assert {"[1, 0] 8.5 8.5 8.5", "[2, 0] 1.5 1.5 1.5", "[1] 39 39 39"} <= set(rows)


@pytest.mark.parametrize("argument", [json.dumps(NEGATIVE_MAX), "-"], ids=["inline", "stdin"])
def test_the_wrong_element_is_marked(argument):
    repro = ("repro", argument, "--backend", "sample")
    rows = rows_of(bagcheck(*repro, input=json.dumps(NEGATIVE_MAX), env=FAULT, exits=1).stdout)
    assert rows[0] == "sample: wrong-output"
    assert {"[0, 0] -1 -1 0 <- wrong", "[0, 1] 4 4 4"} <= set(rows)


def test_a_report_runs_on_its_own_backend_or_on_another():
    repro = ("repro", json.dumps(NEGATIVE_MAX), "--backend", "sample")
    (finding,) = findings_of(report_of(*repro, env=FAULT, exits=1))
    again = bagcheck("repro", "report.json", "--finding", finding["id"], env=FAULT, exits=1)
    assert again.stdout.startswith("sample: wrong-output")
    elsewhere = bagcheck("repro", "report.json", "--backend", "cpu", env=FAULT)
    assert elsewhere.stdout.startswith("cpu: passed")
    assert '"nope"' in bagcheck("repro", "report.json", "--finding", "nope", exits=2).stderr


def test_an_index_past_the_table_tests_that_the_backend_refuses():
    case = write_json("case.json", {"op": "embedding", "input": [5], "weight": [[1]]})
    rows = rows_of(bagcheck("repro", case, "--backend", "cpu").stdout)
    assert rows[0] == "cpu: passed"
    assert "expected raises: an index is past the last row" in rows


def test_a_known_fault_fails_only_when_strict():
    case = {"op": "embedding", "input": [0], "weight": [[1]], "sparse": True}
    repro = ("repro", json.dumps(case), "--backend", "lazy")
    assert bagcheck(*repro).stdout.startswith("lazy: expected")
    assert bagcheck(*repro, "--strict", exits=1).stdout.startswith("lazy: unexpected-error")


def test_a_report_may_be_larger_than_a_case():
    bagcheck("repro", json.dumps(NEGATIVE_MAX), "--backend", "cpu", "--report", "report.json")
    report = read_json("report.json")
    Path("report.json").write_text(f"/*{' ' * (17 << 20)}*/{json.dumps(report)}")
    assert "no findings" in bagcheck("repro", "report.json").stdout


def test_the_report_of_a_run_that_broke_down_is_no_pass():
    write_json("gone.json", {"name": "gone", "python": "./no-python"})
    bagcheck("run", "--backend", "gone.json", "--report", "report.json", exits=3)
    assert "its run ended in an error" in bagcheck("repro", "report.json", exits=3).stderr
