"""`pytest --bagcheck PROFILE`: one test for each operator and group of features."""

from __future__ import annotations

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
        self._runs: dict[str, Report | str] = {}
        self.add_marker("bagcheck")

    def collect(self) -> Iterator[pytest.Collector | pytest.Item]:
        for operator in GROUPS:
            yield OperatorTests.from_parent(self, name=operator)
        yield AnyCaseTest.from_parent(self, name="any_case_judged")

    def runs(self, operator: str) -> bool:
        """As in `bagcheck run`, some operators need a claim, or an --only that names them."""
        flags = self.config.getoption("bagcheck_args")
        if operator in DEFAULT_OPERATORS or any(operator in flag for flag in flags):
            return True
        # Any run's report lists the claimed operators.
        selection = self.report(next(iter(self._runs), "embedding"))["selection"]
        return operator in selection.get("claimed_operators", ())

    def report(self, operator: str) -> Report:
        """The tests of an operator share one run, which the first of them starts."""
        if operator not in self._runs:
            self._runs[operator] = self._report_or_error(operator)
        report = self._runs[operator]
        if isinstance(report, str):
            pytest.fail(report, pytrace=False)
        return report

    def _report_or_error(self, operator: str) -> Report | str:
        flags = ["--backend", self.profile, "--only", operator]
        flags += self.config.getoption("bagcheck_args")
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
        backend, operator = self.parent.parent, self.parent.name
        if not backend.runs(operator):
            pytest.skip("the profile does not claim this operator")
        return backend.report(operator)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.parent.parent.profile}: {self.parent.name}: {self.name}"


class GroupTest(_OperatorTest):
    def __init__(self, *, group: Group, **node: Any) -> None:
        super().__init__(**node)
        self.group = group

    def runtest(self) -> None:
        backend = _backend_of(self.report())
        findings = [finding for finding in backend["findings"] if self.group in groups_of(finding)]
        if failures := [each for each in findings if each.get("new", not each["expected"])]:
            texts = (_failure_text(finding, self.report()) for finding in failures)
            pytest.fail("\n\n".join(texts), pytrace=False)
        if findings:
            reasons = (finding.get("reason", "the baseline has it too") for finding in findings)
            pytest.xfail("; ".join(dict.fromkeys(reasons)))
        if not self.group.has_passing_case(backend):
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
        for operator in filter(self.parent.runs, GROUPS):
            if not _judged_nothing(self.parent.report(operator)):
                return
        pytest.fail(self.parent.report("embedding")["error"], pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.parent.profile}: {self.name}"


def _backend_of(report: Report) -> BackendReport:
    if len(report["backends"]) > 1:
        pytest.fail("give each backend with --bagcheck, not in --bagcheck-args", pytrace=False)
    return report["backends"][0]


def _judged_nothing(report: Report) -> bool:
    """The program counts that as an error. For one operator of many, it means a skip."""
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
