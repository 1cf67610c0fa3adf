"""`bagcheck capture`."""

import json
import os
import resource
import signal
import struct
import subprocess
from pathlib import Path
from subprocess import PIPE

import pytest
from support import BAGCHECK, TORCH_PYTHON, bagcheck, read_json, report_of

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
tables = [torch.rand(5_000, 1) for _ in range(50)]
for table in tables:
    torch.nn.functional.embedding(torch.tensor([1]), table)
torch.nn.Embedding(9, 2)(torch.tensor([1]))
print("went on", flush=True)
time.sleep(300)
"""
    command = [BAGCHECK, "capture", "--out", "calls", "--max-size", "100KiB"]
    command += ["--", TORCH_PYTHON, "-c", program]
    with subprocess.Popen(command, stdout=PIPE, stderr=PIPE, text=True) as process:
        printed = process.stdout.readline()
        process.terminate()
        errors = process.communicate(timeout=60)[1]
    assert (printed, process.returncode) == ("went on\n", 128 + signal.SIGTERM)
    assert errors.count("it does not fit in --max-size, 102,400 bytes") == 1
    trained, *others, small = cases_in("calls")
    assert (values_of(trained["grad_output"], "calls"), len(others)) == ([1, 1], 4)
    assert small["weight"]["shape"] == [9, 2]
    assert sum(file.stat().st_size for file in Path("calls").rglob("*.*")) <= 102_400
    assert {path.suffix or path.name for path in Path("calls").iterdir()} == {".json", "tensors"}


def capture(program, *arguments, **options):
    command = ["capture", "--out", "calls", "--", TORCH_PYTHON, "-c", f"import torch\n{program}"]
    return bagcheck(*command, *arguments, **options)


def test_training_stores_each_table_once_with_a_few_varied_batches():
    capture("""
bag, positions = torch.nn.EmbeddingBag(20_000, 16, mode="sum"), torch.rand(512, 16)
optimizer = torch.optim.SGD(bag.parameters(), 0.1)
for step in range(150):
    bag(torch.randint(20_000, (900 + 7 * step,)), torch.arange(0, 800, 8)).sum().backward()
    optimizer.step()
    torch.nn.functional.embedding(torch.tensor([1]), positions[: 256 + step])
with torch.no_grad():
    bag(torch.tensor([[1]]))
torch.nn.Embedding(7, 2)(torch.tensor([1]))
""")
    bags = [case for case in cases_in("calls") if case["op"] == "embedding_bag"]
    assert len({case["weight"]["file"] for case in bags}) == 1
    assert 4 <= len({str(case["input"]["shape"]) for case in bags}) == len(bags) <= 16
    assert [case.get("autograd") for case in bags if "grad_output" not in case] == ["off"]
    assert len(bags) < len(cases_in("calls")) <= 2 * 16 + 1
    assert any(case["weight"]["shape"] == [7, 2] for case in cases_in("calls"))
    assert sum(file.stat().st_size for file in Path("calls").rglob("*.*")) < 2 * 20_000 * 16 * 4


def test_no_case_is_overwritten_and_none_is_refused():
    program = """
import contextlib, sys
from torch.nn.functional import embedding, embedding_bag
torch.set_num_threads(1)
one, rows = torch.tensor([0]), iter(range(2, 99))
def table(**options):
    kept.append(torch.ones(next(rows), 2, **options))
    return kept[-1]
kept = []
(embedding(one, table(requires_grad=True)) * float(sys.argv[1])).sum().backward()
for call in (
    lambda: embedding(one, torch.tensor([[2**60]])),
    lambda: embedding(one - 2**63, table()),
    lambda: embedding(one.view([1] * 17), table()),
    lambda: embedding(one, table(), padding_idx=2**60),
    lambda: embedding(one.float().requires_grad_(), table()),
    lambda: embedding(one.expand(0, 2**50), table()),
    lambda: embedding(one, torch.tensor(1.0)),
    lambda: embedding(one, table(requires_grad=True)).sgn().sum().backward(),
    lambda: embedding_bag(table(requires_grad=True), one, one).sum().backward(),
    lambda: embedding_bag(
        one.expand(3, 2), table(requires_grad=True), include_last_offset=True
    ).sum().backward(),
):
    with contextlib.suppress(Exception):
        call()
"""
    capture(program, "2")
    first = {path: path.read_bytes() for path in Path("calls").rglob("*.*")}
    capture(program, "3")
    assert first.items() < {path: path.read_bytes() for path in Path("calls").rglob("*.*")}.items()
    own = ["--named", "calls", "--source", "generated", "--cases", "0"]
    (backend,) = report_of("run", "--backend", "cpu", *own)["backends"]
    assert backend["own_cases"]["selected"] == len(cases_in("calls")) > 4


def test_a_write_that_fails_leaves_no_file_and_the_program_goes_on():
    program = """
import glob
torch.nn.Embedding(40_000, 64)(torch.tensor([1]))
print(sorted(name.rpartition("/")[2] for name in glob.glob("calls/*/*") + glob.glob("calls/.*/*")))
"""
    limit = (1 << 20, 1 << 20)
    done = capture(program, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))
    assert (done.stdout, os.listdir("calls")) == ("['bytes']\n", [])
    assert "stopped recording" in done.stderr


def test_the_program_may_swap_its_table_and_gets_the_errors_of_its_signal_handlers():
    done = capture("""
import hashlib, signal
table = torch.ones(3, 2)
torch.nn.functional.embedding(torch.tensor([1]), table)
torch.utils.swap_tensors(table, torch.zeros(3, 2))

def give_up(*_):
    raise TimeoutError
signal.signal(signal.SIGALRM, give_up)
# So that the signal comes while a call is being recorded.
hashlib.sha256 = lambda *_: signal.raise_signal(signal.SIGALRM)
try:
    torch.nn.Embedding(9, 2)(torch.tensor([1]))
except TimeoutError:
    print("timed out")
""")
    assert (done.stdout, len(cases_in("calls"))) == ("timed out\n", 1)


def test_a_child_may_outlive_the_capture():
    child = """
import os, time
open("started", "w").close()
while os.path.exists(os.environ["PYTHONPATH"].split(":")[0]):
    time.sleep(0.05)
import torch
print(torch.nn.Embedding(3, 2)(torch.tensor([1])).shape)
"""
    script = '"$0" -c "$1" & while [ ! -e started ]; do sleep 0.05; done'
    done = bagcheck("capture", "--out", "calls", "--", "sh", "-c", script, TORCH_PYTHON, child)
    assert done.stdout == "torch.Size([1, 2])\n"


def test_of_nested_captures_the_inner_one_records():
    program = "import torch; torch.nn.Embedding(3, 2)(torch.tensor([1]))"
    inner = [BAGCHECK, "capture", "--out", "inner", "--", TORCH_PYTHON, "-c", program]
    done = bagcheck("capture", "--out", "outer", "--", *inner)
    assert (len(cases_in("inner")), cases_in("outer")) == (1, [])
    assert "Error" not in done.stderr


COMPILED = """
graphs = []
def compiler(graph, inputs):
    graphs.append(sum(node.op.startswith("call") for node in graph.graph.nodes))
    return graph.forward
words, bags = torch.nn.Embedding(5, 2), torch.nn.EmbeddingBag(6, 2)
@torch.compile(backend=compiler)
def model(indices):
    hidden = words(indices).sum(1)
    for _ in range(2):
        torch._dynamo.graph_break()
        hidden = hidden + bags(indices) + torch.nn.functional.embedding(indices, words.weight)[0]
    return hidden
model(torch.tensor([[1, 2]])).sum().backward()
torch.compile(bags, backend=compiler, fullgraph=True)(torch.tensor([[1, 2]]))
print(graphs)
"""


def test_the_programs_compiler_gets_the_same_graphs():
    command = [TORCH_PYTHON, "-c", f"import torch\n{COMPILED}"]
    bare = subprocess.run(command, capture_output=True, text=True, check=True)
    assert capture(COMPILED).stdout == bare.stdout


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
