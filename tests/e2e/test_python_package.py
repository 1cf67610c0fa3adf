"""`import bagcheck` and the pytest plugin, from the source tree. ci/packages checks the wheel."""

import importlib
import inspect
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import BAGCHECK, ROOT, bagcheck, entry_profile, read_json, sample_faults, write_json

from schemas import SCHEMAS, violations

FEW = {"cases": 1000, "size": "small", "source": "generated"}
SAMPLE = read_json(ROOT / "runners/profiles/sample.json")
# These would start a Python runner beside the native one, which takes seconds.
NEEDS_PYTHON = [
    "op=quantized_embedding|quantized_embedding_bag",
    "call!=function",
    "transform",
    "steps",
    "deterministic",
]
COSTLY = ["threads>1"]
MAX, OTHER = "max-starts-from-zero", "padding-gets-gradient"
MAX_FAULT = sample_faults(MAX)


@pytest.fixture(autouse=True)
def package(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "python")
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))
    monkeypatch.setenv("PATH", str(BAGCHECK.parent), prepend=os.pathsep)
    return importlib.import_module("bagcheck")


def native_profile(*unsupported, **fields):
    capabilities = {**SAMPLE["capabilities"], "unsupported": [*NEEDS_PYTHON, *COSTLY, *unsupported]}
    return write_json("mine.json", {**SAMPLE, "capabilities": capabilities, **fields})


class TestRun:
    def test_returns_the_report_that_the_program_writes(self, package, monkeypatch, capfd):
        monkeypatch.setenv(*MAX_FAULT.copy().popitem())
        only = ["embedding_bag", "dtype=float32"]
        report = package.run([native_profile()], only=only, seed=3, report=Path("kept.json"), **FEW)
        assert report == read_json("kept.json")
        assert (report["verdict"], report["seed"]) == ("fail", 3)
        assert report["selection"]["only"] == {"op": "embedding_bag", "dtype": "float32"}
        assert report["backends"][0]["findings"][0]["case"]["mode"] == "max"
        assert capfd.readouterr().out == ""

    def test_has_a_keyword_for_each_flag(self, package):
        flags = set(re.findall(r"^ +--([a-z-]+)", bagcheck("run", "--help").stdout, re.M))
        keywords = inspect.signature(package.run).parameters.keys()
        assert {name.replace("_", "-") for name in keywords} == flags

    def test_its_types_agree_with_the_schema(self, package):
        schema = SCHEMAS["report.schema.json"]
        backend = schema["$defs"]["backend"]
        for typed, described in (
            (package.Report, schema),
            (package.BackendReport, backend),
            (package.Counts, backend["properties"]["counts"]),
            (package.Finding, schema["$defs"]["finding"]),
        ):
            assert typed.__required_keys__ == set(described["required"])
            assert typed.__optional_keys__ <= described["properties"].keys()

    def test_bad_input_raises_with_the_programs_message(self, package):
        write_json("mine.json", {"name": "mine", "devise": "cpu"})
        with pytest.raises(package.InputError, match=r"mine\.json.*devise"):
            package.run(Path("mine.json"))

    def test_a_backend_that_does_not_start_raises_with_the_report(self, package):
        write_json("mine.json", {**SAMPLE, "plugin": "missing.so"})
        with pytest.raises(package.RunError, match=r"missing\.so") as raised:
            package.run("mine.json", **FEW)
        assert raised.value.report["verdict"] == "error"

    def test_an_older_report_is_not_taken_for_this_runs(self, package):
        write_json("old.json", {"verdict": "pass"})
        with pytest.raises(package.RunError, match="cannot write") as raised:
            package.run("sample", report="old.json", html="no/such/folder.html")
        assert raised.value.report is None


def run_pytest(profile, *arguments, exits=0, env=None):
    """For each test, its outcome and message."""
    few = " ".join(f"--{flag} {value}" for flag, value in FEW.items())
    command = [sys.executable, "-m", "pytest", "-p", "bagcheck.pytest_plugin", "--junitxml=out.xml"]
    command += [f"--bagcheck={profile}", f"--bagcheck-args={few}", *arguments]
    environment = {**os.environ, "PYTEST_ADDOPTS": "", **(env or {})}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == exits, done.stdout + done.stderr
    results = {}
    for test in ElementTree.parse("out.xml").iter("testcase"):
        name = f"{test.get('classname').rpartition('.')[2]}::{test.get('name')}"
        results[name] = ("passed", "")
        for each in test:
            results[name] = (each.get("type", each.tag).removeprefix("pytest."), each.text or "")
            if results[name][0] == "xfail":
                results[name] = ("xfail", each.get("message"))
    return results


def having(outcome, results):
    return {name: text for name, (found, text) in results.items() if found == outcome}


class TestPlugin:
    def test_a_fault_fails_its_own_group_and_shows_the_shrunk_case(self):
        Path("test_own.py").write_text("def test_own(): pass")
        results = run_pytest(native_profile(), "-k", "not quantized", env=MAX_FAULT, exits=1)
        failures = having("failure", results)
        assert failures.keys() == {"embedding_bag::mode_max", "embedding_bag::values"}
        for name in ("embedding_bag::sparse", "embedding::backward", "test_own::test_own"):
            assert results[name][0] == "passed"
        repro = shlex.split(
            re.search(r"bagcheck (repro .*)", failures["embedding_bag::mode_max"])[1]
        )
        assert "[[-1]]" in repro[1]
        bagcheck(*repro, env=MAX_FAULT, exits=1)

    def test_an_expectation_is_an_xfail_until_it_is_stale(self):
        witness = read_json(ROOT / "cases/embedding_bag/xla-max-starts-from-zero.json")
        entry = {"when": "mode=max", "kind": ["wrong-output", "wrong-gradient"], "witness": witness}
        write_json("known.json", {"schema": 1, "expectations": [{**entry, "reason": "from zero"}]})
        profile = native_profile(expectations="known.json")
        only_bags = ["-k", "embedding_bag and not quantized"]
        results = run_pytest(profile, *only_bags, env=MAX_FAULT)
        assert results["embedding_bag::mode_max"] == ("xfail", "from zero")

        failures = having("failure", run_pytest(profile, *only_bags, exits=1))
        assert list(failures) == ["embedding_bag::gate"]
        assert "known.json" in failures["embedding_bag::gate"]

    def test_what_a_profile_excludes_is_not_collected_and_what_it_claims_is_run(self):
        profile = native_profile("embedding", "max_norm", claims=[{"op": "index_select"}])
        results = run_pytest(profile, "-k", "forward or max_norm or transforms or sequences")
        assert results == dict.fromkeys(
            ["embedding_bag::forward", "index_select::forward"], ("passed", "")
        )

    @pytest.mark.usefixtures("preloaded_torch")
    def test_what_an_entry_lacks_is_not_collected(self):
        results = run_pytest(entry_profile("embedding = F.embedding"), "-k", "forward or kernels")
        assert list(results) == ["embedding::forward"]

    def test_a_printed_node_id_can_be_passed_back(self):
        Path("test_own.py").write_text("def test_own(): pass")
        node = f"bagcheck[{native_profile()}]::embedding_bag::mode_max"
        results = run_pytest("mine.json", node, env=MAX_FAULT, exits=1)
        assert list(results) == ["embedding_bag::mode_max"]
        assert len(run_pytest("mine.json", node, "test_own.py")) == 2
        run_pytest("mine.json", f"{node}imum", exits=4)

    def test_xdist_shares_one_run(self):
        native_profile(command=["sh", "-c", 'echo >>starts; exec "$@"', "sh"])
        alone = run_pytest("mine.json", env=MAX_FAULT, exits=1)
        starts = Path("starts").read_text()
        assert run_pytest("mine.json", "-n", "2", env=MAX_FAULT, exits=1) == alone
        assert Path("starts").read_text() == 2 * starts

    def test_a_backend_that_supports_nothing_does_not_pass(self):
        results = run_pytest(native_profile("always"), "-k", "any_case_judged", exits=1)
        (text,) = having("failure", results).values()
        assert "no case was judged" in text

    @pytest.mark.parametrize(
        ("main", "now", "unsupported", "exits"),
        [
            (None, "", [], 0),
            (None, MAX, [], 1),
            (None, f"{MAX},{OTHER}", [], 1),
            (None, MAX, ["mode=max"], 0),
            ("", "", [], 0),
            ("", MAX, [], 1),
            (MAX, MAX, [], 0),
            (MAX, f"{MAX},{OTHER}", [], 1),
            (MAX, "", [], 0),
            ("", "", ["max_norm"], 1),
            ("", "", ["embedding"], 1),
            ("", "", ["always"], 1),
        ],
    )
    def test_it_gives_the_verdict_and_the_files_of_run(self, main, now, unsupported, exits):
        flags = [f"--{flag}={value}" for flag, value in FEW.items()]
        run = ["run", "--backend", native_profile()]
        if main is not None:
            bagcheck(*run, *flags, "--report=main.json", env=sample_faults(main), exits=bool(main))
            flags.append("--baseline=main.json")
        native_profile(*unsupported)
        bagcheck(*run, *flags, "--report=run.json", env=sample_faults(now), exits=exits)
        flags += ["--report", "pytest.json", "--junit=junit.xml"]
        arguments = f"--bagcheck-args={' '.join(flags)}"
        run_pytest("mine.json", arguments, env=sample_faults(now), exits=exits)
        assert read_json("pytest.json") == read_json("run.json")
        assert (ElementTree.parse("junit.xml").getroot().get("failures") != "0") == exits

    def test_several_backends_share_the_run_and_its_files(self):
        write_json(
            "other.json", read_json(native_profile(env=MAX_FAULT)) | {"name": "other", "env": {}}
        )
        few = " ".join(f"--{flag}={value}" for flag, value in FEW.items())
        flags = ["--bagcheck=other.json", f"--bagcheck-args={few} --junit=junit.xml"]
        run_pytest("mine.json", *flags, exits=1)
        suites = ElementTree.parse("junit.xml").getroot()
        assert [suite.get("failures") != "0" for suite in suites] == [True, False]
        run_pytest("mine.json", *flags, "sub/bagcheck[other.json]")

    def test_a_bad_profile_fails_every_test(self):
        results = run_pytest("missing.json", exits=1)
        assert all("missing.json" in text for text in having("failure", results).values())
        assert having("failure", results).keys() == results.keys()

    def test_collecting_starts_nothing(self):
        write_json(
            "mine.json", {**SAMPLE, "command": ["sh", "-c", 'touch started; exec "$@"', "sh"]}
        )
        run_pytest("mine.json", "--collect-only")
        assert not Path("started").exists()

    def test_a_case_too_long_for_a_command_is_kept_in_a_report(self, monkeypatch):
        monkeypatch.setattr(tempfile, "tempdir", str(Path.cwd()))
        plugin = importlib.import_module("bagcheck.pytest_plugin")
        finding = {"repro": "bagcheck repro REPORT.json --finding an/id"}
        words = shlex.split(plugin._repro_command(finding, {"seed": 3}))
        assert (read_json(words[2]), words[3:]) == ({"seed": 3}, ["--finding", "an/id"])


class TestGroups:
    @pytest.fixture
    def groups(self):
        return importlib.import_module("bagcheck._groups")

    def test_they_name_only_real_features_and_values(self, groups):
        schema = SCHEMAS["condition.schema.json"]
        assert len({group.name for group in groups.GROUPS}) == len(groups.GROUPS)
        for group in groups.GROUPS:
            assert set(group.features) <= schema["properties"].keys()
            if group.value:
                assert violations("condition", dict.fromkeys(group.features, group.value)) == []

    @pytest.mark.parametrize(
        ("finding_id", "names"),
        [
            ("embedding/wrong-output/output/always", ["forward"]),
            ("embedding/wrong-gradient/weight/sparse=false", ["backward"]),
            ("embedding/wrong-gradient/weight/sparse,rows>65536+changed", ["sparse", "sizes"]),
            ("embedding/wrong-output/output/dtype=int8|uint8", ["other_dtypes"]),
            ("embedding/wrong-output/output/call=module", ["module"]),
            ("embedding/wrong-output/output/call=aten::embedding_renorm_", ["aten_kernels"]),
            ("embedding/wrong-output/output/call!=function", ["module", "aten_kernels"]),
            ("embedding/wrong-output/output's tangent/transform=jvp", ["transforms"]),
            ("embedding/wrong-output/steps[2].output/table_updated", ["sequences"]),
            ("embedding_bag/nondeterministic/weight/deterministic", ["deterministic"]),
            (
                "quantized_embedding/wrong-output/output/bits=2,packed_by=prepack",
                ["bits_2", "prepack"],
            ),
            ("quantized_embedding_bag/wrong-output/output/packed_by=caller", ["forward"]),
            ("table_batched_embedding_bag/mutated-input/weights/compute_kernel=fused", ["fused"]),
        ],
    )
    def test_a_finding_belongs_to_those_that_its_trigger_needs(self, groups, finding_id, names):
        operator, kind, *_ = finding_id.split("/")
        finding = {"id": finding_id, "op": operator, "kind": kind}
        assert [group.name for group in groups.groups_of(finding, groups.GROUPS)] == names
