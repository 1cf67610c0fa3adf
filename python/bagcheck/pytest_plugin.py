"""`pytest --bagcheck PROFILE`: one test for each operator and group of features."""

from __future__ import annotations

import functools
import json
import shlex
import tempfile
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from bagcheck._groups import DEFAULT_OPERATORS, GROUPS, Group, groups_of
from bagcheck._program import InputError, RunError, report_of_run
from bagcheck._report import BackendReport, Finding, Report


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

    def collect(self) -> Iterator[pytest.Collector | pytest.Item]:
        for operator in GROUPS:
            yield OperatorTests.from_parent(self, name=operator)
        yield AnyCaseTest.from_parent(self, name="any_case_judged")

    def report(self) -> Report:
        """All tests share one run, which the first of them starts."""
        if isinstance(self._report_or_error, str):
            pytest.fail(self._report_or_error, pytrace=False)
        return self._report_or_error

    @functools.cached_property
    def _report_or_error(self) -> Report | str:
        flags = ["--backend", self.profile, *self.config.getoption("bagcheck_args")]
        try:
            return report_of_run(flags, cwd=self.config.invocation_params.dir)
        except InputError as error:
            return str(error)
        except RunError as error:
            return error.report if error.report and _judged_nothing(error.report) else str(error)


class OperatorTests(pytest.Collector):
    parent: BackendTests

    def collect(self) -> Iterator[pytest.Item]:
        for group in GROUPS[self.name]:
            yield GroupTest.from_parent(self, name=group.name, group=group)
        yield GateTest.from_parent(self, name="gate")


class _OperatorTest(pytest.Item):
    parent: OperatorTests

    def report(self) -> Report:
        report, operator = self.parent.parent.report(), self.parent.name
        ran = _backend_of(report)["matrix"].get("op", {})
        if operator not in DEFAULT_OPERATORS and operator not in ran:
            pytest.skip("the profile does not claim this operator")
        return report

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.parent.parent.profile}: {self.parent.name}: {self.name}"


class GroupTest(_OperatorTest):
    def __init__(self, *, group: Group, **node: Any) -> None:
        super().__init__(**node)
        self.group = group

    def runtest(self) -> None:
        backend = _backend_of(self.report())
        operator = self.parent.name
        own = (finding for finding in backend["findings"] if finding["op"] == operator)
        findings = [finding for finding in own if self.group in groups_of(finding)]
        if failures := [each for each in findings if each.get("new", not each["expected"])]:
            texts = (_failure_text(finding, self.report()) for finding in failures)
            pytest.fail("\n\n".join(texts), pytrace=False)
        if findings:
            reasons = (finding.get("reason", "the baseline has it too") for finding in findings)
            pytest.xfail("; ".join(dict.fromkeys(reasons)))
        passed, *_ = backend["matrix"].get("op", {}).get(operator, [0])
        if not passed or not self.group.has_passing_case(backend):
            pytest.skip("its cases are unsupported, not selected, or fail in another test")


class GateTest(_OperatorTest):
    """What fails a run besides findings."""

    def runtest(self) -> None:
        backend = _backend_of(self.report())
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


class AnyCaseTest(pytest.Item):
    """Without it, a backend that skips every test would look like one that passes."""

    parent: BackendTests

    def runtest(self) -> None:
        report = self.parent.report()
        if _judged_nothing(report):
            pytest.fail(report["error"], pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.parent.profile}: {self.name}"


def _backend_of(report: Report) -> BackendReport:
    if len(report["backends"]) > 1:
        pytest.fail("give each backend with --bagcheck, not in --bagcheck-args", pytrace=False)
    return report["backends"][0]


def _judged_nothing(report: Report) -> bool:
    """The program counts that as an error. It fails one test, and the others are skipped."""
    return report["complete"] and report.get("error", "").startswith("no case was judged")


def _failure_text(finding: Finding, report: Report) -> str:
    lines = [finding["summary"], finding["detail"], f"failing cases: {finding['count']}"]
    lines += finding.get("stderr", "").splitlines()
    return "\n  ".join([*lines, _repro_command(finding, report)])


def _repro_command(finding: Finding, report: Report) -> str:
    """It holds the shrunk case. If that is too long for a command, it names a kept report."""
    placeholder = "REPORT.json"
    if not finding["repro"].startswith(f"bagcheck repro {placeholder} "):
        return finding["repro"]
    with tempfile.NamedTemporaryFile("w", prefix="bagcheck-", suffix=".json", delete=False) as file:
        json.dump(report, file)
    return finding["repro"].replace(placeholder, shlex.quote(file.name), 1)
