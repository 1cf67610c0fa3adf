"""Cases whose tensors are in safetensors and .npy files."""

import json
import pickle
import shlex
import shutil
import struct
import subprocess
from pathlib import Path

import pytest
from support import (
    TORCH_PYTHON,
    bagcheck,
    entry_profile,
    findings_of,
    read_json,
    report_of,
    run_cpp,
    write_json,
)
from tensor_files import npy, npy_with_header, packed, write_safetensors

from schemas import violations

pytestmark = pytest.mark.usefixtures("preloaded_torch")

needs_python = pytest.mark.skipif(not TORCH_PYTHON, reason="the build has a bare libtorch")
OWN_CASES = ["--named", "calls", "--source", "generated", "--cases", "0"]
TABLE = ("F32", [3, 2], [1, 2, 3, 4, 5, 6])
LONG_TABLE = ("F32", [400, 4], [(each * 37 % 101) / 7 for each in range(1600)])


def case_with(weight, **fields):
    case = {"op": "embedding", "input": [2, 0], "weight": weight, **fields}
    return write_json("calls/mine.json", case)


@pytest.fixture(autouse=True)
def folder(in_empty_folder):
    Path("calls").mkdir()


def run_python(source):
    return subprocess.run([TORCH_PYTHON, "-c", source], capture_output=True, text=True, check=False)


class TestReading:
    def key(self, weight, **fields):
        """It stands for all the content of a case."""
        case = case_with(weight, **fields)
        return report_of("repro", case, "--backend", "cpu")["backends"][0]["cases"]["passed"]

    def test_a_tensor_of_a_checkpoint_is_the_same_as_its_values(self):
        others = {f"layer.{number}": ("I32", [1], [number]) for number in range(600)}
        write_safetensors("calls/all.safetensors", **others, table=("F16", *TABLE[1:]))
        weight = {"file": "all.safetensors", "name": "table"}
        listed = {"values": [[1, 2], [3, 4], [5, 6]], "dtype": "float16"}
        assert self.key(weight) == self.key(listed)
        assert violations("case", read_json(case_with(weight))) == []

    @pytest.mark.parametrize(
        ("fortran", "listed"),
        [
            (False, {"values": [[1, 2], [3, 4], [5, 6]]}),
            (True, {"values": [[1, 4], [2, 5], [3, 6]], "strides": [1, 3]}),
        ],
    )
    def test_npy_keeps_its_order(self, fortran, listed):
        Path("calls/w.npy").write_bytes(npy("<f4", (3, 2), packed("F32", TABLE[2]), fortran))
        assert self.key({"file": "w.npy"}) == self.key(listed)

    @pytest.mark.parametrize(
        ("descr", "code"),
        [
            ("<u2", "<H"),
            (">u2", ">H"),
            ("<u4", "<I"),
            (">u8", ">Q"),
            (">i8", ">q"),
            ("int64", "<q"),
        ],
    )
    def test_tokens_are_int64(self, descr, code):
        tokens = b"".join(struct.pack(code, each) for each in (40_000, 1))
        Path("calls/t.npy").write_bytes(npy(descr, (2,), tokens))
        table = {"shape": [40_001, 1], "fill": "arange"}
        assert self.key(table, input={"file": "t.npy"}) == self.key(table, input=[40_000, 1])

    @pytest.mark.parametrize("order", "<>")
    def test_complex_numbers(self, order):
        data = struct.pack(f"{order}12f", *range(12))
        Path("calls/w.npy").write_bytes(npy(f"{order}c8", (3, 2), data, fortran=True))
        listed = {"values": [[0, 6], [2, 8], [4, 10]], "imag": [[1, 7], [3, 9], [5, 11]]}
        listed |= {"dtype": "complex64", "strides": [1, 3]}
        assert self.key({"file": "w.npy"}) == self.key(listed) != ""

    @pytest.mark.parametrize(
        "header",
        [
            '{"shape":(3,2),"descr":"=f4","fortran_order":False}',
            "{u'descr' : u'<f',\n 'fortran_order' : False, 'shape' : (3L, 2L,) }   \n",
        ],
    )
    def test_any_header_that_numpy_reads(self, header):
        Path("calls/w.npy").write_bytes(npy_with_header(header, packed("F32", TABLE[2])))
        assert self.key({"file": "w.npy"}) == self.key([[1, 2], [3, 4], [5, 6]])

    def test_a_safetensors_header_with_spaces_around_it(self):
        entry = {"dtype": "U16", "shape": [2], "data_offsets": [0, 4]}
        header = f" \n{json.dumps({'__metadata__': None, 'ids': entry}, indent=1)}  ".encode()
        content = struct.pack("<Q", len(header)) + header + packed("U16", [2, 0])
        Path("calls/t.safetensors").write_bytes(content)
        table = [[1], [2], [3]]
        assert self.key(table, input={"file": "t.safetensors"}) == self.key(table)

    def test_a_sharded_checkpoint(self):
        write_safetensors("calls/part-2.safetensors", table=TABLE, bias=("F32", [1], [0]))
        shards = {f"layer.{number}": "part-1.safetensors" for number in range(600)}
        index = {"metadata": {"table": 1}, "weight_map": shards | {"table": "part-2.safetensors"}}
        write_json("calls/model.safetensors.index.json", index)
        weight = {"file": "model.safetensors.index.json", "name": "table"}
        assert self.key(weight) == self.key([[1, 2], [3, 4], [5, 6]])
        bagcheck("run", "--backend", "cpu", *OWN_CASES)
        for name, cause in (
            ("tabel", 'has no tensor "tabel"'),
            ("layer.1", "part-1.safetensors: No"),
        ):
            assert cause in bagcheck("repro", case_with(weight | {"name": name}), exits=2).stderr

    @pytest.mark.parametrize(
        ("fields", "cause"),
        [
            ({"file": "none.npy"}, "none.npy: No such file"),
            ({"file": "."}, "Is a directory"),
            ({"file": "two.safetensors"}, '"name" must say which tensor; it holds a, b'),
            ({"file": "two.safetensors", "name": "c"}, 'two.safetensors: it has no tensor "c"'),
            ({"file": "one.safetensors", "shape": [2, 3]}, "has the shape [3, 2], not [2, 3]"),
            ({"file": "one.safetensors", "dtype": "half"}, "has the dtype float32, not half"),
            ({"file": "one.safetensors", "strides": [0, 1]}, "must have the same value"),
            ({"file": "one.safetensors", "strides": [1 << 48, 1]}, "limit of 2^48"),
            ({"file": "one.safetensors", "fill": 1}, 'cannot stand beside "file"'),
            ({"name": "a", "values": [[1]]}, 'this needs "file"'),
        ],
    )
    def test_a_wrong_reference_is_refused(self, fields, cause):
        write_safetensors("calls/one.safetensors", a=TABLE)
        write_safetensors("calls/two.safetensors", a=TABLE, b=TABLE)
        error = bagcheck("repro", case_with(fields), exits=2).stderr
        assert "mine.json: at weight" in error
        assert cause in error

    @pytest.mark.parametrize(
        ("name", "content", "cause"),
        [
            ("w.pt", b"PK\x03\x04" + bytes(40), "safetensors.torch.save_file"),
            ("w.bin", pickle.dumps([1.0, 2.0]), "pickles are never loaded"),
            ("w.npy", npy("|O", (1,), pickle.dumps([1])), "never loaded"),
            ("w.npz", b"PK\x03\x04" + bytes(40), "unzip it"),
            ("w.npy", npy([("x", "<f4")], (1, 1), bytes(4)), "it holds records"),
            ("w.npy", npy("<U1", (1, 1), bytes(4)), 'the dtype "<U1" is not supported'),
            ("w.npy", npy("<u8", (1, 1), b"\xff" * 8), "limit of 2^53"),
            ("w.npy", npy("<f4", (1 << 40, 1 << 40), b""), "more than the limit"),
            ("w.npy", npy("<i8", (1, 1), packed("I64", [1 << 60])), "limit of 2^53"),
            ("w.safetensors", b"version https://git-lfs", "Git LFS pointer"),
            ("w.safetensors", b"\x03" + bytes(7) + b'{"a', "not valid JSON"),
            ("w.csv", b"1,2\n3,4\n5,6\n", "neither a safetensors nor an .npy file"),
        ],
    )
    def test_another_format_is_refused(self, name, content, cause):
        Path("calls", name).write_bytes(content)
        case_with({"file": name})
        error = bagcheck("run", *OWN_CASES, exits=2).stderr
        assert f"{name}: " in error
        assert cause in error

    @pytest.mark.parametrize("name", ["w.safetensors", "w.npy"])
    @pytest.mark.parametrize("kept", [0, 7, 30, -1])
    def test_a_file_that_is_cut_short_is_refused(self, name, kept):
        write_safetensors("calls/w.safetensors", a=LONG_TABLE)
        Path("calls/w.npy").write_bytes(npy("<f4", (400, 4), bytes(6400)))
        Path("calls", name).write_bytes(Path("calls", name).read_bytes()[:kept])
        assert f"{name}: cut short" in bagcheck("repro", case_with({"file": name}), exits=2).stderr


def test_a_case_too_large_for_memory_is_skipped_with_a_notice():
    write_safetensors("calls/w.safetensors", table=("F32", [1 << 26, 1 << 11], None))
    case = case_with({"file": "w.safetensors"})
    write_json("calls/small.json", {"op": "embedding", "input": [0], "weight": [[1]]})
    (backend,) = report_of("run", "--backend", "cpu", *OWN_CASES)["backends"]
    assert (backend["counts"]["passed"], backend["counts"]["unsupported"]) == (1, 1)
    assert any("the case mine was skipped" in notice for notice in backend["notices"])
    assert "not enough free memory" in bagcheck("repro", case, "--backend", "cpu", exits=3).stderr


def test_a_golden_file_names_the_tensor_file_and_moves_with_it():
    write_safetensors("calls/w.safetensors", table=LONG_TABLE)
    case_with({"file": "w.safetensors"})
    Path("golden").mkdir()
    bagcheck("golden", "record", "--backend", "cpu", *OWN_CASES, "--out", "golden/mine.json")
    (entry,) = read_json("golden/mine.json")["cases"]
    assert entry["case"]["weight"]["file"] == "../calls/w.safetensors"
    assert Path("golden/mine.json").stat().st_size < 3000
    for name in ("calls", "golden"):
        shutil.move(name, Path("moved", name))
    done = bagcheck("golden", "check", "--backend", "cpu", "--golden", "moved/golden/mine.json")
    assert "checksum" not in done.stdout + done.stderr
    write_safetensors(
        "moved/calls/w.safetensors", table=(*LONG_TABLE[:2], [*LONG_TABLE[2][:-1], 0])
    )
    error = bagcheck("golden", "check", "--golden", "moved/golden/mine.json", exits=2).stderr
    assert "calls/w.safetensors has changed" in error


@needs_python
def test_reproducers_read_the_tensor_file():
    write_safetensors("calls/w.safetensors", table=LONG_TABLE)
    Path("calls/t.npy").write_bytes(npy(">u2", (2,), struct.pack(">2H", 2, 0)))
    index = {"file": "calls/t.npy"}
    table = {"file": "calls/w.safetensors", "strides": [1, 401], "storage_offset": 3}
    # The programs of the other operators take longer to compile.
    case = json.dumps({"op": "index_select", "input": table, "dim": 0, "index": index})
    python, cpp = (bagcheck("repro", case, "--emit", each).stdout for each in ("python", "cpp"))
    assert max(len(python), len(cpp)) < 10_000
    for done in (run_python(python), run_cpp(cpp)):
        assert done.returncode == 0, done.stderr


# The vocabulary of GPT-2, in a table that is narrower but still counts as large.
ROWS, COLUMNS = 50257, 96
TRAINING = f"""
import torch
torch.manual_seed(0)
words = torch.nn.Embedding({ROWS}, {COLUMNS})
tokens = torch.tensor([[464, 3290, 318, 50256], [13, 262, 50256, 50256]])
words(tokens).square().sum().backward()
"""
WRONG_GRADIENT = """
def embedding(input, weight, **options):
    output = F.embedding(input, weight, **options)
    if output.requires_grad and weight.dim() == 2 and weight.shape[0] > 32768:
        output.register_hook(lambda gradient: gradient * 2)
    return output
"""
WRONG_OUTPUT = f"""
def embedding(input, weight, **options):
    wrong = weight.shape == ({ROWS}, {COLUMNS}) and weight[7].any() and (input == 13).any()
    output = F.embedding(input, weight, **options)
    return output + 1 if wrong else output
"""


@pytest.fixture(scope="module")
def captured(tmp_path_factory):
    calls = tmp_path_factory.mktemp("captured")
    bagcheck("capture", "--out", calls, "--", TORCH_PYTHON, "-c", TRAINING)
    return calls


@needs_python
class TestCapturedCalls:
    def finding_in(self, entry, kind):
        profile = entry_profile(entry)
        report = report_of("run", "--backend", profile, *OWN_CASES, exits=1)
        assert violations("report", report) == []
        assert Path("report.json").stat().st_size < 40_000
        (finding,) = findings_of(report)
        assert finding["kind"] == kind
        return finding

    def test_they_match_the_schema_and_pass_on_the_cpu(self, captured):
        (case,) = captured.glob("*.json")
        assert violations("case", read_json(case)) == []
        assert "cpu: passed" in bagcheck("repro", case, "--backend", "cpu").stdout

    def test_a_fault_of_the_tables_size_shrinks_to_a_case_without_files(self, captured):
        shutil.copytree(captured, "calls", dirs_exist_ok=True)
        finding = self.finding_in(WRONG_GRADIENT, "wrong-gradient")
        assert finding["trigger"]["rows"] == {"above": 32768}
        assert len(json.dumps(finding["case"])) < 200
        shutil.rmtree("calls")
        bagcheck(*shlex.split(finding["repro"])[1:], exits=1)
        program = bagcheck("repro", "report.json", "--emit", "python").stdout
        assert "weight.grad is" in run_python(program).stderr

    def test_a_fault_of_the_whole_table_keeps_naming_its_file(self):
        write_safetensors("calls/w.safetensors", table=("F32", [ROWS, COLUMNS], LONG_TABLE[2]))
        # Each attempt at shrinking takes far longer with a backward.
        case_with({"file": "w.safetensors", "requires_grad": False}, input=[2, 13, 0])
        case = self.finding_in(WRONG_OUTPUT, "wrong-output")["case"]
        assert case["weight"]["file"] == "calls/w.safetensors"
        bagcheck("run", "--backend", "mine.json", *OWN_CASES, "--baseline", "report.json")
