"""A sparse gradient is a COO tensor, a subclass that imitates one, or dense where declared."""

import pytest
from support import PLAIN_CALLS, ROOT, entry_profile, findings_of, read_json, report_of, write_json

pytestmark = pytest.mark.usefixtures("preloaded_torch")

SPARSE = "sparse,weight_grad,backward,invalid=none,input_rank=1,"
SPARSE += "columns>0,!scale_grad_by_freq,!max_norm"


def sparse_run(backend, only="always", exits=0):
    selection = ("--source", "generated", "--size", "small", "--cases", 300)
    filters = ("--only", PLAIN_CALLS, "--only", SPARSE, "--only", only)
    return report_of("run", "--strict", "--backend", backend, *selection, *filters, exits=exits)


@pytest.mark.parametrize(
    "backend",
    [
        pytest.param("cpu", id="uncoalesced-coo"),
        pytest.param("sample", id="declared-dense"),
        pytest.param(ROOT / "runners/profiles/sparse-subclass.json", id="subclass"),
    ],
)
def test_each_form_passes_where_rows_repeat(backend):
    report = sparse_run(backend, only="row_uses>1,dtype=float32|float64")
    assert report["backends"][0]["counts"]["passed"] > 20


def test_a_subclass_may_stay_one_when_a_dense_gradient_is_added():
    selection = ("--source", "generated", "--size", "small", "--cases", 20)
    only = ("--only", "tied_table,sparse,!scale_grad_by_freq,dtype=float32")
    report = report_of("run", "--backend", "sparse-subclass", *selection, *only)
    assert report["backends"][0]["counts"]["passed"] == 20


def test_dense_gradient_from_a_backend_that_claims_sparse_is_a_finding():
    sample = read_json(ROOT / "runners/profiles/sample.json")
    claims_sparse = write_json("claims.json", {**sample, "capabilities": {}})
    findings = findings_of(sparse_run(claims_sparse, exits=1))
    assert sorted((each["op"], each["kind"], each["tensor"]) for each in findings) == [
        ("embedding", "wrong-shape", "weight"),
        ("embedding_bag", "wrong-shape", "weight"),
    ]
    assert all('"sparse_gradient": "dense"' in each["detail"] for each in findings)


def test_values_in_a_subclass_are_judged():
    source = """
from bagcheck_runner.entries import sparse_subclass
from bagcheck_runner.entries.sparse_subclass import embedding

honest = sparse_subclass.CooGradient
sparse_subclass.CooGradient = lambda indices, values, rows: honest(indices, 2 * values, rows)
"""
    profile = entry_profile(source, **{"import": ["torch._dynamo"]})
    (finding,) = findings_of(sparse_run(profile, only="embedding", exits=1))
    assert (finding["kind"], finding["tensor"]) == ("wrong-gradient", "weight")
    assert finding["case"] == {"op": "embedding", "input": [0], "weight": [[1]], "sparse": True}
