"""The example of docs/development.md: all that an operator gets from describing itself."""

import json
import subprocess

import pytest
from support import TORCH_PYTHON, bagcheck, entry_profile, findings_of, report_of, run_cpp

from schemas import violations

pytestmark = pytest.mark.usefixtures("preloaded_torch")

CASE = {"op": "index_select", "input": [[1, 2], [3, 4]], "dim": 0, "index": [1, 1]}
ONLY = ("--only", "index_select", "--size", "small", "--cases", "300")
# Its backward assigns where it should add.
OVERWRITING = """
class Select(torch.autograd.Function):
    @staticmethod
    def forward(context, input, index):
        context.index, context.shape = index, input.shape
        return torch.index_select(input, 0, index)

    @staticmethod
    def backward(context, upstream):
        return upstream.new_zeros(context.shape).index_put_((context.index,), upstream), None

def index_select(input, dim, index):
    return Select.apply(input, index)
"""


def test_it_passes_on_both_runners():
    report = report_of("run", "--backend", "cpu", "--backend", "python", *ONLY)
    assert {each["environment"]["runner"] for each in report["backends"]} == {"native", "python"}
    for backend in report["backends"]:
        assert backend["counts"]["passed"] == 300
        assert set(backend["matrix"]["invalid"]) == {"none", "index_too_large", "negative_index"}


@pytest.mark.parametrize("only", ["always", "op!=embedding"])
def test_it_runs_only_where_it_is_named(only):
    report = report_of(
        "run", "--backend", "cpu", "--size", "small", "--cases", "50", "--only", only
    )
    assert "index_select" not in report["backends"][0]["matrix"]["op"]


def test_its_own_feature_filters():
    only = ("--only", "index_select,repeated_index,dtype=float16", "--cases", "200")
    matrix = report_of("run", "--backend", "cpu", "--size", "small", *only)["backends"][0]["matrix"]
    assert (list(matrix["repeated_index"]), list(matrix["dtype"])) == (["true"], ["float16"])


def test_a_fault_is_shrunk_and_reproduced(tmp_path):
    profile = entry_profile(OVERWRITING)
    report = report_of("run", "--backend", profile, *ONLY, exits=1)
    assert violations("report", report) == []
    (finding,) = findings_of(report)
    assert finding["id"].startswith("index_select/wrong-gradient/input/repeated_index")
    assert [finding["features"][size] for size in ("rows", "columns", "indices")] == [1, 1, 2]

    program = tmp_path / "bug.py"
    program.write_text(bagcheck("repro", "report.json", "--emit", "python").stdout)
    done = subprocess.run([TORCH_PYTHON, program], capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "input.grad is" in done.stderr


def test_the_cpp_program_checks_the_gradient():
    source = bagcheck("repro", json.dumps(CASE), "--backend", "cpu", "--emit", "cpp").stdout
    assert 'check("input.grad"' in source
    assert run_cpp(source).returncode == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dim": 1}, "only dim 0"),
        ({"input": [1, 2]}, "only a 2-D floating input"),
        ({"grad_output": [[1]]}, "shape and dtype of the output"),
        ({"skipped_rows": 5}, "no table whose rows could be skipped"),
        ({"weight": [[1]]}, '"weight"'),
    ],
)
def test_a_case_that_is_not_modelled_is_refused(change, message):
    assert message in bagcheck("repro", json.dumps({**CASE, **change}), exits=2).stderr


def test_the_schema_has_its_arguments():
    assert violations("case", CASE) == []
    assert violations("case", {**CASE, "mode": "sum"}) != []
    assert violations("case", {"op": "index_select", "input": [[1]], "dim": 0}) != []


def test_a_transform_needs_only_its_line_in_the_spec(tmp_path):
    case = json.dumps(CASE | {"transform": "jvp"})
    assert report_of("repro", case, "--backend", "python")["backends"][0]["counts"]["passed"] == 1
    program = tmp_path / "bug.py"
    program.write_text(bagcheck("repro", case, "--backend", "python", "--emit", "python").stdout)
    assert "output_tangent" in program.read_text()
    subprocess.run([TORCH_PYTHON, program], check=True)
