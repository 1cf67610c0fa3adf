"""`bagcheck capture`."""

import json
import signal
import struct
import subprocess
from pathlib import Path
from subprocess import PIPE

import pytest
from support import BAGCHECK, TORCH_PYTHON, bagcheck, read_json

pytestmark = pytest.mark.skipif(not TORCH_PYTHON, reason="the build has a bare libtorch")

# Each way to call has a table with its own number of rows.
TRAINING = """
import multiprocessing, sys
from torch.nn.functional import embedding
import torch
import torch.nn.functional as F

torch.set_num_threads(1)
torch.manual_seed(0)

def show(*tensors):
    print([tensor.detach().to_dense().flatten().tolist() for tensor in tensors], flush=True)

def look_up(rows):
    F.embedding(torch.tensor([1]), torch.ones(rows, 1))

words = torch.nn.Embedding(3, 2, padding_idx=0)
bags = [torch.nn.EmbeddingBag(4, 2, mode="sum", sparse=True) for _ in range(2)]
optimizer = torch.optim.SGD([words.weight, *(bag.weight for bag in bags)], lr=0.1)
for step in range(5):
    indices = torch.randint(3, (2, 2))
    hidden = words(indices).sum(1) * bags[0](indices) * bags[1](indices)
    optimizer.zero_grad()
    hidden.square().sum().backward()
    optimizer.step()
    show(hidden, words.weight, bags[0].weight.grad)

table = torch.arange(20.0).view(2, 10).T[1:6].detach().requires_grad_()
output = embedding(torch.tensor([[4, 9], [2, 9]])[:, 0], table)
output *= 2
output.backward(torch.tensor([[1.0, 2.0], [3.0, 4.0]]))
embedding(torch.tensor(1), table).sum().backward()
show(table.grad)

table = torch.full((6, 1), 8.0, dtype=torch.bfloat16)
with torch.no_grad():
    F.embedding_bag(torch.tensor([1, 2]), table, torch.tensor([0]), 1.0, float("inf"))
show(table)

try:
    look_up(1)
except IndexError as error:
    print(error)
child = multiprocessing.get_context("fork").Process(target=look_up, args=(7,))
child.start()
child.join()

show(torch.jit.script(torch.nn.Embedding(9, 1))(torch.tensor([1])))
traced = torch.jit.trace(torch.nn.Embedding(9, 1), torch.tensor([1]), check_trace=False)
show(traced(torch.tensor([2])))
show(torch.func.vmap(torch.nn.Embedding(9, 1))(torch.tensor([[1], [2]])))
show(torch.rand(1))
sys.exit(7)
"""
# Like torchrun, it trains in a new Python.
LAUNCHER = "import subprocess, sys; sys.exit(subprocess.call([sys.executable, '-c', sys.argv[1]]))"


def cases_in(folder):
    return [read_json(path) for path in sorted(Path(folder).glob("*.json"))]


def values_of(tensor, folder):
    data = (Path(folder) / tensor["file"]).read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    code = {"F32": "f", "I64": "q", "BF16": "H"}[json.loads(data[8:start])[tensor["name"]]["dtype"]]
    return [value for (value,) in struct.iter_unpack(code, data[start:])]


class Training:
    def __init__(self, folder):
        self.folder = folder / "at 12:30"
        program = [TORCH_PYTHON, "-c", LAUNCHER, TRAINING]
        self.done = bagcheck("capture", "--out", self.folder, "--", *program, exits=7)

    def with_rows(self, rows):
        return [case for case in cases_in(self.folder) if case["weight"]["shape"][0] == rows]

    def values(self, tensor):
        return values_of(tensor, self.folder)


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    return Training(tmp_path_factory.mktemp("training"))


def test_the_programs_results_are_bit_identical(training):
    bare = subprocess.run(
        [TORCH_PYTHON, "-c", TRAINING], capture_output=True, text=True, check=False
    )
    assert (bare.returncode, bare.stdout) == (7, training.done.stdout)


def test_a_loop_gives_one_case_for_each_table(training):
    (words,) = training.with_rows(3)
    assert (words["op"], words["padding_idx"]) == ("embedding", 0)
    first, second = training.with_rows(4)
    assert (first["op"], first["mode"], first["sparse"]) == ("embedding_bag", "sum", True)
    assert first["weight"]["file"] != second["weight"]["file"]
    assert all("grad_output" in case for case in (words, first, second))


def test_layouts_and_upstream_gradients_are_kept_and_a_shared_table_is_stored_once(training):
    scalar, listed = sorted(training.with_rows(5), key=lambda case: case["input"]["shape"])
    assert listed["weight"] == scalar["weight"]
    assert (listed["weight"]["strides"], listed["weight"]["storage_offset"]) == ([1, 10], 1)
    assert training.values(listed["weight"]) == [1, 11, 2, 12, 3, 13, 4, 14, 5, 15]
    assert (listed["input"]["strides"], training.values(listed["input"])) == ([2], [4, 2])
    assert training.values(listed["grad_output"]) == [2, 4, 6, 8]
    assert scalar["grad_output"]["strides"] == [0]


def test_a_table_is_stored_as_it_was_before_max_norm(training):
    (case,) = training.with_rows(6)
    assert (case["max_norm"], case["norm_type"], case["autograd"]) == (1, "inf", "off")
    assert training.values(case["weight"]) == [0x4100] * 6


def test_calls_that_raise_and_those_of_forked_processes_are_recorded(training):
    assert [len(training.with_rows(rows)) for rows in (1, 7)] == [1, 1]


def test_traced_and_transformed_calls_get_a_notice(training):
    assert training.with_rows(9) == []
    assert "is not recorded: it is being traced" in training.done.stderr
    assert "torch.func" in training.done.stderr


def test_it_stops_at_the_stated_size_and_an_interrupt_keeps_what_it_has():
    program = """
import time, torch
torch.nn.Embedding(3, 2)(torch.tensor([1])).sum().backward()
torch.nn.functional.embedding(torch.tensor([1]), torch.rand(100_000, 1))
table = torch.rand(5_000, 1)
for step in range(50):
    torch.nn.functional.embedding(torch.tensor([1]), table.add_(1))
print("went on", flush=True)
time.sleep(300)
"""
    command = [BAGCHECK, "capture", "--out", "calls", "--max-size", "100KiB", "--samples", "50"]
    command += ["--", TORCH_PYTHON, "-c", program]
    with subprocess.Popen(command, stdout=PIPE, stderr=PIPE, text=True) as process:
        printed = process.stdout.readline()
        process.terminate()
        errors = process.communicate(timeout=60)[1]
    assert (printed, process.returncode) == ("went on\n", 128 + signal.SIGTERM)
    assert "larger than --max-size" in errors
    assert errors.count("stopped recording at --max-size, 102,400 bytes") == 1
    trained, *others = cases_in("calls")
    assert (values_of(trained["grad_output"], "calls"), len(others)) == ([1, 1], 4)
    assert sum(file.stat().st_size for file in Path("calls").rglob("*.*")) <= 102_400
    assert {path.suffix or path.name for path in Path("calls").iterdir()} == {".json", "tensors"}


def test_the_program_keeps_its_arguments_its_input_and_its_sitecustomize():
    Path("sitecustomize.py").write_text("print('own')")
    program = "import sys; print(sys.argv[1:], input(), 'torch' in sys.modules)"
    words = ["[a,b]", "", "--", "--out", "run"]
    command = ["capture", "--out", "calls", "--", TORCH_PYTHON, "-c", program, *words]
    done = bagcheck(*command, input="typed\n", env={"PYTHONPATH": str(Path.cwd())})
    assert done.stdout == f"own\n{words} typed False\n"
    assert "no call was recorded" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "exits", "message"),
    [
        (["--out", "calls"], 2, "give the command after --"),
        (["--out", "calls", "python", "train.py"], 2, "give the command after --"),
        (["--", "true"], 2, "--out is required"),
        (["--out", "calls", "--max-size", "lots", "--", "true"], 2, "--max-size"),
        (["--out", "calls", "--", "no-such-program"], 3, "cannot run no-such-program"),
        (["--out", "/dev/null/calls", "--", "true"], 3, "cannot write /dev/null/calls"),
    ],
)
def test_bad_usage(arguments, exits, message):
    assert message in bagcheck("capture", *arguments, exits=exits).stderr
