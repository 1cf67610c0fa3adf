"""`pytest --bagcheck=PROFILE`: one test for each operator and group of features."""

from __future__ import annotations

import argparse
import functools
import json
import re
import shlex
import tempfile
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from bagcheck._groups import GROUPS, Group, groups_of
from bagcheck._program import AllowedFeatures, InputError, RunError, features_of_run, report_of_run
from bagcheck._report import BackendReport, Finding, Report
from bagcheck._shared import computed_once

# pytest prints a node id as a path from the working directory to the root folder.
_NODE_ID = re.compile(r"(?:[^[]*/)?(bagcheck\[(.+)\](?:::\w+)*)")
# The node ids on the command line, each with its profile.
_CHOSEN = pytest.StashKey[dict[str, str]]()
_SHARED_FOLDER = pytest.StashKey[str]()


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


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """pytest-xdist calls this for each of its workers."""
    if _SHARED_FOLDER not in node.config.stash:
        folder = tempfile.TemporaryDirectory(prefix="bagcheck-")
        node.config.add_cleanup(folder.cleanup)
        node.config.stash[_SHARED_FOLDER] = folder.name
    node.workerinput["bagcheck_folder"] = node.config.stash[_SHARED_FOLDER]


@pytest.hookimpl(hookwrapper=True)
def pytest_collection(session: pytest.Session) -> Generator[None, Any, None]:
    """pytest would take a node id of this plugin for a file."""
    config = session.config
    given = config.args
    config.stash[_CHOSEN] = {id[1]: id[2] for id in map(_NODE_ID.fullmatch, given) if id}
    config.args = [word for word in given if not _NODE_ID.fullmatch(word)]
    yield
    config.args = given


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, Any, None]:
    outcome = yield
    if isinstance(collector, pytest.Session):
        config = collector.config
        run = Run(
            config, [*dict.fromkeys([*config.option.bagcheck, *config.stash[_CHOSEN].values()])]
        )
        for profile in run.profiles:
            name = f"bagcheck[{profile}]"
            outcome.get_result().result.append(
                BackendTests.from_parent(
                    collector, name=name, nodeid=name, run=run, profile=profile
                )
            )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    chosen = config.stash[_CHOSEN].keys()
    own = {item: {node.nodeid for node in item.listchain()} for item in items if _tests_of(item)}
    if unknown := sorted(chosen - set().union(*own.values())):
        raise pytest.UsageError(f"not found, or excluded by the profile: {', '.join(unknown)}")
    if chosen:
        items[:] = [item for item in items if item not in own or chosen & own[item]]


def _tests_of(item: pytest.Item) -> BackendTests | None:
    return item.getparent(BackendTests)


class Run:
    """The one `bagcheck run` of all backends, which the first test starts."""

    def __init__(self, config: pytest.Config, profiles: list[str]) -> None:
        self.profiles = profiles
        self._flags = config.option.bagcheck_args
        self._folder = config.invocation_params.dir
        self._shared = getattr(config, "workerinput", {}).get("bagcheck_folder")

    def features(self, profile: str) -> AllowedFeatures | None:
        flags = ["--backend", profile, *self._flags]
        return computed_once(self._shared, profile, lambda: features_of_run(flags, self._folder))

    @functools.cached_property
    def report_or_error(self) -> Report | str:
        return computed_once(self._shared, "", self._start)

    def _start(self) -> Report | str:
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("--report")
        own, flags = parser.parse_known_args(self._flags)
        flags += (f"--backend={profile}" for profile in self.profiles)
        try:
            report = report_of_run(flags, path=own.report, cwd=self._folder)
        except InputError as error:
            return str(error)
        except RunError as error:
            if not error.report or not _judged_nothing(error.report):
                return str(error)
            report = error.report
        if len(report["backends"]) > len(self.profiles):
            return "give each backend with --bagcheck, not in --bagcheck-args"
        return report


class BackendTests(pytest.Collector):
    def __init__(self, *, run: Run, profile: str, **node: Any) -> None:
        super().__init__(**node)
        self.run, self.profile = run, profile
        self.add_marker("bagcheck")

    def collect(self) -> Iterator[pytest.Collector | pytest.Item]:
        for operator in self.groups:
            yield OperatorTests.from_parent(self, name=operator)
        yield AnyCaseTest.from_parent(self, name="any_case_judged")

    @functools.cached_property
    def groups(self) -> dict[str, list[Group]]:
        """Those that the profile does not exclude, for each operator."""
        return {
            operator: [each for each in GROUPS if each.is_left_by(allowed)]
            for operator, allowed in (self.run.features(self.profile) or {}).items()
        }

    def report(self) -> Report:
        if isinstance(self.run.report_or_error, str):
            pytest.fail(self.run.report_or_error, pytrace=False)
        return self.run.report_or_error

    def backend(self) -> BackendReport:
        return next(
            each for each in self.report()["backends"] if each["selector"][1] == self.profile
        )


class OperatorTests(pytest.Collector):
    parent: BackendTests

    def collect(self) -> Iterator[pytest.Item]:
        for group in self.parent.groups[self.name]:
            yield GroupTest.from_parent(self, name=group.name, group=group)
        yield GateTest.from_parent(self, name="gate")


class _OperatorTest(pytest.Item):
    parent: OperatorTests

    def report(self) -> Report:
        return self.parent.parent.report()

    def findings(self) -> list[Finding]:
        findings = self.parent.parent.backend()["findings"]
        return [finding for finding in findings if finding["op"] == self.parent.name]

    def groups_of(self, finding: Finding) -> list[Group]:
        return groups_of(finding, self.parent.parent.groups[self.parent.name])

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.parent.parent.profile}: {self.parent.name}: {self.name}"


class GroupTest(_OperatorTest):
    def __init__(self, *, group: Group, **node: Any) -> None:
        super().__init__(**node)
        self.group = group

    def runtest(self) -> None:
        findings = [each for each in self.findings() if self.group in self.groups_of(each)]
        _fail_for(_blocking(findings, self.report()))
        if findings:
            reasons = (finding.get("reason", "the baseline has it too") for finding in findings)
            pytest.xfail("; ".join(dict.fromkeys(reasons)))
        backend = self.parent.parent.backend()
        passed, *_ = backend["matrix"].get("op", {}).get(self.parent.name, [0])
        if not passed or not self.group.has_passing_case(backend):
            pytest.skip("its cases are unsupported, not selected, or fail in another test")


class GateTest(_OperatorTest):
    """What fails a run besides the findings of the groups."""

    def runtest(self) -> None:
        backend = self.parent.parent.backend()
        self.add_report_section("call", "notices", "\n".join(backend.get("notices", ())))
        groups = set(self.parent.parent.groups[self.parent.name])
        others = [each for each in self.findings() if groups.isdisjoint(self.groups_of(each))]
        _fail_for(_blocking(others, self.report()) + _other_failures(backend))


class AnyCaseTest(pytest.Item):
    """Without it, a backend that skips every test would look like one that passes."""

    parent: BackendTests

    def runtest(self) -> None:
        report, operators = self.parent.report(), self.parent.groups
        backend = self.parent.backend()
        if _judged_nothing(report):
            _fail_for([report["error"], *backend.get("notices", ())])
        # What no operator has a test for.
        others = [each for each in backend["findings"] if each["op"] not in operators]
        _fail_for(_blocking(others, report) + ([] if operators else _other_failures(backend)))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.parent.profile}: {self.name}"


def _fail_for(failures: list[str]) -> None:
    if failures:
        pytest.fail("\n\n".join(failures), pytrace=False)


def _blocking(findings: list[Finding], report: Report) -> list[str]:
    return [
        _failure_text(each, report) for each in findings if each.get("new", not each["expected"])
    ]


def _other_failures(backend: BackendReport) -> list[str]:
    failures = [
        f"an expected failure no longer happens: {entry['reason']}\n"
        f"  remove the entry from {entry['place']}"
        for entry in backend.get("stale", ())
        if not entry["shipped"]
    ]
    failures += (f"no longer native: {rule['summary']}" for rule in backend.get("lost_kernels", ()))
    failures += (f"lost coverage: {text}" for text in backend.get("lost_coverage", ()))
    return failures


def _judged_nothing(report: Report) -> bool:
    """The program counts that as an error. It fails one test, and the others are skipped."""
    return report["complete"] and report.get("error", "").startswith("no case ")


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
