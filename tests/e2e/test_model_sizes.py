"""Tables of a model's size, of which a case stores only the rows in use."""

from pathlib import Path

import pytest
from support import entry_profile, findings_of, report_of, write_json

pytestmark = pytest.mark.usefixtures("preloaded_torch")

SPREAD = {
    "op": "embedding_bag",
    "input": [0, 2, 1, 2],
    "offsets": [0, 1],
    "weight": [[1, 2], [3, 4], [5, 6]],
    "mode": "sum",
    "skipped_rows": 99_997,
    "spread_rows": True,
}


@pytest.mark.parametrize("backend", ["cpu", "python"])
def test_both_runners_spread_the_rows_as_the_oracle_does(backend):
    options = [{}, {"sparse": True, "padding_idx": -2}, {"max_norm": 4.0, "padding_idx": 0}]
    for number, each in enumerate(options):
        case = write_json(f"{number}.json", {**SPREAD, **each})
        assert (
            report_of("repro", case, "--backend", backend)["backends"][0]["counts"]["passed"] == 1
        )


def test_a_write_to_an_unused_row_shows():
    source = """
def embedding_bag(input, weight, **options):
    assert input.tolist() == [33_333, 99_999, 66_666, 99_999]
    weight.data[50_000, 1] = 7
    return F.embedding_bag(input, weight, **options)
"""
    report = report_of(
        "repro", write_json("case.json", SPREAD), "--backend", entry_profile(source), exits=1
    )
    (finding,) = findings_of(report)
    assert finding["kind"] == "mutated-input"
    assert "row 50000, which is unused" in finding["detail"]


def test_a_gradient_in_an_unused_row_is_a_wrong_gradient():
    source = """
def embedding_bag(input, weight, **options):
    return F.embedding_bag(input, weight, **options) + weight[50_000, 1]
"""
    report = report_of(
        "repro", write_json("case.json", SPREAD), "--backend", entry_profile(source), exits=1
    )
    assert [finding["kind"] for finding in findings_of(report)] == ["wrong-gradient"]


def test_a_fault_that_needs_a_large_table_is_shrunk_in_few_slow_calls():
    source = """
def embedding_bag(input, weight, **options):
    if weight.numel() >= 1 << 24:
        print(file=open("slow_calls", "a"))
    return F.embedding_bag(input, weight, **options) + (weight.numel() > 1 << 25)
"""
    selection = ("--size", "model", "--only", "rows=1000000,columns=128,!backward", "--cases", 1)
    (finding,) = findings_of(
        report_of("run", "--backend", entry_profile(source), *selection, exits=1)
    )
    assert (finding["features"]["rows"], finding["features"]["indices"]) == ((1 << 18) + 1, 1)
    assert len(Path("slow_calls").read_text()) < 100


def test_a_fault_of_large_tables_shrinks_to_its_threshold():
    source = """
def embedding_bag(input, weight, **options):
    return F.embedding_bag(input % (1 << 19), weight, **options)
"""
    selection = ("--size", "model", "--only", "rows=1000000,!backward", "--cases", 1)
    (finding,) = findings_of(
        report_of("run", "--backend", entry_profile(source), *selection, exits=1)
    )
    assert finding["features"]["rows"] == (1 << 19) + 1
    assert (finding["features"]["indices"], finding["features"]["columns"]) == (1, 1)
