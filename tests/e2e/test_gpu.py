"""GPUs, on the imitation in tests/data/mock_cuda. No test here has run on a real one."""

import json
import os
import subprocess
import zipfile
from pathlib import Path

import pytest
from support import (
    BUILD,
    ROOT,
    TORCH_PYTHON,
    bagcheck,
    findings_of,
    read_json,
    report_of,
    write_json,
)

pytestmark = pytest.mark.skipif(not TORCH_PYTHON, reason="the build has a bare libtorch")

MOCK = {"PYTHONPATH": str(ROOT / "tests/data/mock_cuda")}
MAX_BAG = {"op": "embedding_bag", "input": [0], "weight": [[1]], "offsets": [0], "mode": "max"}
IMITATED_FLAGGEMS = """
__version__ = "imitation"
keys = []
def only_enable(include): keys.extend(include)
def all_registered_keys(): return keys
"""


def second_device(**variables):
    profile = {"name": "gpu", "device": "cuda:1", "runner": "python", "env": {**MOCK, **variables}}
    return "--backend", write_json("gpu.json", profile)


def take_synchronized_devices():
    devices = set(Path("log").read_text().split())
    Path("log").unlink()
    return devices


def test_the_runner_and_the_reproducers_wait_for_the_profiles_device():
    repro = [
        "repro",
        json.dumps(MAX_BAG),
        *second_device(MOCK_CUDA_FAULT="max", MOCK_CUDA_LOG="log"),
    ]
    assert "illegal memory access" in bagcheck(*repro, exits=1).stdout
    assert take_synchronized_devices() == {"1"}

    Path("bug.py").write_text(bagcheck(*repro, "--emit", "python").stdout)
    done = subprocess.run(
        [TORCH_PYTHON, "bug.py"], env=MOCK, capture_output=True, text=True, check=False
    )
    assert "illegal memory access" in done.stderr
    assert take_synchronized_devices() == {"1"}

    program = bagcheck(*repro, "--emit", "cpp").stdout
    assert 'device("cuda:1")' in program
    assert program.count("torch::cuda::synchronize(device.index());") == 2


@pytest.mark.parametrize(("free", "fits"), [(f"{1 << 36},1000", False), (f"1000,{1 << 36}", True)])
def test_a_large_case_is_skipped_if_its_own_device_lacks_the_memory(free, fits):
    Path("cases").mkdir()
    write_json("cases/tall.json", {**MAX_BAG, "skipped_rows": 40_000_000})
    # The run must judge something else, or it could not pass.
    write_json("cases/short.json", {**MAX_BAG, "weight": [[1]] * 37})
    only = ["--named", "cases", "--source", "named", "--size", "huge", "--only", "mode=max,rows>36"]
    (gpu,) = report_of("run", *second_device(MOCK_CUDA_FREE=free), *only)["backends"]
    assert gpu["counts"]["unsupported"] == (0 if fits else 1)
    assert any("free memory" in notice for notice in gpu.get("notices", [])) != fits


def test_a_graph_is_replayed_on_new_contents_and_may_not_wait():
    captured = ("--only", "transform=graph_capture", "--source", "generated", "--cases", 300)
    (gpu,) = report_of("run", *second_device(), *captured)["backends"]
    assert gpu["counts"]["passed"] > 200

    case = {"op": "embedding", "transform": "graph_capture", "input": [1], "weight": [[1], [2]]}
    repro = ["repro", json.dumps(case), *second_device(MOCK_CUDA_FAULT="bake")]
    assert "output[0, 0] is 1, expected 2" in bagcheck(*repro, exits=1).stdout
    program = [TORCH_PYTHON, "-c", bagcheck(*repro, "--emit", "python").stdout]
    assert (
        "output is [1.0]"
        in subprocess.run(program, env=MOCK, capture_output=True, text=True, check=False).stderr
    )


def test_a_new_wait_fails_against_a_baseline():
    plain = ("--only", "embedding,call=function,!transform,!steps,!invalid", "--cases", 400)
    report = report_of("run", *second_device(), *plain, path="main.json")
    rules = [rule["summary"] for rule in report["backends"][0]["waits"]]
    assert "embedding forward waits for the device when max_norm is set" in rules
    waiting = second_device(MOCK_CUDA_FAULT="wait")
    text = bagcheck("run", *waiting, *plain, "--baseline", "main.json", exits=1).stdout
    assert "NEW       gpu: embedding backward waits for the device" in text


def test_the_cuda_profile_does_not_report_what_cuda_does_on_purpose():
    offsets = (
        "--only",
        "embedding_bag,call=function,!transform,invalid=first_offset_not_zero|last_offset_too_large",
    )
    cases = (*offsets, "--source", "generated", "--cases", 40, "--size", "small")
    assert findings_of(report_of("run", *second_device(), *cases, exits=1))
    bagcheck("run", "--backend", "cuda", "--python", TORCH_PYTHON, *cases, env=MOCK)


@pytest.fixture
def carried():
    """As ci/gpu-prepare fills it, but with an imitation of FlagGems."""
    folder = Path("carried here").absolute()
    (folder / "wheels").mkdir(parents=True)
    (folder / "bin").symlink_to(BUILD / "bin")
    version = "import sys; print('%d.%d' % sys.version_info[:2])"
    (folder / "python-version").write_bytes(subprocess.check_output([TORCH_PYTHON, "-c", version]))
    with zipfile.ZipFile(folder / "wheels/flag_gems.whl", "w") as wheel:
        wheel.writestr("flag_gems.py", IMITATED_FLAGGEMS)
        wheel.writestr("triton.py", "")
    return folder


def ci_gpu(carried, *arguments, exits, **variables):
    places = {"PATH": os.defpath, "BAGCHECK_GPU_DIR": carried, "BAGCHECK_PYTHON": TORCH_PYTHON}
    done = subprocess.run(
        [ROOT / "ci/gpu", "--out", "reports", *arguments],
        env={**places, **variables},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == exits, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done.stderr


def test_ci_gpu_blames_a_sticking_error_on_its_own_cases(carried):
    few = ["--source", "generated", "--cases", "60", "--size", "small", "--bench", "0"]
    ci_gpu(carried, *few, exits=1, MOCK_CUDA_FAULT="max", **MOCK)
    findings = findings_of(read_json("reports/cuda.json"))
    assert {finding["case"].get("mode") for finding in findings} == {"max"}
    (flaggems,) = read_json("reports/flaggems-cuda.json")["backends"]
    assert flaggems["environment"]["flag_gems"] == "imitation"
    assert flaggems["counts"]["passed"] > 0
    assert flaggems["counts"]["failed"] == 0


def test_ci_gpu_times_both_backends_after_their_runs(carried):
    (carried / "bin").unlink()
    (carried / "bin").mkdir()
    (carried / "bin/bagcheck").write_text('#!/bin/sh\necho "$1 $3" >>calls\n[ "$1" = run ]\n')
    (carried / "bin/bagcheck").chmod(0o755)
    ci_gpu(carried, exits=1)
    calls = Path("calls").read_text().splitlines()
    assert calls == ["run cuda", "run flaggems-cuda", "bench cuda", "bench flaggems-cuda"]


def test_ci_gpu_says_what_is_missing(carried):
    assert "run ci/gpu-prepare" in ci_gpu("nowhere", exits=3)
    assert "usage" in ci_gpu(carried, "--budget", "soon", exits=2)
    (carried / "python-version").write_text("2.7")
    errors = ci_gpu(carried, exits=3, CUDA_VISIBLE_DEVICES="")
    assert "cuda: not usable" in errors
    assert "the wheels are for Python 2.7" in errors
