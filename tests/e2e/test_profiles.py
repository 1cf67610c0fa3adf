"""What each key of a profile does, and the commands `init` and `backends`."""

import json
import os
import re
from pathlib import Path

import pytest
from support import (
    TORCH_PYTHON,
    bagcheck,
    findings_of,
    read_json,
    report_of,
    write_json,
)

SAMPLE = {"name": "mine", "device": "sample", "plugin": "libbagcheck_sample.so"}
BAG = {"op": "embedding_bag", "mode": "sum", "input": [0], "offsets": [0], "weight": [[1]]}
FROZEN = BAG | {"weight": {"values": [[1]], "requires_grad": False}}


def verdict_on(case, profile, exits=0):
    repro = ("repro", json.dumps(case), "--backend", write_json("mine.json", profile))
    return bagcheck(*repro, exits=exits).stdout.splitlines()[0].removeprefix("mine: ")


def test_the_backend_gets_every_key_and_the_reference_only_python_and_env():
    files = {
        "python": f'#!/bin/sh\necho "python $WRAPPED $MINE $TORCH_DEVICE_BACKEND_AUTOLOAD" >> log\n'
        f'exec "{TORCH_PYTHON}" "$@"',
        "wrapper": '#!/bin/sh\nWRAPPED=$1; export WRAPPED; shift; exec "$@"',
        "lib/torch_mine.py": "import torch.nn.functional as F\n__version__ = '7.1'\n"
        "plain = F.embedding_bag\n"
        "F.embedding_bag = lambda *args, **options: plain(*args, **options) + 10",
        "my_entry.py": "import torch.nn.functional as F\n"
        "def embedding_bag(*args, **options): return F.embedding_bag(*args, **options) + 100",
        "my_hooks.py": "def synchronize(): open('synchronized', 'w').close()\n"
        "def fallback_ops(): return ['aten::_embedding_bag']",
    }
    Path("elsewhere/lib").mkdir(parents=True)
    for name, text in files.items():
        Path("elsewhere", name).write_text(text)
        Path("elsewhere", name).chmod(0o755)
    profile = {
        "name": "mine",
        "python": "./python",
        "command": ["./wrapper", "wrapped"],
        "env": {"MINE": "env", "PYTHONPATH": os.path.abspath("elsewhere/lib")},
        "import": ["torch_mine"],
        "entry": "my_entry",
        "hooks": "my_hooks",
    }
    repro = ("repro", json.dumps(BAG), "--backend", write_json("elsewhere/mine.json", profile))
    report = report_of(*repro, env={"TORCH_DEVICE_BACKEND_AUTOLOAD": "1"}, exits=1)

    started = sorted(line.split() for line in Path("log").read_text().splitlines())
    assert started == [["python", "env", "0"], ["python", "wrapped", "env", "1"]]
    (finding,) = findings_of(report)
    (element,) = finding["evidence"]["tensors"][0]["elements"]
    assert (element["cpu"], element["actual"]) == (element["expected"], element["expected"] + 110)
    assert Path("synchronized").exists()
    assert report["backends"][0]["execution"]["forward"]["fallback"] == 1
    assert report["backends"][0]["environment"]["torch_mine"] == "7.1"


@pytest.mark.parametrize(
    ("fields", "error", "advice"),
    [
        ({"python": "venv/bin/python"}, "venv/bin/python: No such file", "Check that the interp"),
        ({"import": ["torch_absent"]}, "No module named 'torch_absent'", "the profile's modules"),
        ({"device": "cuda:99"}, "CUDA", "Check that this machine has the device"),
        ({"plugin": "absent.so"}, "absent.so: cannot open", "Check that the plugin exists"),
        ({"command": ["absent-wrapper"]}, "cannot run absent-wrapper", '"command"'),
    ],
)
def test_a_backend_that_cannot_start_is_exit_3_with_its_error_and_advice(fields, error, advice):
    profile = write_json("mine.json", {"name": "mine"} | fields)
    done = bagcheck("run", "--backend", profile, "--report", "report.json", exits=3)
    assert error in done.stderr
    assert advice in done.stderr
    assert read_json("report.json")["verdict"] == "error"


def test_capabilities_exclude_cases_and_the_profile_sets_the_defaults_of_a_run():
    capabilities = {"dtypes": ["float32"], "unsupported": [{"sparse": True}, "mode=max"]}
    profile = {"name": "mine", "capabilities": capabilities, "cases": 300, "size": "small"}
    run = ("run", "--backend", write_json("mine.json", profile), "--source", "generated")
    report = report_of(*run)
    assert (report["selection"]["cases"], report["selection"]["size"]) == (300, "small")
    matrix = report["backends"][0]["matrix"]
    for feature, value in [("dtype", "float16"), ("sparse", "true"), ("mode", "max")]:
        assert value not in matrix[feature]
    assert matrix["dtype"]["float32"][0] > 0


def test_a_dense_gradient_must_be_declared():
    sparse = BAG | {"sparse": True}
    assert verdict_on(sparse, SAMPLE, exits=1) == "wrong-shape"
    assert verdict_on(sparse, SAMPLE | {"capabilities": {"sparse_gradient": "dense"}}) == "passed"


def test_require_native_makes_a_fallback_a_finding():
    profile = SAMPLE | {"require_native": [{"backward": False}]}
    assert verdict_on(FROZEN, profile) == "passed"
    assert verdict_on(FROZEN | {"mode": "mean"}, profile, exits=1) == "fallback"


def test_a_float32_accumulator_makes_a_stalled_bfloat16_sum_a_finding():
    case = {
        "op": "embedding",
        "input": {"shape": [640], "fill": 0},
        "weight": {"values": [[1]], "dtype": "bfloat16"},
    }
    assert verdict_on(case, {"name": "mine"}) == "unspecified"
    demanding = {"name": "mine", "accumulator": "float32"}
    assert verdict_on(case, demanding, exits=1) == "wrong-gradient"


@pytest.mark.parametrize(
    ("entry", "verdict"),
    [
        ({}, "expected"),
        ({"when": "sparse,mode=mean"}, "wrong-shape"),
        ({"kind": "wrong-gradient"}, "wrong-shape"),
        ({"tensor": "output"}, "wrong-shape"),
        ({"torch": {"below": "2.0"}}, "wrong-shape"),
        ({"runner": "python"}, "wrong-shape"),
    ],
)
def test_an_expectation_excuses_only_what_it_names(entry, verdict):
    write_json("known.json", [{"when": "sparse", "kind": "wrong-shape", "reason": "dense"} | entry])
    profile = SAMPLE | {"expectations": "known.json"}
    assert verdict_on(BAG | {"sparse": True}, profile, int(verdict != "expected")) == verdict


def test_init_writes_a_profile_that_backends_can_use():
    bagcheck("init", "mine", "--python", TORCH_PYTHON, "--import", "json")
    assert read_json("mine.json")["import"] == ["json"]
    listing = bagcheck("backends", "--backend", "mine.json", "--backend", "sample").stdout
    assert [line.split()[:2] for line in listing.splitlines()] == [
        ["mine", "usable"],
        ["sample", "usable"],
    ]


def test_backends_starts_only_those_whose_packages_are_there():
    # It answers the question about packages, and is no runner.
    script = f'[ "$1" = -c ] && exec {TORCH_PYTHON} -S "$@"\necho "$2" >>started'
    Path("python").write_text(f"#!/bin/sh\n{script}\n")
    Path("python").chmod(0o700)
    listing = bagcheck("backends", env={"BAGCHECK_PYTHON": "./python"}).stdout
    assert re.search(r"^xla +not usable +the package torch_xla is not installed", listing, re.M)
    started = Path("started").read_text()
    assert '"device":"cpu"' in started
    assert not re.search(r'"device":"(xla|mps)"|entries\.torchax', started)


def test_backends_says_why_the_rest_is_not_usable():
    listing = bagcheck("backends", env={"BAGCHECK_PYTHON": "no-python"}).stdout
    lines = {line.split()[0]: " ".join(line.split()[1:]) for line in listing.splitlines()}
    assert lines["cpu"].startswith("usable torch 2.")
    assert lines["python"].startswith("not usable cannot run no-python")
    bagcheck("backends", "--backend", "python", "--python", "no-python", exits=3)
