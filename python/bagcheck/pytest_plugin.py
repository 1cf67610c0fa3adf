"""`pytest --bagcheck PROFILE`: one test for each operator and group of features."""

from __future__ import annotations

import shlex
from collections.abc import Generator, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from bagcheck._groups import GROUPS, Group, groups_of
from bagcheck._program import InputError, RunError, report_of_run
from bagcheck._report import BackendReport, Finding


def pytest_addoption(parser: pytest.Parser) -> None:
    options = parser.getgroup("bagcheck")
    options.addoption(
        "--bagcheck",
        action="append",
        default=[],
        metavar="PROFILE",
        help="add tests of this backend, a built-in one or a profile; may be repeated",
    )
    options.addoption(
        "--bagcheck-args",
        type=shlex.split,
        default=[],
        metavar="FLAGS",
        help="further flags for `bagcheck run`, as in --bagcheck-args='--cases 500 --seed 3'",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "bagcheck: a test that --bagcheck adds")


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, Any, None]:
    outcome = yield
    if isinstance(collector, pytest.Session):
        for profile in dict.fromkeys(collector.config.getoption("bagcheck")):
            name = f"bagcheck[{profile}]"
            outcome.get_result().result.append(
                BackendTests.from_parent(collector, name=name, nodeid=name, profile=profile)
            )


class BackendTests(pytest.Collector):
    def __init__(self, *, profile: str, **node: Any) -> None:
        super().__init__(**node)
        self.profile = profile
        self.add_marker("bagcheck")

    def collect(self) -> Iterator[pytest.Collector]:
        for operator in GROUPS:
            yield OperatorTests.from_parent(self, name=operator, profile=self.profile)


class OperatorTests(pytest.Collector):
    """Its tests share one run, which the first of them starts."""

    def __init__(self, *, profile: str, **node: Any) -> None:
        super().__init__(**node)
        self.profile = profile

    def collect(self) -> Iterator[pytest.Item]:
        for group in GROUPS[self.name]:
            yield GroupTest.from_parent(self, name=group.name, group=group)
        yield GateTest.from_parent(self, name="gate")

    @cached_property
    def report_or_error(self) -> BackendReport | str:
        flags = ["--backend", self.profile, "--only", self.name]
        flags += self.config.getoption("bagcheck_args")
        try:
            return report_of_run(flags, cwd=self.config.invocation_params.dir)["backends"][0]
        except InputError as error:
            return str(error)
        except RunError as error:
            # A complete run is an error only if it judged no case. Then the tests are skipped.
            if error.report and error.report["complete"] and error.report["verdict"] == "error":
                return error.report["backends"][0]
            return str(error)


class _OperatorTest(pytest.Item):
    parent: OperatorTests

    def backend_report(self) -> BackendReport:
        report = self.parent.report_or_error
        if isinstance(report, str):
            pytest.fail(report, pytrace=False)
        return report

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.parent.profile}: {self.parent.name}: {self.name}"


class GroupTest(_OperatorTest):
    def __init__(self, *, group: Group, **node: Any) -> None:
        super().__init__(**node)
        self.group = group

    def runtest(self) -> None:
        backend = self.backend_report()
        findings = [finding for finding in backend["findings"] if self.group in groups_of(finding)]
        if failures := [each for each in findings if each.get("new", not each["expected"])]:
            pytest.fail("\n\n".join(map(_failure_text, failures)), pytrace=False)
        if findings:
            reasons = (finding.get("reason", "the baseline has it too") for finding in findings)
            pytest.xfail("; ".join(dict.fromkeys(reasons)))
        if not self.group.has_passing_case(backend):
            pytest.skip("its cases are unsupported, not selected, or fail in another test")


class GateTest(_OperatorTest):
    """What fails a run besides findings."""

    def runtest(self) -> None:
        backend = self.backend_report()
        failures = [
            f"an expected failure no longer happens: {entry['reason']}\n"
            f"  remove the entry from {entry['place']}"
            for entry in backend.get("stale", ())
            if not entry["shipped"]
        ]
        failures += (
            f"no longer native: {rule['summary']}" for rule in backend.get("lost_kernels", ())
        )
        failures += (f"lost coverage: {text}" for text in backend.get("lost_coverage", ()))
        self.add_report_section("call", "notices", "\n".join(backend.get("notices", ())))
        if failures:
            pytest.fail("\n".join(failures), pytrace=False)


def _failure_text(finding: Finding) -> str:
    """The command at its end holds the shrunk case."""
    lines = [finding["summary"], finding["detail"], f"failing cases: {finding['count']}"]
    return "\n  ".join([*lines, *finding.get("stderr", "").splitlines(), finding["repro"]])
