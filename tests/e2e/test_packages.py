"""The archive, and the examples built against it. ci/packages checks the wheel."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import BUILD, ROOT, TORCH_PYTHON, read_json, sample_faults, write_json

CMAKE_CACHE = dict(re.findall(r"^(\w+):\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M))
FEW_CASES = ["--source", "generated", "--cases", "100", "--size", "small"]
OWN_CASE = "bagcheck_acme.named_mean_skips_padding"


def run(*command, exits=0, env=None):
    """With no environment active."""
    done = subprocess.run(
        list(map(str, command)),
        env={"PATH": os.defpath, **(env or {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
        check=False,
    )
    assert done.returncode == exits, f"exit {done.returncode}\n{done.stdout}"
    return done.stdout


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    run(CMAKE_CACHE["CMAKE_CPACK_COMMAND"], "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    (archive,) = folder.glob("bagcheck-*-linux-*.tar.gz")
    unpacked = folder / "some where"
    unpacked.mkdir()
    run("tar", "-xf", archive, "-C", unpacked, "--strip-components", "1")
    return unpacked


class TestArchive:
    def test_holds_what_cmake_installs(self, prefix):
        run(CMAKE_CACHE["CMAKE_COMMAND"], "--install", BUILD, "--prefix", Path.cwd())
        assert files_in(Path.cwd()) == files_in(prefix)

    def test_has_readable_copies_and_the_public_headers(self, prefix):
        for folder in ("cases", "docs", "golden", "runners/profiles"):
            assert files_in(prefix / "share/bagcheck" / folder) == files_in(ROOT / folder)
        assert files_in(prefix / "share/bagcheck/schemas") == {
            Path(each.name) for each in ROOT.glob("schemas/*.json")
        }
        headers = {"gtest.hpp", "gen.hpp", "gen_case.hpp", "detail/gen_library.hpp"}
        assert files_in(prefix / "include") == {Path("bagcheck", name) for name in headers}

    @pytest.mark.parametrize("binary", ["bin/bagcheck", "lib/libbagcheck_checks.so"])
    def test_needs_only_the_systems_libraries_and_its_own(self, prefix, binary):
        needed = re.findall(r"NEEDED.*\[(lib[\w+]+)", run("readelf", "-d", prefix / binary))
        assert set(needed) <= {"libc", "libm", "libdl", "libpthread", "librapidcheck", "libfmt"}
        if "librapidcheck" in needed:
            assert f"librapidcheck.so => {prefix}/" in run("ldd", prefix / binary)

    def test_no_binary_looks_for_libraries_in_the_working_directory(self, prefix):
        names = (
            "bin/bagcheck",
            "lib/libbagcheck_checks.so",
            "libexec/bagcheck/*-runner",
            "libexec/bagcheck/*.so",
        )
        binaries = [path for root in (BUILD, prefix) for name in names for path in root.glob(name)]
        assert len(binaries) == 8
        for binary in binaries:
            for paths in re.findall(r"R(?:UN)?PATH.*\[(.*)\]", run("readelf", "-d", binary)):
                assert all(entry.startswith(("/", "$ORIGIN")) for entry in paths.split(":"))

    def test_runs_the_native_backends(self, prefix):
        backends = ["--backend", "cpu", "--backend", "sample"]
        run(prefix / "bin/bagcheck", "run", *backends, *FEW_CASES, "--report", "report.json")
        cpu, sample = read_json("report.json")["backends"]
        assert cpu["environment"]["runner"] == "native"
        assert cpu["counts"]["total"] == sample["counts"]["total"] == 100
        assert str(BUILD) not in Path("report.json").read_text()

    @pytest.mark.skipif(not TORCH_PYTHON, reason="the build has a bare libtorch")
    def test_uses_python_where_its_libtorch_is_missing(self, prefix):
        elsewhere = Path(shutil.copytree(prefix, Path.cwd() / "elsewhere"))
        for record in ("libtorch-path", "python-path"):
            (elsewhere / "libexec/bagcheck" / record).write_text("/nonexistent\n")
        command = [elsewhere / "bin/bagcheck", "run", "--backend", "cpu", *FEW_CASES]
        run(*command, "--report", "report.json", env={"BAGCHECK_PYTHON": TORCH_PYTHON})
        (cpu,) = read_json("report.json")["backends"]
        assert cpu["environment"]["runner"] == "python"
        assert cpu["counts"]["total"] == 100


def build_project(folder, prefix, *packages):
    """Nothing of the toolchain is on the search path but these packages."""
    tools = ["CMAKE_CXX_COMPILER", "CMAKE_MAKE_PROGRAM", *(f"{name}_DIR" for name in packages)]
    options = [f"-D{name}={CMAKE_CACHE[name]}" for name in tools]
    options += [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror"]
    cmake = CMAKE_CACHE["CMAKE_COMMAND"]
    run(cmake, "-G", CMAKE_CACHE["CMAKE_GENERATOR"], "-S", folder, "-B", folder / "build", *options)
    run(cmake, "--build", folder / "build")


class Example:
    """The example project. It reads its profile when it starts, so a test can change that."""

    def __init__(self, prefix, folder):
        self.source = Path(shutil.copytree(prefix / "share/bagcheck/examples/googletest", folder))
        self.build = folder / "build"
        self.binary = self.build / "acme_tests"
        self.profile = read_json(self.source / "acme.json")
        build_project(folder, prefix, "GTest")

    def change_profile(self, **fields):
        write_json(self.source / "acme.json", {**self.profile, **fields})

    def listed(self):
        return re.findall(r"^  (\w+)$", run(self.binary, "--gtest_list_tests"), re.M)

    def results(self, pattern, **options):
        """The XML element of each test that ran, by name."""
        run(self.binary, f"--gtest_filter={pattern}", "--gtest_output=xml:tests.xml", **options)
        return {test.get("name"): test for test in ElementTree.parse("tests.xml").iter("testcase")}


@pytest.fixture(scope="module")
def built_example(prefix, tmp_path_factory):
    return Example(prefix, tmp_path_factory.mktemp("example") / "acme")


@pytest.fixture
def example(built_example):
    built_example.change_profile()
    return built_example


def expectation(when, witness):
    entry = {"when": when, "kind": "wrong-output", "reason": "a known fault", "witness": witness}
    path = write_json(Path.cwd() / "known.json", {"schema": 1, "expectations": [entry]})
    return str(path)


class TestGoogleTest:
    def test_a_right_backend_passes_and_what_it_lacks_is_skipped(self, example):
        tests = example.results("*")
        assert list(tests) == example.listed()
        for name in ("named_mean_skips_padding", "generated_1_of_4", "generated_4_of_4"):
            assert tests[name].get("result") == "completed"
        assert "unsupported" in tests["named_sparse_sum"].find("skipped").text
        assert "unspecified" in tests["named_cpu_decreasing_offsets_accepted"].find("skipped").text

    def test_only_running_a_test_starts_a_runner(self, example):
        example.change_profile(command=["sh", "-c", 'touch started; exec "$@"', "sh"])
        assert "named_scalar_index_backward" in example.listed()
        assert not Path("started").exists()
        assert list(example.results(OWN_CASE)) == ["named_mean_skips_padding"]
        assert Path("started").exists()

    @pytest.mark.parametrize("pattern", ["*.named_xla_max_starts_from_zero", "*.generated_*"])
    def test_a_failure_says_what_is_wrong_and_how_to_see_it(self, example, prefix, pattern):
        fault = sample_faults("max-starts-from-zero")
        tests = example.results(pattern, env=fault, exits=1).values()
        message = next(failure.text for test in tests for failure in test.iter("failure"))
        assert re.search(
            r"acme: embedding_bag: wrong-output .*mode is max.*\n  .*expected", message
        )
        arguments = shlex.split(re.search(r"bagcheck (repro .*)", message)[1])
        run(prefix / "bin/bagcheck", *arguments, env=fault, exits=1)
        run(prefix / "bin/bagcheck", *arguments)

    def test_an_expectation_excuses_a_fault_until_it_is_fixed(self, example):
        witness = read_json(ROOT / "cases/embedding_bag/xla-max-starts-from-zero.json")
        example.change_profile(expectations=expectation({"mode": "max"}, witness))
        pattern = "*.named_xla_max_starts_from_zero:*.generated_1_*:*.expectations"
        tests = example.results(pattern, env=sample_faults("max-starts-from-zero"))
        known = tests["named_xla_max_starts_from_zero"].find("properties/property")
        assert known.attrib == {"name": "known", "value": "a known fault"}

        tests = example.results(pattern, exits=1)
        assert [name for name in tests if tests[name].findall("failure")] == ["expectations"]
        assert "known.json" in tests["expectations"].find("failure").text

    def test_an_unusable_backend_fails_every_test(self, example):
        example.change_profile(plugin="missing.so")
        tests = example.results("*", exits=1)
        assert list(tests) == example.listed()
        assert all("acme: not usable" in test.find("failure").text for test in tests.values())

    def test_a_bad_profile_ends_the_program_whatever_the_filter(self, example):
        example.change_profile(devise="sample")
        output = run(example.binary, "--gtest_filter=none", exits=-6)
        assert "acme.json" in output
        assert "devise" in output

    def test_shards_divide_the_tests(self, example):
        shards = [
            example.results(
                "*.generated_*", env={"GTEST_TOTAL_SHARDS": "2", "GTEST_SHARD_INDEX": i}
            )
            for i in "01"
        ]
        assert [list(shard) for shard in shards] == [
            ["generated_1_of_4", "generated_3_of_4"],
            ["generated_2_of_4", "generated_4_of_4"],
        ]

    def test_ctest_runs_and_skips_them(self, example):
        ctest = [CMAKE_CACHE["CMAKE_CTEST_COMMAND"], "--test-dir", example.build]
        output = run(*ctest, "-R", "named_(mean_skips_padding|sparse_sum)$")
        assert re.search(rf"{OWN_CASE} \.* +Passed", output)
        assert re.search(r"bagcheck_acme.named_sparse_sum \.*\*+Skipped", output)


@pytest.fixture(scope="module")
def properties(prefix, tmp_path_factory):
    """The RapidCheck example, with the tests of the header itself."""
    folder = tmp_path_factory.mktemp("properties") / "acme"
    shutil.copytree(prefix / "share/bagcheck/examples/rapidcheck", folder)
    with (folder / "properties.cpp").open("a") as source:
        source.write(f'#include "{ROOT}/tests/e2e/gen_header_test.cpp"\n')
    build_project(folder, prefix, "GTest", "rapidcheck")
    return folder / "build/acme_properties"


class TestGenerators:
    def test_true_properties_hold(self, properties):
        assert "[  PASSED  ] 6 tests" in run(properties, env={"RC_PARAMS": "seed=1"})

    def test_a_counterexample_is_small_meets_the_condition_and_replays(self, properties, prefix):
        env = {"RC_PARAMS": "seed=1", "ACME_BUG": "1"}
        output = run(properties, "--gtest_filter=Acme.TheMaximum*", env=env, exits=1)
        text = re.search(r'^{"op".*}$', output, re.M)[0]
        case = json.loads(text)
        assert (case["mode"], case["input"], case["weight"]["values"]) == ("max", [0], [[-1]])
        replay = [prefix / "bin/bagcheck", "repro", text, "--backend", "sample"]
        run(*replay)
        run(*replay, env=sample_faults("max-starts-from-zero"), exits=1)
