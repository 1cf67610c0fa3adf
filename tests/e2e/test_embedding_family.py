"""Quantized, table-batched and sharded lookups, from a run to a reproducer or a golden file."""

import subprocess
from pathlib import Path

import pytest
from support import ROOT, TORCH_PYTHON, bagcheck, findings_of, report_of, write_json

from schemas import violations

pytestmark = pytest.mark.usefixtures("preloaded_torch")

SMALL = ("--size", "small")


def zoo_profile(specimen):
    return write_json(
        "mine.json",
        {
            "name": "mine",
            "entry": "zoo.entry",
            "claims": [{"op": "table_batched_embedding_bag"}],
            "env": {"PYTHONPATH": str(ROOT), "BAGCHECK_ZOO": specimen},
        },
    )


def test_generated_cases_find_the_mean_of_quantize_dynamic_and_a_program_shows_it():
    plain = "!padding_idx,!max_norm,input_rank=1,bits=8,!invalid"
    only = f"quantized_embedding_bag,call=module,mode=mean,{plain}"
    run = ("run", "--backend", "python", "--source", "generated", "--only", only, *SMALL)
    report = report_of(*run, "--cases", "20", "--strict", exits=1)
    assert violations("report", report) == []
    (finding,) = findings_of(report)
    assert "packed_by=quantize_dynamic" in finding["id"]
    assert finding["features"]["indices"] == 2

    Path("bug.py").write_text(bagcheck("repro", "report.json", "--emit", "python").stdout)
    done = subprocess.run([TORCH_PYTHON, "bug.py"], capture_output=True, text=True, check=False)
    assert "AssertionError: output is" in done.stderr


def test_a_golden_file_of_table_batched_cases_shows_a_changed_step():
    right = ("--backend", zoo_profile("one-lookup-for-each-feature"))
    only = ("--only", "table_batched_embedding_bag", "--cases", "150", *SMALL)
    bagcheck("golden", "record", "--out", "golden.json", *right, *only)
    wrong = ("--backend", zoo_profile("learning-rate-is-half-precision"))
    report = report_of("golden", "check", "--golden", "golden.json", *wrong, exits=1)
    assert {finding["tensor"] for finding in findings_of(report)} == {"weights"}


def test_dtensor_runs_each_sharding_and_has_only_its_known_faults():
    (backend,) = report_of("run", "--backend", "dtensor", "--cases", "150", *SMALL)["backends"]
    passed = {name for name, counts in backend["matrix"]["sharding"].items() if counts[0] > 0}
    assert passed == {"row", "column", "batch"}
    assert backend["counts"]["expected"] > 0
