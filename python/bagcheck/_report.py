"""The types of the JSON report. docs/formats.md explains its keys."""

from __future__ import annotations

from typing import Any, Literal, TypedDict

# Python 3.9 has no NotRequired, so the keys that are always there stand in a base class.


class Counts(TypedDict):
    total: int
    passed: int
    failed: int
    expected: int
    unsupported: int
    unspecified: int


class _Finding(TypedDict):
    id: str
    op: str
    kind: str
    tensor: str | None
    summary: str
    detail: str
    count: int
    expected: bool
    trigger: dict[str, Any]
    scope: dict[str, Any]
    case: dict[str, Any]
    repro: str
    evidence: dict[str, Any]
    features: dict[str, Any]


class Finding(_Finding, total=False):
    phase: str
    not_run: int
    inherited: bool
    reason: str
    link: str
    new: bool
    expectation: str
    changed: bool
    stable: bool
    cut_short: bool
    by_chance: bool
    failures: list[Any]
    also: list[str]
    named_cases: list[str]
    stderr: str


class _BackendReport(TypedDict):
    name: str
    environment: dict[str, str]
    counts: Counts
    findings: list[Finding]
    cpu_deviations: int
    selector: list[str]
    launch: dict[str, Any]
    fallback: list[dict[str, Any]]
    execution: dict[str, Any]
    matrix: dict[str, dict[str, list[int]]]


class BackendReport(_BackendReport, total=False):
    error: str
    declined: list[Finding]
    capabilities: list[str]
    stale: list[dict[str, Any]]
    fixed: list[str]
    lost_kernels: list[dict[str, Any]]
    lost_coverage: list[str]
    accumulator_losses: int
    expectations: list[dict[str, Any]]
    profile: dict[str, Any]
    cases: dict[str, str]
    notices: list[str]
    disputed: dict[str, str]
    own_cases: dict[str, int]
    generated_cases: int
    coverage: dict[str, Any]
    new_matrix: dict[str, dict[str, list[int]]]


class _Report(TypedDict):
    schema: int
    bagcheck: str
    seed: int
    verdict: Literal["pass", "fail", "error"]
    complete: bool
    strict: bool
    selection: dict[str, Any]
    backends: list[BackendReport]


class Report(_Report, total=False):
    error: str
    coverage: dict[str, Any]
    not_reached: dict[str, int]
