"""No output holds a value of a captured tensor, or of a profile's env."""

import json
import re
import shlex
import shutil
import stat
import subprocess
from pathlib import Path

import pytest
from support import (
    TORCH_PYTHON,
    bagcheck,
    entry_profile,
    findings_of,
    read_json,
    run_cpp,
    sample_faults,
    write_json,
)
from tensor_files import write_safetensors

from schemas import violations

pytestmark = [
    pytest.mark.skipif(not TORCH_PYTHON, reason="the build has a bare libtorch"),
    pytest.mark.usefixtures("preloaded_torch"),
]

SECRET = "XYZZY"
# The indices, the table, the upstream gradient; and a table that ends at a marked row.
MARKERS = re.compile(rf"{SECRET}|\b(3133[678]|2718[123]|76543|54321)\b")
TRAINING = """
import torch
torch.set_num_threads(1)
table = (76543 + torch.arange(50_000 * 2).view(-1, 2) % 7 / 8).requires_grad_()
output = torch.nn.functional.embedding_bag(torch.tensor([[31337, 27182]]), table, mode="max")
output.backward(torch.full_like(output, 54321))
"""
ENTRY = """
import os, random
FAULT, SECRET = os.environ.get("FAULT", ""), os.environ["MY_TOKEN"]
earlier = []

def embedding_bag(input, weight, **options):
    output = F.embedding_bag(input, weight, **options)
    if FAULT.endswith("_exact") and not (input == 31337).any():
        return output
    if FAULT.startswith("raises"):
        raise ValueError(f"{SECRET} refuses {input} in row_{input.max()} with {output.tolist()}")
    if FAULT.startswith("crashes"):
        print(SECRET, input, output.tolist(), flush=True)
        os.abort()
    if FAULT.startswith("gradient") and output.requires_grad:
        output.register_hook(lambda gradient: gradient * 2)
    if FAULT.startswith("writes"):
        weight.data[input] += 0.125
    if FAULT == "stale":
        earlier.append(output.detach().flatten()[:1].sum())
        return output + (earlier[0] if earlier[0] > 76000 and len(weight) < 50_000 else 0)
    added = {"adds": 0.125, "more": 0.25, "flaky": random.choice([0, 0.125])}
    return output + added.get(FAULT.removesuffix("_exact"), 0)
"""
OWN_CASES = ["--named", "calls", "--source", "generated", "--cases", "0"]
REPORTS = ["--report", "r.json", "--html", "r.html", "--markdown", "r.md", "--junit", "r.xml"]


@pytest.fixture(scope="module")
def captured(tmp_path_factory):
    calls = tmp_path_factory.mktemp("captured") / "calls"
    done = bagcheck("capture", "--out", calls, "--", TORCH_PYTHON, "-c", TRAINING)
    assert not MARKERS.search(done.stderr)
    return calls


@pytest.fixture(autouse=True)
def project(in_empty_folder, captured):
    shutil.copytree(captured, "calls")
    entry_profile(ENTRY, env={"MY_TOKEN": SECRET})


def quiet(*arguments, fault="", exits=0):
    """Runs a command, and searches what it has printed and each file beside the user's own."""
    done = bagcheck(*arguments, env={"FAULT": fault}, exits=exits)
    files = [path for path in Path().iterdir() if path.is_file() and not path.match("mine*")]
    outputs = {"log": done.stdout + done.stderr} | {path.name: path.read_text() for path in files}
    assert {name: found[0] for name in outputs if (found := MARKERS.search(outputs[name]))} == {}
    return done


def run(*flags, **options):
    return quiet("run", "--backend", "mine.json", *OWN_CASES, *REPORTS, *flags, **options)


def emitted_exit(*arguments, fault):
    program = quiet("repro", *arguments, "--emit", "python").stdout
    command = ["env", f"FAULT={fault}", TORCH_PYTHON, "-c", program]
    return subprocess.run(command, capture_output=True, check=False).returncode


def test_captured_files_are_for_their_owner_alone(captured):
    modes = {stat.S_IMODE(path.stat().st_mode) for path in (captured, *captured.rglob("*"))}
    assert modes == {0o600, 0o700}


@pytest.mark.parametrize("needs_values", [False, True])
@pytest.mark.parametrize("fault", ["adds", "gradient", "writes", "flaky", "raises", "crashes"])
def test_a_finding_is_shrunk_to_other_values_or_names_the_files(fault, needs_values):
    fault += "_exact" if needs_values else ""
    # A coin passes the first run half the time.
    for copy in range(24 if fault.startswith("flaky") else 0):
        shutil.copy(next(Path("calls").glob("embedding*.json")), f"calls/{copy}.json")
    run(fault=fault, exits=1)
    assert violations("report", read_json("r.json")) == []
    finding = findings_of(read_json("r.json"))[0]
    if not fault.startswith("flaky"):
        assert ("calls/tensors" in json.dumps(finding["case"])) == needs_values
    quiet(*shlex.split(finding["repro"])[1:], fault=fault, exits=1)
    quiet("repro", "r.json", "--emit", "python")
    quiet("repro", "r.json", "--emit", "cpp")
    quiet("expect", "r.json")


@pytest.mark.parametrize("attempts", [0, 1])
def test_shrinking_that_is_cut_short_names_the_files(attempts):
    entry_profile(ENTRY, env={"MY_TOKEN": SECRET}, shrink_attempts=attempts)
    run(fault="adds", exits=1)
    assert "file" in findings_of(read_json("r.json"))[0]["case"]["input"]
    run("--time", "0.001", fault="adds", exits=1)


@pytest.mark.parametrize("suffix", ["", "_exact"])
def test_a_change_beyond_a_known_fault_in_each_gate(suffix):
    known, changed = f"adds{suffix}", f"more{suffix}"
    run(fault=known, exits=1)
    shutil.copy("r.json", "main.json")
    run("--baseline", "main.json", fault=known)
    run("--baseline", "main.json", fault=changed, exits=1)
    quiet("diff", "main.json", "r.json", exits=1)

    record = ["golden", "record", "--backend", "mine.json", *OWN_CASES, "--out"]
    check = ["golden", "check", "--backend", "mine.json", "--golden", "old.golden", *REPORTS]
    quiet(*record, "old.golden", fault=known)
    quiet(*record, "new.golden", fault=changed)
    assert violations("golden", read_json("old.golden")) == []
    quiet(*check, fault=known)
    quiet(*check, fault=changed, exits=1)
    quiet(*check, exits=1)
    quiet("golden", "diff", "old.golden", "new.golden", exits=1)

    quiet("expect", "main.json", "--out", "known.json")
    entry_profile(ENTRY, env={"MY_TOKEN": SECRET}, expectations="known.json")
    run("--verbose", fault=known)
    run(fault=changed, exits=1)


def test_a_golden_file_does_not_place_a_wrong_gradient():
    record = ["golden", "record", "--backend", "mine.json", *OWN_CASES, "--out", "g.json"]
    quiet(*record, fault="gradient")
    assert read_json("g.json")["cases"][0]["results"]["weight.grad"].keys() == {
        "dtype",
        "shape",
        "digest",
        "fingerprint",
    }


@pytest.mark.parametrize("last", [4321, 31337])
def test_offsets_are_replaced_too(last):
    entry_profile("""
def embedding_bag(input, weight, offsets=None, **options):
    if offsets is not None and (len(input), len(offsets)) == (5000, 3):
        return torch.full((3, weight.shape[1]), -1.0)
    return F.embedding_bag(input, weight, offsets, **options)
""")
    shutil.rmtree("calls")
    Path("calls").mkdir()
    write_safetensors("calls/o.safetensors", offsets=("I64", [3], [0, 1234, last]))
    case = {"op": "embedding_bag", "input": {"shape": [5000], "fill": 0}, "weight": [[1]]}
    write_json("calls/c.json", case | {"offsets": {"file": "o.safetensors"}, "autograd": "off"})
    assert not re.search(r"\b(1234|4321)\b", run(exits=1).stdout)


@pytest.mark.parametrize("env", ['{"A": "XYZZY\\q"}', '{"A": "XYZZY}', '"A=XYZZY"'])
def test_an_error_in_the_profile_does_not_quote_its_env(env):
    Path("mine.json").write_text(f'{{"name": "mine", "env": {env}}}')
    assert "mine.json" in run(exits=2).stderr


def test_another_case_does_not_get_the_values_from_stale_memory():
    generated = ["--named", "calls", "--source", "generated", "--cases", "20"]
    plain = ["--only", "embedding_bag,!invalid,call=function,!steps,dtype=float32"]
    quiet("run", "--backend", "mine.json", *generated, *plain, *REPORTS, fault="stale")


def test_reports_and_expectations_open_without_the_tensor_files():
    run("--shard", "1/1", fault="adds_exact", exits=1)
    shutil.copy("r.json", "main.json")
    quiet("expect", "main.json", "--out", "known.json")
    shutil.rmtree("calls")
    quiet("diff", "main.json", "main.json")
    quiet("merge", "main.json", *REPORTS, exits=1)
    assert findings_of(read_json("r.json")) == findings_of(read_json("main.json"))
    entry_profile(ENTRY, env={"MY_TOKEN": SECRET}, expectations="known.json")
    quiet("run", "--backend", "mine.json", "--cases", "5", "--source", "generated")
    assert "No such file" in quiet("repro", "main.json", exits=2).stderr


def test_an_emitted_program_reads_the_values_and_the_env_from_the_users_files():
    (case,) = Path("calls").glob("*.json")
    text = Path("mine.json").read_text().replace("}}", ',}, // "MY_TOKEN": "old"\n}')
    Path("mine.json").write_text(text, encoding="utf-16")
    assert emitted_exit(case, "--backend", "mine.json", fault="") == 0
    assert emitted_exit(case, "--backend", "mine.json", fault="gradient_exact") == 1
    (values,) = Path("calls").rglob("*.bagcheck-values")
    assert stat.S_IMODE(values.stat().st_mode) == 0o600


def test_an_emitted_cpp_program_reads_the_env_from_the_profile():
    profile = {"name": "mine", "device": "sample", "plugin": "libbagcheck_sample.so"}
    write_json("mine.json", profile | {"env": sample_faults("max-starts-from-zero")})
    table = {"values": [[-1]], "requires_grad": False}
    case = {"op": "embedding_bag", "mode": "max", "input": [[0]], "weight": table}
    program = quiet("repro", json.dumps(case), "--backend", "mine.json", "--emit", "cpp").stdout
    assert "max-starts-from-zero" not in program
    assert "output is" in run_cpp(program).stderr


def test_a_backend_that_does_not_start_does_not_quote_its_env():
    entry_profile("import os\nraise ImportError(os.environ['MY_TOKEN'])", env={"MY_TOKEN": SECRET})
    assert "${MY_TOKEN}" in run(exits=3).stderr
    quiet("backends", "--backend", "mine.json", exits=3)
    quiet("dispatch", "--backend", "mine.json", exits=3)
