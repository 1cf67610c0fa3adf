"""The schemas agree with bagcheck's own readers. test_report_formats.py validates reports."""

import re

import pytest
from jsonschema import Draft202012Validator
from support import ROOT, bagcheck, read_json, write_json

from schemas import SCHEMAS, violations

CASE = {"op": "embedding", "input": [0], "weight": [[1]]}
ENTRY = {"when": {"rows": 7}, "kind": "crash", "reason": "Known."}
GOOD = [
    ("case", {**CASE, "padding_idx": None, "max_norm": 1, "norm_type": "inf"}),
    ("case", {**CASE, "weight": {"values": [["nan"]], "dtype": "torch.half", "strides": [2, 1]}}),
    ("case", {**CASE, "weight": {"shape": [2, 2], "fill": "randn", "set": [[0, 1]]}}),
    ("case", {**CASE, "input": {"shape": [0, 2]}, "after": [CASE], "autograd": "twice"}),
    ("profile", {"name": "x", "env": {"A": 1}, "require_native": "mode=max", "timeout": 99}),
    ("profile", {"name": "x", "capabilities": {"unsupported": [{"dtype": {"not": ["float"]}}]}}),
    ("expectations", [{**ENTRY, "when": {"padding_idx": True, "rows": {"above": 6}}}]),
    ("expectations", {"expectations": [{**ENTRY, "torch": {"from": "2.4"}, "kind": ["hang"]}]}),
]
BAD = [
    ("case", {"op": "embedding", "input": [0]}),
    ("case", {**CASE, "op": "gather"}),
    ("case", {**CASE, "schema": 2}),
    ("case", {**CASE, "mode": "sum"}),
    ("case", {**CASE, "sprase": True}),
    ("case", {**CASE, "padding_idx": 0.5}),
    ("case", {**CASE, "weight": [["one"]]}),
    ("case", {**CASE, "weight": {"values": [[1]], "dtype": "float8"}}),
    ("case", {**CASE, "weight": {"values": [[1]], "fill": 0}}),
    ("case", {**CASE, "weight": {"shape": [1, 1]}}),
    ("case", {**CASE, "after": [{**CASE, "after": [CASE]}]}),
    ("profile", {"device": "cpu"}),
    ("profile", {"name": "x", "runner": "java"}),
    ("profile", {"name": "x", "timeout": 0}),
    ("profile", {"name": "x", "env": {"A=B": "1"}}),
    ("profile", {"name": "x", "capabilities": {"dtypes": []}}),
    ("profile", {"name": "x", "capabilities": {"unsupported": [{"colour": "red"}]}}),
    ("expectations", [{**ENTRY, "kind": "sluggish"}]),
    ("expectations", [{**ENTRY, "when": {"mode": "min"}}]),
    ("expectations", [{**ENTRY, "when": {"rows": {"over": 1}}}]),
    ("expectations", [{**ENTRY, "witness": {"op": "embedding"}}]),
    ("expectations", {"expectations": [{"when": {}, "kind": "crash"}]}),
]


def read_by_bagcheck(kind, document, exits):
    files = {"case": CASE, "expectations": [], "profile": {"name": "x", "expectations": "e.json"}}
    files[kind] = document
    write_json("e.json", files["expectations"])
    case, profile = write_json("c.json", files["case"]), write_json("p.json", files["profile"])
    bagcheck("repro", case, "--backend", profile, "--emit", "python", exits=exits)


@pytest.mark.parametrize("name", SCHEMAS)
def test_schemas_are_well_formed(name):
    Draft202012Validator.check_schema(SCHEMAS[name])


@pytest.mark.parametrize(
    ("kind", "folder"),
    [("case", "cases"), ("profile", "runners/profiles"), ("expectations", "golden/expectations")],
)
def test_shipped_files_are_valid(kind, folder):
    found = {path: violations(kind, read_json(path)) for path in (ROOT / folder).rglob("*.json")}
    assert found
    assert {path: errors for path, errors in found.items() if errors} == {}


@pytest.mark.parametrize(("kind", "document"), GOOD)
def test_both_accept(kind, document):
    assert violations(kind, document) == []
    read_by_bagcheck(kind, document, exits=0)


@pytest.mark.parametrize(("kind", "document"), BAD)
def test_both_refuse(kind, document):
    assert violations(kind, document) != []
    read_by_bagcheck(kind, document, exits=2)


def test_conditions_know_every_feature_of_the_docs():
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    documented = set(re.findall(r"\w+", manual))
    known = set(SCHEMAS["condition.schema.json"]["properties"])
    assert {"op", "mode", "threads"} <= known <= documented
