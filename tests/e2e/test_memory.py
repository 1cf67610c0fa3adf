"""Stray accesses are findings, with a place and a program that shows them."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support import (
    BUILD,
    ROOT,
    TORCH_PYTHON,
    bagcheck,
    cmake_variable,
    entry_profile,
    findings_of,
    report_of,
    write_json,
)

pytestmark = pytest.mark.usefixtures("preloaded_torch")

ROW = {
    "op": "embedding",
    "input": [1],
    "weight": {"values": [[1, 2], [3, 4]], "requires_grad": False},
}
FEW = ("--source", "generated", "--size", "small", "--cases", 300)
TOUCHING = """
import ctypes
def embedding(input, weight, **options):
    output = F.embedding(input, weight, **options)
    def at(tensor, byte):
        return ctypes.c_char.from_address(tensor.data_ptr() + byte)
    {}
    return output
"""


def repro(statement, case=ROW, exits=1, **profile):
    backend = entry_profile(TOUCHING.format(statement), **profile)
    return bagcheck("repro", json.dumps(case), "--backend", backend, exits=exits).stdout


def emitted(*arguments):
    program = bagcheck("repro", *arguments, "--emit", "python").stdout
    return subprocess.run(
        [TORCH_PYTHON, "-c", program], capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize(
    ("statement", "guard", "words"),
    [
        ("at(weight, 16).value", "after", "reads 1 byte past the end of weight (16 bytes)"),
        ("at(input, -8).value", "before", "reads 8 bytes before the start of input"),
        ("at(output, 11).value = 0", "after", "writes 4 bytes past the end of output"),
        ("at(output, -1).value = 0", "after", "writes 1 byte before the start of output"),
        ("at(output, 5000).value = 0", "after", "writes 4993 bytes past the end of output"),
        ("at(input, 0).value = 1", "after", "writes to byte 0 of input, which it may only read"),
    ],
)
def test_a_finding_names_the_tensor_the_access_and_the_distance(statement, guard, words):
    text = repro(statement, ROW | {"guard": guard})
    assert "memory-error" in text
    assert words in text


def test_the_last_byte_may_be_read_and_a_profile_may_switch_the_guards_off():
    repro("at(weight, 15).value", exits=0)
    repro("at(input, 0).value = 1", exits=0, memory_guards=False)


def test_a_program_from_a_report_has_guards_only_if_its_profile_had():
    for guards in (True, False):
        backend = entry_profile(TOUCHING.format("output += 1"), memory_guards=guards)
        report_of("repro", json.dumps(ROW), "--backend", backend, exits=1)
        Path(backend).unlink()
        program = bagcheck("repro", "report.json", "--emit", "python").stdout
        assert ("bagcheck_guard_begin" in program) == guards


def test_a_write_that_stays_is_a_mutated_input():
    assert "memory-error" not in repro("at(input, 0).value = 0")


def test_a_fresh_tensor_is_poisoned():
    zeros = ROW | {"weight": {"values": [[0], [0]], "requires_grad": False}}
    assert "is nan, expected 0" in repro("output = torch.empty_like(output)", zeros)


def test_an_invalid_call_must_raise_before_it_strays():
    source = "def embedding(input, weight, **options):\n"
    source += "    __import__('ctypes').string_at(weight.data_ptr() + 16, 4)\n    raise IndexError"
    case = json.dumps(ROW | {"input": [2]})
    assert (
        "memory-error"
        in bagcheck("repro", case, "--backend", entry_profile(source), exits=1).stdout
    )


@pytest.mark.parametrize("slip", ["vector-tail-reads-past-row", "scratch-row-one-short"])
def test_a_fault_in_c_has_its_frame_and_a_program(slip):
    env = {
        "PYTHONPATH": str(ROOT),
        "BAGCHECK_ZOO": slip,
        "BAGCHECK_ZOO_LIBRARY": str(BUILD / "lib/libbagcheck_zoo.so"),
    }
    write_json("zoo.json", {"name": "zoo", "entry": "zoo.entry", "env": env})
    finding = findings_of(report_of("run", "--backend", "zoo.json", *FEW, "--fail-fast", exits=1))[
        0
    ]
    assert (finding["kind"], finding["features"]["rows"]) == ("memory-error", 1)
    assert ("in bag_forward (libbagcheck_zoo.so+0x" in finding["detail"]) == ("reads" in slip)
    done = emitted("report.json")
    assert done.returncode != 0
    assert finding["detail"].partition(", in")[0] in done.stderr


def test_a_sanitizers_report_is_the_finding():
    head = "==7==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x60"
    report = f"{head}\nREAD of size 4\n    #0 0x1 in my_kernel k.c:9\n" + "  fa fa fa\n" * 400
    backend = entry_profile(
        TOUCHING.format(f"import os; os.write(2, {report.encode()}); os._exit(1)")
    )
    finding = findings_of(report_of("repro", json.dumps(ROW), "--backend", backend, exits=1))[0]
    assert (finding["kind"], finding["detail"]) == ("memory-error", head)
    assert "my_kernel k.c:9" in finding["stderr"]


def test_without_the_library_inputs_have_margins_and_the_run_says_so():
    for folder in ("bin", "lib/bagcheck"):
        shutil.copytree(BUILD / folder, folder, ignore=shutil.ignore_patterns("*guard*"))
    backend = entry_profile(TOUCHING.format("at(weight, weight.nbytes + 1).value = 0"))
    Path("own").mkdir()
    write_json("own/row.json", ROW)
    command = [
        "bin/bagcheck",
        "run",
        "--backend",
        backend,
        "--named",
        "own",
        "--source",
        "generated",
        "--cases",
        "0",
    ]
    text = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    assert "guard pages and read-only inputs are off" in text
    assert "writes 2 bytes past the end of weight" in text


def test_the_example_in_c_passes_and_fails_with_a_loop_that_goes_too_far():
    shutil.copytree(ROOT / "examples/kernels", ".", dirs_exist_ok=True)
    build = [
        cmake_variable("CMAKE_C_COMPILER"),
        "-O1",
        "-shared",
        "-fPIC",
        "bag.c",
        "-o",
        "libbag.so",
    ]
    subprocess.run(build, check=True)
    bagcheck("run", "--backend", "bag.json", "--cases", 1500)
    Path("bag.c").write_text(
        Path("bag.c")
        .read_text()
        .replace(
            "column < columns; ++column) sum[column] = 0",
            "column <= columns; ++column) sum[column] = 0",
        )
    )
    subprocess.run(build, check=True)
    (finding,) = findings_of(
        report_of("run", "--backend", "bag.json", *FEW, "--only", "columns>0", exits=1)
    )
    assert "past the end of output" in finding["detail"]
    assert "bagcheck: memory error: writes" in emitted("report.json").stderr
