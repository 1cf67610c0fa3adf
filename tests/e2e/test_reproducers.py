"""The programs of `repro --emit` are run for real."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from support import TORCH_PYTHON, bagcheck, entry_profile, run_cpp, sample_faults, write_json

SCALAR_BUG = {"op": "embedding", "input": 0, "weight": [[1]], "padding_idx": 0, "sparse": True}
TABLE = [[1, 2], [3, 4], [5, 6]]
BAG = {"op": "embedding_bag", "input": [0, 2, 1], "offsets": [0, 1], "weight": TABLE, "mode": "sum"}
ROWS = {"op": "embedding", "input": [0, 2], "weight": TABLE}
TIED = {**BAG, "mode": "max", "input": [0, 1], "offsets": [0], "weight": [[1], [1]]}
GAPPED = {"values": TABLE, "strides": [5, 2], "storage_offset": 3}
OUT_OF_RANGE = {**ROWS, "input": [3]}
RIGHT_ON_CPU = {
    "plain": BAG,
    "sample weights": {**BAG, "per_sample_weights": [1, 0.5, 2], "grad_output": [[1, 2], [3, 4]]},
    "views": {**BAG, "weight": GAPPED, "input": {"values": [0, 2, 1], "strides": [2]}},
    "max_norm of a view": {**BAG, "weight": GAPPED, "max_norm": 1.5, "norm_type": "inf"},
    "inexact": {**BAG, "mode": "mean", "weight": {"values": [[0.1], [0.7], [3]], "dtype": "half"}},
    "digits": {**ROWS, "weight": {"values": [[0.1 + 0.2], [0], [5e-324]], "dtype": "float64"}},
    "special": {**ROWS, "weight": [["nan", "inf"], [0, 0], [-0.0, "-inf"]]},
    "no indices": {**BAG, "input": [], "offsets": [0, 0]},
    "no columns": {**ROWS, "weight": {"shape": [3, 0]}, "sparse": True},
    "ties": TIED,
    "twice": {**BAG, "autograd": "twice", "sparse": True},
    "off": {**BAG, "autograd": "off"},
    "after": {**BAG, "after": [OUT_OF_RANGE, ROWS]},
    "skipped rows": {**ROWS, "skipped_rows": 1000, "padding_idx": 0},
    "skipped rows, sparse": {**BAG, "skipped_rows": 1000, "sparse": True},
    "spread rows": {**ROWS, "skipped_rows": 1000, "spread_rows": True, "padding_idx": -2},
    "spread rows, sparse": {**BAG, "skipped_rows": 1000, "spread_rows": True, "sparse": True},
    "narrow sparse sum": {
        "op": "embedding",
        "input": {"shape": [640], "fill": 0},
        "weight": {"values": [[1]], "dtype": "bfloat16"},
        "sparse": True,
    },
    "sparse values of stride 0": {
        "op": "embedding",
        "input": [1],
        "weight": {"values": [[1], [2]], "dtype": "float64"},
        "grad_output": {"values": [[1]], "dtype": "float64", "strides": [0, 0]},
        "sparse": True,
    },
    "large": {
        "op": "embedding",
        "input": {"shape": [4000], "fill": "arange", "dtype": "int32"},
        "weight": {"shape": [5000, 2], "fill": 1, "set": [[7, 3]]},
        "grad_output": {"shape": [4000, 2], "fill": [0, 0, 0], "set": [[9, 2]]},
    },
    "cycle": {**ROWS, "input": {"shape": [10, 10], "fill": [0, 2, 1]}},
    "refused": OUT_OF_RANGE,
    "may be refused": {**ROWS, "sparse": True, "scale_grad_by_freq": True},
    "open": {"op": "embedding_bag", "input": {"shape": [2, 0]}, "weight": TABLE},
}
# A case, the body of a wrong `embedding` or `embedding_bag`, and what the program says of it.
WRONG = {
    "value": (BAG, "right() + 1", "output is [2.0, 3.0, 9.0, 11.0]"),
    "last digit": (RIGHT_ON_CPU["digits"], "right() * (1 + 2**-52)", "output is [0.3"),
    "past the slack": (RIGHT_ON_CPU["inexact"], "right() * 1.01", "output is"),
    "sign of zero": (RIGHT_ON_CPU["special"], "right() + 0.0", "output is [0.0]"),
    "shape": (BAG, "right()[None]", "output is [[1, 2, 2]"),
    "dtype": (BAG, "right().double()", "torch.float64"),
    "gradient": (BAG, "2 * right() - right().detach()", "weight.grad is [2.0"),
    "tie total": (
        TIED,
        "weight.sum(0, keepdim=True) - 1",
        "weight.grad has 2.0 at [0, 1], expected 1.0",
    ),
    "dense": ({**ROWS, "sparse": True}, "right(sparse=False)", "is dense, expected sparse"),
    "sparse": (ROWS, "right(sparse=True)", "is sparse, expected dense"),
    "mutation": (BAG, "(right(), weight.data.zero_())[0]", "weight afterwards is [0.0"),
    "gap": (
        RIGHT_ON_CPU["views"],
        "(right(), weight.data.as_strided([1], [1], 0).zero_())[0]",
        "weight_storage afterwards is [0.0]",
    ),
    "accepted": (OUT_OF_RANGE, "weight[input % 3]", "the call returns, although"),
}
ENTRY = """
def {op}(input, weight, **options):
    def right(**changes):
        return F.{op}(input, weight, **{{**options, **changes}})
    return {body}
"""
HOSTILE = "a\"b'c\\ \n{x} é"
# Starting torch costs seconds, so one interpreter runs all programs.
DRIVER = """
import json, pathlib, sys
endings = {}
for name, source in json.loads(pathlib.Path("programs.json").read_text()).items():
    try:
        exec(compile(source, name, "exec"), {})
        endings[name] = ""
    except SystemExit as ending:
        endings[name] = str(ending.code or "")
    except Exception as error:
        endings[name] = f"{type(error).__name__}: {error}"
pathlib.Path("endings.json").write_text(json.dumps(endings))
"""


def emitted(case, backend="cpu", language="python"):
    return bagcheck("repro", json.dumps(case), "--backend", backend, "--emit", language).stdout


def all_programs():
    # First, as autograd serves only the devices that exist at its first backward.
    programs = {"declared dense": emitted({**BAG, "sparse": True}, "sample")}
    programs.update((name, emitted(case)) for name, case in RIGHT_ON_CPU.items())
    for number, (name, (case, body, _)) in enumerate(WRONG.items()):
        profile = entry_profile(
            ENTRY.format(op=case["op"], body=body), f"wrong{number}", memory_guards=False
        )
        programs[name] = emitted(case, profile)
    programs["scalar bug"] = emitted(SCALAR_BUG)
    programs["lazy"] = emitted(RIGHT_ON_CPU["after"], "lazy")
    programs["meta"] = emitted(ROWS, "meta")
    sharing = ENTRY.format(op="embedding_bag", body="weight.mean(0, keepdim=True)")
    programs["shared tie"] = emitted(TIED, entry_profile(sharing, "sharing"))
    strict = f"import os\nassert os.environ['ODD'] == {HOSTILE!a}\nembedding = F.embedding"
    odd = entry_profile(strict, "odd", env={"ODD": HOSTILE}, command=["env", HOSTILE])
    programs["hostile"] = emitted(ROWS, odd)

    negative = {**TIED, "weight": {"values": [[-1], [-2]], "requires_grad": False}}
    report = ("repro", json.dumps(negative), "--backend", "sample", "--report", "report.json")
    bagcheck(*report, env=sample_faults("max-starts-from-zero"), exits=1)
    programs["plugin"] = bagcheck("repro", "report.json", "--emit", "python").stdout
    return programs


@pytest.fixture(scope="module")
def endings(tmp_path_factory):
    """The error that each program ends in, or "" if it exits 0."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("programs"))
        write_json("programs.json", all_programs())
        environment = {**os.environ, **sample_faults("max-starts-from-zero")}
        subprocess.run([TORCH_PYTHON, "-c", DRIVER], env=environment, check=True, timeout=600)
        return json.loads(Path("endings.json").read_text())


@pytest.mark.parametrize(
    "name", [*RIGHT_ON_CPU, "lazy", "meta", "shared tie", "hostile", "declared dense"]
)
def test_a_right_backend_passes(endings, name):
    assert endings[name] == ""


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_backend_fails(endings, name):
    assert endings[name].startswith("AssertionError: ")
    assert WRONG[name][2] in endings[name]


def test_the_program_of_a_report_loads_the_plugin(endings):
    assert endings["plugin"].startswith("AssertionError: output is [0.0]")


def test_python_ends_in_pytorchs_own_error(endings):
    assert endings["scalar bug"].startswith("IndexError: too many indices")


def test_large_tensors_are_written_compactly():
    assert len(emitted(RIGHT_ON_CPU["large"])) < len(emitted(ROWS)) + 1000


def test_cpp_says_when_it_cannot_reach_the_backend():
    source = emitted(ROWS, entry_profile("embedding = F.embedding"), "cpp")
    assert source.startswith("// The backend exists only in Python")
    assert 'device("cpu")' in source


def test_cpp_ends_in_pytorchs_own_error():
    done = run_cpp(emitted(SCALAR_BUG, language="cpp"))
    assert done.returncode != 0
    assert "c10::IndexError" in done.stderr
    assert "too many indices" in done.stderr
